"""What the text in a cell means: a blank, a number or a word. Shared by readers and encoders."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairviews.data.arrays import Bools, Floats, Ints

type Text = Any  # an Arrow array of TEXT, chunked or not
TEXT = pa.large_string()
BLANKS: tuple[str, ...] = (
    "",
    "?",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "null",
    "#n/a",
    "<na>",
    "\\n",
)
BLANKS += ("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")  # a spreadsheet's errors
DASHES = ("-", "--", "–", "—", ".")  # blanks among numbers, but perhaps categories elsewhere
NO_NUMBER = (*BLANKS, *DASHES, "none")
DATE_SHAPE = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$"
    r"|\d{1,2}[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4})([ T]\d.*)?$"
)

_USUAL_BLANKS = pa.array(["", "?", "NA", "N/A", "n/a", "NULL", "null", "#N/A"], TEXT)
# As the portals of cancer studies write them: [Not Available], [Unknown].
_BRACKETED = r"^\[([a-z]+( [a-z]+)+|unknown|missing|discrepancy|pending|completed|redacted|n/?a)\]$"
_GAPS = "'’ "  # between thousands, whatever the decimal mark
_ORNAMENTS = r"\s*[$€£¥₹]\s*|\s*%$"


def to_text(values: Any) -> Text:
    """A pandas or Arrow column as Arrow text, with nulls for its missing values."""
    try:
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
        return _float_text(array) if pa.types.is_floating(array.type) else array.cast(TEXT)
    except pa.ArrowException, OverflowError:  # objects of several types
        return pa.array(pd.array(np.asarray(values, object), "string"), TEXT)


def _float_text(numbers: Any) -> Text:
    """Whole numbers keep their digits: Arrow alone writes the ID 12345678901 with an exponent."""
    whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e18))
    digits = pc.if_else(whole, numbers, None).cast(pa.int64(), safe=False).cast(TEXT)
    return pc.coalesce(digits, pc.if_else(pc.is_nan(numbers), None, numbers).cast(TEXT))


def to_pandas(text: Text) -> Any:
    """Arrow text as a pandas array, without a copy."""
    return pd.arrays.ArrowStringArray(text)


def where(condition: Any) -> Bools:
    """An Arrow condition as a NumPy mask; null is false."""
    return np.array(pc.fill_null(condition, False), bool)


def nulled(cells: Any, condition: Any) -> Any:
    """Arrow cells with nulls where the condition holds."""
    # Given a single null, older versions of pyarrow garble text that is a slice.
    return pc.if_else(condition, pa.nulls(len(cells), cells.type), cells)


def distinct(text: Text) -> tuple[Ints, Text]:
    """Each cell's index among the distinct values, and those values. Null counts as ""."""
    encoded = pc.dictionary_encode(pc.fill_null(text, ""))
    if isinstance(encoded, pa.ChunkedArray):
        # Before pyarrow 25, an empty chunked dictionary cannot be combined.
        empty = pc.dictionary_encode(pa.array([], text.type))
        encoded = encoded.combine_chunks() if len(encoded) else empty
    return np.asarray(encoded.indices), encoded.dictionary


def normalised(text: Text) -> Text:
    """Text in which characters that Unicode holds equivalent have one form."""
    return text if pc.all(pc.string_is_ascii(text)).as_py() else pc.utf8_normalize(text, "NFKD")


def folded(text: Text) -> Text:
    """Normalised text without its case and outer spaces."""
    return pc.utf8_lower(pc.utf8_trim_whitespace(normalised(text)))


def is_blank(text: Text, markers: tuple[str, ...] = BLANKS, phrases: bool = True) -> Bools:
    """Which cells are empty, or hold a lower-case marker or a phrase such as [Not Available]."""
    text = folded(pc.fill_null(text, ""))
    blank = where(pc.is_in(text, pa.array(markers, TEXT)))
    if phrases and any(markers) and pc.any(pc.starts_with(text, "[")).as_py():
        blank |= where(pc.match_substring_regex(text, _BRACKETED))
    return blank


def year_first(text: Text, day_first: bool) -> Text:
    """Text with dates such as 01/02/2024 or 1.2.24 rewritten as year-month-day."""
    for years, century in ((r"69|[7-9]\d", "19"), (r"\d\d", "20")):
        short = rf"^(\d\d?[-/.]\d\d?[-/.])({years})\b"
        text = pc.replace_substring_regex(text, short, rf"\1{century}\2")
    iso = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return pc.replace_substring_regex(text, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b", iso)


def numbered(index: int) -> str:
    """The name that a column without one is given."""
    return f"column_{index + 1}"


def is_numbered(name: str) -> bool:
    """Whether a column's name is one that `numbered` gives, and so means nothing in other files."""
    return name.startswith("column_") and name[7:].isdigit()


def natural_order(name: str) -> list[Any]:
    """A key that sorts part.2 before part.10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", name))]


def unique_names(names: Iterable[Any]) -> list[str]:
    """Column names as text, with their repeats numbered: x, x (2), x (3)."""
    seen: Counter[str] = Counter()
    unique = []
    for name in map(str, names):
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def number_shape(decimal: str) -> str:
    """A regular expression for a number with this decimal mark, its thousands grouped or not."""
    gap = f"[{'.' if decimal == ',' else ','}{_GAPS}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+|[1-9]\d?({gap}\d\d)+{gap}\d{{3}})"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def bare(text: Text) -> Text:
    """Text without what surrounds a number: spaces, currency, per cent, and (1) as -1."""
    text = pc.replace_substring_regex(text, r"\p{No}", "^")  # 10³ must not be folded to 103
    text = pc.replace_substring_regex(folded(text), _ORNAMENTS, "")
    return pc.replace_substring_regex(text, r"^(?:−(.*)|\((.*)\)|(.*)-)$", r"-\1\2\3")


def parse_numbers(text: Text, decimal: str = ".") -> tuple[Floats, Bools]:
    """The cells' values, with NaN for blanks and words, and which of the cells are words."""
    if (numbers := plain_numbers(text, decimal)) is not None:
        return numbers, np.zeros(len(text), bool)
    codes, values = distinct(text)
    digits = bare(values)
    valid = pc.match_substring_regex(digits, number_shape(decimal) + r"|(?i)^[+-]?inf(inity)?$")
    digits = pc.replace_substring_regex(
        pc.if_else(valid, digits, None), f"[{'.' if decimal == ',' else ','}{_GAPS}]", ""
    )
    numbers = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return numbers[codes], (~where(valid) & ~is_blank(values))[codes]


def plain_numbers(text: Text, decimal: str) -> Floats | None:
    """The quick way, for cells that hold only bare numbers and the usual blanks."""
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    numbers = _cast(text)
    if numbers is None:
        numbers = _cast(nulled(text, pc.is_in(text, _USUAL_BLANKS)))
    return numbers


def _cast(text: Text) -> Floats | None:
    try:
        if len(text) > 10_000:  # Arrow reports a failure only after it has tried every cell
            text[:100].cast(pa.float64())
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
