"""Whether new rows are distributed like the training rows, column by column.

Each column has a few cut points. For each, the share of the new rows at or below it is compared
with the training rows' share, and so is the share of blanks. A column has drifted if one of those
differences is both large and beyond chance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from fairviews.data.arrays import FEWEST_ROWS, Floats, Ints, Matrix
from fairviews.data.records import record
from fairviews.preprocessing.quantiles import mean_quantiles

MOST_COLUMNS = 1024  # of one view; a change to a wider one shows in these
_QUANTILES = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
_LARGE = 0.4  # Cohen's h: from 50% to 70%, or from 1% to 9%
_FALSE_ALARMS = 1e-4  # the chance that a batch of like rows passes the test of significance


class DriftWarning(UserWarning):
    """New rows differ from the training rows, so their clusters may be wrong.

    Attributes
    ----------
    columns : dict
        For each view that drifted, the names of the columns, the most changed first.
    """

    def __init__(self, message: str, columns: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.columns = columns or {}


@dataclass(frozen=True)
class Tally:
    """Weighted counts of some rows against a `Reference`. Those of several blocks add up."""

    counts: Floats  # (cuts + 1, columns): cells at or below each cut, and then blank cells
    weight: float  # the rows that the counts stand for
    squared_weight: float  # the sum of each counted row's squared weight

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.counts + other.counts,
            self.weight + other.weight,
            self.squared_weight + other.squared_weight,
        )

    def shares(self) -> tuple[Floats, Floats]:
        """The counts as shares, and how many independent rows each share is worth (Kish)."""
        totals = np.full(self.counts.shape, float(self.weight))
        totals[:-1] -= self.counts[-1]
        shares = np.clip(self.counts / np.maximum(totals, 1e-9), 0, 1)
        return shares, totals * self.weight / max(self.squared_weight, 1e-9)


@record("drift_reference")
@dataclass(frozen=True)
class Reference:
    """The distribution of some encoded columns of one view, among the training rows."""

    columns: Ints
    cuts: Floats  # (cuts, columns): each is the mean of five neighbouring values
    counts: Floats  # as in `Tally`
    n_rows: int

    def tally(self, matrix: Matrix, weight: float = 1.0) -> Tally:
        """Count encoded rows, each of which stands for `weight` rows."""
        counts, n_rows = _count(_dense(matrix, self.columns), self.cuts), matrix.shape[0]
        return Tally(weight * counts, weight * n_rows, weight**2 * n_rows)

    def drifted(self, tally: Tally, n_views: int) -> Ints:
        """The encoded columns that have drifted, the most changed first.

        Two shares p and q differ by Cohen's h = |2 asin √p − 2 asin √q|. Chance is judged by the
        G-test, with Bonferroni's correction over all cuts, columns and views.
        """
        old, n_old = Tally(self.counts, self.n_rows, self.n_rows).shares()
        new, n_new = tally.shares()
        pooled = (n_old * old + n_new * new) / np.maximum(n_old + n_new, 1e-9)
        pooled = pooled.clip(1e-12, 1 - 1e-12)
        evidence = n_old * _divergence(old, pooled) + n_new * _divergence(new, pooled)
        beyond_chance = evidence > np.log(2 * max(old.size, 1) * n_views / _FALSE_ALARMS)
        effect = 2 * np.abs(np.arcsin(np.sqrt(old)) - np.arcsin(np.sqrt(new)))
        effect = (effect * beyond_chance).max(axis=0)
        order = np.argsort(-effect, kind="stable")
        return self.columns[order[effect[order] > _LARGE]]


def fit_reference(matrix: Any) -> Reference:
    """Summarise a sample of a view's encoded training rows."""
    n_rows, width = matrix.shape
    columns = np.linspace(0, width - 1, min(width, MOST_COLUMNS)).astype(int)
    if sparse.issparse(matrix):  # the fullest columns say the most
        stored = np.bincount(matrix.indices, minlength=width)
        columns = np.sort(np.argsort(-stored, kind="stable")[:MOST_COLUMNS])
    values = _dense(matrix, columns)
    enough = n_rows - np.isnan(values).sum(axis=0) >= FEWEST_ROWS
    if not enough.all():
        columns, values = columns[enough], values[:, enough]
    cuts = mean_quantiles(values, _QUANTILES)
    # A cut often lies on a tied value. The margin keeps rounding from moving the ties across it.
    margin = 1e-6 * np.abs(cuts) + 1e-6 * (cuts[-1] - cuts[0])
    margin[0] *= -1
    cuts += margin
    return Reference(columns, cuts, _count(values, cuts), n_rows)


def _count(values: Floats, cuts: Floats) -> Floats:
    below = [(values <= cut).sum(axis=0) for cut in cuts]
    return np.array([*below, np.isnan(values).sum(axis=0)], float)


def _divergence(share: Floats, expected: Floats) -> Floats:
    """Kullback and Leibler's, between two Bernoulli distributions."""
    return rel_entr(share, expected) + rel_entr(1 - share, 1 - expected)


def _dense(matrix: Any, columns: Ints) -> Floats:
    some = matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
    return some.toarray() if sparse.issparse(some) else some
