"""Put a view's encoded columns on one scale, fill its blanks and reduce its width."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairviews._utils.errors import InputError
from fairviews._utils.threads import in_runs
from fairviews.data.arrays import Bools, Floats, Matrix
from fairviews.data.records import record
from fairviews.preprocessing.columns import ColumnEncoder
from fairviews.preprocessing.projection import (
    Projection,
    column_extremes,
    column_moments,
    fit_projection,
)
from fairviews.preprocessing.transforms import (
    ColumnTransform,
    CountTransform,
    LogTransform,
    fit_column_transform,
    fit_count_transform,
)
from fairviews.preprocessing.units import column_scales, dependence_weights, shared_unit_weights

WIDTH = 64  # components kept of each view
_GLANCE_ROWS, _GLANCE_CELLS = 200, 250_000  # enough to judge the shape of a view's values
_RUN_CELLS = 2**18
_COARSE_LEVELS, _FEW_LEVELS = 5, 10
_COUNT_COLUMNS = 30  # in fewer, a row's total is too much of what it says
_NOTES = {
    "counts": "scaled as counts: divided by each row's depth, then logged",
    "log": "scaled by log(1 + x)",
    "clr": "scaled as centred log ratios",
    "standard": "each column is standardised",
    "none": "the columns are used as they are",
}


@record("scaler")
@dataclass(frozen=True)
class Scaler:
    """A transform, then principal components; or standard scores if `reduces` is false."""

    transform: ColumnTransform | CountTransform | LogTransform | None
    projection: Projection
    reduces: bool
    kind: str  # a key of `_NOTES`, or "robust"
    is_unrelated: bool = False  # is the view only discrete columns that are independent?

    @property
    def note(self) -> str | None:
        """What was done to the view, unless it is the usual."""
        return _NOTES.get(self.kind)

    def apply(self, matrix: Matrix) -> Floats:
        project = self.projection.scores if self.reduces else self.projection.standardise

        def scale(rows: Matrix) -> Floats:
            return project(rows if self.transform is None else self.transform.apply(rows))

        return _row_by_row(scale, matrix)


def fit_standard_scaler(
    matrix: Matrix, indicator: Bools, max_width: int, rng: np.random.Generator
) -> Scaler:
    """Standardised columns; their leading principal components if there are over `max_width`.

    A column that is nearly constant is divided by a tenth of its range instead.
    """
    centre, spreads = column_moments(matrix)
    scales = np.where(indicator, 1, np.maximum(spreads, _ranges(matrix) / 10)) * (spreads > 0)
    reduces = matrix.shape[1] > max_width
    width = max_width if reduces else WIDTH
    return Scaler(None, fit_projection(matrix, centre, scales, width, rng), reduces, "robust")


def fit_scaler(
    matrix: Matrix,
    encoder: ColumnEncoder,
    is_alone: bool,
    rng: np.random.Generator,
    kind: str | None,
) -> Scaler:
    """The scaling of this `kind`, or that suits the values; then the leading components.

    `is_alone` says that there is no other view.
    """
    glance = _glance(matrix)
    are_amounts = not encoder.indicator.any() and not (column_extremes(matrix)[0] < 0).any()
    if kind is None:
        if not (are_amounts and _looks_like_counts(glance)):
            return _fit_robust_scaler(matrix, glance, encoder, is_alone, rng)
        kind = "counts"
    transform: CountTransform | LogTransform | None = None
    if kind in ("counts", "log", "clr"):
        if not are_amounts:
            raise InputError(
                f"{encoder.view} has categories or negative numbers, so the transform {kind!r} "
                "cannot be used. Leave those columns out, or choose 'standard'."
            )
        transform = fit_count_transform(matrix) if kind == "counts" else LogTransform(kind == "clr")
        matrix = _row_by_row(transform.apply, matrix)
    centre, spreads = column_moments(matrix)
    scales = np.where(encoder.indicator, 1, spreads) if kind == "standard" else spreads.max()
    projection = fit_projection(matrix, centre, scales * (spreads > 0), WIDTH, rng)
    return Scaler(transform, projection, True, kind)


def _fit_robust_scaler(
    matrix: Matrix, glance: Floats, encoder: ColumnEncoder, is_alone: bool, rng: np.random.Generator
) -> Scaler:
    """Scaling that depends neither on a column's unit nor on a few wild rows."""
    indicator, sources = encoder.indicator, encoder.sources
    n_levels = 1 + (np.diff(np.sort(glance, axis=0), axis=0) > 0).sum(axis=0)
    is_flag = indicator | (n_levels <= 2)
    transform = fit_column_transform(glance, ~is_flag)
    matrix = _row_by_row(transform.apply, matrix)
    (centre, spreads), ranges = column_moments(matrix), _ranges(matrix)
    # A change of category is a squared distance of 2, as is a change in a lone flag.
    is_lone = np.bincount(sources)[sources] == 1
    scales = np.where(is_flag, ranges / np.sqrt(1 + is_lone), column_scales(spreads, ranges))
    # The lumps of a column with very few levels come from rounding, and earn it no more weight.
    scales = np.where(n_levels <= _COARSE_LEVELS, np.maximum(scales, spreads), scales)
    scales[spreads == 0] = np.inf

    numbers = ~is_flag & (spreads > 0)
    powers = transform.powers[numbers]
    unbent = glance[:, numbers].clip(*transform.limits[:, numbers])
    weights = np.ones(len(scales))
    weights[numbers] = shared_unit_weights(
        column_scales(column_moments(unbent)[1], _ranges(unbent))
    ) ** (powers)
    scores = (_glance(matrix) - centre) / scales
    scores = np.nan_to_num(scores - column_moments(scores)[0]).astype(np.float32)
    discrete = indicator | (n_levels <= min(_FEW_LEVELS, len(glance) / _FEW_LEVELS))
    dependence = dependence_weights(scores, sources, discrete, is_alone)
    projection = fit_projection(matrix, centre, scales / (weights * dependence), WIDTH, rng)
    return Scaler(transform, projection, True, "robust", bool((dependence < 1).all()))


