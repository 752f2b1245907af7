"""Parquet files, and folders of them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from fairviews.errors import InputError
from fairviews.readers import limits
from fairviews.readers.sources import ROW_NAMES, Source


def read_parquet(path: Path, name: str) -> Source:
    """A whole file, within the size limits."""
    dataset = _open(path)
    files = [fragment.metadata for fragment in dataset.get_fragments()]
    if not files:
        raise InputError(f"{path.name} is a folder with no Parquet files. Name the files to read.")
    groups = [file.row_group(group) for file in files for group in range(file.num_row_groups)]
    # Runs and dictionaries pack so well that only the count of values bounds the memory.
    cells = sum(g.column(column).num_values for g in groups for column in range(g.num_columns))
    limits.check_shape(path.name, dataset.count_rows(), len(dataset.schema), cells)
    packed = sum(Path(file).stat().st_size for file in dataset.files)
    limits.check_bytes(path, max(cells, sum(group.total_byte_size for group in groups)), packed)
    return Source(name, path.name, _tidy(path, dataset.to_table()), notes=("Parquet",))


def read_batches(path: Path, batch_rows: int = 131_072) -> Iterator[pa.Table]:
    """The rows of a file of any size, in order."""
    dataset = _open(path)
    for batch in dataset.to_batches(batch_size=batch_rows, batch_readahead=1, fragment_readahead=1):
        yield _tidy(path, pa.Table.from_batches([batch], dataset.schema))


def _open(path: Path) -> pyarrow.dataset.Dataset:
    return pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")


def _tidy(path: Path, table: pa.Table) -> pa.Table:
    """Put a pandas index first, and spread lists of numbers (embeddings) over columns."""
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    pairs = sorted(
        zip(table.column_names, table.columns, strict=True), key=lambda p: p[0] not in indexes
    )
    names, columns = [], []
    if indexes and isinstance(span := indexes[0], dict):  # a RangeIndex is stored as its bounds
        numbers = np.arange(span["start"], span["stop"], span["step"])
        if len(numbers) == len(table) and (span["name"] or (span["start"], span["step"]) != (0, 1)):
            pairs.insert(0, (span["name"] or ROW_NAMES, pa.chunked_array([numbers])))
    for name, column in pairs:
        if not pa.types.is_nested(column.type):
            names.append(
                ROW_NAMES if name in ("__index_level_0__", "__null_dask_index__") else name
            )
            columns.append(column)
            continue
        is_list = hasattr(column.type, "value_type")
        lengths = pc.unique(pc.list_value_length(column).drop_null()) if is_list else []
        if not is_list or len(lengths) > 1:
            raise InputError(
                f"{path.name}: the column {name!r} holds neither single values nor lists of one "
                "length. Remove it."
            )
        for place in range(lengths[0].as_py() if len(lengths) else 0):
            names.append(f"{name}_{place + 1}")
            columns.append(pc.list_element(column, place))
    return pa.table(columns, names)
