"""Which tables have their samples as columns, and how they are turned."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairviews._utils.errors import InputError
from fairviews.data.join import id_keys
from fairviews.data.notes import Note
from fairviews.data.parsing import (
    TEXT,
    Text,
    is_blank,
    is_numbered,
    numbered,
    parse_numbers,
    to_pandas,
    to_text,
    where,
)
from fairviews.io.readers.choices import advise
from fairviews.io.readers.frames import is_total
from fairviews.io.readers.identity import (
    ANNOTATION,
    ID_NAME,
    SEEN,
    cut_ids,
    find_long_columns,
    is_distinct,
    names_ids,
    overlap,
)
from fairviews.io.readers.sources import ROW_NAMES, Roles, Source

_FEATURES = re.compile(
    r"(?i)gene(?!r|t)|symbol|probe|entrez|ensembl|mirna|otu|asv|id_ref"
    r"|^(feature|protein|metabolite|transcript|peak|taxon)s?([ _.-]?(ids?|name))?$"
)
_FEATURE_NAMES = r"(?i)^(ens[a-z]*[gtp]\d{6}|hsa-|mmu-|cg\d{6}|ilmn_|(gene|otu|asv)_?\d)|_at$"
_COMMON_GENES = r"^(A1BG|A2M|ACTB|AKT1|BRCA[12]|EGFR|GAPDH|KRAS|MYC|PTEN|TP53|(ZNF|RPL|SLC)\d\w*)$"
_SAMPLE_NAMES = (
    r"(?i)^((tcga|gtex|target)[-._]\w+[-._]"
    r"|(gsm|srr|err|sample|patient|subject|donor|ctrl|control|tumou?r)[-._ ]?\w?\d)"
)
_NUMBERED_SAMPLES = r"^(S|P|PT|ID)[-._]?\d{2,}$"  # but features, if the rows are called IDs
_SHARED = 0.3  # of two lists of names, for them to be about the same things


def orient(sources: Sequence[Source], roles: Roles) -> list[Source]:
    """Turn the tables that the user asks to, and those whose header holds another's IDs.

    A table whose rows are named as a model's features, and whose columns are not, turns too.
    """
    features = {*roles.features, *roles.transposed_features}
    tables = [i for i, s in enumerate(sources) if s.names and not (s.is_variable or s.choices.long)]
    asked = {i for i in tables if _is_asked(sources[i], features)}
    headers = {i: _possible_ids(sources[i]) for i in tables if len(sources) > 1}
    ids = [_first_column(source) for source in sources] if headers else []
    pairs = [
        (a, b) for a in headers for b in range(len(ids)) if a != b and _holds(headers[a], ids[b])
    ]
    # A table of distances lists the same IDs both ways, and is left as it is.
    pairs = [(a, b) for a, b in pairs if overlap(ids[a], ids[b]) < 0.05]
    upright = {b for _, b in pairs}
    turned = ({a for a, _ in pairs if not sources[a].is_metadata} | asked) - upright
    turned |= {
        a
        for a in set(headers) - upright
        for b in turned
        if _holds(headers[a], headers[b]) and not sources[a].is_metadata
    }
    doubtful = [
        i for i in tables if i not in turned | upright and _has_features_as_rows(sources[i])
    ]
    if not roles.for_new_rows:
        _refuse_features_as_rows([sources[i] for i in doubtful], [headers.get(i) for i in doubtful])
    oriented = list(sources)
    for i in tables:
        source = sources[i]
        if i in turned:
            source = _turn(source, roles)
        elif i in doubtful:
            template = (
                "The rows of {origin} look like genes or other features, yet they are what is "
                "clustered. If its samples are the columns, add {advice}."
            )
            advice = source.choices.advise(transpose=True)
            caution = Note(template, origin=source.origin, advice=advice)
            source = replace(source, cautions=(caution,))
        samples = (
            source.choices.samples
            if source.matching(source.choices.samples, sources[i].names)
            else ()
        )
        choices = replace(source.choices, transpose=i in turned, samples=samples * (i in turned))
        oriented[i] = replace(source, choices=choices)
    return oriented


def _is_asked(source: Source, features: set[str]) -> bool:
    choices = source.choices
    if choices.transpose or source.matching(choices.samples):
        is_recalled = choices.remembered & {"transpose", "samples"}
        return not is_recalled or features.isdisjoint(source.names)
    if not features or source.is_metadata or not features.isdisjoint(source.names):
        return False
    known = pa.array(features, TEXT)
    leading = (to_text(column[:SEEN]) for column in source.table.columns[:4])
    return any(len(c) and where(pc.is_in(c, known)).mean() > 0.5 for c in leading)


def _holds(header: Text, ids: Text) -> bool:
    """Whether a header lists these IDs, or longer ones that start with them, as barcodes do."""
    if overlap(header, ids) >= _SHARED:
        return True
    lengths = pc.unique(pc.utf8_length(ids[:SEEN].drop_null())).to_pylist()
    longest = pc.max(pc.utf8_length(header)).as_py() or 0
    if len(lengths) != 1 or not 8 <= lengths[0] < longest:
        return False
    return overlap(pc.unique(pc.utf8_slice_codeunits(header, 0, lengths[0])), ids) >= _SHARED


def _possible_ids(source: Source) -> Text:
    """A header's names, unless they count the columns (1, 2 or x1, x2), as IDs may the rows."""
    names = source.names
    header = pa.array(source.matching(source.choices.samples) or names[1:], TEXT)
    numbers, words = parse_numbers(id_keys(header[:SEEN]))
    is_counting = not words.any() and (np.diff(numbers) == 1).all() and (numbers[:1] <= 2).all()
    if is_counting or names[0].isdigit() or is_numbered(names[0]):
        return header[:0]
    return cut_ids(header, source.choices.id_pattern)


