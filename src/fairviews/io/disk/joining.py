"""Files of any size to blocks of `Views`, in three passes that each hold little in memory.

The IDs are listed and partitioned into blocks. Each file is cut into runs, sorted by block. Each
block then collects its rows from the runs and goes through the reader's own join.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviews._utils.errors import InputError
from fairviews._utils.progress import announce
from fairviews.data.arrays import Ints
from fairviews.data.blocks import BLOCK_ROWS, Blocks
from fairviews.data.join import UnmatchedIDsError
from fairviews.data.notes import Note, RowError, merge_notes
from fairviews.data.parsing import to_pandas, to_text
from fairviews.data.views import Views
from fairviews.io.disk.partitioning import blocks_of, list_ids, partition_by_id
from fairviews.io.disk.spill import Home, spill
from fairviews.io.disk.streams import Stream, Streams
from fairviews.io.readers.assemble import assemble, check_lengths, take_ids
from fairviews.io.readers.mismatch import explain_mismatch
from fairviews.io.readers.sources import ROW_NAMES, Roles, Source

_RUN_BYTES = 2**27
_BLOCK_CELLS = 2**25  # wide tables get shorter blocks

Piece = tuple[Path, int]  # a run, and the batch in it


@dataclass(frozen=True)
class _Plan:
    streams: list[Stream]
    roles: Roles
    size: int  # rows in a block
    by_id: bool
    work: Path  # for what is needed only until the blocks are made


@dataclass(frozen=True)
class _Made:
    load: Callable[[], Views]
    n_rows: int
    notes: list[str]
    text: set[tuple[str, str]]  # the views' columns that hold words


def join_streams(found: Streams, folder: Path, home: Home) -> Blocks[Views]:
    """Join the files into blocks that wait in `folder`. `home` says where the work is done."""

    def each(task: str, step: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        tasks, results = home(partial(step, *call) for call in zip(*arguments, strict=True)), []
        announce(task, 0, len(tasks))
        for result in tasks:
            results.append(result)
            announce(task, len(results), len(tasks))
        return results

    if (free := shutil.disk_usage(folder).free) < found.weight:
        raise InputError(
            f"These files need about {2 * found.weight / 1e9:,.0f} GB of temporary space, and "
            f"{folder.parent} has {free / 1e9:,.0f} GB. Set TMPDIR to a folder with more."
        )
    (work := folder / "join").mkdir()
    streams, numbers = found.streams, range(len(found.streams))
    listed = each("Listing the IDs", partial(list_ids, folder=work), streams, numbers)
    lengths = [length for length, _ in listed]
    streams = [
        replace(stream, source=replace(stream.source, pivot=pivot))
        for stream, (_, pivot) in zip(streams, listed, strict=True)
    ]
    streams = _without_counters(streams, found.heads, lengths)
    size = int(np.clip(_BLOCK_CELLS // sum(stream.width for stream in streams), 256, BLOCK_ROWS))
    plan = _Plan(streams, found.roles, size, all(s.id_column is not None for s in streams), work)
    try:
        if plan.by_id:
            partition = partial(partition_by_id, must_overlap=not found.roles.for_new_rows)
            (n_blocks,) = each("Matching the IDs", partition, [streams], [lengths], [size], [work])
        else:
            bare = next(stream.source.origin for stream in streams if stream.id_column is None)
            check_lengths({s.source.origin: n for s, n in zip(streams, lengths, strict=True)}, bare)
            n_blocks = -(-max(lengths) // size)
            if any(stream.source.choices.repeated and stream.id_column for stream in streams):
                raise InputError(f"{bare} has no ID column, so repeated IDs cannot be summarised.")
    except UnmatchedIDsError as error:
        heads = map(take_ids, found.heads, (stream.id_column for stream in streams), strict=True)
        raise explain_mismatch(error, list(heads)) from None
    runs = each("Sorting the rows", partial(_cut, plan), numbers)
    pieces = [[own.get(block, []) for own in runs] for block in range(n_blocks)]
    made = each("Joining the files", partial(_make, plan), range(n_blocks), pieces)
    shutil.rmtree(work)
    notes = merge_notes(note for block in made for note in block.notes) + found.notes
    text = set().union(*(block.text for block in made))
    made = [block for block in made if block.n_rows] or made[:1]
    return home(
        partial(_finish, block.load, notes, text - block.text, found.reading) for block in made
    )


def _without_counters(
    streams: list[Stream], heads: list[Source], lengths: list[int]
) -> list[Stream]:
    """Unnamed row numbers are no IDs if every file counts its own rows, as in memory."""
    spans = set()
    for stream, head, length in zip(streams, heads, lengths, strict=True):
        if stream.id_column is None:
            continue
        first = to_text(head.table.column(0)[:1000]).to_pylist()
        counters = ([str(start + row) for row in range(len(first))] for start in (0, 1))
        if stream.id_column != ROW_NAMES or first not in counters:
            return streams
        spans.add((first[0], length))
    return [replace(stream, id_column=None) for stream in streams] if len(spans) > 1 else streams


def _cut(plan: _Plan, number: int) -> dict[int, list[Piece]]:
    """Write a file as runs with one batch a block, and say where each block's rows are."""
    pieces: dict[int, list[Piece]] = {}
    for count, (run, blocks) in enumerate(_runs(plan, number)):
        path = plan.work / f"run-{number}-{count}.arrow"
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        with pa.ipc.new_file(str(path), run.schema) as writer:
            for index, (start, stop) in enumerate(pairwise([*starts, len(run)])):
                writer.write_batch(run.slice(start, stop - start))
                pieces.setdefault(int(blocks[start]), []).append((path, index))
    return pieces


