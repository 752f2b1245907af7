"""Line tables up by their IDs."""

from collections.abc import Mapping

import pandas as pd

from fairviews.arrays import Ints
from fairviews.errors import InputError


def join_ids(indexes: Mapping[str, pd.Index]) -> tuple[pd.Index, dict[str, Ints]]:
    """The union of the IDs and, for each table, the row that holds each ID (−1 for none).

    The first table keeps its order. IDs that it lacks follow in sorted order, so the order of
    the other tables never matters.
    """
    for name, index in indexes.items():
        if index.has_duplicates:
            raise InputError(f"{name} lists the ID {index[index.duplicated()][0]!r} twice.")
    first, *others = indexes.values()
    ids = first.append(first.append(others).difference(first))
    return ids, {name: locate(ids, index, name) for name, index in indexes.items()}


def locate(ids: pd.Index, index: pd.Index, name: str) -> Ints:
    """For each of `ids`, its row in the table `name`, whose IDs are `index` (−1 for none)."""
    return index.get_indexer(ids)
