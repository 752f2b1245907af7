"""What flows through an estimator: blocks of input rows, and blocks of labelled rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Bools, Floats, Ints
from fairviews.data.join import locate
from fairviews.data.views import Views


@dataclass(frozen=True)
class Rows:
    """A block of input. `sensitive` and `batch` line up with `views` by position."""

    views: Views
    sensitive: pd.DataFrame | None = None
    batch: pd.DataFrame | None = None
    # A batch that the model has not seen is aligned from all its rows, in whichever blocks they
    # are. Its correction travels with them, so that each block can then be labelled alone.
    new_batches: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.views)

    def take(self, rows: Ints | slice) -> Rows:
        """Some rows, by position."""
        sensitive, batch = (
            None if t is None else t.iloc[rows] for t in (self.sensitive, self.batch)
        )
        return Rows(self.views[rows], sensitive, batch, self.new_batches)

    @staticmethod
    def concatenate(parts: list[Rows]) -> Rows:
        """Blocks of one input, one after another."""
        sensitive, batch = (
            None if tables[0] is None else pd.concat(tables)
            for tables in ([part.sensitive for part in parts], [part.batch for part in parts])
        )
        views = Views.concatenate(part.views for part in parts)
        return Rows(views, sensitive, batch, parts[0].new_batches)


@dataclass(frozen=True)
class Labelled:
    """A block of results, with one entry a row in every field."""

    ids: pd.Index
    metadata: pd.DataFrame
    present: Bools  # (rows, views in use)
    groups: Ints  # indices into the model's groups; −1 if not given or not known
    embedding: Floats
    costs: Floats  # (rows, clusters), before prices: their argmin ignores the groups
    labels: Ints
    confidence: Floats  # the probability of the row's label


def align(values: Any, name: str, n_rows: int, ids: pd.Index | None) -> pd.DataFrame:
    """Columns about the rows, in their order.

    A Series or DataFrame is joined on `ids`, if there are any, and is blank for those it lacks.
    """
    if np.isscalar(values):
        raise InputError(f"{name} is the single value {values!r}. Give one value for each row.")
    table = pd.DataFrame(values)
    by_id = ids is not None and isinstance(values, pd.Series | pd.DataFrame)
    if by_id and not table.index.equals(ids):
        table = table.reset_index(drop=True).reindex(locate(ids, table.index, name))
    if len(table) != n_rows:
        raise InputError(f"{name} has {len(table):,} rows, but the data has {n_rows:,}.")
    return table
