"""Judge partitions without true labels, and find the one that the good ones agree on.

A merit is the log of a vote, and a sum over these measures:

likelihood
    What the rows' mean log-density gains by their labels, less what those cost, under a Gaussian
    mixture of the views or of their joint leading components. A slice of one lump loses by it.
clarity
    The share of the labels' entropy that a neighbour's label explains, in each view's own graph.
    A cut that one view alone can see earns little.
scatter
    The share of the variance that is left within the clusters.
evenness
    The smallest cluster's size, over the mean size. Copies of a row count once.
modularity
    The share of the fused graph's edges that lie within clusters, less that by chance.
margin
    How much farther the next cluster's rows are than a row's own, in mean squared distance.
gap
    The least distance between two clusters' means, over the root of their summed variances along
    the line that joins them. Slices of one lump have under 2.5.
doubt
    1 / (1 + (gap / 3)¹²), which is near 0 if all clusters lie apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairviews._utils.threads import each
from fairviews.data.arrays import Floats, Ints
from fairviews.fusion.representation import Representation
from fairviews.numerics.aggregates import group_means
from fairviews.numerics.agreement import table_ari
from fairviews.numerics.information import cross_table, flows, unexplained
from fairviews.numerics.neighbours import squared_distances, squared_norms

_SMALL = 0.005  # added before each log, so that no measure alone rules a partition out


class Measures(NamedTuple):
    """What the choice of k needs to know of a partition."""

    k: int
    likelihood: float
    clarity: float
    modularity: float
    scatter: float
    margin: float
    gap: float
    separation: float  # the least share of its edges that any cluster keeps to itself


def merits_for_k(fused: Representation, partitions: list[Ints]) -> Floats:
    """The merits of partitions into k clusters, of which the first is the simplest.

    With c the second-best clarity, as a geometric mean over the views, a merit is

        11 (c² likelihood of the views + (1 − c²) joint likelihood) + 78 whitened scatter
        + 21 log k · log clarity + 13 (1.1 − c) log evenness / log k − 4 c⁴ doubt.

    Any cut across a long direction gains some likelihood and clarity, and the scatter takes that
    back, up to 1.5 times the least scatter. Few rows in many components say little about
    neighbours and covariances, so the simplest gains 18 min(components, 64) / rows.
    """

    def measure(labels: Ints) -> list[float]:
        return [
            fused.mixture.likelihood(labels),
            fused.joint.likelihood(labels),
            _scatter(fused.whitened, labels),
            float(fused.weights @ _log(_clarities(fused, labels))),
            _evenness(np.bincount(labels[distinct], minlength=labels.max() + 1)),
            _margin_and_gap(fused.plain, labels)[1],
        ]

    distinct = fused.plain_views.copies()[0]
    views, joint, scatter, log_clarity, evenness, gap = np.transpose(each(measure, partitions))
    scatter = scatter.clip(max=1.5 * scatter.min())
    # The best clarity can be that of a cut around a few near copies.
    c, log_k = np.exp(np.sort(log_clarity)[-2:][0]), np.log(max(partitions[0].max() + 1, 2))
    merits = 11 * (c**2 * views + (1 - c**2) * joint) + 78 * scatter + 21 * log_k * log_clarity
    merits += 13 * (1.1 - c) * _log(evenness) / log_k - 4 * c**4 * _doubt(gap)
    merits[0] += 18 * min(fused.plain.shape[1], 64) / len(fused.plain)
    return merits


def measure_across_k(fused: Representation, labels: Ints) -> Measures:
    joint = flows(fused.graph, labels)
    volumes, (margin, gap) = joint.sum(axis=0), _margin_and_gap(fused.plain, labels)
    return Measures(
        k=len(joint),
        likelihood=fused.joint.likelihood(labels),
        clarity=float(fused.weights @ _clarities(fused, labels)),
        modularity=float(joint.trace() / joint.sum() - volumes @ volumes / joint.sum() ** 2),
        scatter=_scatter(fused.plain, labels),
        margin=margin,
        gap=gap,
        separation=float((joint.diagonal() / np.maximum(volumes, 1e-9)).min()),
    )


def merits_across_k(measures: list[Measures], n_rows: int) -> Floats:
    """The merits of partitions into any number of clusters k.

    With c the best clarity of any, a merit is

        28 log modularity + 19 joint likelihood / log k − 17 c² log(1.02 − clarity)
        + (1 − c) (20 log margin − 42 log plain scatter) − (10 k + 86 doubt · log k) / √rows.

    So neighbours decide where some partition is clear, and distances elsewhere.
    """
    k, likelihood, clarity, modularity, scatter, margin, gap, _ = np.transpose(measures)
    c, log_k = clarity.max(), np.log(k.clip(2))
    merits = 28 * _log(modularity) + 19 * likelihood / log_k - 17 * c**2 * np.log(1.02 - clarity)
    merits += (1 - c) * (20 * _log(margin) - 42 * _log(scatter))
    return merits - (10 * k + 86 * _doubt(gap) * log_k) / n_rows**0.5


def expected_agreement(partitions: list[Ints], votes: Floats) -> Floats:
    """Each partition's mean adjusted Rand index with all of them, weighed by their votes."""
    voters = np.flatnonzero(votes > _SMALL * votes.max())
    indices = [[table_ari(cross_table(x, partitions[at])) for at in voters] for x in partitions]
    return np.array(indices) @ votes[voters]


def _clarities(fused: Representation, labels: Ints) -> Floats:
    pairs = zip(fused.walks, fused.present.T, strict=True)
    return 1 - np.array([unexplained(flows(walk, labels[has])) for walk, has in pairs])


def _scatter(points: Floats, labels: Ints) -> float:
    sizes, means = np.bincount(labels), group_means(points, labels)
    squares, middle = np.vdot(points, points), sizes @ means / len(points)
    total = squares - len(points) * middle @ middle
    return float((squares - sizes @ squared_norms(means)) / (total + 1e-12))


def _evenness(sizes: Ints) -> float:
    return float(sizes.min() / sizes.mean())


def _margin_and_gap(points: Floats, labels: Ints) -> tuple[float, float]:
    if not labels.any():
        return 0.0, 0.0
    means, own = group_means(points, labels), (np.arange(len(labels)), labels)
    distances, between = squared_distances(points, means), squared_distances(means, means)
    spreads = group_means(distances[own][:, None], labels)
    farther = distances - distances[own][:, None]
    # Along the line from a's mean to b's, a row of a lies at (between − farther) / (2 √between).
    along = group_means(np.square(between[labels] - farther), labels) / 4
    errors = spreads / np.bincount(labels)[:, None]  # the means' own noise is no distance
    floor = 1e-3 * between * points.var(axis=0).mean() + 1e-12
    gaps = (between - errors - errors.T).clip(0) / np.sqrt(along + along.T + floor)
    np.fill_diagonal(gaps, np.inf)
    farther += spreads.T - spreads[labels]
    farther[own] = np.inf
    return float(farther.min(axis=1).mean()), float(gaps.min())


def _doubt(gap: Floats) -> Floats:
    return 1 / (1 + (gap / 3) ** 12)


def _log(shares: ArrayLike) -> Floats:
    return np.log(np.maximum(shares, 0) + _SMALL)
