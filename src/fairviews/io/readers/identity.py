"""Which column holds a table's IDs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairviews._utils.errors import InputError
from fairviews.data.join import id_keys
from fairviews.data.notes import listing
from fairviews.data.parsing import DATE_SHAPE, TEXT, Text, distinct, parse_numbers, to_text, where
from fairviews.io.readers.sources import ROW_NAMES, Roles, Source, matching

_THINGS = "sample|patient|subject|participant|specimen|respondent|record|case|cell|row"
ID_NAME = re.compile(rf"(?i)#? ?(ids?|uuid|barcode|(?:{_THINGS})[ _.-]?(?:id|barcode))")
_ID_IF_FIRST = re.compile(
    rf"(?i:#?(?:{_THINGS}|index|key|name|unnamed: 0)s?|.*[ _.-](?:id|barcode)|id[ _.-]\D+)"
    r"|.*[a-z]I[dD]"
)
ANNOTATION = re.compile(
    r"(?i)(.*[ _.-])?(gene|symbol|entrez|probe|probeset|feature|chr|chromosome|start|end|length"
    r"|chrom|strand|taxonomy|description|cytoband|locus)"
    r"([ _.-]?(id|name|symbol))?"
)
_PERSON = re.compile(
    r"(?i)(sample|patient|subject|participant|respondent|person|customer|client|user|member"
    r"|account|household|student|donor|mouse|animal)([ _.-]?(id|no|number|name|barcode))?"
    r"|u?subj(id)?|pid|seqn|mrn|(?-i:[A-Z]{1,4}ID)"
)
_VISIT = re.compile(r"(?i)visit|wave|event|time|session|period|round|year|month|week|day|date")
_FEATURE = re.compile(
    r"(?i)feature|variable|gene(?!r)|symbol|protein|analyte|marker|test|item|question|product"
    r"|measure|metric|param|taxon|otu"
)
_VALUE = re.compile(r"(?i)val(ue)?|result|expression|abundance|intensity|answer|response|aval")
_VIEW = re.compile(r"(?i)view|assay|modality|omic|layer|panel")
SEEN = 1_000  # rows that decide whether a column could hold IDs
_HEAD = 100_000  # rows in which another table's IDs are looked for
_FEWEST_KEYS = 10  # a column with fewer distinct values is a category, whatever its name
_MANY = 30  # this many distinct words in as many rows are no categories


def names_ids(name: str) -> bool:
    """Whether a header with this first cell is plainly a header."""
    return any(shape.fullmatch(name) for shape in (ID_NAME, _ID_IF_FIRST, ANNOTATION))


@dataclass(frozen=True)
class _Key:
    """A column whose values are all but distinct, and are not measurements."""

    name: str
    values: Text
    whole_numbers: bool = False
    beside: tuple[str, ...] = ()  # the table's first other column
    is_serial: bool = False  # whole numbers, too many and too distinct to be amounts or ranks

    @staticmethod
    def of(source: Source, name: str) -> _Key | None:
        values = source.text(name, _HEAD)
        seen = values[:SEEN].drop_null()
        numbers, words = parse_numbers(seen, source.decimal)
        if not is_distinct(seen) or (len(values) and not len(seen)):
            return None
        if words.any():
            return _Key(name, cut_ids(values, source.choices.id_pattern))
        if np.modf(numbers)[0].any():
            return None
        beside = tuple(other for other in source.names[:2] if other != name)[:1]
        is_serial = len(seen) >= 20 and len(set(numbers)) == len(seen)
        is_serial &= all(overlap(values, source.text(other, _HEAD)) < 0.9 for other in beside)
        return _Key(name, values, True, beside, is_serial)

    def meets(self, other: _Key) -> bool:
        """Whether two tables' columns are evidently the same key."""
        n_rows, share = min(len(self.values), len(other.values)), overlap(self.values, other.values)
        if not (self.whole_numbers and other.whole_numbers):
            return share > 0 or (n_rows >= 5 and self.name == other.name)
        if self.is_serial and other.is_serial and share >= 0.5:
            return True
        if self.name != other.name or n_rows < 2:
            return False
        # Views often name their columns alike (x1, x2), and small counts meet by chance.
        return share > 0 if self.beside != other.beside else share == 1 and n_rows < 20


