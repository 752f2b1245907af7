"""Distances and nearest neighbours, a block of rows at a time."""

import numpy as np

from fairviews.arrays import Floats, Ints

_BLOCK_CELLS = 1 << 20  # distances held at once: small enough to stay in the cache


def squared_distances(queries: Floats, points: Floats) -> Floats:
    """‖q − p‖² for every pair, of shape (queries, points). For a bounded number of points."""
    distances = queries @ (-2 * points.T)
    distances += squared_norms(points)
    distances += squared_norms(queries)[:, None]
    return np.maximum(distances, 0, out=distances)


def squared_norms(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def unit_rows(rows: Floats) -> Floats:
    """Rows at length 1; a row of zeros stays as it is."""
    return rows / np.sqrt(np.maximum(squared_norms(rows), 1e-20))[:, None]


def nearest(queries: Floats, points: Floats, k: int) -> tuple[Floats, Ints]:
    """Squared distances to, and indices of, each query's `k` nearest points, nearest first."""
    k = min(k, len(points))
    distances = np.empty((len(queries), k), queries.dtype)
    indices = np.empty((len(queries), k), np.intp)
    doubled, norms = -2 * points.T, squared_norms(points)
    step = max(16, _BLOCK_CELLS // len(points))
    for start in range(0, len(queries), step):
        rows = slice(start, start + step)
        block = queries[rows] @ doubled
        block += norms
        best = block.argmin(axis=1)[:, None] if k == 1 else block.argpartition(k - 1)[:, :k]
        found = np.take_along_axis(block, best, axis=1)
        order = found.argsort(axis=1, kind="stable")
        distances[rows] = np.take_along_axis(found, order, axis=1)
        indices[rows] = np.take_along_axis(best, order, axis=1)
    return np.maximum(distances + squared_norms(queries)[:, None], 0), indices
