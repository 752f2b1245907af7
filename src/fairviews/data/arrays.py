"""The array types that the stages pass to one another."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Matrix = Floats | sparse.csr_array
type Table = NDArray[Any] | sparse.csr_array | pd.DataFrame

FEWEST_ROWS = 5  # models and reports hold no name or aggregate that stems from fewer rows


class Patterns(NamedTuple):
    """The distinct patterns of missing views among some rows, in an order that ignores theirs."""

    codes: Ints  # (rows,): each row's pattern
    present: Bools  # (patterns, views)
    counts: Ints  # (patterns,): how many rows have each


def find_patterns(present: Bools) -> Patterns:
    """Group rows by which views they have. `present` has shape (rows, views)."""
    codes = np.zeros(len(present), np.int64)
    for start in range(0, present.shape[1], 4):  # renumbering keeps the codes small
        for has in present.T[start : start + 4]:
            codes += codes + has
        codes = (np.cumsum(np.bincount(codes) > 0) - 1).take(codes)
    counts = np.bincount(codes)
    examples = np.empty(len(counts), np.intp)
    examples[codes] = np.arange(len(codes))
    return Patterns(codes, present[examples], counts)


@dataclass(frozen=True)
class Features:
    """Prepared rows: dense float32 with no blanks.

    `matrices[v]` holds only the rows where `present[:, v]` is true, in order, so that nothing
    under an absent view can be read.
    """

    matrices: tuple[Floats, ...]
    present: Bools

    def __len__(self) -> int:
        return len(self.present)

    def take(self, rows: Ints) -> Features:
        """The given rows, in the given order."""
        indices = (np.cumsum(self.present, axis=0) - 1)[rows]
        present = self.present[rows]
        matrices = (x[indices[present[:, v], v]] for v, x in enumerate(self.matrices))
        return Features(tuple(matrices), present)

    def copies(self) -> tuple[Ints, Ints]:
        """The first row of each set of copies, and the set's size."""
        keys = self.present.astype(np.uint64)
        for view, matrix in enumerate(self.matrices):
            bits = np.ascontiguousarray(matrix + 0, np.float32).view(np.uint32)  # −0 becomes 0
            keys[self.present[:, view], view] = _mix(bits) | 1  # zeros are not absence
        return np.unique(_mix(keys), return_index=True, return_counts=True)[1:]

    def padded(self, view: int) -> Floats:
        """One view over all rows, with zeros where it is absent."""
        matrix = np.zeros((len(self), self.matrices[view].shape[1]), np.float32)
        matrix[self.present[:, view]] = self.matrices[view]
        return matrix


def _mix(words: NDArray[Any]) -> Ints:
    """A 64-bit hash of each row."""
    return words @ np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)


@dataclass(frozen=True)
class Prediction:
    """Where a method puts some rows.

    `embedding` is (rows, width). `costs` is (rows, clusters): −log probability, up to a constant
    for each row.
    """

    embedding: Floats
    costs: Floats


class Method(Protocol):
    """A fitted clustering method. A row's result never depends on the other rows of its block."""

    @property
    def n_clusters(self) -> int: ...

    @property
    def view_weights(self) -> Floats: ...

    def predict(self, features: Features) -> Prediction: ...
