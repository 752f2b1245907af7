"""Kernel ridge regression on fixed rows, with each row's leave-one-out estimate."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fairviews._utils.threads import in_runs
from fairviews.data.arrays import Floats
from fairviews.numerics.kernels import KernelMap, kernel_width
from fairviews.numerics.neighbours import squared_distances, squared_norms

_RIDGE = 0.4
# Among many components this is about the median d². Among few it is narrower, and follows curves.
_BANDWIDTH, _QUANTILE = 1.3, 0.15
_STRIP, _RUN_ROWS = 128, 1500


@dataclass(frozen=True)
class Smoother:
    """The regression factorised once, for any number of targets."""

    landmarks: Floats
    gamma: float
    column_means: Floats
    unmix: Floats  # the inverse of the transposed Cholesky factor of KᵀK + ridge · K_landmarks
    basis: Floats  # the centred K @ unmix: the hat matrix is basis @ basisᵀ
    leverage: Floats

    def leave_one_out(self, targets: Floats) -> Floats:
        """Each row's centred target as estimated without that row."""
        targets = targets - targets.mean(axis=0)
        fitted = self.basis @ (targets.T @ self.basis).T
        return (fitted - self.leverage * targets) / (1 - self.leverage)

    def regression(self, targets: Floats) -> KernelMap:
        """The estimator of the centred targets, for any rows."""
        weights = self.unmix @ (self.basis.T @ (targets - targets.mean(axis=0)))
        return KernelMap(self.landmarks, self.gamma, weights, self.column_means @ weights)

    def components(self, width: int) -> Floats:
        """The rows' leading kernel principal components.

        A component whose sum of squares is s has the hat matrix's eigenvalue s / (s + ridge).
        """
        shrinkages, axes = np.linalg.eigh(self.basis.T @ self.basis)
        shrinkages, axes = shrinkages[::-1][:width], axes[:, ::-1][:, :width]
        lengths = np.sqrt(_RIDGE / np.maximum(1 - shrinkages, 1e-4))
        return self.basis @ (axes * lengths).astype(np.float32)


def fit_smoother(rows: Floats, landmarks: Floats) -> Smoother:
    """The kernel is exp(−gamma d²), and the regression lies in the landmarks' span."""
    gamma = kernel_width(rows, _BANDWIDTH, _QUANTILE)
    basis = np.empty((len(rows), len(landmarks)), rows.dtype)  # first the kernel

    def fill(run: slice) -> Floats:
        return np.exp(-gamma * squared_distances(rows[run], landmarks), out=basis[run]).sum(axis=0)

    def centre(run: slice) -> Floats:
        basis[run] -= column_means
        return basis[run].T @ basis[run]

    def decorrelate(run: slice) -> None:
        # In place, skipping the zeros. SciPy's triangular product blocks other threads.
        for end in range(len(unmix), 0, -_STRIP):
            strip = slice(max(end - _STRIP, 0), end)
            basis[run, strip] = basis[run, :end] @ unmix[:end, strip]

    most = max(_RUN_ROWS, 2 * len(landmarks))
    column_means = np.sum(in_runs(fill, len(rows), most), axis=0) / len(rows)
    among = np.exp(-gamma * squared_distances(landmarks, landmarks))
    gram = sum(in_runs(centre, len(rows), most), _RIDGE * among)
    gram[np.diag_indices(len(gram))] += 1e-6 * gram.trace() + 1e-3  # float32's rounding
    unmix = linalg.lapack.strtri(linalg.cholesky(gram, check_finite=False))[0]
    in_runs(decorrelate, len(rows), most)
    leverage = np.minimum(squared_norms(basis), 0.99)[:, None]
    return Smoother(landmarks, gamma, column_means, unmix, basis, leverage)
