"""Put a view's encoded columns on one scale, fill its blanks and reduce its width."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from fairviews.arrays import Bools, Floats, Matrix


@dataclass(frozen=True)
class Scaler:
    centre: Floats
    scale: Floats
    axes: Floats | None

    def apply(self, matrix: Matrix) -> Floats:
        dense = sparse.csr_array(matrix).toarray() if sparse.issparse(matrix) else matrix
        scaled = np.nan_to_num((dense - self.centre) / self.scale).astype(np.float32)
        return scaled if self.axes is None else scaled @ self.axes


def fit_standard_scaler(
    matrix: Matrix, indicator: Bools, max_width: int, rng: np.random.Generator
) -> Scaler:
    """Standardised columns; their leading principal components if there are over `max_width`."""
    dense = sparse.csr_array(matrix).toarray() if sparse.issparse(matrix) else matrix
    spread = np.nanstd(dense, axis=0)
    scaler = Scaler(np.nanmean(dense, axis=0), np.where(spread > 0, spread, 1), None)
    if matrix.shape[1] <= max_width:
        return scaler
    axes = randomized_svd(scaler.apply(matrix), max_width, random_state=rng.integers(2**31))[2]
    return Scaler(scaler.centre, scaler.scale, axes.T)