def find_id_columns(sources: Sequence[Source], roles: Roles) -> list[str | None]:
    """For each source, the column that holds its IDs, if one does."""
    free = [_free_columns(source, roles) for source in sources]
    counts = Counter(name for names in free for name in set(names))
    shared = [name for names in free for name in names if counts[name] > 1]
    usual = {names[0] for names in free if names and _ID_IF_FIRST.fullmatch(names[0])}
    pairs = list(zip(sources, free, strict=True))
    found = [_named_id(*pair, usual & set(shared)) for pair in pairs]
    for source in sources:
        if source.choices.id and set(found) == {None} and all(s.ids is None for s in sources):
            raise _lacks(source)
    _follow_references(sources, free, found)
    likely = {*found, *shared[:20], *(name for s in sources for name in s.names[:1])}
    keys = [
        _keys(source, [name for name in names if name in likely] if own is None else [own])
        for (source, names), own in zip(pairs, found, strict=True)
        if None in found
    ]
    for index, (source, names) in enumerate(pairs):
        wanted = source.choices.id
        if source.choices.repeated and len(sources) == 1 and names and not wanted:
            found[index] = _repeating_key(source, names) or found[index]
        if found[index] is not None or not names:
            continue
        others = [key for other, own in enumerate(keys) if other != index for key in own]
        met = (key for key in keys[index] if any(map(key.meets, others)))
        alone = (key for key in keys[index] if not wanted and _stands_alone(source, key))
        found[index] = next((key.name for key in (*met, *alone)), None)
        if found[index] is None and wanted:
            raise _lacks(source)
        if found[index] is None:
            found[index] = _repeating_key(source, names)
    return found


def _free_columns(source: Source, roles: Roles) -> list[str]:
    """The columns that could hold the IDs."""
    if source.ids is not None or source.is_variable or source.choices.id is False:
        return []
    taken = {*roles.features, *source.matching(roles.set_aside), *source.choices.categorical}
    taken |= {name.removeprefix(f"{source.file}:") for name in roles.ignore}
    return [name for name in source.names if name not in taken or name == source.choices.id]


def _keys(source: Source, names: list[str]) -> list[_Key]:
    if source.ids is not None:
        return [_Key("", cut_ids(to_text(source.ids[:_HEAD]), source.choices.id_pattern))]
    keys = [key for name in names if (key := _Key.of(source, name))]
    # Away from the first column, it takes more to tell a key from a category or a count.
    return [
        key
        for key in keys
        if key.name == source.names[0]
        or names_ids(key.name)
        or (key.is_serial if key.whole_numbers else len(key.values) >= 5)
    ]


def is_distinct(values: Text) -> bool:
    """A few repeats do not count, so that they are refused as such."""
    seen = values[:SEEN].drop_null()
    return len(pc.unique(seen)) >= 0.8 * len(seen)


def _named_id(source: Source, names: list[str], usual: set[str]) -> str | None:
    if wanted := source.choices.id:
        if alike := matching(wanted, names, "name"):
            return alike[0]
        return ROW_NAMES if ROW_NAMES in names and wanted.casefold() == "id" else None
    named = [name for name in names if ID_NAME.fullmatch(name) or name in usual]
    for index in (source.index, ROW_NAMES):
        if index in names and not (named and _is_whole(source, index)):
            return index
    if len(named) > 1:  # sample_id beside patient_id: the one that tells the rows apart
        named.sort(key=lambda name: -len(pc.unique(source.text(name))))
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
    dated = pc.any(pc.match_substring_regex(key.values[:SEEN], DATE_SHAPE)).as_py()
    return not (key.whole_numbers or dated) and len(key.values) >= _MANY


def _lacks(source: Source) -> InputError:
    mend = f" To name this file's own, use --id {source.choices.file}:COLUMN."
    return InputError(
        f"{source.origin} has no ID column {source.choices.id!r}. Its columns are: "
        f"{listing(source.names)}.{mend * bool(source.choices.file)}"
    )


def overlap(one: Text, other: Text) -> float:
    """The share of the shorter list of IDs, or of its first rows, that the longer one holds."""
    short, long = sorted((one.drop_null(), other.drop_null()), key=len)
    if not len(short):
        return 0.0
    keys = id_keys(short[:SEEN])
    return len(pc.unique(keys.filter(pc.is_in(keys, id_keys(long[:_HEAD]))))) / len(keys)


def cut_ids(ids: Text, pattern: str | None) -> Text:
    """Each ID as the pattern's match, or its groups joined by "-". Others stay as they are."""
    if not pattern:
        return ids
    search = re.compile(pattern).search
    codes, names = distinct(ids)
    cut = [
        "-".join(filter(None, match.groups())) or match[0] if (match := search(name)) else name
        for name in names.to_pylist()
    ]
    return pa.array([name or None for name in cut], TEXT).take(codes)


