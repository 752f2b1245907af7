"""Which block each row of each file goes to. DuckDB finds that from the IDs alone, on disk.

Rows whose IDs match, or nearly match, go to one block, where the ordinary join decides about them.
The blocks follow the order of that join: the first file's rows, then the other IDs, sorted.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from fairviews._utils.errors import InputError
from fairviews._utils.threads import n_threads
from fairviews.data.arrays import Ints
from fairviews.data.join import id_keys, join_ids
from fairviews.data.parsing import TEXT, to_pandas, to_text
from fairviews.io.disk.streams import Stream
from fairviews.io.readers.identity import cut_ids
from fairviews.io.readers.reshaping import find_features

_MEMORY = "1GB"  # beyond this DuckDB spills
_BLOCK_CELLS = 2**23  # of a block's rows before those of each ID become one
_MOST_ALIKE = 10_000  # rows under one key; more would swamp a block before it could refuse them
_KEYS = pa.schema({"file": pa.int32(), "row": pa.int64(), "key": TEXT, "id": TEXT})

# An ID's position is its first row in the first file or, if that has repeats, its rank there.
_POSITIONS = """
CREATE VIEW keys AS SELECT file, row, hash(key) AS hash, id FROM listed;
CREATE TABLE found AS
    SELECT hash, min(file) AS first, max(file) AS last, count(*) FILTER ({single}) AS rows,
        min(row) FILTER (file = 0) AS first_row
    FROM keys GROUP BY hash;
CREATE VIEW leaders AS
    SELECT hash, {position} AS position, first < last AS shared FROM found WHERE first = 0;
CREATE TABLE others AS
    SELECT hash, {n_first} + row_number() OVER (ORDER BY is_metadata, id) - 1 AS position
    FROM (
        SELECT hash, min(id) AS id, min(file) >= {n_views} AS is_metadata
        FROM keys JOIN found USING (hash) WHERE file = first AND first > 0 GROUP BY hash
    );
CREATE VIEW positions AS
    SELECT * FROM leaders
    UNION ALL
    SELECT hash, position, first < last FROM others JOIN found USING (hash);
"""


def list_ids(stream: Stream, number: int, folder: Path) -> tuple[int, list[tuple[str, str]]]:
    """Write the file's IDs with their keys. Returns its length, and a long table's features."""
    n_rows, features = 0, dict[tuple[str, str], None]()
    path = folder / f"ids-{number}.parquet"
    plain: Any = {"use_dictionary": ["file"], "compression": "none", "write_statistics": False}
    with pyarrow.parquet.ParquetWriter(path, _KEYS, **plain) as writer:
        for batch in stream.for_ids().batches():
            rows = n_rows + np.arange(len(batch))
            n_rows += len(batch)
            if stream.id_column is not None and len(batch):
                ids = _ids(stream, batch)
                file = np.full(len(rows), number, np.int32)
                writer.write_table(pa.table([file, rows, id_keys(ids), ids], schema=_KEYS))
            if stream.source.choices.long:
                features |= dict.fromkeys(find_features(stream.source, batch))
    return n_rows, [pair for pair in features if all(pair)]


def partition_by_id(
    streams: Sequence[Stream], lengths: Sequence[int], size: int, folder: Path, must_overlap: bool
) -> int:
    """Write which block of about `size` IDs each row of each file goes to; count the blocks."""
    config: Any = {"memory_limit": _MEMORY, "temp_directory": str(folder / "duckdb")}
    config |= {"preserve_insertion_order": False, "threads": min(n_threads(), 4)}
    repeats = [bool(s.source.choices.long or s.source.choices.repeated) for s in streams]
    single = " OR ".join(f"file = {number}" for number, own in enumerate(repeats) if not own)
    with duckdb.connect(config=config) as db:
        db.execute("SET enable_progress_bar = false")
        files = [str(folder / f"ids-{number}.parquet") for number in range(len(streams))]
        db.read_parquet(files).create_view("listed")
        query = _POSITIONS.format(
            single=single or "false",
            position="row_number() OVER (ORDER BY first_row) - 1" if repeats[0] else "first_row",
            n_first="(SELECT count(*) FROM found WHERE first = 0)" if repeats[0] else lengths[0],
            n_views=sum(not stream.source.is_metadata for stream in streams),
        )
        db.execute(query)
        _refuse_floods(db, streams, single or "false")
        if any(repeats):  # a block holds all rows of its IDs
            ((n_ids,),) = db.sql("SELECT count(*) FROM found").fetchall()
            cells = sum(n * len(s.source.names) for n, s in zip(lengths, streams, strict=True))
            size = int(np.clip(_BLOCK_CELLS * n_ids // cells, 1, size))
        blocks = [
            np.lib.format.open_memmap(_blocks_file(folder, number), "w+", np.int32, (length,))
            for number, length in enumerate(lengths)
        ]
        shared = np.zeros(len(streams), bool)
        query = (
            f"SELECT file, row, position // {size}, shared FROM keys JOIN positions USING (hash)"
        )
        for batch in pa.RecordBatchReader.from_stream(db.sql(query)):
            file, row, block, is_shared = (np.asarray(column) for column in batch.columns)
            shared[file[is_shared]] = True
            for number, own in enumerate(blocks):
                own[row[file == number]] = block[file == number]
    for own in blocks:
        own.flush()
    if must_overlap and len(streams) > 1 and not shared.all():
        lone = int(shared.argmin())
        _refuse_disjoint(streams[lone], streams[int(lone == 0)])
    return max(int(own.max(initial=0)) + 1 for own in blocks)


def blocks_of(folder: Path, number: int, rows: slice) -> Ints:
    """The blocks of some rows of a file."""
    return np.load(_blocks_file(folder, number), mmap_mode="r")[rows].copy()


def _blocks_file(folder: Path, number: int) -> Path:
    return folder / f"blocks-{number}.npy"


def _ids(stream: Stream, batch: pa.Table) -> Any:
    ids = to_text(batch.column(batch.column_names.index(stream.id_column)))
    return cut_ids(ids, stream.source.choices.id_pattern)


def _refuse_floods(db: Any, streams: Sequence[Stream], single: str) -> None:
    """`single` is the SQL condition for the files that may have one row an ID."""
    query = f"""
        SELECT file, min(id), count(*) FROM keys JOIN found USING (hash)
        WHERE rows > {_MOST_ALIKE} AND ({single}) GROUP BY file, hash ORDER BY 3 DESC LIMIT 1
    """
    if db.sql("SELECT max(rows) FROM found").fetchall()[0][0] > _MOST_ALIKE:
        number, name, count = db.sql(query).fetchall()[0]
        source = streams[number].source
        if not (name or "").strip():
            raise InputError(f"{source.origin} has no ID in {count:,} rows. Give each one.")
        raise InputError(
            f"{source.origin} has the ID {name!r} in {count:,} rows. To make one row of them, add "
            f"{source.choices.advise(repeated='mean')}; or sum, first or last."
        )


def _refuse_disjoint(*streams: Stream) -> None:
    """Let the join in memory word the refusal, from the first IDs of two files that share none."""
    firsts = {s.source.origin: _ids(s, next(s.batches())).drop_null() for s in streams}
    join_ids({origin: pd.Index(to_pandas(ids)).unique() for origin, ids in firsts.items()})
