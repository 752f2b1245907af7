"""A number for each row that looks random, but does not depend on the row's position or a seed."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairviews.data.parsing import to_text
from fairviews.data.views import Views

type Hashes = NDArray[np.uint64]


def has_own_ids(views: Views) -> bool:
    """Whether the IDs name the rows. An unnamed index of integers is pandas counting them."""
    return views.has_ids and not (views.ids.name is None and views.ids.dtype.kind in "iu")


def hash_rows(views: Views) -> Hashes:
    """A uniform 64-bit hash of each row's ID or, if it has none of its own, of its values.

    An ID is hashed as text, so that 7 and "7" agree. Without IDs, copies share a hash.
    """
    if has_own_ids(views):
        text = to_text(views.ids.to_flat_index()).to_numpy(zero_copy_only=False)
        return pd.util.hash_array(text, categorize=False)
    hashes = np.zeros(len(views), np.uint64)
    for name, has in zip(views.names, views.present.T, strict=True):
        hashes[has] += hash_values(views.observed(name))
        hashes = scramble(hashes + has)
    return hashes


def scramble(numbers: NDArray[Any]) -> Hashes:
    """Distinct integers as distinct, evenly spread hashes."""
    return pd.util.hash_array(numbers.astype(np.uint64, copy=False), categorize=False)


def hash_values(table: Any) -> Hashes:
    """Σ weight(column) · bits(value), modulo 2⁶⁴: the same for dense and sparse tables."""
    weights = scramble(np.arange(table.shape[1]) + 1) | np.uint64(1)
    if sparse.issparse(table):
        bits = _bits(table.data).astype(np.uint64)
        return sparse.csr_array((bits, table.indices, table.indptr), table.shape) @ weights
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return np.einsum("ij,j->i", _bits(table), weights)
    frame = pd.DataFrame(table).infer_objects()
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    numbers = frame if is_number.all() else frame.loc[:, is_number]
    with np.errstate(over="ignore"):
        values = numbers.to_numpy(np.float32, na_value=np.nan)
    sums = np.einsum("ij,j->i", _bits(values), weights[is_number])
    for column in np.flatnonzero(~is_number):
        sums += weights[column] * _hash_text(frame.iloc[:, column])
    return sums


def _bits(values: NDArray[Any]) -> NDArray[np.uint32]:
    """Single precision, so that a table's float type does not matter. Adding 0 turns −0 into 0."""
    with np.errstate(over="ignore"):
        return np.add(values, 0, dtype=np.float32, casting="unsafe").view(np.uint32)


def _hash_text(column: pd.Series) -> Hashes:
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and the like, which the column's encoder reports
        return np.zeros(len(column), np.uint64)
    hashes = pd.util.hash_array(np.array([*map(str, values), ""], object), categorize=False)
    return hashes[codes]