def _first_column(source: Source) -> Text:
    """The IDs that a table would have if it is not turned, as far as its head shows."""
    if source.ids is not None:
        column = to_text(source.ids[: 100 * SEEN])
    elif source.names:
        named = source.matching([source.choices.id] if source.choices.id else [])
        name = (named or list(filter(ID_NAME.fullmatch, source.names)) or source.names)[0]
        column = source.text(name, 100 * SEEN)
        may_repeat = source.choices.long or (
            source.choices.repeated and (named or ID_NAME.fullmatch(name))
        )
        if not (may_repeat or is_distinct(column)):
            return column[:0]
    else:
        return pa.array([], TEXT)
    column = cut_ids(column, source.choices.id_pattern)
    return column if is_distinct(column) else pc.unique(column)


def _has_features_as_rows(source: Source) -> bool:
    """Whether the first column names genes or the like, or the header names samples."""
    corner, first = source.names[0], to_text(source.table.column(0)[:SEEN])
    if (
        source.is_metadata
        or source.choices.id is not None
        or not len(first)
        or find_long_columns(source)
    ):
        return False
    if _FEATURES.search(corner):
        return bool(parse_numbers(first, source.decimal)[1].any()) or names_ids(corner)
    header = pa.array(source.names[1:SEEN], TEXT)
    samples = _SAMPLE_NAMES if names_ids(corner) else f"{_SAMPLE_NAMES}|{_NUMBERED_SAMPLES}"
    genes = pc.unique(first.filter(pc.match_substring_regex(first, _COMMON_GENES)))
    return len(header) > 1 and (
        len(genes) > 1
        or any(
            where(pc.match_substring_regex(names, shape)).mean() > 0.5
            for names, shape in ((first, _FEATURE_NAMES), (header, samples))
        )
    )


def _refuse_features_as_rows(sources: list[Source], headers: list[Text]) -> None:
    """Read as they stand, such tables would give clusters of genes."""
    for (one, own), (two, theirs) in permutations(zip(sources, headers, strict=True), 2):
        both = pa.concat_arrays([own, theirs])
        are_samples = (
            len(both) and where(pc.match_substring_regex(both, _SAMPLE_NAMES)).mean() > 0.5
        )
        if are_samples or overlap(own, theirs) >= _SHARED:
            raise InputError(
                f"{one.origin} and {two.origin} seem to have their samples as columns, such as "
                f"{own[len(own) // 2].as_py()!r}. If so, add {advise(transpose=True)}. If their "
                f"rows are what is to be clustered, add {advise(id=one.names[0] or 'id')}."
            )
    for source in sources:
        names = to_text(source.table.column(0))
        if parse_numbers(names[:SEEN], source.decimal)[1].any():  # numbers may be answers
            are_ids = bool(source.names[0]) and len(pc.unique(names)) == len(names)
            keep = source.choices.advise(id=source.names[0] if are_ids else False)
            raise InputError(
                f"The rows of {source.origin} look like genes or other features. If its samples "
                f"are the columns, add {source.choices.advise(transpose=True)}. If its rows are "
                f"what is to be clustered, add {keep}."
            )


