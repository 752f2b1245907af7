"""Means of neighbouring rows, which a saved model may hold in place of the rows."""

import numpy as np
from scipy import sparse

from fairviews.data.arrays import FEWEST_ROWS, Floats, Ints
from fairviews.numerics.neighbours import squared_norms


def group_means(points: Floats, groups: Ints) -> Floats:
    """The mean of each group's points; zeros for a group that has none."""
    return group_sums(points, groups, 1 / np.bincount(groups)[groups])


def group_sums(points: Floats, groups: Ints, weights: Floats | float = 1.0) -> Floats:
    """The weighted sum of each group's points."""
    entries = np.full(len(groups), weights, points.dtype), groups, np.arange(len(groups) + 1)
    return sparse.csc_array(entries, (groups.max() + 1, len(groups))) @ points


def neighbourhood_means(points: Floats, count: int, labels: Ints | None = None) -> Floats:
    """About `count` means of five or more neighbouring points; see `neighbourhoods`."""
    rows, groups = neighbourhoods(points, count, labels)
    return group_means(points[rows], groups)


def neighbourhoods(points: Floats, count: int, labels: Ints | None = None) -> tuple[Ints, Ints]:
    """About `count` groups of five or more neighbouring points: the rows used, and their groups.

    No point is in two groups, because overlapping means could be solved for the points. With
    `labels`, a group stays within one cluster, and small clusters get more than their share.
    Clusters of under five points are left out, unless there is no other.
    """
    if labels is None or np.bincount(labels).max() < FEWEST_ROWS:
        rows, labels = np.arange(len(points)), np.zeros(len(points), int)
    else:
        rows = np.flatnonzero(np.bincount(labels)[labels] >= FEWEST_ROWS)
        points, labels = points[rows], labels[rows]
    groups: Ints
    _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = np.minimum(count * sizes**0.5 / (sizes**0.5).sum(), sizes // FEWEST_ROWS)
    quotas: Ints = np.maximum(shares, 1).astype(int)
    while quotas.max() > 1:
        groups, quotas = _halve(points, groups, quotas)
    return rows, groups


def _halve(points: Floats, groups: Ints, quotas: Ints) -> tuple[Ints, Ints]:
    """Cut each group across its longest direction, sharing out its points as its quota."""
    sizes, offsets = np.bincount(groups), points - group_means(points, groups)[groups]
    # Two steps of the power method, from a weighing that favours the far points.
    along = squared_norms(offsets)
    for _ in range(2):
        directions = group_means(offsets * along[:, None], groups)
        along = np.einsum("ij,ij->i", offsets, directions[groups])
    order = np.lexsort((along, groups))
    ranks = order.argsort() - (np.cumsum(sizes) - sizes)[groups]
    is_second = ranks >= (sizes * (quotas // 2) // quotas)[groups]
    halves, groups = np.unique(2 * groups + is_second, return_inverse=True)
    return groups, np.column_stack([quotas // 2, quotas - quotas // 2]).ravel()[halves]
