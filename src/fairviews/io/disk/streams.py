"""Files that can be read a batch at a time, and whether they are large enough to need it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairviews._utils.errors import InputError
from fairviews.data.join import UnmatchedIDsError, join_ids
from fairviews.data.parsing import TEXT, to_text
from fairviews.io.readers import arrange, delimited, limits
from fairviews.io.readers.assemble import assemble, one_row_each, take_ids
from fairviews.io.readers.codes import check_codes
from fairviews.io.readers.formats import adopt, format_of, naming_errors
from fairviews.io.readers.frames import to_frame
from fairviews.io.readers.identity import find_id_columns
from fairviews.io.readers.memory import remember
from fairviews.io.readers.mismatch import explain_mismatch
from fairviews.io.readers.request import File, Request
from fairviews.io.readers.roles import split_columns
from fairviews.io.readers.sources import Roles, Source
from fairviews.io.readers.stacking import FILE_COLUMN, conform, find_stacks, stack
from fairviews.io.readers.text import PACKINGS

if TYPE_CHECKING:
    from fairviews.io.readers.parquet import ParquetTable

_BATCH_CELLS, _BATCH_ROWS = 2**23, 2**18
_HEAD_ROWS = 100_000  # these decide which column holds the IDs
_CHECKED_ROWS = 20_000  # these are searched for missing codes


@dataclass(frozen=True)
class Stream:
    """One file, or a stack of them. `source` is what the reader makes of it, but for its rows."""

    file: File
    layout: delimited.Layout | ParquetTable
    source: Source
    id_column: str | None = None
    stacked: tuple[Stream, ...] = ()

    def batches(self) -> Iterator[pa.Table]:
        for member in self.stacked:
            yield from (self._as_stacked(member, batch) for batch in member.batches())
        if self.stacked:
            return
        path = self.file.path
        with naming_errors(path):
            if not isinstance(self.layout, delimited.Layout):
                n_rows = _BATCH_CELLS // len(self.layout.schema)
                yield from self.layout.batches(min(max(n_rows, 1024), _BATCH_ROWS))
                return
            size, packed = 0, path.stat().st_size
            for batch in delimited.read_batches(path, self.layout):
                size += batch.nbytes - 8 * batch.num_rows * batch.num_columns  # less the offsets
                if size > limits.MAX_PACKING * packed:
                    limits.check_bytes(path, size)
                yield batch

    def for_ids(self) -> Stream:
        """A stream that has the ID column, and skips the others where the format can."""
        if self.stacked or self.source.choices.long or isinstance(self.layout, delimited.Layout):
            return self
        return replace(self, layout=self.layout.only(self.id_column or self.source.names[0]))

    def _as_stacked(self, member: Stream, batch: pa.Table) -> pa.Table:
        schema, names = self.source.table.schema, self.stacked[0].source.names
        columns = conform(batch, names, member.source.decimal, self.source.decimal).columns
        if FILE_COLUMN in schema.names[len(names) :]:
            columns.append(pa.repeat(pa.scalar(member.source.stem, TEXT), len(batch)))
        typed = zip(columns, schema.types, strict=True)
        return pa.table([c if c.type == kind else to_text(c) for c, kind in typed], schema=schema)

    @property
    def width(self) -> int:
        return max(len(self.source.pivot or self.source.names), 1)


@dataclass(frozen=True)
class Streams:
    """The files of views, then those of metadata."""

    streams: list[Stream]
    roles: Roles
    heads: list[Source]  # with the first rows
    weight: int  # about the bytes that they would take in memory
    notes: list[str]
    reading: dict[str, Any]


def find_streams(request: Request, most: int) -> Streams | None:
    """The files as streams; None if they weigh under `most` bytes, or cannot be streamed."""
    files, roles = request.files, request.roles
    if any(format_of(file.path) not in ("delimited", "parquet") for file in files):
        return None
    weight = sum(map(_weight, files))
    if weight <= most:
        return None
    streams = [_open(file, roles) for file in files]
    heads = arrange(request, [[stream.source] for stream in streams])
    if any(head.choices.transpose for head in heads):
        return None
    reading = remember(heads, roles)
    streams = [replace(s, source=_emptied(head)) for s, head in zip(streams, heads, strict=True)]
    stacks = find_stacks(heads, roles).values()
    for members in stacks:
        stacked = tuple(streams[index] for index in members)
        streams[members[0]] = replace(stacked[0], stacked=stacked)
    taken = {index for members in stacks for index in members[1:]}
    streams = [stream for index, stream in enumerate(streams) if index not in taken]
    heads = stack(heads, roles)
    columns = find_id_columns(heads, roles)
    streams = [
        replace(stream, source=_emptied(head), id_column=column)
        for stream, head, column in zip(streams, heads, columns, strict=True)
    ]
    return Streams(streams, roles, heads, weight, _check_heads(heads, columns, roles), reading)


def _check_heads(heads: list[Source], columns: list[str | None], roles: Roles) -> list[str]:
    """Refuse at once what the first rows show to be wrong, and return the cautions."""
    if not any(head.choices.long for head in heads):
        assemble(list(map(_emptied, heads)), roles, columns)  # refuses roles that name no column
    keyed = [take_ids(*pair) for pair in zip(heads, columns, strict=True)]
    indexes = {s.origin: s.ids.dropna().unique() for s in keyed if s.ids is not None}
    try:
        if len(indexes) > 1:
            join_ids(indexes, must_overlap=False)
    except UnmatchedIDsError as error:
        raise explain_mismatch(error, keyed) from None
    few = [replace(s, table=s.table[:_CHECKED_ROWS]) for s in heads]
    sources, _ = one_row_each([take_ids(*pair) for pair in zip(few, columns, strict=True)], roles)
    lenient = replace(roles, remembered=frozenset(roles.ignore), for_new_rows=True)
    return [
        note
        for part in split_columns(sources, lenient)[0]
        for note in check_codes(
            part.source, [to_frame(t, part.source) for t in part.views.values()]
        )
    ]


def _emptied(source: Source) -> Source:
    return replace(source, table=source.table.schema.empty_table())


def _weight(file: File) -> int:
    """About the bytes that a file takes in memory, as a table with its IDs."""
    path = file.path
    if format_of(path) == "delimited":
        return path.stat().st_size * (12 if path.suffix.lower() in PACKINGS else 3)
    from fairviews.io.readers.parquet import ParquetTable

    with naming_errors(path):
        table = ParquetTable.open(path)
    if table.n_cells > limits.MAX_PACKING * table.packed_bytes:
        limits.check_bytes(path, table.n_cells, table.packed_bytes)
    return 8 * table.n_cells + 100 * table.n_rows


def _open(file: File, roles: Roles) -> Stream:
    """A stream whose source holds the file's first rows."""
    path = file.path.absolute()  # a worker may be in another folder
    layout: Any
    with naming_errors(path):
        if format_of(path) == "parquet":
            from fairviews.io.readers.parquet import ParquetTable

            layout = ParquetTable.open(path, roles.ignore)
            source, batches = layout.source(file.name, None), layout.batches(4096)
        else:
            layout = delimited.find_layout(path, file.choices)
            source = Source(file.name, path.name, None, layout.decimal, notes=(layout.describe(),))
            batches = delimited.read_batches(path, layout)
        head: list[pa.Table] = []
        for batch in batches:
            head.append(batch)
            if sum(map(len, head)) >= min(_HEAD_ROWS, _BATCH_CELLS / max(batch.num_columns, 1)):
                break
    if not head:
        raise InputError(f"{path.name} has no rows. Leave it out.")
    source = adopt(replace(source, table=pa.concat_tables(head)), file.path, file.choices)
    return Stream(replace(file, path=path), layout, source)
