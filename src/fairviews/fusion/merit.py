"""Judge partitions without true labels, and find the one that the good ones agree on.

A merit is the log of a vote, and a sum over these measures:

likelihood
    The mean log-density of the rows together with their labels, under a Gaussian mixture of the
    views, or of the leading components of all views together. A slice of one lump loses by it.
clarity
    The share of the labels' entropy that a neighbour's label explains, as a geometric mean over
    the views. A cut that one view alone can see earns little.
scatter
    The share of the variance that is left within the clusters.
evenness
    The smallest cluster's size, over the mean size.
margin
    How much farther the next cluster's rows are than a row's own, in mean squared distance.
gap
    The least distance between two clusters' means, over the root of their summed variances along
    the line that joins them.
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
APART = 3.0  # the gap from which clusters are plainly distinct; slices of a lump have under 2.5


class Measures(NamedTuple):
    """What the choice of k needs to know of a partition."""

    k: int
    clarity: float
    scatter: float
    evenness: float
    margin: float
    gap: float


def merits_for_k(fused: Representation, partitions: list[Ints]) -> Floats:
    """The merits of partitions into k clusters, of which the first is the simplest.

    With c the best clarity of any, a merit is

        10 (c² likelihood of the views + (1 − c²) joint likelihood) + 47 log whitened scatter
        + 18 log k · log clarity + 6.4 log evenness / log k.

    Any cut across a long direction gains some likelihood and clarity, and the scatter takes that
    back. Few rows say little about neighbours and covariances, so the simplest gets 950 / rows more.
    """

    def measure(labels: Ints) -> tuple[float, ...]:
        likelihoods = fused.mixture.likelihood(labels), fused.joint.likelihood(labels)
        shares = _log([_scatter(fused.whitened, labels), _evenness(labels)])
        return *likelihoods, *shares, fused.weights @ _log(_clarities(fused, labels))

    views, joint, scatter, evenness, clarity = np.transpose(each(measure, partitions))
    trust, log_k = np.exp(2 * clarity.max()), np.log(max(partitions[0].max() + 1, 2))
    merits = 10 * (trust * views + (1 - trust) * joint) + 47 * scatter
    merits += 18 * log_k * clarity + 6.4 * evenness / log_k
    merits[0] += 950 / len(fused.plain)
    return merits


def measure_across_k(fused: Representation, labels: Ints) -> Measures:
    points, clarity = fused.plain, float(fused.weights @ _clarities(fused, labels))
    shape = _scatter(points, labels), _evenness(labels), *_margin_and_gap(points, labels)
    return Measures(int(labels.max()) + 1, clarity, *shape)


def merits_across_k(measures: list[Measures], n_rows: int) -> Floats:
    """The merits of partitions into any number of clusters k.

    With c the best clarity of any, a merit is

        (1 − c) (17.4 log margin − 52 log scatter) − 14.5 log(1.02 − clarity) − 59 c² / k
        + doubt · (11.8 log evenness − 15 k / √rows).

    The doubt is 1 / (1 + (gap / 3)¹²). So clusters that all lie apart may be many, and of any size.
    """
    k, clarity, scatter, evenness, margin, gap = np.transpose(measures)
    best, doubt = clarity.max(), 1 / (1 + (gap / APART) ** 12)
    merits = (1 - best) * (17.4 * _log(margin) - 52 * _log(scatter))
    merits -= 14.5 * np.log(1.02 - clarity) + 59 * best**2 / k
    return merits + doubt * (11.8 * _log(evenness) - 15 * k / n_rows**0.5)


def expected_agreement(partitions: list[Ints], votes: Floats) -> Floats:
    """Each partition's mean adjusted Rand index with all of them, weighed by their votes."""
    voters = np.flatnonzero(votes > _SMALL * votes.max())
    indices = [[table_ari(cross_table(x, partitions[at])) for at in voters] for x in partitions]
    return np.array(indices) @ votes[voters]


def separation(fused: Representation, labels: Ints) -> float:
    """The least share of its edges that any cluster keeps to itself."""
    joint = flows(fused.graph, labels)
    return float((joint.diagonal() / np.maximum(joint.sum(axis=0), 1e-9)).min())


def _clarities(fused: Representation, labels: Ints) -> Floats:
    pairs = zip(fused.walks, fused.present.T, strict=True)
    return 1 - np.array([unexplained(flows(walk, labels[has])) for walk, has in pairs])


def _scatter(points: Floats, labels: Ints) -> float:
    sizes, means = np.bincount(labels), group_means(points, labels)
    squares, middle = np.vdot(points, points), sizes @ means / len(points)
    total = squares - len(points) * middle @ middle
    return float((squares - sizes @ squared_norms(means)) / (total + 1e-12))


def _evenness(labels: Ints) -> float:
    sizes = np.bincount(labels)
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


def _log(shares: ArrayLike) -> Floats:
    return np.log(np.maximum(shares, 0) + _SMALL)
