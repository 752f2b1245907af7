"""Keep the method's confidence as low as the disagreement among its candidates."""

import numpy as np
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import softmax

from fairviews.arrays import Floats, Ints
from fairviews.fusion.partitions import one_hot

_LEAST_SHARPNESS = 0.01


def concord(labels: Ints, others: list[Ints], votes: Floats) -> float:
    """The weighted mean share of the rows that the others label alike, after matching clusters."""
    members, shares = one_hot(labels, labels.max() + 1), []
    for other in others:
        table = members.T @ one_hot(other, other.max() + 1)
        shares.append(table[linear_sum_assignment(table, maximize=True)].sum() / len(labels))
    return float(np.average(shares, weights=votes))


def fit_sharpness(costs: Floats, mean_confidence: float) -> float:
    """The factor on the costs, at most 1, that gives this mean of the largest probabilities.

    Self-training agrees with itself, so on its own it would be sure of nearly every row.
    """

    def excess(sharpness: float) -> float:
        return float(softmax(-sharpness * costs, axis=1).max(axis=1).mean()) - mean_confidence

    if excess(1) <= 0:
        return 1.0
    if excess(_LEAST_SHARPNESS) >= 0:
        return _LEAST_SHARPNESS
    return float(brentq(excess, _LEAST_SHARPNESS, 1, xtol=1e-3))
