"""Tables of counts between partitions, and the information in them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from fairviews.data.arrays import Floats, Ints


def one_hot(labels: Ints, n_clusters: int) -> Floats:
    members = np.zeros((len(labels), n_clusters), np.float32)
    members[np.arange(len(labels)), labels] = 1
    return members


def cross_table(one: Ints, two: Ints, weights: Floats | None = None) -> NDArray[Any]:
    """How many rows, or how much of their `weights`, have each pair of labels."""
    shape = int(one.max()) + 1, int(two.max()) + 1
    return np.bincount(one * shape[1] + two, weights, shape[0] * shape[1]).reshape(shape)


def flows(graph: sparse.csr_array, labels: Ints) -> Floats:
    """The weight of the edges between each pair of clusters."""
    starts = np.repeat(labels, np.diff(graph.indptr))
    return cross_table(starts, labels[graph.indices], graph.data)


def entropy(counts: Floats) -> float:
    return float(entr(counts / max(float(counts.sum()), 1e-30)).sum())


def unexplained(joint: Floats) -> float:
    """H(row | column) / H(row) for a table of counts: 0 if the column tells the row."""
    conditional = entropy(joint) - entropy(joint.sum(axis=0))
    return max(conditional, 0) / spread if (spread := entropy(joint.sum(axis=1))) > 0 else 1.0
