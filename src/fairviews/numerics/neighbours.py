"""Distances and nearest neighbours, a block of rows at a time."""

import numpy as np

from fairviews._utils.threads import in_runs
from fairviews.data.arrays import Floats, Ints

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
    """Squared distances to, and indices of, each query's `k` nearest points, nearest first.

    The points are dealt into small piles. The k nearest lie in the k piles with the nearest
    members, so only those are searched: the result is exact, and most distances are read once.
    """
    k = min(k, len(points))
    depth = max(1, round((len(points) / k) ** 0.5 / 1.5))
    n_piles = -(-len(points) // depth)
    # One product gives ‖p‖² − 2 q·p. Points that pad the last piles are infinitely far.
    right = np.zeros((points.shape[1] + 1, depth * n_piles), queries.dtype)
    right[:-1, : len(points)] = -2 * points.T
    right[-1] = np.finfo(queries.dtype).max
    right[-1, : len(points)] = squared_norms(points)
    left = np.column_stack([queries, np.ones(len(queries), queries.dtype)])

    distances = np.empty((len(queries), k), queries.dtype)
    indices = np.empty((len(queries), k), np.intp)

    def search(run: slice) -> None:
        block = left[run] @ right
        rows = np.arange(len(block))[:, None]
        piles = block.reshape(-1, depth, n_piles).min(axis=1).argpartition(k - 1)[:, :k]
        members = (piles[:, None] + n_piles * np.arange(depth)[:, None]).reshape(-1, depth * k)
        found = block.take(members + rows * block.shape[1])
        best = found.argpartition(k - 1)[:, :k]
        best = best[rows, found[rows, best].argsort(axis=1)]
        distances[run] = found[rows, best]
        indices[run] = members[rows, best]

    in_runs(search, len(queries), max(16, _BLOCK_CELLS // len(points)))
    return np.maximum(distances + squared_norms(queries)[:, None], 0), indices
