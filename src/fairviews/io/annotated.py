"""AnnData and MuData objects as views. `obs` is metadata, and sparse matrices stay sparse."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Ints, Table
from fairviews.data.join import join_ids, locate
from fairviews.data.notes import Note, listing
from fairviews.data.order import in_expected_order
from fairviews.data.views import Views


@dataclass(frozen=True)
class StoredMatrix:
    """One of an object's matrices, which may still be on disk."""

    table: Any
    ids: pd.Index
    columns: pd.Index | None

    @property
    def is_backed(self) -> bool:
        """Whether it is on disk, in a form from which some rows can be read quickly."""
        in_memory = isinstance(self.table, np.ndarray | pd.DataFrame) or sparse.issparse(self.table)
        return not in_memory and getattr(self.table, "format", "csr") == "csr"

    def load(self, rows: Ints | None = None) -> Table:
        """All rows, or those at the given rising positions."""
        table = self.table
        if rows is not None:
            is_run = not len(rows) or rows[-1] - rows[0] == len(rows) - 1
            start = int(rows[0]) if len(rows) else 0
            table = getattr(table, "iloc", table)[
                slice(start, start + len(rows)) if is_run else rows
            ]
        for method in ("to_memory", "compute"):  # backed, or lazy
            table = getattr(table, method)() if hasattr(type(table), method) else table
        if sparse.issparse(table):
            return sparse.csr_array(table)
        return table if isinstance(table, pd.DataFrame) else np.asarray(table)


class AnnotatedInput:
    """An AnnData, a MuData, or a list or dict of AnnData objects and DataFrames, joined.

    An object's rows keep the order of its `obs_names`. `choices` is the estimators' `views`.
    """

    def __init__(self, X: Any, choices: Mapping[str, Any] | None = None) -> None:
        parts = modalities_of(X)
        for name, part in parts.items():
            if not (isinstance(part, pd.DataFrame) or is_annotated(part)) or hasattr(part, "mod"):
                raise InputError(f"{name} must be an AnnData, or a DataFrame indexed by obs_names.")
        self._matrices, self._notes = _choose(X, parts, choices)
        indexes = {name: matrix.ids for name, matrix in self._matrices.items()}
        if is_annotated(X):
            ids, self._order_is_known = X.obs_names, True
            self._rows = {name: find_rows(ids, index, name) for name, index in indexes.items()}
        else:
            ids, self._rows, self._order_is_known = in_expected_order(*join_ids(indexes))
        for name, index in indexes.items():
            if n_lost := len(index) - int((self._rows[name] >= 0).sum()):
                raise InputError(
                    f"{name} has {n_lost:,} cells that the MuData's obs_names lack. Call update()."
                )
        # Barcodes repeat from batch to batch in a concatenated object. Its rows are then counted.
        self._has_ids = ids.is_unique
        self._metadata = gather_obs(X, parts, ids)
        self._metadata.index = ids if self._has_ids else pd.RangeIndex(len(ids))

    @property
    def is_backed(self) -> bool:
        return any(matrix.is_backed for matrix in self._matrices.values())

    def views(self) -> Views:
        """All rows, in memory."""
        tables = {name: matrix.load() for name, matrix in self._matrices.items()}
        return self._joined(tables, self._rows, slice(None))

    def block(self, rows: slice) -> Views:
        """Some rows. Only these are read."""
        tables, indices = {}, dict[str, Ints]()
        for name, matrix in self._matrices.items():
            own = self._rows[name][rows]
            wanted = np.sort(own[own >= 0])
            tables[name] = matrix.load(wanted)
            indices[name] = np.where(own >= 0, wanted.searchsorted(own), -1)
        return self._joined(tables, indices, rows)

    def outline(self) -> Views:
        """The rows' IDs and metadata, and views that hold nothing."""
        tables = {name: np.empty((len(m.ids), 0)) for name, m in self._matrices.items()}
        return self._joined(tables, self._rows, slice(None))

    def _joined(self, tables: Mapping[str, Table], indices: dict[str, Ints], rows: slice) -> Views:
        named = {name: m.columns for name, m in self._matrices.items() if tables[name].shape[1]}
        columns = {name: names for name, names in named.items() if names is not None}
        metadata = self._metadata.iloc[rows]
        views = Views.joined(tables, indices, metadata.index, self._has_ids, columns)
        views.metadata, views.notes = metadata, list(self._notes)
        views.order_is_known = self._order_is_known
        return views


def is_annotated(data: Any) -> bool:
    """Whether `data` is an AnnData or a MuData. Neither library is imported to find out."""
    return hasattr(type(data), "obs_names")


def holds_annotated(X: Any) -> bool:
    """Whether `X` is an AnnData or a MuData, or a list or dict that holds one."""
    parts = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else [X]
    return any(map(is_annotated, parts))


def modalities_of(X: Any) -> dict[str, Any]:
    """The parts of a MuData, a dict or a list by name; a lone AnnData is a list of one."""
    if isinstance(X, Mapping) or hasattr(X, "mod"):
        return {str(name): part for name, part in getattr(X, "mod", X).items()}
    parts = X if isinstance(X, list | tuple) else [X]
    return {f"view_{number}": part for number, part in enumerate(parts)}


