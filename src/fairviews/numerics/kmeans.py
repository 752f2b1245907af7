"""k-means, for the many short runs of a search.

On a few thousand rows this is about twice as fast as scikit-learn's, which spends much of such a
run on checks and on seeding in float64.
"""

from operator import itemgetter

import numpy as np

from fairviews.data.arrays import Floats, Ints
from fairviews.numerics.aggregates import group_means
from fairviews.numerics.neighbours import squared_norms

_ROUNDS = 20
_SAMPLE_ROWS, _ROWS_PER_CLUSTER = 2000, 30
_CENTRES_IN_ALL = 700  # runs with many clusters differ little, and cost much
_SETTLED = 0.002  # a run ends when no more than this share of the rows moves


def kmeans(
    points: Floats,
    n_clusters: int,
    rng: np.random.Generator,
    n_starts: int = 4,
    observed: Floats | None = None,
) -> Ints:
    """The best of up to `n_starts` runs.

    The labels run from 0 without gaps. There are fewer clusters only if the points are copies.
    Where `observed` is 0 rather than 1, a cell is only a guess, and serves only the seeding.
    """
    known = points if observed is None else points * observed
    # The runs compete on a sample, and only the best goes on to all the rows.
    some = slice(None, None, -(-len(points) // max(_SAMPLE_ROWS, _ROWS_PER_CLUSTER * n_clusters)))
    guessed, sample, seen = points[some].copy(), known[some].copy(), None
    if observed is not None:
        seen = observed[some].copy()

    def run() -> tuple[float, Floats]:
        labels = _nearest_centre(guessed, _seeds(guessed, n_clusters, rng))
        labels = lloyd(sample, labels, _ROUNDS, observed=seen)
        centres = _centres(sample, labels, seen)
        return float(np.bincount(labels) @ (group_means(sample, labels) * centres).sum(1)), centres

    runs = (run() for _ in range(min(n_starts, max(1, _CENTRES_IN_ALL // n_clusters))))
    labels = _nearest_centre(known, max(runs, key=itemgetter(0))[1], observed)
    return lloyd(known, labels, _ROUNDS, observed=observed)


def lloyd(
    points: Floats,
    labels: Ints,
    n_rounds: int,
    keep_all: bool = True,
    observed: Floats | None = None,
) -> Ints:
    """The labels after rounds of k-means. If `keep_all`, it stops rather than lose a cluster.

    Cells that are not `observed` must be 0.
    """
    for _ in range(n_rounds):
        moved = _nearest_centre(points, _centres(points, labels, observed), observed)
        if moved.max() < labels.max() and keep_all:
            break
        if has_settled(labels, labels := moved):
            break
    return labels


def has_settled(before: Ints, after: Ints) -> bool:
    return bool(np.count_nonzero(before != after) <= _SETTLED * len(after))


def _centres(points: Floats, labels: Ints, observed: Floats | None) -> Floats:
    means = group_means(points, labels)
    return means if observed is None else means / np.maximum(group_means(observed, labels), 1e-9)


def _nearest_centre(points: Floats, centres: Floats, observed: Floats | None = None) -> Ints:
    """Centres that no point is nearest to get no number."""
    closeness = points @ centres.T
    closeness -= squared_norms(centres) / 2 if observed is None else observed @ (centres**2 / 2).T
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
