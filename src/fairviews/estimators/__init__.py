"""The estimators: they validate once, then call the stages."""
