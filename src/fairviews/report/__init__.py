"""What a fitted model found and how far to trust it: the numbers, and one page that shows them."""

from fairviews.report.core import Report

__all__ = ["Report"]
