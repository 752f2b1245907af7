"""Sensitive columns as groups.

A group's name depends only on the row's own values, so blocks, files and Python agree on it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Ints
from fairviews.fairness.bins import split_bins

BLANK = "(blank)"
MAX_GROUPS = 256
MAX_NUMERIC_VALUES = 20  # more distinct numbers than this make a measurement, not a category

_AND = " & "
_PART = re.compile(r'(?:^| & )("(?:[^"]|"")*"|(?:(?! & ).)*)', re.DOTALL)
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.\d+")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def name_groups(sensitive: pd.DataFrame) -> pd.Categorical:
    """Each row's group, by name: the intersection of its values in the sensitive columns."""
    if not sensitive.shape[1]:
        raise InputError("sensitive_features has no columns. Give at least one, or None.")
    several = sensitive.shape[1] > 1
    codes, names = _name_column(sensitive.iloc[:, 0], several)
    for position in range(1, sensitive.shape[1]):
        more_codes, more = _name_column(sensitive.iloc[:, position], several)
        codes, pairs = pd.factorize(codes * len(more) + more_codes)
        names = [names[pair // len(more)] + _AND + more[pair % len(more)] for pair in pairs]
    indices, distinct = pd.factorize(np.array(names, object), sort=True)
    return pd.Categorical.from_codes(indices[codes], pd.Index(distinct, dtype=object))


def with_columns(names: Iterable[str], columns: Sequence[Any]) -> tuple[str, ...]:
    """Intersections as users read them: `F & White` becomes `sex=F & race=White`."""
    if len(columns) < 2 or any(str(column).isdecimal() for column in columns):
        return tuple(names)
    bare = [split_bins(str(column))[0] for column in columns]
    return tuple(
        _AND.join(map("{}={}".format, bare, _PART.findall(name), strict=True)) for name in names
    )


def readable_groups(sensitive: pd.DataFrame) -> pd.Categorical:
    """`name_groups`, with intersections named by their columns."""
    groups = name_groups(sensitive)
    return groups.rename_categories(with_columns(groups.categories, sensitive.columns))


def group_codes(groups: pd.Categorical, names: tuple[str, ...]) -> Ints:
    """Each row's index in `names`; −1 for a group that is not there."""
    indices = {name: index for index, name in enumerate(names)}
    return np.array([indices.get(name, -1) for name in groups.categories], np.int32)[groups.codes]


def check_groups(names: Collection[str], columns: Sequence[Any]) -> None:
    """Refuse measurements and IDs, given the groups' `names` and the sensitive `columns`' names."""
    if len(names) <= MAX_NUMERIC_VALUES:
        return
    parts = [_PART.findall(name) if len(columns) > 1 else [name] for name in names]
    for column, values in zip(columns, zip(*parts, strict=True), strict=True):
        numbers = sum(bool(_NUMBER.fullmatch(value)) for value in set(values))
        if numbers > MAX_NUMERIC_VALUES:
            raise InputError(
                f"The sensitive column {column!r} holds more than {MAX_NUMERIC_VALUES} different "
                "numbers, and each would be a group. Bin it: give the column's name with cut "
                f"points, as in '{column if isinstance(column, str) else 'age'}:30,45'. If the "
                "numbers are codes, give them names."
            )
    check_group_count(names, columns)


def check_group_count(names: Collection[str], columns: Sequence[Any]) -> None:
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"The values of {' and '.join(map(repr, columns))} make at least {len(names):,} "
            f"sensitive groups; the limit is {MAX_GROUPS}. Merge rare values, or use fewer "
            "sensitive columns. An ID cannot be one."
        )


def _name_column(column: pd.Series, quote: bool) -> tuple[Ints, list[str]]:
    """Codes, and a name for each code. Different codes may share a name."""
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        column = column.map(_name)  # or True and 1 would take the name of whichever comes first
    codes, values = pd.factorize(column, use_na_sentinel=False)
    # NumPy's scalars print float32 shortest, but would make floats of integers beside a blank.
    names = [
        _name(value) for value in values.to_numpy(object if values.dtype.kind in "iu" else None)
    ]
    return codes.astype(np.int64), [_quoted(name) for name in names] if quote else names


def _name(value: Any) -> str:
    if pd.isna(value) is True:
        return BLANK
    if isinstance(value, np.datetime64 | datetime):
        moment = pd.Timestamp(value)
        return str(moment.date() if moment.time() == time() else moment)
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    if _DECIMAL.fullmatch(text):
        return text.removesuffix(".0")
    return text.capitalize() if text.lower() in ("true", "false") else text or BLANK


def _quoted(name: str) -> str:
    """Quotes keep ("a & b", "c") apart from ("a", "b & c")."""
    return '"' + name.replace('"', '""') + '"' if "&" in name or '"' in name else name
