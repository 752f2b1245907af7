"""Every form that `X`, `sensitive_features` and `batch` may take, as blocks of rows."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from fairviews._utils.errors import InputError
from fairviews.data.blocks import BLOCK_ROWS, Blocks, LocalBlocks
from fairviews.data.notes import listing
from fairviews.data.parsing import is_numbered
from fairviews.data.rows import Rows, align
from fairviews.data.views import Views
from fairviews.fairness.bins import named_column, split_bins
from fairviews.io.annotated import AnnotatedInput, holds_annotated
from fairviews.io.dask.collections import dask_rows, is_dask

Split = Mapping[str, Any] | None


def as_blocks(X: Any, split: Split, sensitive: Any = None, batch: Any = None) -> Blocks[Rows]:
    """Blocks of rows from anything that the estimators take."""
    if is_dask(X):
        return dask_rows(X, {"sensitive": sensitive, "batch": batch}, partial(as_rows, split=split))
    if isinstance(X, Blocks):
        return X.map(partial(as_rows, split=split, sensitive=sensitive, batch=batch))
    source = AnnotatedInput(X, split) if holds_annotated(X) else None
    if source is not None and source.is_backed:
        rows = _with_roles(source.outline(), sensitive, batch)
        return LocalBlocks(partial(_read_block, source, rows, cut) for cut in _cuts(len(rows)))
    rows = _with_roles(as_views(X, split) if source is None else source.views(), sensitive, batch)
    if len(rows) <= BLOCK_ROWS:
        return LocalBlocks.of([rows])
    return LocalBlocks(partial(rows.take, cut) for cut in _cuts(len(rows)))


def as_rows(X: Any, split: Split, sensitive: Any = None, batch: Any = None) -> Rows:
    """Input that is in memory, as one block."""
    return _with_roles(as_views(X, split), sensitive, batch)


def _cuts(n_rows: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, n_rows, BLOCK_ROWS)]


def _read_block(source: AnnotatedInput, outline: Rows, cut: slice) -> Rows:
    return replace(outline.take(cut), views=source.block(cut))


def _with_roles(views: Views, sensitive: Any, batch: Any) -> Rows:
    """Sensitive and batch columns are never features."""
    tables = [
        None if values is None else columns_about(views, values, role)
        for role, values in (("sensitive_features", sensitive), ("batch", batch))
    ]
    for table in tables:
        views = views if table is None else _without(views, table.columns)
    return Rows(views, tables[0], tables[1])


def as_views(X: Any, split: Split) -> Views:
    """`X` as views; one table is cut by `split`, which maps view names to columns."""
    if isinstance(X, Views):
        views = copy(X)
        views.order_is_known = True  # its `ids` show it
        return views
    if holds_annotated(X):
        return AnnotatedInput(X, split).views()
    if isinstance(X, Mapping) or is_list_of_views(X):
        return Views(X)
    if not isinstance(X, pd.DataFrame | np.ma.MaskedArray):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if split is None:
        return Views([X])
    views = Views({name: _columns(X, name, columns) for name, columns in split.items()})
    if isinstance(X, pd.DataFrame):
        used = [column for name in views.names for column in views.columns(name)]
        views.metadata = X.loc[:, ~X.columns.isin(used)]
    return views


def is_list_of_views(X: Any) -> bool:
    """A list of tables, and not one table written as a list of rows."""
    if not isinstance(X, list | tuple):
        return False
    return not X or X[0] is None or isinstance(X[0], pd.Series) or any(map(_is_table, X[:2]))


def name_views(X: Sequence[Any], names: tuple[str, ...]) -> dict[str, Any]:
    """A list of views under the names that a model knows them by. None is an absent view."""
    if len(X) != len(names):
        raise InputError(
            f"The model was fitted on {len(names)} views ({', '.join(names)}), and the list has "
            f"{len(X)}. Put None for a view that is absent, or give a dict."
        )
    return {name: table for name, table in zip(names, X, strict=True) if table is not None}


def columns_about(views: Views, values: Any, role: str) -> pd.DataFrame:
    """Columns about the rows, given by value or by name, in the order of `views.ids`."""
    names = [values] if isinstance(values, str) else values
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if is_text and (
        isinstance(values, str) or len(names) != len(views) or has_column(views, names[0])
    ):
        has, get = partial(_has, views), partial(_named, views, role=role)
        return pd.DataFrame({name: named_column(name, has, get).array for name in names}, views.ids)
    if not (views.order_is_known or isinstance(values, pd.Series | pd.DataFrame)):
        raise InputError(
            f"{role} has no IDs, and no table lists all the rows, so the order of its values is "
            "unclear. Give it as a Series or DataFrame indexed by ID."
        )
    return align(values, role, len(views), views.ids if views.has_ids else None).set_axis(views.ids)


def has_column(views: Views, column: str) -> bool:
    """Whether the metadata or any view has this column, or the one that it asks bins of."""
    return _has(views, column) or _has(views, split_bins(column)[0])


def _has(views: Views, column: str) -> bool:
    in_view = any(column in views.columns(name) for name in views.names)
    return in_view or _in_metadata(views, column) is not None


def _in_metadata(views: Views, column: str) -> pd.Series | None:
    """MuData's users write a modality's column as "modality:column"."""
    view, _, inner = column.partition(":")
    return views.metadata.get(column, views.metadata.get(inner) if view in views.names else None)


def _without(views: Views, columns: pd.Index) -> Views:
    # A headerless file's column_1 has nothing to do with another file's.
    named = [
        c for c in columns if isinstance(c, str) and not (is_numbered(c) and c in views.metadata)
    ]
    named += [split_bins(name)[0] for name in named if not _has(views, name)]
    if not named:
        return views
    return views.without({name: views.columns(name).isin(named) for name in views.names})


def _is_table(item: Any) -> bool:
    return len(item.shape if hasattr(item, "shape") else np.shape(item)) >= 2


def _columns(table: Any, view: str, columns: Any) -> Any:
    columns = columns if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    try:
        if not isinstance(table, pd.DataFrame):
            return table[:, columns]
        try:
            return table.loc[:, columns]
        except KeyError, TypeError:  # positions, where the columns have names
            return table.iloc[:, columns]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"views[{view!r}] names columns that X lacks: {columns}.") from error


def _named(views: Views, column: str, role: str) -> pd.Series:
    if (described := _in_metadata(views, column)) is not None:
        return described
    found = [
        _view_column(views, name, column) for name in views.names if column in views.columns(name)
    ]
    if not found:
        known = f" The metadata has: {listing(views.metadata, 20)}." * (views.metadata.shape[1] > 0)
        raise InputError(f"{role} names the column {column!r}, which no table has.{known}")
    return pd.concat(found, axis=1).bfill(axis=1).iloc[:, 0] if found[1:] else found[0]


def _view_column(views: Views, name: str, column: str) -> pd.Series:
    """One column over all rows. The rest of a sparse view stays sparse."""
    table: Any = views.observed(name)
    position = int(np.argmax(views.columns(name) == column))
    values = table.iloc[:, [position]] if isinstance(table, pd.DataFrame) else table[:, [position]]
    values = pd.DataFrame(values.toarray() if hasattr(values, "toarray") else values).iloc[:, 0]
    rows = np.flatnonzero(views.present[:, views.names.index(name)])
    return values.set_axis(rows).reindex(range(len(views))).set_axis(views.ids)
