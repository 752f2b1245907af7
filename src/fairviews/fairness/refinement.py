"""Where the bound binds, make a row's cost mostly its distance from each cluster's mean.

A method's costs say how probable a cluster is. They level off far from it, so the bound could not
tell a near cluster from a far one, and the rows that it moved would not fit their new clusters.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy.special import softmax

from fairviews._utils.threads import each
from fairviews.data.arrays import FEWEST_ROWS, Features, Floats, Ints, Method, Prediction
from fairviews.data.records import record
from fairviews.fairness.aggregates import typical_gap
from fairviews.fairness.measures import ROUNDING, are_linked, count_table, rows_outside
from fairviews.fairness.prices import Dual
from fairviews.fairness.programme import Bound, size_floors
from fairviews.fairness.search import Constraint
from fairviews.numerics.aggregates import group_means
from fairviews.numerics.kmeans import kmeans
from fairviews.numerics.neighbours import squared_distances, squared_norms

_ROWS, _ROWS_PER_CLUSTER = 6000, 30
_NATS = 20  # what the typical squared distance from a mean costs, beside the method's own costs
_ROUNDS = 8
_STARTS, _CLEARLY = 8, 1.03  # k-means wins if it explains this many times as much
_FAINT = 0.1  # of an even share of the evidence
_MOST_VARIANCE = 20  # columns count alike, until their view has about this many


@record("refined_method")
@dataclass(frozen=True)
class RefinedMethod:
    """cost_j = scale · (trust · the method's cost_j + Σ_v weight_v ‖x_v − mean_vj‖²)."""

    method: Method
    trust: float  # 1, or 0 if the clusters are no longer the method's
    means: tuple[Floats, ...]  # for each view: (clusters, width)
    weights: Floats
    scale: float = 1.0

    @property
    def n_clusters(self) -> int:
        return self.method.n_clusters

    @property
    def view_weights(self) -> Floats:
        return self.method.view_weights

    def predict(self, features: Features) -> Prediction:
        prediction = self.method.predict(features)
        return replace(
            prediction,
            costs=self.scale * (self.trust * prediction.costs + self.distances(features)),
        )

    def distances(self, features: Features) -> Floats:
        total = np.zeros((len(features), len(self.means[0])), np.float32)
        for view, (matrix, means) in enumerate(zip(features.matrices, self.means, strict=True)):
            total[features.present[:, view]] += self.weights[view] * squared_distances(
                matrix, means
            )
        return total


def refine(
    method: Method,
    features: Features,
    terms: Constraint,
    given: Floats | None,
    rng: np.random.Generator | None = None,
) -> Method:
    """Alternate prices and means on the first rows. `given` are the user's weights of the views.

    If the clusters have nothing to do with the groups, the method is returned as it is. With
    `rng`, k-means under the bound competes with the method's clusters.
    """
    k = method.n_clusters
    rows = np.argsort(terms.groups[: max(_ROWS, _ROWS_PER_CLUSTER * k)], kind="stable")
    features, groups = features.take(rows), np.unique(terms.groups[rows], return_inverse=True)[1]
    own = method.predict(features).costs
    labels = own.argmin(axis=1)
    counts = count_table(labels, groups, (k, int(groups.max()) + 1))
    broken = rows_outside(counts, terms.min_balance).max() > ROUNDING
    if not (terms.was_needed or (broken and are_linked(counts))):
        return method

    variances = np.array([x.var(axis=0).sum() if len(x) else 0 for x in features.matrices]) + 1e-12
    # A view that hardly bears on the clusters, such as one of noise, counts for less.
    relevance = np.minimum(len(variances) * method.view_weights / _FAINT, 1)
    shares = relevance * np.minimum(variances, _MOST_VARIANCE) if given is None else given
    scatter = _scatter(features, labels, k, shares / variances) + 0.05 * shares.sum()
    weights = (_NATS / scatter * shares / variances).astype(np.float32)

    def alternate(labels: Ints, trust: float) -> tuple[RefinedMethod, Floats, Ints]:
        floors = size_floors(np.bincount(labels, minlength=k), max(terms.min_share * len(rows), 1))
        refined = RefinedMethod(method, trust, _means(features, labels, k), weights)
        costs = trust * own + refined.distances(features)
        unit, bound = typical_gap(costs), Bound.around(counts, terms.min_balance, floors)
        dual = Dual(costs / unit, groups, np.ones(len(groups), np.int64), bound)
        for _ in range(_ROUNDS):
            dual.maximise(0.05)
            refined = replace(refined, means=_means(features, dual.labels(), k))
            costs = trust * own + refined.distances(features)
            dual.set_costs(costs / unit)
        return refined, costs, dual.labels()

    def explained(labels: Ints, by_view: Floats = weights) -> float:
        total = _scatter(features, np.zeros_like(labels), 1, by_view)
        return max(total - _scatter(features, labels, k, by_view), 0)

    refined, costs, labels = alternate(labels, 1.0)
    if rng is not None:
        points = np.hstack([features.padded(v) * w**0.5 for v, w in enumerate(weights)])
        free = each(lambda own: kmeans(points, k, own, 1, len(points)), rng.spawn(_STARTS))
        starts = (terms(points, labels, rows) for labels in free)
        rival = max(starts, key=explained)
        if explained(rival) > _CLEARLY * explained(labels) and len(np.unique(rival)) == k:
            by_size = np.argsort(-np.bincount(rival), kind="stable").argsort()
            refined, costs, labels = alternate(by_size[rival], 0.0)
            if given is None:  # the method's weights describe clusters that are gone
                parts = np.array([explained(labels, one) for one in np.diag(weights)]) + 1e-9
                reweighed = replace(cast(Any, method), view_weights=parts / parts.sum())
                refined = replace(refined, method=reweighed)
    return replace(refined, scale=_as_sure_as(own, costs))


def _scatter(features: Features, labels: Ints, k: int, weights: Floats) -> float:
    """The mean over rows of Σ_v weight_v ‖x_v − the mean of the row's cluster‖²."""
    views = zip(features.matrices, _means(features, labels, k), features.present.T, strict=True)
    sums = [squared_norms(matrix - means[labels[has]]).sum() for matrix, means, has in views]
    return float(weights @ sums / len(labels))


def _means(features: Features, labels: Ints, k: int) -> tuple[Floats, ...]:
    """A cluster with too few rows in a view to hide each of them gets the view's own mean."""
    means = []
    for matrix, has in zip(features.matrices, features.present.T, strict=True):
        table = np.zeros((k, matrix.shape[1]), np.float32)
        enough = np.flatnonzero(np.bincount(labels[has]) >= FEWEST_ROWS)
        if len(enough):
            table[:] = matrix.mean(axis=0)
            table[enough] = group_means(matrix, labels[has])[enough]
        means.append(table)
    return tuple(means)


def _as_sure_as(own: Floats, costs: Floats) -> float:
    """The factor on `costs` that keeps the mean confidence which the method calibrated."""

    def sureness(values: Floats) -> float:
        return float(softmax(-values[:: 1 + len(values) // 1000], axis=1).max(axis=1).mean())

    factors = np.geomspace(0.005, 1, 16)
    return float(np.interp(sureness(own), [sureness(f * costs) for f in factors], factors))
