"""Codes that stand for a missing value, such as -99 or 7777: as declared, and as suspected."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Floats
from fairviews.data.notes import Note, listing
from fairviews.data.parsing import TEXT, folded, nulled, parse_numbers, to_text, where
from fairviews.io.readers.choices import NO_CODE
from fairviews.io.readers.sources import Source, matching

_ROWS, _COLUMNS = 20_000, 400  # how much of a table is looked at
_MOST_ADVISED = 20  # columns that advice names one by one
_POSITIVE = {int(digit * n) for digit in "789" for n in range(1, 10)}
_POSITIVE |= {10**n - less for n in range(2, 10) for less in (2, 3, 4)} | {66, 666, 6666}
_USUAL = np.array(
    [*_POSITIVE, *(-code for code in _POSITIVE), *range(-6, 0), -100, -1000, -10_000], float
)


def codes_of(source: Source, column: str, is_feature: bool = True) -> list[str]:
    """A column's declared codes. Those that name no column hold for features only."""
    codes = []
    for entry in source.choices.missing:
        pattern, _, code = entry.rpartition("=")
        if matching(pattern, [column]) if pattern else is_feature and code != NO_CODE:
            codes.append(code)
    return codes


def blank_codes(source: Source, aside: set[str]) -> Source:
    """The source with blanks for its declared codes. The columns in `aside` are no features."""
    if not source.choices.missing or source.table is None:
        return source
    if not isinstance(source.table, pa.Table):
        return replace(source, table=_blank_matrix(source))
    is_described = source.is_variable and source.is_metadata
    columns = [
        blank_cells(
            column, codes_of(source, name, not (is_described or name in aside)), source.decimal
        )
        for name, column in zip(source.names, source.table.columns, strict=True)
    ]
    return replace(source, table=pa.table(columns, source.names)) if columns else source


def blank_cells(column: Any, codes: Sequence[str], decimal: str = ".") -> Any:
    """An Arrow column with nulls for the codes, however a number is spelled."""
    if not codes:
        return column
    text = to_text(column)
    is_code = where(pc.is_in(folded(text), folded(pa.array(codes, TEXT))))
    if numbers := _as_numbers(codes):
        is_code |= np.isin(parse_numbers(text, decimal if column.type == TEXT else ".")[0], numbers)
    return nulled(column, is_code) if is_code.any() else column


def _as_numbers(codes: Sequence[str]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code))
    return numbers


def _blank_matrix(source: Source) -> Any:
    matrix = source.table
    entries = [entry for entry in source.choices.missing if "=" not in entry]
    codes = _as_numbers(entries)
    if sparse.issparse(matrix):
        if 0 in codes:
            raise InputError(f"{source.origin} is sparse, so 0 cannot be its code for a blank.")
        if (is_code := np.isin(matrix.data, codes)).any():
            cells = np.where(is_code, np.nan, matrix.data)
            return sparse.csr_array((cells, matrix.indices, matrix.indptr), matrix.shape)
        return matrix
    is_code = np.isin(matrix, codes)
    if len(entries) < len(source.choices.missing):
        for index, name in enumerate(column_names(source)):
            is_code[:, index] |= np.isin(
                np.asarray(matrix)[:, index], _as_numbers(codes_of(source, name))
            )
    if not is_code.any():
        return matrix
    return (
        matrix.mask(is_code)
        if isinstance(matrix, pd.DataFrame)
        else np.where(is_code, np.nan, matrix)
    )


def column_names(source: Source) -> list[str]:
    """The names of a table's or a matrix's columns; a matrix may have none."""
    return source.names or list(map(str, () if source.columns is None else source.columns))


