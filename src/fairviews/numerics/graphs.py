"""Sparse neighbour graphs."""

import numpy as np
from scipy import sparse

from fairviews.data.arrays import Bools, Floats
from fairviews.numerics.neighbours import nearest

_MOST_NEIGHBOURS = 20


def neighbour_graph(points: Floats, n_clusters: int) -> sparse.csr_array:
    """Symmetric weights exp(−2 d² / (r_i r_j)), r being the distance to a row's last neighbour."""
    n_rows = len(points)
    count = int(
        np.clip(n_rows / n_clusters / 3, min(5, max(1, n_rows // n_clusters - 1)), _MOST_NEIGHBOURS)
    )
    distances, others = nearest(points, points, count + 1)
    radii = np.sqrt(distances[:, -1])
    radii += 1e-3 * radii.mean() + 1e-6
    rows = np.arange(n_rows)[:, None]
    weights = np.exp(-2 * distances / (radii[rows] * radii[others])) + np.float32(1e-6)
    weights[others == rows] = 1e-6
    starts = np.arange(n_rows + 1) * others.shape[1]
    graph = sparse.csr_array((weights.ravel(), others.ravel(), starts), (n_rows, n_rows))
    return sparse.csr_array(graph + graph.T)


def random_walk(graph: sparse.csr_array) -> sparse.csr_array:
    """The graph with rows that sum to 1."""
    return sparse.diags_array(1 / graph.sum(axis=1)) @ graph


def diffuse(graph: sparse.csr_array, points: Floats) -> Floats:
    """Each point's expected position after two steps of a random walk."""
    step = random_walk(graph)
    return step @ (step @ points)


def union(graphs: list[sparse.csr_array], present: Bools, weights: Floats) -> sparse.csr_array:
    """The symmetric weighted sum of graphs, each on the rows that a column of `present` marks."""
    total = sparse.csr_array((len(present), len(present)), dtype=np.float32)
    for graph, has, weight in zip(graphs, present.T, weights.tolist(), strict=True):
        starts = graph.indptr[np.r_[0, has.cumsum()]]
        edges = weight * graph.data, np.flatnonzero(has)[graph.indices], starts
        total += sparse.csr_array(edges, total.shape)
    return sparse.csr_array(total + total.T)
