"""Parquet files, and folders of them."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet

from fairviews._utils.errors import InputError
from fairviews.data.parsing import TEXT, natural_order, to_text
from fairviews.io.readers import limits
from fairviews.io.readers.choices import advise
from fairviews.io.readers.sources import ROW_NAMES, Source

_UNNAMED = ("__index_level_0__", "__null_dask_index__")


@dataclass(frozen=True)
class _Part:
    """One file of a table."""

    path: str
    keys: dict[str, Any]  # the columns that its folders' names give
    counter: tuple[str, range] | None  # a pandas RangeIndex, which is stored as its bounds


@dataclass(frozen=True)
class ParquetTable:
    """A file, or the files of a folder in the order of their numbers, under one schema."""

    path: Path
    parts: list[_Part]
    schema: pa.Schema  # the columns of all parts, with a pandas index first
    index: str | None
    categorical: frozenset[str]
    ignore: Sequence[str]
    n_rows: int
    n_cells: int
    n_bytes: int  # unpacked

    @staticmethod
    def open(path: Path, ignore: Sequence[str] = ()) -> ParquetTable:
        """From the files' footers."""
        partitioning = "hive" if path.is_dir() else None
        if path.is_dir() and not any(map(_is_parquet, path.rglob("*"))):
            raise InputError(
                f"{path.name} is a folder with no Parquet files. Name the files to read."
            )
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning=partitioning)
        fragments = sorted(dataset.get_fragments(), key=lambda f: natural_order(f.path))
        parts, fields, categorical = [], [], set()
        indexes: list[str] = []
        for fragment in fragments:
            schema = fragment.physical_schema
            about = schema.pandas_metadata or {}
            counter = _counter(about, fragment.metadata.num_rows, len(fragments) > 1)
            keys = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
            parts.append(_Part(fragment.path, keys, counter))
            own = [i for i in about.get("index_columns", ()) if isinstance(i, str)]
            indexes = indexes or own or ([counter[0]] if counter else [])
            fields += [pa.field(counter[0], pa.int64())] if counter else []
            fields += [
                *schema,
                *(dataset.schema.field(key) for key in keys if key not in schema.names),
            ]
            categorical |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
            categorical |= {
                c["field_name"]
                for c in about.get("columns", ())
                if c["pandas_type"] == "categorical"
            }
        groups = [f.metadata.row_group(g) for f in fragments for g in range(f.num_row_groups)]
        return ParquetTable(
            path,
            parts,
            _unify(sorted(fields, key=lambda field: field.name not in indexes)),
            _named(indexes[0]) if len(indexes) == 1 else None,
            frozenset(categorical),
            ignore,
            sum(group.num_rows for group in groups),
            sum(g.column(column).num_values for g in groups for column in range(g.num_columns)),
            sum(group.total_byte_size for group in groups),
        )

    @property
    def packed_bytes(self) -> int:
        return sum(Path(part.path).stat().st_size for part in self.parts)

    def source(self, name: str, table: pa.Table | None) -> Source:
        return Source(
            name,
            self.path.name,
            table,
            index=self.index,
            categorical=self.categorical,
            notes=("Parquet",),
        )

    def read(self) -> pa.Table:
        """All rows."""
        stored = (pyarrow.parquet.ParquetFile(part.path).read() for part in self.parts)
        tables = [self._conform(part, own, 0) for part, own in zip(self.parts, stored, strict=True)]
        return self._flatten(pa.concat_tables(tables))

    def only(self, name: str) -> ParquetTable:
        """The table with just this column, unless that is a part of a nested one."""
        fields = [field for field in self.schema if _named(field.name) == name]
        return replace(self, schema=pa.schema(fields)) if fields else self

    def batches(self, batch_rows: int = 131_072) -> Iterator[pa.Table]:
        """The rows in order, a few at a time: a dataset's own batches hold whole row groups."""
        wanted = set(self.schema.names)
        for part in self.parts:
            start = 0
            with pyarrow.parquet.ParquetFile(
                part.path, pre_buffer=False, buffer_size=2**16
            ) as file:
                names = [name for name in file.schema_arrow.names if name in wanted] or None
                for batch in file.iter_batches(batch_rows, columns=names, use_threads=False):
                    yield self._flatten(self._conform(part, pa.Table.from_batches([batch]), start))
                    start += len(batch)

    def _conform(self, part: _Part, table: pa.Table, start: int) -> pa.Table:
        """A part's rows from `start` on, under the schema of all."""
        stored = dict(zip(table.column_names, table.columns, strict=True))
        if part.counter:
            name, span = part.counter
            stored[name] = pa.array(span.start + span.step * np.arange(start, start + len(table)))
        columns = []
        for field in self.schema:
            column = stored.get(field.name)
            if column is None:
                column = pa.repeat(pa.scalar(part.keys.get(field.name), field.type), len(table))
            if column.type != field.type:
                column = (
                    to_text(column) if field.type == TEXT else column.cast(field.type, safe=False)
                )
            columns.append(column)
        return pa.table(columns, schema=self.schema)

    def _flatten(self, table: pa.Table) -> pa.Table:
        named = zip(table.column_names, table.columns, strict=True)
        flat = [pair for name, column in named for pair in self._spread(_named(name), column)]
        return pa.table([column for _, column in flat], [name for name, _ in flat])

    def _spread(self, name: str, column: Any) -> Iterator[tuple[str, Any]]:
        """A column as columns of single values: lists of one length and structs are spread."""
        if isinstance(column.type, pa.BaseExtensionType):
            chunks = [chunk.storage for chunk in column.chunks]
            column = pa.chunked_array(chunks, column.type.storage_type)
        kind = column.type
        if not pa.types.is_nested(kind):
            yield name, _plain(column)
        elif Source("", "", None, file=self.path.name).matching(self.ignore, [name]):
            yield name, pa.nulls(len(column), TEXT)
        elif pa.types.is_struct(kind):
            for field, values in zip(kind, column.flatten(), strict=True):
                yield from self._spread(f"{name}.{field.name}", values)
        else:
            is_list = hasattr(kind, "value_type") and not pa.types.is_map(kind)
            lengths = (
                pc.unique(pc.list_value_length(column).drop_null()).to_pylist() if is_list else []
            )
            lengths = [kind.list_size] if pa.types.is_fixed_size_list(kind) else lengths
            if not is_list or len(lengths) > 1:
                raise InputError(
                    f"{self.path.name}: the column {name!r} holds neither single values nor lists "
                    f"of one length. To leave it out, add {advise(ignore=name)}."
                )
            for index in range(sum(lengths)):
                yield from self._spread(f"{name}_{index + 1}", pc.list_element(column, index))


