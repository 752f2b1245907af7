"""The fused representation: what the search for a partition works on."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from fairviews._utils.threads import each
from fairviews.data.arrays import Bools, Features, Floats
from fairviews.fusion.classifiers import ViewClassifiers
from fairviews.fusion.relevance import view_weights
from fairviews.fusion.shared import filled_views, find_donors, shared_space
from fairviews.numerics.graphs import neighbour_graph
from fairviews.numerics.smoother import fit_smoother
from fairviews.numerics.whitening import Whitener, fit_whitener

_LANDMARKS = 500
_EDGE = 0.95  # a quantile of the rows' lengths; rows twice as long are drawn in to it
_SHARES = 0.15, 0.65  # the shared space's part of the variance, in the two fused graphs


@dataclass(frozen=True)
class Representation:
    """The rows in two geometries.

    The plain one keeps the distances between populations, whatever their sizes. The whitened one
    brings out the weaker directions that tell many similar clusters apart.
    """

    views: Features  # the plain ones
    whitened_views: tuple[Floats, ...]
    whiteners: list[Whitener]
    weights: Floats  # of the views; they sum to 1
    walks: list[sparse.csr_array]  # each whitened view's graph, with rows that sum to 1
    classifiers: ViewClassifiers
    plain: Floats  # the plain views side by side, with the absent ones filled
    whitened: Floats  # the same of the whitened views, beside the space that they share
    graphs: list[sparse.csr_array]  # of the fused views, with little and much of the shared space
    graph: sparse.csr_array  # their sum
    diffused: list[Floats]  # `plain` and `whitened` after two steps of a random walk on it

    @property
    def present(self) -> Bools:
        return self.views.present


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
    graphs = each(connect, views.matrices)
    walks = [_walk(graph) for graph in graphs]
    weights = view_weights(views, walks, unrelated, n_clusters, rng) if given is None else given
    smoothers = each(lambda rows: fit_smoother(rows, rows[:_LANDMARKS]), views.matrices)

    plain, whitened = plain_views.matrices[0], views.matrices[0]
    if len(smoothers) > 1:
        shared = shared_space(smoothers, present, weights, n_clusters)
        donors = find_donors(shared, present)
        plain, filled = (filled_views(x, donors, weights) for x in (plain_views, views))
        blends = [np.hstack([shared * part**0.5, filled * (1 - part) ** 0.5]) for part in _SHARES]
        whitened, graphs = blends[0], each(connect, blends)
    graph = sum(graphs[1:], graphs[0])
    step = _walk(graph)
    return Representation(
        views=plain_views,
        whitened_views=views.matrices,
        whiteners=whiteners,
        weights=weights,
        walks=walks,
        classifiers=ViewClassifiers(smoothers, present, given),
        plain=plain,
        whitened=whitened,
        graphs=graphs,
        graph=graph,
        diffused=each(lambda points: step @ (step @ points), (plain, whitened)),
    )


def _plain(scores: Floats) -> Floats:
    """A total variance of 1, with wild rows drawn in so that they earn no cluster."""
    lengths = np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
    edge = np.quantile(lengths, _EDGE)
    scores = scores * np.where(lengths > 2 * edge, edge / lengths, 1)
    return (scores / (np.sqrt(scores.var(axis=0).sum()) + 1e-12)).astype(np.float32)


def _walk(graph: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / graph.sum(axis=1)) @ graph
