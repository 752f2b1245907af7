"""Weigh each view by how much of its structure the other views confirm."""

from itertools import permutations

import numpy as np
from scipy import sparse

from fairviews.data.arrays import Bools, Features, Floats, Ints
from fairviews.numerics.graphs import neighbour_graph
from fairviews.numerics.information import flows, unexplained
from fairviews.numerics.kmeans import kmeans
from fairviews.numerics.neighbours import squared_norms, unit_rows

_NOISE_WEIGHT, _LONE_WEIGHT = 0.01, 0.2
_CONFIRMED = 0.4  # of the best view's confirmed share: enough for the full weight
_LINK_SIGMAS = 6.0
_TEST_ROWS = 1500
_CLEAR_CUT = 0.74
_JITTER = 0.1


def view_weights(
    views: Features,
    walks: list[sparse.csr_array],
    unrelated: Bools,
    n_clusters: int,
    rng: np.random.Generator,
) -> Floats:
    """Weights that sum to 1.

    A view that no other confirms keeps a fifth of the weight if it has clusters of its own, and is
    otherwise noise. `unrelated` marks views of independent categories, whose cuts are no clusters.
    """
    confirmed = confirmed_shares(views, walks)
    weights = np.clip(confirmed / max(_CONFIRMED * float(confirmed.max()), 1e-12), _NOISE_WEIGHT, 1)
    for view in np.flatnonzero((weights < _LONE_WEIGHT) & ~unrelated & (len(walks) > 1)):
        if is_clustered(views.matrices[view], n_clusters, rng):
            weights[view] = _LONE_WEIGHT
    return weights / weights.sum()


def confirmed_shares(views: Features, walks: list[sparse.csr_array]) -> Floats:
    """For each view: how alike its rows are along another view's edges, over along its own.

    It is 0 for a pair of views where neither is alike along the other's edges far beyond chance.
    """
    alike, sigmas = np.zeros((2, len(walks), len(walks)))
    for view, other in permutations(range(len(walks)), 2):
        if (both := views.present[:, view] & views.present[:, other]).sum() >= 4:
            shared = both[views.present[:, other]]
            rows = views.matrices[view][both[views.present[:, view]]]
            alike[view, other], sigmas[view, other] = _likeness(
                rows, walks[other][shared][:, shared]
            )
    own = np.array([_likeness(*pair)[0] for pair in zip(views.matrices, walks, strict=True)])
    linked = np.maximum(sigmas, sigmas.T) > _LINK_SIGMAS
    return (alike * linked).max(axis=1) / np.maximum(own, 1e-3)


def _likeness(rows: Floats, graph: sparse.csr_array) -> tuple[float, float]:
    """The correlation of the rows along the graph's edges, and its standard score by chance.

    Σ w_ij x_i·x_j has the variance 2 Σ w_ij² ‖C‖² if x, of covariance C, is unrelated to the graph.
    """
    rows = rows - rows.mean(axis=0)
    total, covariance = np.vdot(rows, graph @ rows), rows.T @ rows / len(rows)
    chance = np.sqrt(2 * (graph.data**2).sum() * (covariance**2).sum())
    return total / (graph.sum() * covariance.trace() + 1e-12), total / (chance + 1e-12)


def is_clustered(
    points: Floats, n_clusters: int, rng: np.random.Generator, labels: Ints | None = None
) -> bool:
    """Whether the points split more cleanly than Gaussian points with the same covariance.

    k-means cuts both into a few clusters. `labels` are one more cut of the points to try.
    """
    points = points[:_TEST_ROWS]
    noise, gaussian = rng.standard_normal((2, *points.shape), np.float32)
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    gaussian = gaussian[:, : len(spreads)] * spreads
    if points.shape[1] > 2 and squared_norms(points).std() < 0.3:  # the rows lie near a sphere
        gaussian = unit_rows(gaussian)
    # Rounded values lie on a grid, whose gaps are not clusters.
    points = points + _JITTER * points.std(axis=0) * noise
    graph, null = (neighbour_graph(x, n_clusters) for x in (points, gaussian))
    # Cut into many, evenly spread points would seem cleaner than Gaussian ones.
    for k in dict.fromkeys((int(np.clip(n_clusters, 2, 8)), 2, 4, 8)):
        cuts = [kmeans(points, k, rng)]
        if labels is not None and k == n_clusters:
            cuts.append(labels[:_TEST_ROWS])
        chance = unexplained(flows(null, kmeans(gaussian, k, rng)))
        if min(unexplained(flows(graph, cut)) for cut in cuts) < _CLEAR_CUT * chance:
            return True
    return False
