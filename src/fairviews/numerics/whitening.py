"""Partial whitening of principal components, so that no few of them decide who is near whom."""

from dataclasses import dataclass

import numpy as np

from fairviews.data.arrays import Floats, Ints
from fairviews.data.records import record
from fairviews.numerics.aggregates import group_means
from fairviews.numerics.neighbours import squared_norms

_MOST_POWER = 0.7
_FLAT_TAIL = 1.2, 1.4  # ratios of spreads: no whitening below the first, all above the second
_COMPONENTS_PER_CLUSTER, _FEWEST_COMPONENTS = 3, 24
_NARROW = 8  # in fewer components, a row's length is much of what it says


@record("whitener")
@dataclass(frozen=True)
class Whitener:
    """y = scores · weights, divided by sqrt(1 − normalisation + normalisation · ‖y‖²)."""

    weights: Floats
    normalisation: float  # 0 keeps the rows' lengths, and 1 brings them to 1

    def apply(self, scores: Floats) -> Floats:
        rows = scores[:, : len(self.weights)] * self.weights
        squares = 1 - self.normalisation + self.normalisation * squared_norms(rows)
        rows /= np.sqrt(np.maximum(squares, 1e-20))[:, None]
        return rows


def effective_rank(variances: Floats) -> float:
    """(Σ v)² / Σ v²: the number of equal directions that would be as even as these."""
    return float(variances.sum() ** 2 / (np.square(variances).sum() + 1e-30))


def fit_whitener(scores: Floats, n_clusters: int) -> Whitener:
    """Whiten as little as gives k clusters room, and fade out the components past about 3k.

    Component j, of spread s_j, is weighed by (s_j + s_max / 20)^−p / sqrt(1 + (j / 3k)⁴). p is the
    least power that lifts the effective rank to 3k.
    """
    spreads, room = scores.std(axis=0, dtype=float) + 1e-12, _COMPONENTS_PER_CLUSTER * n_clusters
    # Over a flat floor of noise, distances are already as good as they get.
    tail = spreads[len(spreads) // 3] / spreads[len(spreads) * 9 // 10]
    for power in np.linspace(0, np.interp(tail, _FLAT_TAIL, (0, _MOST_POWER)), 7):
        weights = (spreads + spreads.max() / 20) ** -power
        if effective_rank((spreads * weights) ** 2) >= room:
            break
    knee = max(room, _FEWEST_COMPONENTS)
    weights = (weights / np.sqrt(1 + (np.arange(len(weights)) / knee) ** 4))[: 3 * knee]
    weights /= np.linalg.norm(spreads[: len(weights)] * weights)
    return Whitener(weights.astype(np.float32), _normalisation(len(weights)))


def whiten_within(points: Floats, labels: Ints) -> Floats:
    """The points, with the directions shrunk in which they vary within their clusters.

    A direction whose variance within clusters is v is divided by sqrt(v + the mean of all v).
    """
    offsets = points - group_means(points, labels)[labels]
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    scores = points @ axes
    weights = (variances.clip(0) + variances.mean() + 1e-6) ** -0.5
    weights /= np.linalg.norm(scores.std(axis=0) * weights) + 1e-12
    return Whitener(weights, _normalisation(len(weights))).apply(scores)


def _normalisation(width: int) -> float:
    return 1 - 1 / (1 + (width / _NARROW) ** 4)
