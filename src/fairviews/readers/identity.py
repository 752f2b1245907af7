"""Which column holds a table's IDs, and which tables have their samples as columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairviews.cells import DATE_SHAPE, TEXT, Text, distinct, parse_numbers, to_pandas, to_text
from fairviews.errors import InputError
from fairviews.join import id_keys
from fairviews.readers.sources import ROW_NAMES, Roles, Source, listing

_THINGS = "sample|patient|subject|participant|specimen|respondent|record|case|cell|row"
_ID = re.compile(rf"(?i)#? ?(ids?|uuid|barcode|(?:{_THINGS})[ _.-]?(?:id|barcode))")
_ID_IF_FIRST = re.compile(
    rf"(?i:#?(?:{_THINGS}|index|key|name|unnamed: 0)s?|.*[ _.-](?:id|barcode)|id[ _.-].*)"
    r"|.*[a-z]I[dD]"
)
_ANNOTATION = re.compile(
    r"(?i)(.*[ _.-])?(gene|symbol|entrez|probe|probeset|feature|chr|chromosome|start|end|length)"
    r"([ _.-]?(id|name|symbol))?"
)
_SEEN = 1_000  # rows that decide whether a column could hold IDs
_MANY = 30  # this many distinct words in as many rows are no categories


def names_ids(name: str) -> bool:
    """Whether a header with this first cell is plainly a header."""
    return any(shape.fullmatch(name) for shape in (_ID, _ID_IF_FIRST, _ANNOTATION))


@dataclass(frozen=True)
class _Key:
    """A column whose values are all but distinct, and are not measurements."""

    name: str
    values: Text
    whole_numbers: bool

    @staticmethod
    def of(source: Source, name: str) -> "_Key | None":
        values = to_text(source.table.column(source.names.index(name)))
        seen = values[:_SEEN].drop_null()
        numbers, words = parse_numbers(seen, source.decimal)
        if len(distinct(seen)[1]) < 0.8 * len(seen) or (len(values) and not len(seen)):
            return None
        if not words.any() and np.modf(numbers)[0].any():
            return None
        return _Key(name, values, not words.any())

    def meets(self, other: "_Key") -> bool:
        """Whether two tables' columns are evidently the same key."""
        enough = min(len(self.values), len(other.values)) >= 5
        if self.whole_numbers and other.whole_numbers:
            return enough and self.name == other.name and _share(self.values, other.values) > 0
        return (enough and self.name == other.name) or _share(self.values, other.values) > 0


def find_id_columns(sources: Sequence[Source], roles: Roles) -> list[str | None]:
    """For each source, the column that holds its IDs, if one does."""
    if roles.id is False:
        return [None] * len(sources)
    taken = {*roles.set_aside, *roles.ignore, *roles.features}
    free = [
        [name for name in s.names if name not in taken]
        if s.ids is None and not s.is_variable
        else []
        for s in sources
    ]
    found = [
        _named_id(source, names, roles.id) for source, names in zip(sources, free, strict=True)
    ]
    if roles.id and not any(found) and all(source.ids is None for source in sources):
        raise _lacks(sources[0], roles.id)
    firsts = {s.names[0] for s in sources if s.names} | {name for name in found if name}
    keys = [
        [
            key
            for name in ([own] if own is not None else [name for name in names if name in firsts])
            if (key := _Key.of(source, name))
        ]
        + ([] if source.ids is None else [_Key("", to_text(source.ids), False)])
        if None in found
        else []
        for source, names, own in zip(sources, free, found, strict=True)
    ]
    for place, source in enumerate(sources):
        if found[place] is not None or source.ids is not None:
            continue
        others = [key for other, own in enumerate(keys) if other != place for key in own]
        shared = (key for key in keys[place] if any(map(key.meets, others)))
        alone = (key for key in keys[place] if not roles.id and _stands_alone(source, key))
        found[place] = next((key.name for key in (*shared, *alone)), None)
        if roles.id and found[place] is None and source.names and not source.is_variable:
            raise _lacks(source, roles.id)
    return found


def _named_id(source: Source, names: list[str], wanted: str | None) -> str | None:
    if wanted:
        alike = [name for name in names if name.casefold() == wanted.casefold()]
        if alike:
            return wanted if wanted in alike else alike[0]
        return ROW_NAMES if ROW_NAMES in names and wanted.casefold() == "id" else None
    named = [name for name in names if _ID.fullmatch(name)]
    for index in (source.index, ROW_NAMES):
        if index in names and not (named and _is_whole(source, index)):
            return index
    if len(named) > 1:  # sample_id beside patient_id: the one that tells the rows apart
        named.sort(key=lambda name: -len(pc.unique(source.table.column(source.names.index(name)))))
    return named[0] if named else None


def _is_whole(source: Source, name: str) -> bool:
    key = _Key.of(source, name)
    return key is None or key.whole_numbers


