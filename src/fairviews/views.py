"""Named tables about the same rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fairviews.arrays import Bools, Ints, Table
from fairviews.errors import InputError
from fairviews.join import join_ids


class Views:
    """Any number of named views of the same rows, each of which may lack some views.

    Parameters
    ----------
    tables : list or dict of arrays, sparse matrices, DataFrames or Series
        One table a view. DataFrames and Series are joined on their index; arrays line up by
        position. A row of NaN is an absent view. The tables are not copied.
    present : array of shape (n_rows, n_views), optional
        False marks a view as absent, whatever values its row holds.
    ids : array of shape (n_rows,), optional
        IDs for tables that have no index.

    Attributes
    ----------
    names : tuple of str
    ids : pandas.Index of shape (n_rows,)
    has_ids : bool
        False if the rows are known by their position only.
    present : ndarray of shape (n_rows, n_views)
    metadata : DataFrame
        Columns that describe the rows but are never features, in the order of `ids`.
    notes : list of str
        What a user should know about how the tables were read and joined.
    """

    def __init__(
        self,
        tables: Mapping[str, Any] | Sequence[Any],
        *,
        present: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> None:
        if not isinstance(tables, Mapping):
            tables = {f"view_{number}": table for number, table in enumerate(tables)}
        if not tables:
            raise InputError("There are no views. Give at least one table.")
        self._tables = {str(name): _as_table(table) for name, table in tables.items()}
        self.has_ids = ids is not None or any(map(_is_frame, self._tables.values()))
        self.ids, self._places = _line_up(self._tables, ids)
        self.metadata = pd.DataFrame(index=self.ids)
        self.notes: list[str] = []
        mask = np.ones((len(self), len(self._tables)), bool) if present is None else present
        mask = np.asarray(mask, bool)
        if mask.shape != (len(self), len(self._tables)):
            raise InputError(
                f"present has shape {mask.shape}; it needs one row a row and one column a view: "
                f"{len(self), len(self._tables)}."
            )
        for view, (name, table) in enumerate(self._tables.items()):
            places = self._places[name]
            filled = np.append(~_blank_rows(table), False)  # the last entry answers for −1
            self._places[name] = np.where(filled[places] & mask[:, view], places, -1)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._tables)

    @property
    def present(self) -> Bools:
        return np.column_stack([places >= 0 for places in self._places.values()])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns over all views."""
        return len(self), sum(table.shape[1] for table in self._tables.values())

    def columns(self, name: str) -> pd.Index:
        """The column names of a view; positions if it is an array."""
        table = self._tables[name]
        return cast(Any, table).columns if _is_frame(table) else pd.RangeIndex(table.shape[1])

    def observed(self, name: str) -> Table:
        """The rows that have the view `name`, in the order of `ids`."""
        places = self._places[name]
        return _take(self._tables[name], places[places >= 0])

    def table(self, name: str) -> pd.DataFrame:
        """A view as a dense DataFrame indexed by `ids`, with blanks where it is absent."""
        if name not in self._tables:
            return pd.DataFrame(index=self.ids)
        observed: Any = self.observed(name)
        frame = pd.DataFrame(observed.toarray() if sparse.issparse(observed) else observed)
        places = _packed(self._places[name] >= 0)
        return frame.reset_index(drop=True).reindex(places).set_axis(self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> "Views":
        """Some rows, by position: `views[rows]` or `views[rows, ...]`. A slice copies nothing."""
        if isinstance(rows, tuple):
            rows = rows[0]
        if np.isscalar(rows):
            rows = [rows]
        part = object.__new__(Views)
        part.ids, part.has_ids, part.notes = self.ids[rows], self.has_ids, self.notes
        part.metadata = self.metadata.iloc[rows]
        part._tables, part._places = {}, {}
        for name, table in self._tables.items():
            places = self._places[name][rows]
            if not isinstance(rows, slice):
                has = places >= 0
                table, places = _take(table, places[has]), _packed(has)
            part._tables[name], part._places[name] = table, places
        return part

    @staticmethod
    def concatenate(parts: Iterable["Views"]) -> "Views":
        """Blocks of rows with the same views, one after another."""
        first, *others = parts = list(parts)
        if not others:
            return first
        whole = object.__new__(Views)
        whole.ids = first.ids.append([part.ids for part in others])
        whole.has_ids, whole.notes = first.has_ids, first.notes
        whole.metadata = pd.concat([part.metadata for part in parts])
        whole._tables, whole._places = {}, {}
        for name in first.names:
            has = np.concatenate([part._places[name] >= 0 for part in parts])
            whole._tables[name] = _stack([part.observed(name) for part in parts])
            whole._places[name] = _packed(has)
        return whole

    def __repr__(self) -> str:
        views = ", ".join(
            f"{name}: {count:,} × {len(self.columns(name)):,}"
            for name, count in zip(self.names, self.present.sum(axis=0), strict=True)
        )
        return f"Views({len(self):,} rows; {views})"


def _is_frame(table: Table) -> bool:
    return isinstance(table, pd.DataFrame)


def _as_table(table: Any) -> Table:
    if isinstance(table, pd.DataFrame | pd.Series):
        return pd.DataFrame(table)
    if sparse.issparse(table):
        return sparse.csr_array(table)
    array = np.asarray(table)
    if array.ndim not in (1, 2):
        raise InputError(f"A view is a table of rows by columns, not of shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def _line_up(tables: dict[str, Any], ids: ArrayLike | None) -> tuple[pd.Index, dict[str, Ints]]:
    indexes = {name: table.index for name, table in tables.items() if _is_frame(table)}
    if len(indexes) == len(tables) and ids is None:
        return join_ids(indexes)
    lengths = {name: table.shape[0] for name, table in tables.items()}
    if ids is not None:
        indexes = {"ids": pd.Index(ids), **indexes}
        lengths["ids"] = len(indexes["ids"])
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(
            f"Tables without IDs line up by position, but their numbers of rows differ: {sizes}. "
            "Give them IDs, or a row of NaN for each absent row."
        )
    (n_rows,) = set(lengths.values())
    index, *others = list(indexes.values()) or [pd.RangeIndex(n_rows)]
    if not all(index.equals(other) for other in others):
        raise InputError(
            "Some tables have no IDs and the others list different IDs, so the rows cannot be "
            "lined up. Make every table a DataFrame indexed by ID."
        )
    if indexes:
        index, _ = join_ids({next(iter(indexes)): index})
    return index, {name: np.arange(n_rows) for name in tables}


def _blank_rows(table: Any) -> Bools:
    if sparse.issparse(table):
        blank = sparse.csr_array((np.isnan(table.data), table.indices, table.indptr), table.shape)
        return blank.sum(axis=1) == table.shape[1]
    cells = table.iloc if _is_frame(table) else table
    # Only rows that start with a blank need a second look.
    rows = np.asarray(pd.isna(cells[:, :1])).all(axis=1)
    rows[rows] = np.asarray(pd.isna(cells[rows])).all(axis=1)
    return rows


def _packed(has: Bools) -> Ints:
    """The rows' places in a table that holds only those that have the view."""
    return np.where(has, np.cumsum(has) - 1, -1)


def _take(table: Any, places: Ints) -> Table:
    if len(places) == table.shape[0] and np.array_equal(places, np.arange(len(places))):
        return table
    return table.take(places, axis=0) if _is_frame(table) else table[places]


def _stack(tables: list[Any]) -> Table:
    tables = [table for table in tables if table.shape[0]] or tables[:1]
    if _is_frame(tables[0]):
        return pd.concat(tables)
    return sparse.vstack(tables, format="csr") if sparse.issparse(tables[0]) else np.vstack(tables)
