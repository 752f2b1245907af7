"""Radial kernels on landmarks: nonlinear features at a cost linear in the rows."""

from dataclasses import dataclass

import numpy as np

from fairviews._utils.threads import in_runs
from fairviews.data.arrays import Floats
from fairviews.data.records import record
from fairviews.numerics.neighbours import squared_distances, squared_norms

_BLOCK_CELLS = 1 << 18


@record("kernel_map")
@dataclass(frozen=True)
class KernelMap:
    """x ↦ exp(−gamma ‖x − landmarks‖²) @ weights − offset."""

    landmarks: Floats
    gamma: float
    weights: Floats
    offset: Floats

    def apply(self, rows: Floats) -> Floats:
        out = np.empty((len(rows), len(self.offset)), np.float32)
        # With two more columns on each side, one product gives the whole exponent.
        left = np.column_stack([rows, squared_norms(rows), np.ones(len(rows), np.float32)])
        marks = self.landmarks
        right = np.vstack([-2 * marks.T, np.ones(len(marks), np.float32), squared_norms(marks)])
        right *= -self.gamma

        @np.errstate(invalid="ignore")  # BLAS can raise that flag falsely, in a product of one row
        def regress(run: slice) -> None:
            block = left[run] @ right
            np.matmul(np.exp(block, out=block), self.weights, out=out[run])

        in_runs(regress, len(rows), max(64, _BLOCK_CELLS // len(marks)))
        out -= self.offset
        return out


def kernel_width(rows: Floats, bandwidth: float, quantile: float = 0.5) -> float:
    """gamma = 1 / (bandwidth · a quantile of d²), over the first rows that are not copies."""
    distances = squared_distances(rows[:200], rows[:200])
    apart = distances[distances > 1e-5 * distances.max()]
    return 1 / (bandwidth * float(np.quantile(apart, quantile))) if len(apart) else 1.0