def _follow_references(sources: Sequence[Source], free: list[list[str]], found: list[Any]) -> None:
    """Join a table by its column that refers to another's IDs, as purchases do to customers."""
    for (i, source), (j, other) in permutations(enumerate(sources), 2):
        if source.choices.id is not None or not free[j] or other.choices.id is False:
            continue
        key = found[j] if found[j] is not None else free[j][0]
        stem = re.escape(other.name.removesuffix("s"))
        by_file = [name for name in free[i] if re.fullmatch(rf"(?i){stem}s?[ _.-]?id", name)]
        by_name = [key] if key and key in free[i] and key not in found[i : i + 1] else []
        for name in by_name or by_file[:1] * (not key or bool(ID_NAME.fullmatch(key))):
            theirs, own = other.text(key, _HEAD), pc.unique(source.text(name, _HEAD))
            is_key = found[j] is not None or names_ids(key) or (len(own) >= 5 and _is_words(theirs))
            if is_key and len(pc.unique(theirs)) == len(theirs) and overlap(own, theirs) >= 0.5:
                found[i], found[j] = name, key


def _repeating_key(source: Source, names: list[str]) -> str | None:
    """The column that says whom each row is about, in a table with several rows for each."""
    leading = [name for name in source.names[:4] if name in names]
    for name in leading:
        if _PERSON.fullmatch(name) or (name == source.names[0] and _ID_IF_FIRST.fullmatch(name)):
            values = source.text(name, _HEAD)
            is_code = not np.modf(np.nan_to_num(parse_numbers(values[:SEEN])[0]))[0].any()
            if is_code and _FEWEST_KEYS <= len(pc.unique(values)) < len(values):
                return name
    if (
        (long := find_long_columns(source))
        and long[0] in names
        and _is_grid(source, long[:2] + long[3:])
    ):
        return long[0]
    first = source.names[0]
    if first not in names:
        return None
    values = pc.unique(source.text(first, _HEAD))
    if _MANY <= len(values) < min(len(source.table), _HEAD) and _are_codes(values[:SEEN]):
        return first
    visits = [name for name in source.names[1:] if _VISIT.search(name)][:3]
    return first if any(_is_grid(source, (first, name)) for name in visits) else None


def _are_codes(values: Text) -> bool:
    """Whether the values are like P007 or AB-12-3: letters, then digits."""
    is_code = pc.match_substring_regex(values, r"^[A-Za-z][\w.-]*\d\w?$")
    return bool(where(is_code).mean() > 0.9)


def find_long_columns(source: Source) -> tuple[str, ...]:
    """The columns of samples, features, values and perhaps views, if a table could be long."""
    if not 3 <= len(source.names) <= 8 or len(set(source.names)) < len(source.names):
        return ()
    cells = {name: source.text(name, _HEAD) for name in source.names if name}
    labels = [
        name
        for name in cells
        if _is_words(cells[name]) or names_ids(name) or _PERSON.fullmatch(name)
    ]
    numeric = [name for name in cells if name not in labels]
    values = [name for name in cells if _VALUE.fullmatch(name)] or numeric * (len(numeric) == 1)
    sizes = {name: len(pc.unique(cells[name])) for name in labels if name not in values}
    labels = [name for name, size in sizes.items() if 1 < size < len(cells[name])]
    if not values or len(labels) < 2:
        return ()
    sample = max(
        labels, key=lambda n: (bool(_PERSON.fullmatch(n)), not _FEATURE.search(n), names_ids(n))
    )
    labels.remove(sample)
    views = [name for name in labels if _VIEW.search(name) and labels[1:]][:1]
    rest = [name for name in labels if name not in views]
    feature = max(rest, key=lambda name: (bool(_FEATURE.search(name)), sizes[name]))
    return sample, feature, values[0], *views


def _is_grid(source: Source, names: Sequence[str]) -> bool:
    """Whether the rows hold most pairs of two columns' values, each once in any third's group."""
    codes = pd.DataFrame({name: distinct(source.text(name, _HEAD))[0] for name in names})
    sizes = (codes.max() + 1).to_numpy()[:2]
    if len(codes) < 2 * _FEWEST_KEYS or sizes.min() < 2 or sizes.max() < _FEWEST_KEYS:
        return False
    is_full = len(codes) >= max(sizes.prod() / 2, 1.5 * sizes.max())
    return is_full and codes.duplicated().mean() < 0.02


def _is_words(values: Text) -> bool:
    numbers, words = parse_numbers(values[:SEEN])
    return bool(
        words.sum() > np.isfinite(numbers).sum() and parse_numbers(values[:SEEN], ",")[1].any()
    )