def check_codes(source: Source, tables: list[Any]) -> list[str]:
    """Refuse a value that lies far outside the other values of several columns.

    In one column alone it may well be meant, and gets a caution. `tables` are the source's
    typed views.
    """
    if NO_CODE in source.choices.missing or not tables:
        return []
    table = pd.concat([t[:_ROWS] for t in tables], axis=1) if tables[1:] else tables[0]
    if source.present is not None and not sparse.issparse(table):
        table = table[source.present]
    if sparse.issparse(table) or not all(table.shape):
        return []
    steps = (
        slice(None, None, table.shape[0] // _ROWS + 1),
        slice(None, None, table.shape[1] // _COLUMNS + 1),
    )
    if isinstance(table, pd.DataFrame):
        part = table.iloc[steps].select_dtypes("number", exclude="timedelta")
        names, cells = list(map(str, part.columns)), part.to_numpy(float)
    else:
        cells = table[steps].real.astype(float)
        names = [""] * cells.shape[1]
    far = _find_far(cells)
    holders = {code: np.flatnonzero((cells == code).any(axis=0)) for code in far}
    # A value that most columns hold among their others is a value, as 9 is among counts.
    far = {
        code: own for code, own in far.items() if 3 * len(own) >= len(holders[code]) or code <= -7
    }
    codes = [code for code, own in far.items() if len(own) >= max(2, len(names) / 50)]
    if _zero_is_a_code(cells):
        codes, far[0], holders[0] = [*codes, 0], [], np.array([])
    if not codes:
        return [
            Note(
                "{origin}: {code:.15g} lies far outside the other values of {column}. If it "
                "stands for a blank, add {advice}.",
                origin=source.origin,
                code=code,
                column=names[own[0]],
                advice=source.choices.advise(missing=f"{names[own[0]]}={code:.15g}"),
            )
            for code, own in far.items()
            if len(own) == 1 and abs(code) > 9 and names[own[0]] and len(names) < _COLUMNS / 2
        ]
    advice = []
    for code in codes:
        is_also_a_value = code > 0 and len(holders[code]) > len(far[code]) <= _MOST_ADVISED
        prefixes = [f"{names[i]}=" for i in far[code]] if is_also_a_value and names[0] else [""]
        advice += [f"{prefix}{code:.15g}" for prefix in prefixes]
    columns = listing(filter(None, (names[i] for i in far[codes[0]])), 5) or "many columns"
    raise InputError(
        f"{source.origin}: {' and '.join(f'{code:.15g}' for code in codes)} "
        f"{'lie' if codes[1:] else 'lies'} far outside the other values of {columns}, as a code "
        f"for a missing value does. To read such cells as blanks, add "
        f"{source.choices.advise(missing=advice if advice[1:] else advice[0])}; to keep them, "
        f"{source.choices.advise(missing=NO_CODE)}."
    )


def _find_far(cells: Floats) -> dict[float, list[int]]:
    """For each value that could be a code, the columns in which it lies far from the rest.

    Far is further than the rest's own range, and ten times that for a value that is no usual code.
    """
    with warnings.catch_warnings(action="ignore"):  # of blank columns
        ends = np.stack([np.nanmin(cells, axis=0), np.nanmax(cells, axis=0)])
    values, counts = np.unique(ends[np.isfinite(ends) & (np.abs(ends) >= 100)], return_counts=True)
    candidates = np.union1d(_USUAL, values[counts > 1])
    far = defaultdict(list)
    for column in np.flatnonzero(np.isin(ends, candidates).any(axis=0)):
        values, counts = np.unique(cells[np.isfinite(cells[:, column]), column], return_counts=True)
        rest = values[~np.isin(values, candidates)]
        if len(rest) < 2:
            continue
        span = rest[-1] - rest[0]
        outside = (values < rest[0]) | (values > rest[-1])
        for code, share, count in zip(
            *(a[outside] for a in (values, counts / counts.sum(), counts)), strict=True
        ):
            gap = max(rest[0] - code, code - rest[-1])
            if code not in _USUAL:
                is_far = gap > 10 * span and len(rest) > 2
            elif -7 < code < 0:  # among amounts from 1 up, and not the lower half of a scale
                is_rare = counts[values < 0].sum() < counts.sum() / 4
                is_far = is_rare and len(rest) > 2 and rest[0] >= 1 and rest[-1] > -values[0]
            elif 0 < code < 10:  # among answers from 1 to 5; counts from 0 have long tails
                is_far = (
                    gap >= span
                    and count > 2
                    and share < 0.2
                    and rest[0] >= 1
                    and not (rest % 1).any()
                )
            else:
                is_far = gap >= span or code < 0 <= rest[0]
            if is_far:
                far[float(code)].append(int(column))
    return far


def _zero_is_a_code(cells: Floats) -> bool:
    """Whether 0 marks what was not detected: most columns have a few, far below all the rest."""
    zeros = (cells == 0).mean(axis=0)
    holders = cells[:, (zeros > 0) & (zeros < 0.5)]
    if holders.shape[1] < max(10, (zeros > 0).sum() / 2) or len(cells) < 10 or (cells < 0).any():
        return False
    rest = np.where(holders > 0, holders, np.nan)
    rest = rest[:, (rest > 0).any(axis=0)]
    low, high = np.nanmin(rest, axis=0), np.nanmax(rest, axis=0)
    # Raw intensities span orders of magnitude, all far above 1; their logarithms span little.
    span = np.maximum(high - low, 10)
    is_far = (low < high) & ((low > 10_000) | (low > span))
    return 2 * is_far.sum() > holders.shape[1]
