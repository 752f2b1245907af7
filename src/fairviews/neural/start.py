"""A first partition, found without labels, that the fast presets teach their networks."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lobpcg

from fairviews.arrays import Features, Floats, Ints
from fairviews.neighbours import unit_rows
from fairviews.neural.fitted import kmeans
from fairviews.neural.graphs import NeighbourGraph, build_graphs

START_ROWS = 10_000
START_NEIGHBOURS = 10


def first_partition(
    features: Features, groups: Ints | None, n_clusters: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Some rows and their clusters, by spectral clustering of the views' neighbour graphs.

    Given `groups`, each view is first centred by group, so that clusters do not form by group.
    """
    rows = np.sort(rng.permutation(len(features))[: max(START_ROWS, 10 * n_clusters)])
    sample = features.take(rows)
    views = np.flatnonzero(sample.present.any(axis=0))
    matrices = [sample.matrices[view] for view in views]
    present = sample.present[:, views]
    if groups is not None:
        matrices = [_centred(x, groups[rows][present[:, v]]) for v, x in enumerate(matrices)]
    n_neighbors = np.clip(len(rows) // (2 * n_clusters), 2, START_NEIGHBOURS)
    graphs = build_graphs(Features(tuple(matrices), present), int(n_neighbors), "union", rng)[1]
    points = _spectral_embedding(graphs, n_clusters, rng)
    return rows, kmeans(points, n_clusters, rng).predict(points)


def _centred(matrix: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, matrix.shape[1]), np.float32)
    np.add.at(sums, groups, matrix)
    # Ten rows at the overall mean, which is zero, keep a rare group from losing its own signal.
    return matrix - (sums / (np.bincount(groups)[:, None] + 10)).astype(np.float32)[groups]


def _spectral_embedding(
    graphs: tuple[NeighbourGraph, ...], n_clusters: int, rng: np.random.Generator
) -> Floats:
    """The 2k leading eigenvectors of the graphs added together, as unit rows.

    With only k, two classes often merge while a third splits. Vector j weighs λ_j^t, with t such
    that number k + 1 gets 0.6; those past k fade further if a gap sets them apart.
    """
    first, *others = (graph.normalised().astype(float) for graph in graphs)
    joined = sum(others, first)
    joined = joined + joined.T
    scale = sparse.diags_array(joined.sum(axis=1) ** -0.5)
    guess = rng.standard_normal((joined.shape[0], min(2 * n_clusters, joined.shape[0])))
    # A block solver finds every copy of a repeated eigenvalue, as separate clusters give.
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # rough vectors will do
        values, vectors = lobpcg(scale @ joined @ scale, guess, tol=1e-3, maxiter=60)
    order = np.argsort(-values)
    values = values[order].clip(1e-3, 1 - 1e-6)
    weights = 0.6 ** (np.log(values) / np.log(values[: n_clusters + 1][-1]))
    weights *= np.minimum((1 - values[n_clusters - 1]) / (1 - values), 1)
    return unit_rows(vectors[:, order] * weights)
