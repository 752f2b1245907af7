"""Merge many small clusters into few, which keeps populations of any size whole."""

import numpy as np

from fairviews.data.arrays import Floats, Ints
from fairviews.numerics.aggregates import group_means, neighbourhoods
from fairviews.numerics.kmeans import lloyd
from fairviews.numerics.neighbours import squared_distances

_PIECE_ROUNDS = 10


def pieces(points: Floats, count: int) -> Ints:
    """About `count` small clusters to merge: k-means, from halving the rows again and again."""
    return lloyd(points, neighbourhoods(points, count)[1], _PIECE_ROUNDS, keep_all=False)


def merge_by_centres(points: Floats, pieces: Ints, counts: range, size_power: float) -> list[Ints]:
    """A partition for each of `counts`, as the nearest pieces merge two at a time.

    A merge costs ‖m_a − m_b‖² (n_a n_b / (n_a + n_b))^size_power. A power of 1 is Ward's method,
    which evens the sizes out; 0 is centroid linkage, which spends its clusters on stray rows.
    SciPy's linkages have neither sizes nor a power.
    """
    means, sizes = group_means(points, pieces).astype(float), np.bincount(pieces).astype(float)
    costs = squared_distances(means, means) * (1 / sizes[:, None] + 1 / sizes) ** -size_power
    np.fill_diagonal(costs, np.inf)
    owners, is_gone, cuts = np.arange(len(costs)), np.zeros(len(costs), bool), list[Ints]()
    for count in reversed(counts):
        for _ in range(len(costs) - is_gone.sum() - count):
            kept, gone = pair = list(divmod(int(costs.argmin()), len(costs)))
            means[kept], sizes[kept] = (
                sizes[pair] @ means[pair] / sizes[pair].sum(),
                sizes[pair].sum(),
            )
            owners[owners == gone], is_gone[gone] = kept, True
            distances = np.where(is_gone, np.inf, np.square(means - means[kept]).sum(axis=1))
            costs[kept] = costs[:, kept] = distances * (1 / sizes[kept] + 1 / sizes) ** -size_power
            costs[gone] = costs[:, gone] = costs[kept, kept] = np.inf
        cuts.append(np.unique(owners, return_inverse=True)[1][pieces])
    return cuts[::-1]
