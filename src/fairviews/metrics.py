"""Scores for anyone's labels: against true classes, and across sensitive groups."""

from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from fairviews.fairness.audit import Audit
from fairviews.fairness.labels import (
    audit,
    chierichetti_balance,
    groups_by_cluster,
    missing_by_group,
    missing_pattern_nmi,
    mnce,
    relative_balance,
    share_balance,
)
from fairviews.fairness.measures import Balance

__all__ = [
    "Audit",
    "Balance",
    "acc",
    "ari",
    "audit",
    "chierichetti_balance",
    "groups_by_cluster",
    "missing_by_group",
    "missing_pattern_nmi",
    "mnce",
    "nmi",
    "relative_balance",
    "share_balance",
]


def acc(truth: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows right under the best one-to-one matching of clusters to classes."""
    table = contingency_matrix(truth, labels)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def nmi(truth: ArrayLike, labels: ArrayLike) -> float:
    """Normalised mutual information: 2 I(truth; labels) / (H(truth) + H(labels))."""
    return float(normalized_mutual_info_score(truth, labels))


def ari(truth: ArrayLike, labels: ArrayLike) -> float:
    """The adjusted Rand index: 1 for equal partitions, about 0 for unrelated ones."""
    return float(adjusted_rand_score(truth, labels))