def _stands_alone(source: Source, key: _Key) -> bool:
    """Whether a first column holds IDs, on its own evidence."""
    if key.name != source.names[0]:
        return False
    if _ID_IF_FIRST.fullmatch(key.name):
        return True
    dated = pc.any(pc.match_substring_regex(key.values[:_SEEN], DATE_SHAPE)).as_py()
    return not (key.whole_numbers or dated) and len(key.values) >= _MANY


def _lacks(source: Source, name: str) -> InputError:
    return InputError(
        f"{source.origin} has no ID column {name!r}. Its columns are: {listing(source.names)}."
    )


def _share(one: Text, other: Text) -> float:
    """The share of the shorter list of IDs, or of its first rows, that the longer one holds."""
    short, long = sorted((one.drop_null(), other.drop_null()), key=len)
    if not len(short):
        return 0.0
    keys = id_keys(short[:_SEEN])
    return len(pc.unique(keys.filter(pc.is_in(keys, id_keys(long[: 100 * _SEEN]))))) / len(keys)


def orient(sources: Sequence[Source], asked: Sequence[bool]) -> list[Source]:
    """Turn the tables that the user `asked` to, and those whose header holds another's IDs."""
    headers = [pa.array(source.names[1:], TEXT) for source in sources]
    ids = [_first_column(source) for source in sources]

    def holds(header: Text, others: Text) -> bool:
        # Columns named 1, 2, 3 say nothing about rows that are numbered too.
        numbers, words = parse_numbers(header[:_SEEN])
        return _share(header, others) >= 0.3 and bool(words.any() or numbers.min() > 1)

    places = range(len(sources))
    pairs = [(a, b) for a in places for b in places if a != b and holds(headers[a], ids[b])]
    # A table of distances lists the same IDs both ways, and is left as it is.
    pairs = [(a, b) for a, b in pairs if _share(ids[a], ids[b]) < _share(headers[a], ids[b])]
    upright = {b for _, b in pairs}
    turned = {a for a, _ in pairs if a not in upright and not sources[a].is_metadata}
    turned |= {place for place in places if asked[place] and place not in upright}
    turned |= {
        a
        for a in set(places) - upright
        for b in turned
        if holds(headers[a], headers[b]) and not sources[a].is_metadata
    }
    return [
        _turn(s) if place in turned and s.names else _hint(s) for place, s in enumerate(sources)
    ]


def _hint(source: Source) -> Source:
    if not (source.names and re.search("(?i)gene(?!r)|symbol|probe", source.names[0])):
        return source
    if not parse_numbers(to_text(source.table.column(0)[:_SEEN]), source.decimal)[1].any():
        return source
    return replace(source, notes=(*source.notes, "perhaps samples as columns (see --transpose)"))


def _first_column(source: Source) -> Text:
    if source.ids is not None:
        return to_text(source.ids)
    names = [name for name in source.names if _ID.fullmatch(name)] or source.names[:1]
    return to_text(source.table.column(source.names.index(names[0])) if names else pa.array([]))


def _turn(source: Source) -> Source:
    """A table of features by samples, as samples by features, without its annotation columns."""
    names, columns = source.names, [to_text(column) for column in source.table.columns]

    def has_numbers(column: Text) -> bool:
        numbers, words = parse_numbers(column[:_SEEN], source.decimal)
        return bool((~np.isnan(numbers)).sum() >= words.sum())

    def annotates(place: int) -> bool:
        if names[place] == ROW_NAMES or _ANNOTATION.fullmatch(names[place]):
            return True
        if place == 0:
            return names_ids(names[0]) or not has_numbers(columns[0])
        return not has_numbers(columns[place]) and has_numbers(columns[-1])

    start = next((place for place in range(len(names)) if not annotates(place)), len(names))
    if start == len(names):
        raise InputError(f"{source.origin} has no columns of samples to turn into rows.")
    filled = np.flatnonzero(np.any([np.asarray(column.is_valid()) for column in columns], axis=0))
    features = [f"column_{row + 1}" for row in filled]
    if start:
        best = max(columns[:start], key=lambda column: len(pc.unique(column.take(filled))))
        named = zip(best.take(filled).to_pylist(), features, strict=True)
        features = [(name or "").strip() or number for name, number in named]
    cells = pa.concat_arrays([chunk for column in columns[start:] for chunk in column.chunks])
    n_samples = len(names) - start
    cells = cells.take((filled[:, None] + len(source.table) * np.arange(n_samples)).ravel())
    rows = [cells.slice(row * n_samples, n_samples) for row in range(len(filled))]
    notes = ["samples as columns"]
    if start > 1:
        notes.append(f"annotation columns {listing(names[:start])}")
    ids = pd.Index(to_pandas(pa.array(names[start:], TEXT)))
    return replace(
        source,
        table=pa.table(rows, features),
        ids=None if names[start] == f"column_{start + 1}" else ids,
        notes=(*source.notes, *notes),
    )
