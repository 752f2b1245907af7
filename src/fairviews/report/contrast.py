"""Every column in each cluster against the other rows, from observed cells only."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairviews.data.arrays import FEWEST_ROWS, Bools, Floats, Ints, Matrix

CHUNK_CELLS = 2_000_000
_ABSENCE = 0.6  # what a cluster has says more than which categories or counts it lacks


class Column(NamedTuple):
    """A column of numbers, or one category of a column of categories."""

    view: str
    name: str
    kind: str  # "number", "boolean", "category" or "date"
    category: str | None
    is_count: bool
    origin: float  # a value in the user's units is origin + scale × the encoded one
    scale: float


@dataclass(frozen=True)
class Encoded:
    """Sampled rows as numbers. A view's matrix has the rows that have it."""

    columns: list[Column]  # of all views, one view after another
    matrices: Sequence[Matrix]
    present: Bools

    @cached_property
    def starts(self) -> Ints:
        """Where each view's columns start, and where the last one's end."""
        return np.cumsum([0, *(matrix.shape[1] for matrix in self.matrices)])

    def values(self, columns: Ints, rows: Ints) -> Floats:
        """Shape (rows, columns), in the user's units, with NaN for blanks and absent views."""
        table = np.full((len(rows), len(columns)), np.nan)
        views = np.searchsorted(self.starts, columns, side="right") - 1
        for view in np.unique(views).tolist():
            has, own = self.present[:, view], views == view
            cells: Any = self.matrices[view][:, columns[own] - self.starts[view]]
            cells = cells[(np.cumsum(has) - 1)[rows[has[rows]]]]
            table[np.ix_(has[rows], own)] = cells.toarray() if sparse.issparse(cells) else cells
        origin, scale = _units([self.columns[index] for index in columns])
        return origin + scale * table


@dataclass(frozen=True)
class Contrast:
    """Arrays of shape (clusters, columns), but for `spread`, which has one value a column."""

    columns: list[Column]
    rows: Floats  # the cells that are observed
    mean: Floats
    others: Floats  # the mean of all other rows
    share: Floats  # of the rows that show the column: see `_contrast_view`
    other_share: Floats
    level: Floats  # (mean − overall mean) / standard deviation
    effect: Floats  # (mean − others) / standard deviation
    score: Floats  # for ranking: above 0 if the effect is clear, and −inf if it must not be shown
    spread: Floats  # the standard deviation

    @cached_property
    def sources(self) -> Ints:
        """For each column, a number that the categories of one column of the input share."""
        names = [column[:2] for column in self.columns]
        return np.cumsum([0, *(a != b for a, b in pairwise(names))])

    @cached_property
    def shared_names(self) -> set[str]:
        """The names that columns of several views have."""
        names = Counter(name for _, name in {column[:2] for column in self.columns})
        return {name for name, count in names.items() if count > 1}

    def ranked(self, scores: Floats, top: int, start: int = 0) -> Ints:
        """The best `top` of the columns from `start` on. Of a column's categories, one counts."""
        order = np.argsort(-scores, kind="stable")
        order = start + order[scores[order] > -np.inf]
        return order[np.sort(np.unique(self.sources[order], return_index=True)[1])[:top]]

    def between(self, one: int, two: int) -> Floats:
        """Scores for the columns that tell two clusters apart, like those against all others."""
        rows = self.rows[[one, two]]
        gap = np.abs(self.level[one] - self.level[two]) - 2 * _error(*rows)
        usable = (rows.min(axis=0) >= FEWEST_ROWS) & np.isfinite(gap)
        return np.where(usable & (self.score[[one, two]].max(axis=0) > -np.inf), gap, -np.inf)


def contrast_clusters(data: Encoded, labels: Ints, weights: Floats) -> Contrast:
    """A sampled row of cluster j stands for `weights[j]` rows."""
    sizes = np.bincount(labels, minlength=len(weights))
    views = zip(data.matrices, data.present.T, data.starts, strict=False)
    parts = [
        _contrast_view(matrix, data.columns[start:][: matrix.shape[1]], labels[has], weights, sizes)
        for matrix, has, start in views
    ]
    return Contrast(
        data.columns, **{name: np.hstack([p[name] for p in parts]) for name in parts[0]}
    )


def row_totals(matrix: Matrix) -> Floats:
    """The sum of each row's observed cells."""
    return np.asarray(_apply(np.nan_to_num, matrix).sum(axis=1, dtype=float))


