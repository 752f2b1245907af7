"""Keep the method's confidence as low as the disagreement among its proposals."""

import numpy as np
from scipy.special import softmax

from fairviews.data.arrays import Features, Floats
from fairviews.fusion.model import FittedFusion
from fairviews.fusion.search import Consensus
from fairviews.numerics.information import cross_table

_ROWS_PER_CLUSTER = 100
_STEPS = np.geomspace(0.02, 1, 12, dtype=np.float32)


def calibrate(fitted: FittedFusion, features: Features, consensus: Consensus) -> Floats:
    """The inverse temperatures that make each cluster's mean confidence its consensus.

    The consensus on a cluster A is the mean, by the proposals' votes, of the Dice overlap
    2 |A ∩ B| / (|A| + |B|) with each proposal's best match B.
    """
    overlaps = np.ones((len(consensus.proposals), fitted.n_clusters))
    for overlap, other in zip(overlaps, consensus.proposals, strict=True):
        table = cross_table(consensus.labels, other)
        dice = 2 * table / np.maximum(table.sum(axis=1, keepdims=True) + table.sum(axis=0), 1)
        overlap[: len(dice)] = dice.max(axis=1)
    sample = features.take(np.arange(min(len(features), _ROWS_PER_CLUSTER * fitted.n_clusters)))
    return inverse_temperatures(fitted.predict(sample).costs, consensus.votes @ overlaps)


def inverse_temperatures(costs: Floats, targets: Floats) -> Floats:
    """For each cluster, the factor on its rows' costs that makes their mean confidence its target.

    It is at most 1. The classifiers are judged by their own labels, so they are too sure.
    """
    labels, factors = costs.argmin(axis=1), np.ones(len(targets), np.float32)
    for cluster in np.unique(labels):
        own = costs[labels == cluster][:_ROWS_PER_CLUSTER]
        reached = softmax(-_STEPS[:, None, None] * own, axis=2).max(axis=2).mean(axis=1)
        factors[cluster] = np.interp(targets[cluster], reached, _STEPS)
    return factors
