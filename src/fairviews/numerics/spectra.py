"""Leading eigenvectors, of a graph or a covariance, as coordinates for the rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from fairviews.data.arrays import Floats
from fairviews.numerics.neighbours import unit_rows

_MOST_VECTORS = 128  # the solver's time grows with the square of their number


@dataclass(frozen=True)
class Spectrum:
    """The leading eigenpairs of a graph's normalised weights, the largest first."""

    values: Floats
    vectors: Floats

    def diffused(self, n_clusters: int, fade: float = 0.6) -> Floats:
        """2k eigenvectors, weighed by value^t with t such that number k + 1 gets `fade`."""
        relative = (self.values / self.values[0]).clip(1e-6, 1)[: 2 * n_clusters + 1]
        next_one = min(float(relative[min(n_clusters, len(relative) - 1)]), 0.99999)
        weights = relative ** float(np.log(fade) / np.log(next_one))
        return unit_rows(self.vectors[:, : len(weights)] * weights)


def spectrum(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> Spectrum:
    """Degrees are raised by 5% of their mean, so that tiny islands do not lead."""
    count, degrees = min(count, _MOST_VECTORS), graph.sum(axis=1)
    scale = sparse.diags_array((degrees + 0.05 * degrees.mean()) ** -0.5)
    normalised = scale @ graph @ scale
    if len(degrees) <= 3 * count + 20:  # too few rows for an iterative solver
        values, vectors = np.linalg.eigh(normalised.toarray())
    else:
        start = rng.random(len(degrees), np.float32)
        values, vectors = eigsh(normalised, count, which="LA", tol=1e-3, v0=start)
    order = values.argsort()[::-1][:count]
    return Spectrum(values[order], np.ascontiguousarray(vectors[:, order]))


def leading_components(points: Floats, width: int) -> Floats:
    """The points' first principal components."""
    points = points - points.mean(axis=0)
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1][:, :width]
