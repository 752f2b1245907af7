"""Functions of a view's cells that make differences between rows comparable.

Each keeps a sparse matrix sparse, and a blank cell blank.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairviews.data.arrays import FEWEST_ROWS, Floats, Matrix
from fairviews.data.records import record
from fairviews.preprocessing.projection import column_moments

_TAIL = 0.025  # this share of the rows on each side may be wild without moving the limits
_SKEWNESS = 0.25, 2.25  # the powers fall from 1 to 1/3 over this range


@record("column_transform")
@dataclass(frozen=True)
class ColumnTransform:
    """Clip each column to its `limits`, then take the signed power."""

    limits: Floats  # (2, columns)
    powers: Floats

    def apply(self, matrix: Matrix) -> Matrix:
        cells = _Cells(matrix)
        values = self._bend(cells.values, cells.by_column)
        return _like(matrix, values - cells.by_column(self.at_zero().astype(values.dtype)))

    def at_zero(self) -> Floats:
        """What 0 would become. It is taken off, which changes no distance and keeps zeros."""
        return self._bend(np.zeros(len(self.powers)), np.asarray)

    def _bend(self, values: Floats, by_column: Callable[[Floats], Floats]) -> Floats:
        values = values.clip(*(by_column(limit.astype(values.dtype)) for limit in self.limits))
        if (self.powers < 1).any():
            bent = np.abs(values) ** by_column(self.powers.astype(values.dtype))
            np.copysign(bent, values, out=values)
        return values


@record("count_transform")
@dataclass(frozen=True)
class CountTransform:
    """For reads, words and the like: weights · log(1 + u / depth), in rows of length 1.

    u = x / units, and a row's depth is its sum of u over `typical_total`; 1 if that is None.
    """

    units: Floats
    weights: Floats
    typical_total: float | None

    def apply(self, matrix: Matrix) -> Matrix:
        cells = _Cells(matrix)
        precision = np.promote_types(cells.values.dtype, np.float32)
        values = np.maximum(cells.values, 0, dtype=precision)
        values /= cells.by_column(self.units.astype(precision))
        values = values.astype(np.float32, copy=False)
        if self.typical_total is not None:
            values *= cells.by_row(self.typical_total / (cells.row_sums(values) + 1e-12))
        values += 1
        np.log(values, out=values)  # eight times as fast as log1p in single precision
        values *= cells.by_column(self.weights)
        values /= cells.by_row(np.sqrt(cells.row_sums(values**2)) + 1e-12)
        return _like(matrix, values)


@record("log_transform")
@dataclass(frozen=True)
class LogTransform:
    """log(1 + x / g). g is 1, or if `centred` the geometric mean of 1 + x over the row."""

    centred: bool

    def apply(self, matrix: Matrix) -> Matrix:
        cells = _Cells(matrix)
        values = np.maximum(cells.values, 0)
        if self.centred:
            values /= cells.by_row(np.exp(cells.row_sums(np.log1p(values)) / matrix.shape[1]))
        return _like(matrix, np.log1p(values, out=values))


def fit_column_transform(glance: Floats, bendable: Any) -> ColumnTransform:
    """Limits that tame wild rows, and powers that shorten the long right tails of amounts.

    The limits are a column's central 95%, widened by its own width on both sides. Every figure is
    a mean of five rows, and follows the column's unit. Only `bendable` columns are changed.
    """
    ordered, n_filled = np.sort(glance, axis=0).astype(float), (~np.isnan(glance)).sum(axis=0)

    def mean_from(ranks: Any) -> Floats:
        ranks = (ranks + np.arange(FEWEST_ROWS)[:, None]).clip(0, np.maximum(n_filled - 1, 0))
        return np.nan_to_num((np.take_along_axis(ordered, ranks, axis=0) / FEWEST_ROWS).sum(axis=0))

    tail = np.ceil(_TAIL * n_filled).astype(int)
    low, high = mean_from(tail), mean_from(n_filled - tail - FEWEST_ROWS)
    width = np.where((high > low) & bendable, high - low, np.inf)
    limits = np.array([low - width, high + width])
    ordered = ordered.clip(*limits, out=ordered)
    centre, spreads = column_moments(ordered)
    z = np.nan_to_num((ordered - centre) / np.where(spreads > 0, spreads, 1), copy=False)
    skewness = (z * z * z).sum(axis=0) / np.maximum(n_filled, 1)
    powers = 1 / (1 + (skewness * (bendable & (low >= 0))).clip(*_SKEWNESS) - _SKEWNESS[0])
    return ColumnTransform(limits, powers)


def fit_count_transform(counts: Matrix) -> CountTransform:
    """A column's unit is its mean positive count, and its weight its inverse document frequency."""
    cells, n_rows = _Cells(counts), counts.shape[0]
    totals, n_positive = (
        np.asarray(_like(counts, x).sum(axis=0, dtype=float))
        for x in (np.nan_to_num(cells.values), cells.values > 0)
    )
    units = np.where(n_positive > 0, totals / np.maximum(n_positive, 1), 1)
    weights = np.log((1 + n_rows) / (1 + n_positive)) + 1
    return CountTransform(units, weights.astype(np.float32), float(n_positive.sum() / n_rows))


class _Cells:
    """The stored values of a dense or sparse matrix, and figures laid out to match them."""

    def __init__(self, matrix: Any) -> None:
        self._matrix, self._is_sparse = matrix, sparse.issparse(matrix)
        self.values: Floats = matrix.data if self._is_sparse else matrix

    def by_column(self, figures: Floats) -> Floats:
        return figures[self._matrix.indices] if self._is_sparse else figures

    def by_row(self, figures: Floats) -> Floats:
        if self._is_sparse:
            return np.repeat(figures, np.diff(self._matrix.indptr))
        return figures[:, None]

    def row_sums(self, values: Floats) -> Floats:
        """A blank cell counts as the mean of its row."""
        blank, width = np.isnan(values), self._matrix.shape[1]
        if not blank.any():
            return self._sums(values)
        scale = width / np.maximum(width - self._sums(blank), 1)
        return (self._sums(np.where(blank, 0, values)) * scale).astype(values.dtype)

    def _sums(self, values: Any) -> Floats:
        return _like(self._matrix, values).sum(axis=1)


def _like(matrix: Any, values: Any) -> Any:
    """A matrix of the same layout with other stored values."""
    if sparse.issparse(matrix):
        return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    return values