def _runs(plan: _Plan, number: int) -> Iterator[tuple[pa.RecordBatch, Ints]]:
    """A file's rows, sorted by block a run at a time, with their blocks."""
    held: list[pa.Table] = []
    start = stop = 0
    batches = (batch for batch in plan.streams[number].batches() if len(batch))
    for batch in chain(batches, [None]):
        if batch is not None:
            held.append(batch)
            stop += len(batch)
            if len(held) > 1 and sum(table.nbytes for table in held) < _RUN_BYTES:
                continue
        if not held:
            return
        rows = slice(start, stop)
        blocks = blocks_of(plan.work, number, rows) if plan.by_id else np.r_[rows] // plan.size
        is_sorted = bool((np.diff(blocks) >= 0).all())  # as the first file is: nothing is copied
        if not is_sorted and batch is not None and len(held) == 1 and batch.nbytes < _RUN_BYTES:
            continue
        run, held, start = pa.concat_tables(held), [], stop
        if not is_sorted:
            order = np.argsort(blocks, kind="stable")
            columns = [column.take(order) for column in run.columns]  # one copy at a time
            run, blocks = pa.table(columns, schema=run.schema), blocks[order]
        yield run.combine_chunks().to_batches()[0], blocks


def _make(plan: _Plan, block: int, pieces: list[list[Piece]]) -> _Made:
    sources = [
        replace(stream.source, table=_collect(own)) if own else stream.source
        for stream, own in zip(plan.streams, pieces, strict=True)
    ]
    start = block * plan.size
    try:
        views = assemble(sources, plan.roles, [stream.id_column for stream in plan.streams])
    except RowError as error:
        raise _renumbered(error, plan, block) from None
    if not views.has_ids:
        views.ids = views.metadata.index = views.ids + start
        views.notes = [
            note.replaced(rows=[start + row for row in note.listed["rows"]])
            if isinstance(note, Note)
            else note
            for note in views.notes
        ]
    text = {
        (name, column)
        for name in views.names
        for column, kind in views[:0].table(name).dtypes.items()
        if isinstance(kind, pd.StringDtype)
    }
    return _Made(spill(views, plan.work.parent), len(views), views.notes, text)


def _collect(pieces: Sequence[Piece]) -> pa.Table:
    batches = []
    for path, index in pieces:
        with pa.OSFile(str(path)) as file:
            batches.append(pa.ipc.open_file(file).get_batch(index))
    return pa.Table.from_batches(batches).combine_chunks()


def _renumbered(error: RowError, plan: _Plan, block: int) -> RowError:
    """A refusal from within a block, with the row numbers of the file."""
    origins = [stream.source.origin for stream in plan.streams]
    if not plan.by_id or error.origin not in origins:
        return error.renumbered(lambda row: block * plan.size + row)
    blocks = blocks_of(plan.work, origins.index(error.origin), slice(None))
    return error.renumbered(np.flatnonzero(blocks == block).item)


def _finish(
    load: Callable[[], Views], notes: list[str], text: set[tuple[str, str]], reading: dict[str, Any]
) -> Views:
    """A block with the notes of all, and with text for the columns that hold words elsewhere."""
    views = load()
    if text:
        tables = {name: views.table(name) for name in views.names}
        for name, column in text:
            cells = pa.array(tables[name][column], from_pandas=True)
            tables[name][column] = to_pandas(to_text(cells))
        views, before = Views(tables), views
        views.has_ids, views.metadata = before.has_ids, before.metadata
    views.notes, views.reading = notes, reading
    return views