def read_parquet(path: Path, name: str, ignore: Sequence[str] = ()) -> Source:
    """A whole file, within the size limits."""
    table = ParquetTable.open(path, ignore)
    limits.check_shape(path.name, (table.n_rows, len(table.schema)), table.n_cells)
    # Runs and dictionaries pack so well that the stated sizes alone do not bound the memory.
    limits.check_bytes(path, max(table.n_cells, table.n_bytes), table.packed_bytes)
    return table.source(name, table.read())


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _named(name: str) -> str:
    return ROW_NAMES if name in _UNNAMED else name


def _counter(about: dict[str, Any], n_rows: int, is_part: bool) -> tuple[str, range] | None:
    """A stored RangeIndex, unless it only counts the rows."""
    (stored, *_) = about.get("index_columns") or [None]
    if not isinstance(stored, dict):
        return None
    span = range(stored["start"], stored["stop"], stored["step"])
    if len(span) != n_rows or not (stored["name"] or (span != range(n_rows) and not is_part)):
        return None
    return str(stored["name"] or _UNNAMED[0]), span


def _unify(fields: list[pa.Field]) -> pa.Schema:
    """Each column with a type that holds its values in every part; text, if no other does."""
    kinds: dict[str, dict[Any, None]] = {}
    for field in fields:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        kinds.setdefault(field.name, {})[kind] = None
    unified = {}
    for name, own in kinds.items():
        schemas = [pa.schema({name: kind}) for kind in own]
        try:
            unified[name] = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowTypeError, pa.ArrowInvalid:
            unified[name] = TEXT
    return pa.schema(unified)


def _plain(column: Any) -> Any:
    """A column of a type that the rest of the reader knows."""
    kind = column.type
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_time(kind):
        return column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    if pa.types.is_fixed_size_binary(kind) or "binary" in str(kind):
        return pa.array([cell and _decode(cell, kind) for cell in column.to_pylist()], TEXT)
    return column.cast(TEXT) if "string" in str(kind) or pa.types.is_null(kind) else column


def _decode(cell: bytes, kind: pa.DataType) -> str:
    """Bytes as the text that older writers stored in them; else as a UUID, or in hexadecimal."""
    text = cell.decode(errors="replace")
    if kind != pa.binary(16) and text.isprintable() and "\ufffd" not in text:
        return text
    return str(uuid.UUID(bytes=cell)) if len(cell) == 16 else cell.hex()
