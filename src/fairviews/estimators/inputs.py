"""Every form that `X` and `sensitive_features` may take, as blocks of rows."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairviews.blocks import Blocks, LocalBlocks
from fairviews.errors import InputError
from fairviews.join import locate
from fairviews.rows import Rows
from fairviews.views import Views

BLOCK_ROWS = 32_768


def as_blocks(X: Any, split: Mapping[str, Any] | None, sensitive: Any = None) -> Blocks[Rows]:
    """Blocks of rows from anything that the estimators take."""
    if isinstance(X, Blocks):
        return X.map(partial(as_rows, split=split, sensitive=sensitive))
    rows = as_rows(X, split, sensitive)
    if len(rows) <= BLOCK_ROWS:
        return LocalBlocks.of([rows])
    starts = range(0, len(rows), BLOCK_ROWS)
    return LocalBlocks(partial(rows.take, slice(start, start + BLOCK_ROWS)) for start in starts)


def as_rows(X: Any, split: Mapping[str, Any] | None, sensitive: Any = None) -> Rows:
    """Input that is in memory, as one block."""
    views = as_views(X, split)
    return Rows(views, None if sensitive is None else per_row(sensitive, views))


def as_views(X: Any, split: Mapping[str, Any] | None) -> Views:
    """`X` as views; one table is cut by `split`, which maps view names to columns."""
    if isinstance(X, Views):
        return X
    if isinstance(X, Mapping) or (isinstance(X, list | tuple) and np.ndim(X[0]) == 2):
        return Views(X)
    if split is None:
        return Views([X])
    cells = X.loc if isinstance(X, pd.DataFrame) else X
    return Views({name: cells[:, columns] for name, columns in split.items()})


def per_row(values: Any, views: Views) -> pd.DataFrame:
    """Columns about the rows, in their order: pandas joins by ID, and names mean `metadata`."""
    names = [values] if isinstance(values, str) else values
    if isinstance(names, list) and set(map(str, names)) <= set(views.metadata.columns):
        return views.metadata[names]
    table = pd.DataFrame(values)
    if views.has_ids and isinstance(values, pd.Series | pd.DataFrame):
        places = locate(views.ids, table.index, "sensitive_features")
        return table.reset_index(drop=True).reindex(places).set_axis(views.ids)
    if len(table) != len(views):
        raise InputError(f"sensitive_features has {len(table):,} rows, and X has {len(views):,}.")
    return table.set_axis(views.ids)