def find_rows(ids: pd.Index, index: pd.Index, name: str) -> Ints:
    """For each of `ids`, its row in `index` or −1. Equal lists may repeat a name."""
    return np.arange(len(ids)) if index.equals(ids) else locate(ids, index, name)


def _choose(
    X: Any, parts: dict[str, Any], choices: Mapping[str, Any] | None
) -> tuple[dict[str, StoredMatrix], list[str]]:
    """Each view's matrix, and notes on the modalities that are left out."""
    if is_annotated(X) and not hasattr(X, "mod"):
        choices = choices or by_feature_type(X) or dict.fromkeys(parts, "X")
        return {str(name): find_matrix(X, key, str(name)) for name, key in choices.items()}, []
    matrices, unused, unknown = {}, dict(parts), []
    for name, key in (choices or dict.fromkeys(parts, "X")).items():
        modality, _, inner = key.partition("/") if isinstance(key, str) else ("", "", "")
        modality, key = (modality, inner or "X") if modality in parts else (name, key)
        if modality in parts:
            matrices[str(name)] = find_matrix(parts[modality], key, str(name))
            unused.pop(modality, None)
        elif isinstance(key, str) and key in getattr(X, "obsm", ()):
            matrices[str(name)] = find_matrix(X, key, str(name))
        else:
            unknown.append(name)
    if unknown and unused:  # a misspelling; with nothing left over, these cells lack the modality
        raise InputError(
            f"views names {unknown[0]!r}, but the modalities are {listing(parts)}. Use one of "
            f"these names, or a value such as '{next(iter(parts))}/X_pca'."
        )
    template = "The modality {name} is left out: `views` does not name it."
    notes: list[str] = [Note(template, name=name) for name in unused]
    return matrices, notes + [Note("There is no modality {name}.", name=name) for name in unknown]


def by_feature_type(data: Any) -> dict[str, Any] | None:
    """Cell Ranger puts genes, antibodies and peaks in one matrix. Each needs its own scaling."""
    kinds = data.var.get("feature_types")
    if kinds is None or kinds.nunique() < 2 or kinds.isna().any():
        return None
    return {str(kind): (kinds == kind).to_numpy() for kind in kinds.unique()}


def matrix_keys(data: Any) -> list[str]:
    """The matrices that a view may be made of."""
    whole = [key for key in ("X", "raw") if getattr(data, key, None) is not None]
    return [*whole, *filter(None, getattr(data, "layers", None) or ()), *data.obsm]


def find_matrix(data: Any, key: Any, name: str) -> StoredMatrix:
    """The matrix `key` of `data`, or the columns of `X` that `key` selects."""
    if isinstance(data, pd.DataFrame):
        return StoredMatrix(data, data.index, None)
    if not isinstance(key, str):
        try:
            data, key = data[:, key], "X"
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"views[{name!r}] names columns that X lacks: {error}") from error
    if key not in matrix_keys(data):
        raise InputError(
            f"{name} has no {'X' if key == 'X' else f'layer or obsm entry {key!r}'}. It has: "
            f"{listing(matrix_keys(data), 30) or 'nothing'}. Choose one with views= or --layer."
        )
    if key in ("X", "raw"):
        owner = data if key == "X" else data.raw
        table, columns = owner.X, owner.var_names
    elif key in (getattr(data, "layers", None) or ()):
        table, columns = data.layers[key], data.var_names
    else:
        table, columns = data.obsm[key], None
    return StoredMatrix(table, data.obs_names, columns)


def gather_obs(
    X: Any, parts: dict[str, Any], ids: pd.Index, named: Collection[str] = ()
) -> pd.DataFrame:
    """The object's `obs` and its modalities', for the rows `ids`.

    A column on which the modalities agree is given once. Others, and those that are `named` so,
    are given as "modality:column".
    """
    columns = dict(X.obs.reset_index(drop=True).items()) if is_annotated(X) else {}
    pieces: dict[str, dict[str, pd.Series]] = {}
    for name, part in parts.items():
        if is_annotated(part) and part is not X and part.obs.shape[1]:
            obs = part.obs.reset_index(drop=True).reindex(find_rows(ids, part.obs_names, name))
            for column, values in obs.reset_index(drop=True).items():
                pieces.setdefault(column, {})[f"{name}:{column}"] = values
    for column, own in pieces.items():
        merged = _merged([*([columns[column]] if column in columns else []), *own.values()])
        if merged is not None:
            columns[column] = merged
        for name, values in own.items():
            if merged is None or name in named:
                columns.setdefault(name, values)
            else:
                columns.pop(name, None)  # MuData's own copy
    return pd.DataFrame(columns, index=pd.RangeIndex(len(ids)))


def _merged(pieces: list[pd.Series]) -> pd.Series | None:
    """One column from several modalities' parts of it, or None if they disagree."""
    merged, *others = pieces
    for other in others:
        if not other.equals(merged):
            one, two = (piece.to_numpy(object, na_value=None) for piece in (merged, other))
            if (one != two)[merged.notna() & other.notna()].any():
                return None
            merged = pd.Series(np.where(merged.notna(), one, two)).infer_objects()
    return merged