def _contrast_view(
    matrix: Matrix, columns: list[Column], labels: Ints, weights: Floats, sizes: Ints
) -> dict[str, Floats]:
    """A row shows a column if it is not zero there, for counts and columns of mostly zeros; for
    the others, if it lies above the overall mean. For a category, both mean that it has it."""
    members = sparse.eye_array(len(weights), format="csr")[labels].T.tocsr()
    is_count = columns[0].is_count and len(labels) > 0
    if is_count:  # a row's total is its depth, which would make every column a marker
        totals = np.maximum(row_totals(matrix), 1)
        matrix = sparse.diags_array(np.median(totals) / totals) @ matrix
    plain = _moments(matrix, members, weights)
    scaled = _moments(_apply(np.log1p, matrix), members, weights) if is_count else plain
    rows, other_rows = plain.rows, plain.rows.sum(axis=0) - plain.rows

    def means(sums: Floats) -> tuple[Floats, Floats]:
        weighted, n = weights[:, None] * sums, weights[:, None] * rows
        others = (weighted.sum(axis=0) - weighted) / (n.sum(axis=0) - n)
        return sums / rows, np.where(other_rows > 0, others, np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        by_zero = is_count | (2 * weights @ plain.nonzero < weights @ rows)
        share, other_share = means(np.where(by_zero, plain.nonzero, plain.above))
        (mean, others), (own, rest) = means(plain.sums), means(scaled.sums)
        spread = np.where(scaled.spread > 0, scaled.spread, np.nan)
        effect, level = (own - rest) / spread, own / spread
        coverage = rows / sizes[:, None]
    # A few wild cells can shift a mean, so enough rows must lie on the high side of the gap.
    high = np.where(effect > 0, scaled.above, scaled.above.sum(axis=0) - scaled.above)
    fewest = np.minimum(rows, other_rows)
    fewest = np.minimum(fewest, high)
    usable = (fewest >= FEWEST_ROWS) & np.isfinite(effect)
    can_lack = np.array([column.is_count or column.kind == "category" for column in columns])
    size = np.where(can_lack & (effect < 0), _ABSENCE, 1) * np.abs(effect)
    score = size * np.sqrt(coverage) - 2 * _error(rows, other_rows)
    origin, scale = _units(columns)
    return {
        "rows": rows,
        "mean": origin + scale * (mean + plain.centre),
        "others": origin + scale * (others + plain.centre),
        "share": share,
        "other_share": other_share,
        "level": level,
        "effect": effect,
        "score": np.where(usable, score, -np.inf),
        "spread": scale * plain.spread,
    }


def _units(columns: list[Column]) -> tuple[Floats, Floats]:
    return np.array([c.origin for c in columns]), np.array([c.scale for c in columns])


def _error(rows: Floats, other_rows: Floats) -> Floats:
    """The standard error of a gap between two means, in standard deviations."""
    return np.sqrt(1 / np.maximum(rows, 1) + 1 / np.maximum(other_rows, 1))


class _Moments(NamedTuple):
    centre: Floats  # (columns,): the overall mean
    spread: Floats
    rows: Floats  # (clusters, columns), as are the rest
    sums: Floats  # about the centre
    above: Floats  # rows above the centre
    nonzero: Floats


def _moments(matrix: Matrix, members: sparse.csr_array, weights: Floats) -> _Moments:
    if sparse.issparse(matrix):
        return _sparse_moments(sparse.csr_array(matrix), members, weights)
    step = max(CHUNK_CELLS // max(len(matrix), 1), 1)
    chunks = (matrix[:, start : start + step] for start in range(0, matrix.shape[1], step))
    parts = (_dense_moments(chunk, members, weights) for chunk in chunks)
    return _Moments(*map(np.hstack, zip(*parts, strict=True)))


def _dense_moments(chunk: Floats, members: sparse.csr_array, weights: Floats) -> _Moments:
    blank = np.isnan(chunk)
    # About one of its own values, a column with a large offset keeps its precision.
    origin = np.nan_to_num(np.fmin.reduce(chunk, axis=0, initial=np.nan)).astype(float)
    cells = np.subtract(chunk, origin, order="C")
    cells[blank] = 0
    rows, sums = members @ ~blank, members @ cells
    centre, spread = _overall(rows, sums, members @ cells**2, weights)
    above, nonzero = members @ (cells > centre), members @ ((chunk != 0) & ~blank)
    return _Moments(origin + centre, spread, rows, sums - rows * centre, above, nonzero)


def _sparse_moments(
    matrix: sparse.csr_array, members: sparse.csr_array, weights: Floats
) -> _Moments:
    def add(values: Any) -> Floats:
        cells = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        return (members @ cells).toarray()

    values = np.nan_to_num(matrix.data).astype(float)
    rows = members.sum(axis=1)[:, None] - add(np.isnan(matrix.data))
    sums, nonzero = add(values), add(values != 0)
    centre, spread = _overall(rows, sums, add(values**2), weights)
    above = add((values > centre[matrix.indices]) & (values != 0)) + (rows - nonzero) * (centre < 0)
    return _Moments(centre, spread, rows, sums - rows * centre, above, nonzero)


def _overall(rows: Floats, sums: Floats, squares: Floats, weights: Floats) -> tuple[Floats, Floats]:
    n = np.maximum(weights @ rows, 1)
    mean = weights @ sums / n
    return mean, np.sqrt(np.maximum(weights @ squares / n - mean**2, 0))


def _apply(function: Callable[[Any], Any], matrix: Any) -> Matrix:
    """A function that keeps zeros, on every cell."""
    if not sparse.issparse(matrix):
        return function(matrix)
    matrix = sparse.csr_array(matrix)
    return sparse.csr_array((function(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
