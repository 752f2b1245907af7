"""Decide what kind of column a column of text, categories or times is."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fairviews.data.arrays import FEWEST_ROWS, Bools, Ints
from fairviews.data.parsing import DATE_SHAPE, distinct, folded, is_blank, parse_numbers, where
from fairviews.preprocessing.columns.coding import (
    DURATION,
    NO_NUMBER,
    NUMBER,
    TRUE,
    Cells,
    ColumnCoding,
    Location,
    category_keys,
)
from fairviews.preprocessing.columns.dates import (
    DAY_FIRST,
    DURATION_SHAPE,
    find_order,
    parse_dates,
    with_time_type,
)
from fairviews.preprocessing.columns.screening import BLANK, CONSTANT, NEARLY_CONSTANT, LeftOut

RARE_SHARE = 0.005  # of the filled cells; rarer categories are pooled
MAX_CATEGORIES = 50
_FEW_NUMBERS = 12  # more distinct numbers than this are measurements, not categories
_BOOLEANS = ({"false", "true", "f", "t"}, {"no", "yes", "n", "y"}, {"false", "true", "no", "yes"})
_UNIT = r"^[-+]?[\d.,]*\d(?P<unit>\s*[^\d\s.,+-][^\d]{0,11})$"


def choose_coding(column: pd.Series, location: Location, fewest: int) -> ColumnCoding | LeftOut:
    """The coding of a column that is not of a numeric type, or the reason to leave it out.

    No indicator is 1, or 0, in under `fewest` rows.
    """
    column = with_time_type(column)
    if column.dtype.kind in "mM":
        is_date = column.dtype.kind == "M"
        return ColumnCoding("date") if is_date else ColumnCoding("number", style=DURATION)
    cells = Cells(column)
    filled = ~is_blank(cells.values, NO_NUMBER)
    text, counts = cells.values.filter(filled), cells.counts[filled]
    if not len(text):
        return _categories(cells, fewest)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    spelled = folded(text).to_pylist() if len(text) < 20 else [""]
    if any(set(spelled) <= family for family in _BOOLEANS):
        true = np.isin(spelled, TRUE)
        if min(counts[true].sum(), counts[~true].sum()) >= fewest:
            commonest = (text[(counts * side).argmax()].as_py() for side in (~true, true))
            return ColumnCoding("boolean", tuple(commonest))
    if is_declared and len(text) <= MAX_CATEGORIES:
        return _categories(cells, fewest)
    numbers, words = parse_numbers(text)
    if not words.any():
        return _categories(cells, fewest) if is_declared else NUMBER
    if _mostly(where(pc.match_substring_regex(text, DATE_SHAPE)), counts):
        order = find_order(text)
        if _mostly(~np.isnan(parse_dates(text, order or DAY_FIRST)), counts):
            return ColumnCoding("date", style=order)
    n_words, n_numbers = counts[words].sum(), counts[~words].sum()
    if len(text) > _FEW_NUMBERS:
        if pc.all(pc.match_substring_regex(text, DURATION_SHAPE)).as_py():
            return ColumnCoding("number", style=DURATION)
        units = pc.struct_field(pc.extract_regex(text.filter(words), _UNIT), "unit")
        unit = units.drop_null()[0].as_py() if units.null_count < len(units) else ""
        fits = pc.equal(pc.utf8_trim_whitespace(units), unit.strip())
        if unit and counts[words][where(fits)].sum() > 0.8 * n_words > 0.8 * n_numbers:
            return ColumnCoding("number", style=unit)
        if not parse_numbers(text, ",")[1].any():
            row = cells.first_row(parse_numbers(cells.values)[1] & filled)
            raise location.refuse(
                row, f"{cells.quote(row)} has a decimal comma. Read the table with decimal=','."
            )
    is_stray = n_numbers > n_words and (n_words <= 2 or n_words < 0.03 * n_numbers)
    is_stray |= n_numbers > n_words and np.count_nonzero(np.modf(numbers[~words])[0]) > 5
    is_measured = len(np.unique(numbers[~words])) > max(_FEW_NUMBERS, 2 * int(words.sum()))
    # Encoding as numbers refuses the stray word, by its row.
    return NUMBER if is_stray or (is_measured and words.sum() <= 20) else _categories(cells, fewest)


def _categories(cells: Cells, fewest: int) -> ColumnCoding | LeftOut:
    filled = ~is_blank(cells.values)
    codes = where(pc.match_substring_regex(cells.values, "^[A-Z]{2}$"))
    if filled.sum() > 1 and codes[filled].all():  # among EU and AS, NA is North America
        filled = codes
    text, counts = cells.values.filter(filled), cells.counts[filled]
    if not len(text):
        return LeftOut(BLANK)
    indices, keys = distinct(category_keys(text))
    totals, n_cells = np.bincount(indices, counts), counts.sum()
    if len(keys) == n_cells > 1:
        return LeftOut("every row has its own value")
    # By count and then by text, so that the order of the rows does not matter.
    order = np.lexsort((np.asarray(pc.rank(keys)), -totals))[:MAX_CATEGORIES]
    common = order[totals[order] >= max(RARE_SHARE * n_cells, FEWEST_ROWS)]
    if len(keys) > max(20, 0.4 * n_cells) or (
        len(common) and totals[common].sum() < 0.25 * n_cells
    ):
        return LeftOut("it is free text, or has too many different values")
    if not len(common):
        return LeftOut("none of its values is common enough (five rows, and 0.5% of them)")
    by_count = np.lexsort((np.asarray(pc.rank(text)), -counts))
    spellings = by_count[np.unique(indices[by_count], return_index=True)[1]]
    names = tuple(text.take(spellings[common]).to_pylist())
    n_rare = counts[ColumnCoding("category", names).category_indices(text) < 0].sum()
    if len(names) == 1 and n_rare < fewest:
        return LeftOut(NEARLY_CONSTANT if n_rare else CONSTANT, names[0])
    return ColumnCoding("category", names, pooled=bool(n_rare >= fewest))


def _mostly(which: Bools, counts: Ints) -> bool:
    return bool(counts[which].sum() > 0.6 * counts.sum())
