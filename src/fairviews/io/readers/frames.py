"""An Arrow table as a DataFrame of features. Columns that are not all numbers stay text."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairviews._utils.threads import each
from fairviews.data.arrays import Bools
from fairviews.data.parsing import (
    BLANKS,
    DASHES,
    DATE_SHAPE,
    TEXT,
    is_blank,
    nulled,
    parse_numbers,
    plain_numbers,
    to_pandas,
    to_text,
    unique_names,
    where,
    year_first,
)
from fairviews.io.readers.sources import Source

_CELLS_TOGETHER = 10_000
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")


def to_frame(table: pa.Table, source: Source) -> pd.DataFrame:
    """Type some columns of `source`. A row of blank markers becomes a row of missing values."""
    declared = source.categorical.union(source.matching(source.choices.categorical))
    is_declared = [name in declared for name in table.column_names]
    names = unique_names(table.column_names)
    single = all(pa.types.is_float32(kind) for kind in table.schema.types)
    numbers = np.empty((len(names), len(table)), np.float32 if single else np.float64)
    others: dict[int, Any] = {}

    def convert(index: int) -> None:
        column = table.column(index)
        column = to_text(column) if is_declared[index] else _typed(column, source)
        if isinstance(column, np.ndarray):
            numbers[index] = column
        else:
            others[index] = column

    def convert_together(indices: range) -> None:
        """Short columns of plain numbers take one call for many."""
        columns = [table.column(index) for index in indices]
        plain = None
        if (
            columns[1:]
            and all(c.type == TEXT for c in columns)
            and not any(is_declared[i] for i in indices)
        ):
            chunks = [chunk for column in columns for chunk in column.chunks]
            plain = plain_numbers(pa.chunked_array(chunks, TEXT), source.decimal)
        if plain is not None:
            numbers[indices.start : indices.stop] = plain.reshape(len(columns), len(table))
        for index in indices:
            if plain is None or np.isnan(numbers[index, :1]).all():  # it may be all NA, as text
                convert(index)

    step = _CELLS_TOGETHER // (len(table) + 1) + 1
    batches = [range(len(names))[start : start + step] for start in range(0, len(names), step)]
    if len(table) * len(names) > 1_000_000:
        each(convert_together, batches)
    else:
        for batch in batches:
            convert_together(batch)
    if not others:
        return pd.DataFrame(numbers.T, columns=names, copy=False)
    columns = [others.get(index, numbers[index]) for index in range(len(names))]
    # In a column that stands alone, a dash or [Not Available] may be one of its categories.
    is_alone = len(names) == 1
    blank = blank_rows(columns, len(table), BLANKS + DASHES * (not is_alone), not is_alone)
    for index, column in others.items():
        if is_declared[index]:
            columns[index] = nulled(column, blank).dictionary_encode().to_pandas()
        elif column.type == TEXT:
            columns[index] = to_pandas(nulled(column, blank) if blank.any() else column)
        else:
            columns[index] = column.to_pandas(date_as_object=False)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def blank_rows(
    columns: Iterable[Any], n_rows: int, markers: tuple[str, ...] = ("",), phrases: bool = False
) -> Bools:
    """The rows in which every cell is blank. A column is asked only about rows in doubt."""
    rows = np.arange(n_rows)
    for column in columns:
        cells = column if len(rows) == n_rows else column.take(rows)
        is_numbers = isinstance(cells, np.ndarray)
        rows = rows[np.isnan(cells) if is_numbers else is_blank(to_text(cells), markers, phrases)]
        if not len(rows):
            break
    blank = np.zeros(n_rows, bool)
    blank[rows] = True
    return blank


def is_total(first_column: Any, row: int) -> bool:
    """Whether a last row is called Total, and no other row is."""
    if row < 2 or not _TOTAL.fullmatch(str(first_column[row].as_py()).strip()):
        return False
    return bool(where(pc.equal(first_column, first_column[row])).sum() == 1)


def _typed(column: Any, source: Source) -> Any:
    """A NumPy array of numbers, or else an Arrow column."""
    kind, decimal, day_first = column.type, source.decimal, source.choices.day_first
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return np.asarray(column if kind == pa.float32() else column.cast(pa.float64(), safe=False))
    if pa.types.is_temporal(kind) or pa.types.is_boolean(kind):
        return column
    text = to_text(column)
    numbers, words = parse_numbers(text, decimal)
    # Without a number, NA may yet be a category: that is for the encoder to decide.
    if not words.any() and (text.null_count == len(text) or not np.isnan(numbers).all()):
        return numbers
    if day_first is not None:
        dated = where(pc.match_substring_regex(text, DATE_SHAPE))
        if 2 * dated.sum() > words.sum():
            return year_first(pc.utf8_trim_whitespace(text), day_first)
    if decimal == ".":
        return text
    return pc.if_else(np.isnan(numbers), text, to_text(pa.array(numbers)))