def _looks_like_counts(amounts: Floats) -> bool:
    """Whether many columns of amounts are counts of reads, words or the like.

    Those are mostly small, with no ceiling, unlike pixels or ratings. They are either mostly zero,
    or vary more than Poisson's law allows and all rise with the row's depth.
    """
    positive = amounts[amounts > 0]
    if amounts.shape[1] < _COUNT_COLUMNS or not len(positive):
        return False
    reach = positive.max() / np.median(positive)
    if (amounts == 0).mean() > 0.5:
        return bool(reach >= 2 or positive.min() == positive.max())
    means, spreads = column_moments(amounts)
    relative = np.nan_to_num(amounts[:, spreads > 0] / means[spreads > 0] - 1)
    rising = relative.T @ relative.sum(axis=1) > np.square(relative).sum(axis=0)
    return bool(reach >= 10 and (rising & (spreads > np.sqrt(means))[spreads > 0]).mean() > 0.75)


def _row_by_row(step: Callable[[Matrix], Matrix], matrix: Matrix) -> Any:
    """A step that treats each row alone, on runs of dense rows that fit the processor's cache."""
    if sparse.issparse(matrix):
        return step(matrix)
    most = max(_GLANCE_ROWS, _RUN_CELLS // matrix.shape[1])
    return np.concatenate(in_runs(lambda run: step(matrix[run]), len(matrix), most))


def _glance(matrix: Any) -> Floats:
    """The first rows, which are a random sample, as a dense array."""
    rows = matrix[: max(_GLANCE_ROWS, _GLANCE_CELLS // matrix.shape[1])]
    return rows.toarray() if sparse.issparse(rows) else rows


def _ranges(matrix: Matrix) -> Floats:
    return np.diff(np.nan_to_num(column_extremes(matrix)), axis=0)[0]
