"""Weigh each view by how much of its structure the other views confirm."""

from itertools import permutations

import numpy as np
from scipy import sparse

from fairviews.data.arrays import Bools, Features, Floats
from fairviews.fusion.mixtures import joint_mixture
from fairviews.numerics.kmeans import kmeans

_NOISE_WEIGHT, _LONE_WEIGHT = 0.01, 0.2
_CONFIRMED = 0.4  # of the best view's confirmed share: enough for the full weight
_LINK_SIGMAS = 6.0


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
        rows = views.matrices[view]
        cuts = (kmeans(rows, k, rng) for k in sorted({2, n_clusters}))
        if max(map(joint_mixture(rows).likelihood, cuts)) > 0:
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
