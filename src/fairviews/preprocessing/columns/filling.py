"""Put estimates into a table's blank cells, in the user's own units and types."""

from typing import Any

import numpy as np
import pandas as pd

from fairviews.data.arrays import Floats
from fairviews.preprocessing.columns.coding import DURATION, NUMBER, Cells, ColumnCoding, Location
from fairviews.preprocessing.columns.dates import from_days, with_time_type
from fairviews.preprocessing.columns.encoder import ColumnEncoder
from fairviews.preprocessing.columns.pooling import PooledEncoder
from fairviews.preprocessing.columns.tables import column_names


def fill_blanks(encoder: ColumnEncoder, table: pd.DataFrame, estimates: Floats) -> pd.DataFrame:
    """`table` with its blank cells taken from `estimates`, of shape (rows, encoder.width).

    A table with no columns stands for a view that is absent altogether, and columns that it lacks
    are added. Columns that are not in use come back as they are, but for those that were
    constant, which are filled.
    """
    if isinstance(encoder, PooledEncoder):
        estimates = encoder.unpool(estimates)
    if not table.shape[1]:
        labels = pd.RangeIndex(encoder.n_inputs) if encoder.names is None else list(encoder.names)
        table = pd.DataFrame(np.nan, table.index, labels)
    elif lacking := encoder.lacking(table.columns):
        table = pd.concat([table, pd.DataFrame(np.nan, table.index, lacking)], axis=1)
    given = column_names(table.columns)
    names = given if given is not None and encoder.names is not None else encoder.inputs
    sources = np.full(table.shape[1], -1)  # each column's number among those in use
    sources[encoder.locate(table.shape[1], given)] = np.arange(len(encoder.used))

    # Floats are filled all at once. NumPy's integers and booleans cannot be blank.
    dtypes = table.dtypes.tolist()
    complete = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iub" for dtype in dtypes])
    floats = np.array([dtype.kind == "f" for dtype in dtypes])
    constants = np.full(len(names), np.nan, object)
    for index in np.flatnonzero(sources < 0):
        constants[index] = encoder.constants.get(names[index], np.nan)
        floats[index] &= not isinstance(constants[index], str)
    if encoder.codings:
        floats &= np.array([*(encoder.coding(n) == NUMBER for n in encoder.used), True])[sources]
    encoded = np.where(sources < 0, -1, encoder.starts[sources])
    numbers = _fill_floats(table, floats, estimates, encoded[floats], constants[floats])
    if floats.all():
        return pd.DataFrame(numbers, table.index, table.columns, copy=False)

    others = {}
    for index in np.flatnonzero(~floats & ~complete):
        column, number = table.iloc[:, index], sources[index]
        if number < 0:
            others[index] = _fill_constant(column, constants[index]).array
        else:
            name, own = encoder.used[number], slice(*encoder.starts[number : number + 2])
            location = Location(encoder.view, name, table.index)
            others[index] = _fill_column(encoder.coding(name), column, estimates[:, own], location)
    parts = [
        pd.DataFrame(numbers, columns=np.flatnonzero(floats)),
        table.iloc[:, complete].set_axis(np.flatnonzero(complete), axis=1).reset_index(drop=True),
        pd.DataFrame(others, pd.RangeIndex(len(table))),
    ]
    filled = pd.concat([part for part in parts if part.shape[1]], axis=1).sort_index(axis=1)
    return filled.set_axis(table.columns, axis=1).set_axis(table.index)


def _fill_floats(table: Any, which: Any, estimates: Floats, encoded: Any, constants: Any) -> Floats:
    """Some columns, filled from the `encoded` columns of `estimates`; where that is −1, alike."""
    part = table if which.all() else table.iloc[:, which]
    is_single = set(part.dtypes.tolist()) == {np.dtype(np.float32)}
    values = part.to_numpy(np.float32 if is_single else float, copy=True, na_value=np.nan)
    if len(rows := np.flatnonzero(np.isnan(values).any(axis=1))):
        guesses, unused = estimates[rows].take(encoded, axis=1), encoded < 0
        # A constant may have changed since the fit, as a year does.
        low, high = np.fmin.reduce(values[:, unused]), np.fmax.reduce(values[:, unused])
        fitted = constants[unused].astype(float)
        guesses[:, unused] = np.where((low == high) & ~np.isnan(fitted), low, fitted)
        known = values[rows]
        values[rows] = np.where(np.isnan(known), guesses, known)
    return values


def _fill_constant(column: pd.Series, constant: Any) -> pd.Series:
    if pd.isna(constant) or not column.isna().any():
        return column
    if not column.count():
        return pd.Series(constant, column.index)
    return column.fillna(column.value_counts().index[0])


def _fill_column(
    coding: ColumnCoding, column: pd.Series, estimates: Floats, location: Location
) -> Any:
    """`column`, of its own type where it can be, with its blanks decoded from `estimates`."""
    column = with_time_type(column)
    kind = column.dtype.kind
    if coding.kind == "number" and not coding.style and kind not in "ium":
        known = coding.numbers(column, location)
        guesses = float(coding.origin) + coding.scale * estimates[:, 0].astype(float)
        return np.where(np.isnan(known), guesses, known)
    cells = Cells(column)
    blank = coding.blank(cells.values)[cells.codes]
    if not blank.any():
        return column.array
    filled = column.astype(object).to_numpy(copy=True)
    filled[blank] = np.array(_decode(coding, estimates[blank].astype(float), column, cells), object)
    result = pd.Series(filled).infer_objects()
    if isinstance(column.dtype, pd.CategoricalDtype):
        new = result[~result.isin(column.cat.categories)].unique()
        dtype = column.cat.add_categories(new).dtype if len(new) else column.dtype
        return result.astype(dtype).array
    keeps_type = kind in "iubmM" or isinstance(column.dtype, pd.StringDtype)
    return (result.astype(column.dtype) if keeps_type else result).array


def _decode(coding: ColumnCoding, estimates: Floats, column: pd.Series, cells: Cells) -> Any:
    """Encoded estimates as values like those of `column`."""
    if coding.categories:
        scores = estimates[:, : len(coding.categories)]  # the pool is never the estimate
        indices = scores.argmax(axis=1) if coding.kind == "category" else 1 * (scores[:, 0] > 0.5)
        return _categories_as_held(coding, column, cells)[indices]
    numbers = estimates[:, 0]
    if coding.kind == "date":
        return from_days(numbers, column, coding.style)
    if coding.style == DURATION or column.dtype.kind == "m":
        spans = pd.to_timedelta(np.round(numbers * 86_400), "s")
        return spans if column.dtype.kind == "m" else spans.astype(str)
    if coding.style:
        return [f"{number:.6g}{coding.style}" for number in numbers]
    return [int(coding.origin) + round(coding.scale * number) for number in numbers.tolist()]


def _categories_as_held(coding: ColumnCoding, column: pd.Series, cells: Cells) -> Any:
    """The categories as the column holds them: as numbers or booleans, if it does."""
    categories = np.array(coding.categories, object)
    if coding.kind == "boolean" and (categories[1] == "True" or column.dtype.kind in "fb"):
        is_text = pd.api.types.infer_dtype(column) == "string"
        return categories if is_text else np.array([False, True], object)
    held, rows = np.unique(coding.category_indices(cells.values)[cells.codes], return_index=True)
    is_known = held >= 0
    held, rows = held[is_known], rows[is_known]
    categories[held] = np.array(column.iloc[rows], object)
    return categories
