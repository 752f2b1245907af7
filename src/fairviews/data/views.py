"""Named tables about the same rows."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Bools, Ints, Table
from fairviews.data.lining_up import line_up, line_up_mask


class Views:
    """Any number of named views of the same rows, each of which may lack some views.

    Parameters
    ----------
    tables : list or dict of arrays, sparse matrices, DataFrames or Series
        One table a view. DataFrames and Series are joined on their index; arrays line up by
        position. A row of NaN is an absent view. The tables are not copied.
    present : array or DataFrame of shape (n_rows, n_views), optional
        False marks a view as absent, whatever values its row holds. A DataFrame is joined on its
        index, and by its column names if those are the views'.
    ids : array of shape (n_rows,), optional
        IDs for tables that have no index.

    Attributes
    ----------
    names : tuple of str
    ids : pandas.Index of shape (n_rows,)
    has_ids : bool
        False if the rows are known by their position only.
    order_is_known : bool
        False if no table shows the order of the joined rows, so that an array cannot follow it.
    present : ndarray of shape (n_rows, n_views)
    metadata : DataFrame
        Columns that describe the rows but are never features, in the order of `ids`.
    notes : list of str
        What a user should know about how the tables were read and joined.
    reading : dict
        The choices that `fairviews.read` was given, as plain JSON values. A model keeps them.

    Examples
    --------
    >>> import pandas as pd
    >>> clinic = pd.DataFrame({"age": [61, 45]}, index=["p1", "p2"])
    >>> blood = pd.DataFrame({"glucose": [5.4, 7.1]}, index=["p3", "p1"])
    >>> views = Views({"clinic": clinic, "blood": blood})
    >>> views.ids.tolist(), views.present.tolist()
    (['p1', 'p2', 'p3'], [[True, True], [True, False], [False, True]])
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
        named = {str(name): _as_table(str(name), table) for name, table in tables.items()}
        if len(named) < len(tables):
            raise InputError(f"Two views have the same name: {list(tables)}.")
        index, indices, order_is_known = line_up(named, ids)
        if present is not None:
            mask = line_up_mask(present, index, list(named), order_is_known)
            indices = {
                name: np.where(mask[:, v], indices[name], -1) for v, name in enumerate(named)
            }
        self._hold(
            named, indices, index, ids is not None or any(map(_is_frame, named.values())), {}
        )
        self.order_is_known = order_is_known

    @staticmethod
    def joined(
        tables: Mapping[str, Table],
        indices: Mapping[str, Ints],
        ids: pd.Index,
        has_ids: bool,
        columns: Mapping[str, pd.Index],
    ) -> Views:
        """Views of tables whose rows are already matched.

        Parameters
        ----------
        tables : dict of tables
        indices : dict of int arrays of shape (n_rows,)
            For each view, each ID's row in its table, or −1.
        ids : pandas.Index of shape (n_rows,)
        has_ids : bool
            False if `ids` are only positions.
        columns : dict of pandas.Index
            The column names of the tables that are not DataFrames.

        Returns
        -------
        Views
        """
        views = object.__new__(Views)
        named = {name: _as_table(name, table) for name, table in tables.items()}
        views._hold(named, indices, ids, has_ids, columns)
        return views

    def _hold(
        self,
        tables: dict[str, Table],
        indices: Mapping[str, Ints],
        ids: pd.Index,
        has_ids: bool,
        columns: Mapping[str, pd.Index],
    ) -> None:
        self._tables, self._columns, self.ids, self.has_ids = tables, dict(columns), ids, has_ids
        self._indices = {name: _unless_blank(tables[name], indices[name]) for name in tables}
        self.metadata = pd.DataFrame(index=ids)
        self.order_is_known = True
        self.notes: list[str] = []
        self.reading: dict[str, Any] = {}

    @property
    def names(self) -> tuple[str, ...]:
        """The views' names, in order."""
        return tuple(self._tables)

    @property
    def present(self) -> Bools:
        """Which views each row has: shape (n_rows, n_views)."""
        return np.column_stack([indices >= 0 for indices in self._indices.values()])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns over all views."""
        return len(self), sum(table.shape[1] for table in self._tables.values())

    def columns(self, name: str) -> pd.Index:
        """The column names of a view; positions if it is an array.

        Parameters
        ----------
        name : str
            The view.

        Returns
        -------
        pandas.Index
        """
        table = self._tables[name]
        if isinstance(table, pd.DataFrame):
            return table.columns
        return self._columns.get(name, pd.RangeIndex(table.shape[1]))

    def observed(self, name: str) -> Table:
        """The rows that have the view `name`, in the order of `ids`.

        Parameters
        ----------
        name : str
            The view.

        Returns
        -------
        DataFrame, ndarray or sparse array
            Of the type that was given.
        """
        indices = self._indices[name]
        return _take(self._tables[name], indices[indices >= 0])

    def table(self, name: str) -> pd.DataFrame:
        """A view as a dense DataFrame indexed by `ids`, with blanks where it is absent.

        Parameters
        ----------
        name : str
            The view.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns)
        """
        if name not in self._tables:
            return pd.DataFrame(index=self.ids)
        observed: Any = self.observed(name)
        frame = pd.DataFrame(observed.toarray() if sparse.issparse(observed) else observed)
        frame = frame.set_axis(self.columns(name), axis=1)
        indices = _packed(self._indices[name] >= 0)
        return frame.reset_index(drop=True).reindex(indices).set_axis(self.ids)

    def without(self, columns: Mapping[str, Bools], drop: bool = True) -> Views:
        """These views less the marked columns of some DataFrames among them.

        A row with nothing else in a view then lacks it.

        Parameters
        ----------
        columns : dict of bool arrays
            For some views, which columns to leave out.
        drop : bool
            If False, the columns themselves stay, and only `present` changes.

        Returns
        -------
        Views
        """
        views = copy(self)
        views._tables, views._indices = dict(self._tables), dict(self._indices)
        for name, marked in columns.items():
            if isinstance(self._tables[name], pd.DataFrame) and marked.any():
                table: Any = self.observed(name)
                rest = table.loc[:, ~marked]
                views._tables[name] = rest if drop else table
                views._indices[name] = _unless_blank(rest, _packed(self._indices[name] >= 0))
        return views

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Views:
        """Some rows, by position: `views[rows]` or `views[rows, ...]`. A slice copies nothing."""
        if isinstance(rows, tuple):
            rows = rows[0]
        if np.isscalar(rows):
            rows = [rows]
        part = copy(self)
        part.ids, part.metadata = self.ids[rows], self.metadata.iloc[rows]
        part._tables, part._indices = {}, {}
        for name, table in self._tables.items():
            indices = self._indices[name][rows]
            if not isinstance(rows, slice):
                has = indices >= 0
                table, indices = _take(table, indices[has]), _packed(has)
            part._tables[name], part._indices[name] = table, indices
        return part

    @staticmethod
    def concatenate(parts: Iterable[Views]) -> Views:
        """Blocks of rows with the same views, one after another.

        Parameters
        ----------
        parts : iterable of Views

        Returns
        -------
        Views
        """
        first, *others = parts = list(parts)
        if not others:
            return first
        whole = copy(first)
        whole.ids = first.ids.append([part.ids for part in others])
        whole.metadata = pd.concat([part.metadata for part in parts])
        whole._tables, whole._indices = {}, {}
        for name in first.names:
            has = np.concatenate([part._indices[name] >= 0 for part in parts])
            whole._tables[name] = _stack([part.observed(name) for part in parts])
            whole._indices[name] = _packed(has)
        return whole

    def __repr__(self) -> str:
        views = ", ".join(
            f"{name}: {count:,} × {len(self.columns(name)):,}"
            for name, count in zip(self.names, self.present.sum(axis=0), strict=True)
        )
        return f"Views({len(self):,} rows; {views})"


def _is_frame(table: Table) -> bool:
    return isinstance(table, pd.DataFrame)


def _as_table(name: str, table: Any) -> Table:
    if isinstance(table, pd.DataFrame | pd.Series):
        return pd.DataFrame(table)
    if sparse.issparse(table):
        matrix = sparse.csr_array(table)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(float), np.nan)
    array = np.asarray(table)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has shape {array.shape}; a view is a table of rows by columns.")
    return array[:, None] if array.ndim == 1 else array


def _unless_blank(table: Table, indices: Ints) -> Ints:
    filled = np.append(~_blank_rows(table), False)  # the last entry answers for −1
    return np.where(filled[indices], indices, -1)


def _blank_rows(table: Any) -> Bools:
    if sparse.issparse(table):
        blank = sparse.csr_array((np.isnan(table.data), table.indices, table.indptr), table.shape)
        return blank.sum(axis=1) == table.shape[1]
    cells = table.iloc if _is_frame(table) else table
    # Only rows that start with a blank need a second look.
    rows: Any = np.asarray(pd.isna(cells[:, :1])).all(axis=1)
    if rows.any():
        rows[rows] = np.asarray(pd.isna(cells[rows])).all(axis=1)
    return rows


def _packed(has: Bools) -> Ints:
    """Each row's index in a table that holds only the rows that have the view; else −1."""
    return np.where(has, np.cumsum(has) - 1, -1)


def _take(table: Any, indices: Ints) -> Table:
    if len(indices) == table.shape[0] and np.array_equal(indices, np.arange(len(indices))):
        return table
    return table.take(indices, axis=0) if _is_frame(table) else table[indices]


def _stack(tables: list[Any]) -> Table:
    tables = [table for table in tables if table.shape[0]] or tables[:1]
    if _is_frame(tables[0]):
        whole = pd.concat(tables)  # drops the type of a column whose categories differ
        declared = [c for c, kind in tables[0].dtypes.items() if kind == "category"]
        return whole.astype(dict.fromkeys(declared, "category")) if declared else whole
    return sparse.vstack(tables, format="csr") if sparse.issparse(tables[0]) else np.vstack(tables)