def _turn(source: Source, roles: Roles) -> Source:
    """A table of features by samples, as samples by features, without its annotation columns."""
    names, columns = source.names, [to_text(column) for column in source.table.columns]
    ignored = set(source.matching(roles.ignore))
    samples = [i for i in _find_samples(source, columns) if names[i] not in ignored]
    if not samples:
        raise InputError(f"{source.origin} has no columns of samples to turn into rows.")
    others = sorted(set(range(len(names))) - set(samples))
    filled = np.flatnonzero(np.any([np.asarray(column.is_valid()) for column in columns], axis=0))
    if not len(filled):
        raise InputError(f"{source.origin}: there are no rows.")
    if is_total(columns[0], int(filled[-1])):
        source, filled = source.noted("a last row of totals left out"), filled[:-1]
    labels = [columns[i].take(filled) for i in others if names[i] not in ignored]
    features = _name_features(labels, filled, roles.features)
    cells = pa.concat_arrays([chunk for i in samples for chunk in columns[i].chunks])
    cells = cells.take((filled[:, None] + len(source.table) * np.arange(len(samples))).ravel())
    rows = [cells.slice(row * len(samples), len(samples)) for row in range(len(filled))]
    annotations = tuple(names[i] for i in others if names[i] != ROW_NAMES)
    ids = pd.Index(to_pandas(pa.array([names[i] for i in samples], TEXT)))
    return source.noted(
        "samples as columns",
        table=pa.table(rows, features),
        ids=None if is_numbered(names[samples[0]]) else ids,
        annotations=annotations,
    )


def _find_samples(source: Source, columns: list[Text]) -> list[int]:
    """The columns of samples: those asked for, or else all that are no annotation."""
    names = source.names
    if asked := set(source.matching(source.choices.samples)):
        keeps_first = _has_numbers(columns[0], source.decimal) and not names_ids(names[0])
        return [i for i, name in enumerate(names) if name in asked and name and (i or keeps_first)]
    numeric = [_has_numbers(column, source.decimal) for column in columns]
    samples = []
    for index, name in enumerate(names):
        is_named = bool(name == ROW_NAMES or ANNOTATION.fullmatch(name) or ID_NAME.fullmatch(name))
        is_named = is_named or (index == 0 and names_ids(name))
        # Among columns of numbers, words annotate; among columns of words, the first does.
        is_words = not numeric[index] and (
            index == 0 or numeric[-1] or 2 * sum(numeric) >= len(names)
        )
        if not (is_named or is_words):
            samples.append(index)
    return samples


def _has_numbers(column: Text, decimal: str) -> bool:
    numbers, words = parse_numbers(column[:SEEN], decimal)
    return bool((~np.isnan(numbers)).sum() >= words.sum())


def _name_features(labels: list[Text], rows: np.ndarray, known: Sequence[str]) -> list[str]:
    """The features' names, from the first annotation of words that nearly tells them apart.

    Another annotation stands in for a blank name, and is added to a repeated one.
    """
    wanted = pa.array(known, TEXT)

    def merit(column: Text) -> tuple[int, bool, float]:
        share = min(len(pc.unique(column.drop_null())) / max(len(column), 1), 0.75)
        is_words = share == 0.75 and not _has_numbers(column, ".")
        return int(where(pc.is_in(wanted, column)).sum()), is_words, share

    ranked = [
        pc.if_else(is_blank(column), "", pc.utf8_trim_whitespace(column)).to_pylist()
        for column in sorted(labels, key=merit, reverse=True)[:2]
    ]
    features: dict[int, str] = {}
    seen = set()
    for index, row in enumerate(rows):
        first, *second = [own[index] for own in ranked if own[index]] or [numbered(row)]
        features[index] = f"{first} ({second[0]})" if first in seen and second else first
        seen.add(first)
    return list(features.values())
