"""The space that the views share, and absent views filled from neighbours in it."""

from itertools import combinations

import numpy as np
from scipy import linalg

from fairviews._utils.threads import each
from fairviews.data.arrays import Bools, Features, Floats, Ints
from fairviews.numerics.neighbours import nearest, unit_rows
from fairviews.numerics.smoother import fit_smoother

_RIDGE, _RIDGE_ROWS = 0.1, 90  # few rows need more of a ridge: any two views of them correlate
_COMPONENTS, _COMPONENTS_IN_ALL = 200, 1000
_LANDMARKS = 500
_DONORS = 10


def shared_space(features: Features, weights: Floats, n_clusters: int) -> Floats:
    """Each row's unit position in the 2k directions on which the views agree most.

    This is a regularised canonical correlation analysis of the views' kernel components: the
    leading eigenvectors of their cross-covariances, each over the rows that have both views.
    """
    views, present = range(len(weights)), features.present
    width = min(_COMPONENTS, _COMPONENTS_IN_ALL // len(views) + 1)
    parts = each(lambda x: fit_smoother(x, x[:_LANDMARKS]).components(width), features.matrices)
    components = Features(tuple(parts), present)
    whitened, ridge = [], _RIDGE + (_RIDGE_ROWS / len(present)) ** 2
    for view in views:
        variances = components.matrices[view].var(axis=0) + 1e-12
        scales = np.sqrt(variances + ridge * variances[:n_clusters].mean())
        whitened.append(components.padded(view) * (float(weights[view]) ** 0.5 / scales))
    ends = np.cumsum([0] + [x.shape[1] for x in whitened])
    spans = [slice(ends[view], ends[view + 1]) for view in views]
    cross = np.zeros((ends[-1], ends[-1]), np.float32)
    for a, b in combinations(views, 2):
        n_pairs = (present[:, a] & present[:, b]).sum()
        # A covariance from few pairs is mostly noise, so it is shrunk.
        cross[spans[b], spans[a]] = whitened[b].T @ whitened[a] / float(n_pairs + 20)
    width = max(1, min(2 * n_clusters, len(cross) // 2))
    values, vectors = linalg.eigh(cross, subset_by_index=[len(cross) - width, len(cross) - 1])
    vectors *= (np.maximum(values, 0) / max(values[-1], 1e-12)) ** 2
    return unit_rows(np.hstack(whitened) @ vectors)


def find_donors(shared: Floats, present: Bools) -> list[Ints]:
    """For each view, and each row that lacks it: its nearest rows among those that have it."""
    return each(lambda has: nearest(shared[~has], shared[has], _DONORS)[1], present.T)


def filled_views(views: Features, donors: list[Ints], weights: Floats) -> Floats:
    """The weighted views side by side; an absent one is the mean of its donors'."""
    parts = []
    for view, (matrix, has) in enumerate(zip(views.matrices, views.present.T, strict=True)):
        part = views.padded(view)
        part[~has] = matrix[donors[view]].mean(axis=1)
        parts.append(part * float(weights[view]) ** 0.5)
    return np.hstack(parts)
