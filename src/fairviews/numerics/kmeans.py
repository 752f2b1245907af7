"""k-means, for the many short runs of a search.

On a few thousand rows this is about twice as fast as scikit-learn's, which spends much of such a
run on checks and on seeding in float64.
"""

import numpy as np

from fairviews.data.arrays import Floats, Ints
from fairviews.numerics.aggregates import group_means
from fairviews.numerics.neighbours import squared_norms

_ROUNDS = 20
_ROWS_PER_CLUSTER = 30  # in the sample, at least
_CENTRES_IN_ALL = 700  # runs with many clusters differ little, and cost much
_SETTLED = 0.002  # a run ends when no more than this share of the rows moves


def kmeans(
    points: Floats,
    n_clusters: int,
    rng: np.random.Generator,
    n_starts: int = 4,
    sample_rows: int = 2000,
) -> Ints:
    """The best of up to `n_starts` runs on a sample, carried on over all the points.

    The labels run from 0 without gaps. There are fewer clusters only if the points are copies.
    """
    n_starts = min(n_starts, max(1, _CENTRES_IN_ALL // n_clusters))
    size = max(sample_rows, _ROWS_PER_CLUSTER * n_clusters)
    sample = points[np.linspace(0, len(points) - 1, min(size, len(points)), dtype=int)]
    starts = (_nearest_centre(sample, _seeds(sample, n_clusters, rng)) for _ in range(n_starts))
    runs = (lloyd(sample, labels, _ROUNDS) for labels in starts)
    best = max(runs, key=lambda x: np.bincount(x) @ squared_norms(group_means(sample, x)))
    return lloyd(points, _nearest_centre(points, group_means(sample, best)), _ROUNDS)


def lloyd(points: Floats, labels: Ints, n_rounds: int, keep_all: bool = True) -> Ints:
    """The labels after rounds of k-means. If `keep_all`, it stops rather than lose a cluster."""
    for _ in range(n_rounds):
        moved = _nearest_centre(points, group_means(points, labels))
        if moved.max() < labels.max() and keep_all:
            break
        if has_settled(labels, labels := moved):
            break
    return labels


def has_settled(before: Ints, after: Ints) -> bool:
    return bool(np.count_nonzero(before != after) <= _SETTLED * len(after))


def _nearest_centre(points: Floats, centres: Floats) -> Ints:
    """Centres that no point is nearest to get no number."""
    closeness = points @ centres.T
    closeness -= squared_norms(centres) / 2
    labels = closeness.argmax(axis=1)
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _seeds(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: of a few points drawn by squared distance, the one that helps most."""
    norms, doubled = squared_norms(points), np.ascontiguousarray(-2 * points.T)
    costs, chosen = np.full(len(points), np.inf, points.dtype), []
    candidates = rng.integers(len(points), size=1)
    for draws in rng.random((count, 2 + int(np.log(count)))):
        options = (points[candidates] @ doubled + norms + norms[candidates, None]).clip(0, costs)
        best = options.sum(axis=1).argmin()
        chosen.append(candidates[best])
        costs = options[best]
        totals = costs.cumsum(dtype=float)
        candidates = totals.searchsorted(draws * totals[-1])
    return points[chosen]
