"""A view's principal components: the linear part of scaling, which can be undone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.sparsefuncs import mean_variance_axis

from fairviews._utils.threads import in_runs
from fairviews.data.arrays import Bools, Floats, Matrix
from fairviews.data.records import record

_EXACT_WIDTH = 256  # up to here, the whole covariance is cheaper than a randomised SVD
_FILL_ROUNDS = 10
_FARTHEST = 1e6  # standard scores are capped here, so that float32 squares stay finite


@record("projection")
@dataclass(frozen=True)
class Projection:
    """scores = ((x − centre) · factor) @ axes, whose columns have the given variances."""

    centre: Floats
    factor: Floats
    axes: Floats
    variances: Floats

    def scores(self, matrix: Matrix) -> Floats:
        if sparse.issparse(matrix):
            offset = (self.centre * self.factor).astype(np.float32) @ self.axes
            return _scale_sparse(matrix, self.centre, self.factor) @ self.axes - offset
        return self.standardise(matrix) @ self.axes

    def standardise(self, matrix: Matrix) -> Floats:
        """Dense standard scores, with each blank cell estimated from the rest of its row.

        The estimate is the fixed point of z ← C (C + σ² I)⁻¹ z on the blank cells: their
        conditional mean under a Gaussian with the covariance C + σ² I.
        """
        dense: Any = matrix
        z, blank = _scale_dense(
            dense.toarray() if sparse.issparse(matrix) else dense, self.centre, self.factor
        )
        if len(rows := np.flatnonzero(blank.any(axis=1))):
            shrink = self.variances / (self.variances + 0.3 * self.variances.mean())
            part, blank = z[rows], blank[rows]
            for _ in range(_FILL_ROUNDS):
                np.copyto(part, (part @ self.axes * shrink) @ self.axes.T, where=blank)
            z[rows] = part
        return z

    def restore(self, standard_scores: Floats) -> Floats:
        """Standard scores in the columns' own units."""
        scale = np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor > 0)
        return standard_scores * scale + self.centre


def column_moments(matrix: Matrix) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation over its filled cells; 0 and 0 if it has none."""
    if sparse.issparse(matrix):
        mean, variance = mean_variance_axis(matrix.astype(np.float64), axis=0)
        spread = np.sqrt(variance)
    else:
        step = max(1, (1 << 19) // max(matrix.shape[0], 1))
        parts = in_runs(lambda columns: _moments(matrix[:, columns]), matrix.shape[1], step)
        mean, spread = np.hstack(parts)
    mean, spread = np.nan_to_num(mean), np.nan_to_num(spread)
    return mean, np.where(spread > 1e-13 * np.abs(mean), spread, 0)


def column_extremes(matrix: Any) -> Floats:
    """Each column's least and greatest value, in two rows; NaN if it has none."""
    if not matrix.shape[0]:
        return np.full((2, matrix.shape[1]), np.nan)
    if sparse.issparse(matrix):
        pair = [matrix.nanmin(axis=0).toarray().ravel(), matrix.nanmax(axis=0).toarray().ravel()]
    else:
        pair = [np.fmin.reduce(matrix), np.fmax.reduce(matrix)]
    return np.array(pair, float)


def fit_projection(
    matrix: Matrix,
    centre: Floats,
    scale: Floats,
    width: int,
    rng: np.random.Generator,
    power_rounds: int = 3,
) -> Projection:
    """The `width` leading components of (matrix − centre) / scale. A scale of 0 drops a column."""
    factor = np.divide(1, scale, out=np.zeros(len(scale)), where=scale > 0)
    z: Any
    if sparse.issparse(matrix) and matrix.shape[1] > _EXACT_WIDTH:
        z = _scale_sparse(matrix, centre, factor)  # not centred: the mean takes one more component
    else:
        dense: Any = matrix
        z = _scale_dense(dense.toarray() if sparse.issparse(matrix) else dense, centre, factor)[0]
    basis = None
    if z.shape[1] > _EXACT_WIDTH:
        seed = int(rng.integers(2**31))
        basis = randomized_svd(z, width + 1, n_iter=power_rounds, random_state=seed)[2].T
        z = z @ basis
        z -= z.mean(axis=0)
    variances, axes = np.linalg.eigh((z.T @ z).astype(float) / len(z))
    keep = np.flatnonzero(variances >= 1e-6 * variances[-1])[::-1][:width]
    axes = axes[:, keep].astype(np.float32)
    axes = np.ascontiguousarray(axes if basis is None else basis @ axes)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(keep))])
    return Projection(centre, factor, axes, np.maximum(variances[keep], 1e-12).astype(np.float32))


def _moments(columns: Floats) -> Floats:
    columns = columns.astype(np.float64)
    blank = np.isnan(columns)
    counts = np.maximum(len(columns) - blank.sum(axis=0), 1)
    columns[blank] = 0
    unit = np.abs(columns).max(axis=0, initial=1e-300)  # so that squares stay finite
    columns /= unit
    mean = columns.sum(axis=0) / counts
    columns -= mean
    columns[blank] = 0
    return np.array([mean, np.sqrt(np.einsum("ij,ij->j", columns, columns) / counts)]) * unit


def _scale_dense(matrix: Floats, centre: Floats, factor: Floats) -> tuple[Floats, Bools]:
    """Standard scores in float32, with 0 for blanks, and where the blanks are."""
    precision = np.promote_types(matrix.dtype, np.float32)
    z = matrix - centre.astype(precision)
    z *= factor.astype(precision)
    z = z.clip(-_FARTHEST, _FARTHEST, out=z).astype(np.float32, copy=False)
    blank = np.isnan(z)
    np.copyto(z, 0, where=blank)
    return z, blank


def _scale_sparse(matrix: Any, centre: Floats, factor: Floats) -> sparse.csr_array:
    """Scaled but not centred, with the column's mean for blanks."""
    values = np.where(np.isnan(matrix.data), centre[matrix.indices], matrix.data)
    values = (values * factor[matrix.indices]).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
