"""The fused representation: what the search for a partition works on."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from fairviews._utils.threads import each
from fairviews.data.arrays import Bools, Features, Floats
from fairviews.fusion.mixtures import Mixture, joint_mixture, prepare_mixture
from fairviews.fusion.relevance import view_weights
from fairviews.fusion.shared import filled_views, find_donors, shared_space
from fairviews.numerics.graphs import diffuse, neighbour_graph, random_walk, union
from fairviews.numerics.kmeans import kmeans
from fairviews.numerics.whitening import Whitener, fit_whitener, whiten_within

_EDGE = 0.95  # a quantile of the rows' lengths; rows twice as long are drawn in to it
_SHARED = 0.3  # the shared space's part of the variance
_OWN_EDGES = 0.5  # the weight of the views' own graphs, beside the fused one


@dataclass(frozen=True)
class Representation:
    """The rows in two geometries.

    The plain one keeps the distances between populations, whatever their sizes. The whitened one
    brings out the weaker directions that tell many similar clusters apart.
    """

    plain_views: Features
    whitened_views: Features
    whiteners: list[Whitener]
    weights: Floats  # of the views; they sum to 1
    are_weights_given: bool
    walks: list[sparse.csr_array]  # on each whitened view's graph
    plain: Floats  # the plain views side by side, with the absent ones filled
    whitened: Floats  # the same of the whitened views, beside the space that they share
    graph: sparse.csr_array  # of the whitened rows
    wider_graph: sparse.csr_array  # the same, with each view's own edges
    diffused: list[Floats]  # `plain` and `whitened`, diffused on `graph`
    mixture: Mixture  # of the plain views
    joint: Mixture  # of the leading components of `whitened`

    @property
    def present(self) -> Bools:
        return self.plain_views.present


def fuse(
    features: Features,
    n_clusters: int,
    given: Floats | None,
    unrelated: Bools,
    rng: np.random.Generator,
) -> Representation:
    """The representation for about `n_clusters` clusters. `given` view weights sum to 1."""
    present, connect = features.present, partial(neighbour_graph, n_clusters=n_clusters)
    whiteners = [fit_whitener(matrix, n_clusters) for matrix in features.matrices]
    views = Features(tuple(map(Whitener.apply, whiteners, features.matrices, strict=True)), present)
    plain_views = Features(tuple(map(_plain, features.matrices)), present)
    walks = each(lambda rows: random_walk(connect(rows)), views.matrices)
    weights = view_weights(views, walks, unrelated, n_clusters, rng) if given is None else given

    plain, whitened = plain_views.matrices[0], views.matrices[0]
    if len(walks) > 1:
        shared = shared_space(views, weights, n_clusters)
        donors = find_donors(shared, present)
        plain, filled = (filled_views(x, donors, weights) for x in (plain_views, views))
        whitened = np.hstack([shared * _SHARED**0.5, filled * (1 - _SHARED) ** 0.5])
    # Rough clusters show which directions are only variation within a cluster.
    # The seed is fixed, so that the representation depends on the data alone.
    own = union(walks, present, weights)
    graph = connect(
        whiten_within(
            whitened, kmeans(diffuse(own, whitened), n_clusters, np.random.default_rng(0))
        )
    )
    return Representation(
        plain_views=plain_views,
        whitened_views=views,
        whiteners=whiteners,
        weights=weights,
        are_weights_given=given is not None,
        walks=walks,
        plain=plain,
        whitened=whitened,
        graph=graph,
        wider_graph=graph + own * (_OWN_EDGES * graph.sum() / own.sum()),
        diffused=each(partial(diffuse, graph), (plain, whitened)),
        mixture=prepare_mixture(plain_views, weights),
        joint=joint_mixture(whitened),
    )


def _plain(scores: Floats) -> Floats:
    """A total variance of 1, with wild rows drawn in so that they earn no cluster."""
    lengths = np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
    edge = np.quantile(lengths, _EDGE)
    scores = scores * np.where(lengths > 2 * edge, edge / lengths, 1)
    return (scores / (np.sqrt(scores.var(axis=0).sum()) + 1e-12)).astype(np.float32)
