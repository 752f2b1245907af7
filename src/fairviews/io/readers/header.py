"""Where the table starts in a grid of text, what its columns are called, and its decimal mark."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Bools, Floats
from fairviews.data.notes import counted
from fairviews.data.parsing import (
    NO_NUMBER,
    TEXT,
    bare,
    is_blank,
    number_shape,
    numbered,
    parse_numbers,
    to_text,
    where,
)
from fairviews.io.readers.choices import Choices
from fairviews.io.readers.identity import names_ids
from fairviews.io.readers.sources import ROW_NAMES

_ROWS, _COLUMNS, _CELLS = 200, 200, 5_000  # how much of a grid is looked at


@dataclass(frozen=True)
class Header:
    """The data starts at row `start` of the grid. A name of None marks a margin to drop."""

    start: int
    names: tuple[str | None, ...]
    remarks: tuple[str, ...]
    follows_comments: bool = False

    def apply(self, origin: str, body: pa.Table) -> pa.Table:
        """The rows below the header, with their columns named and the margins dropped."""
        for column, name in enumerate(self.names):
            if name is None and not is_blank(to_text(body.column(column))).all():
                raise InputError(f"{origin}: column {column + 1} has values, but no name. Name it.")
        kept = [column for column, name in enumerate(self.names) if name is not None]
        return body.select(kept).rename_columns([self.names[column] for column in kept])


def find_header(origin: str, grid: list[list[str]], lines: list[int], choices: Choices) -> Header:
    """Find the header, if any, below any title or comments. `lines` numbers the grid's rows."""
    filled = [index for index, row in enumerate(grid) if any(map(str.strip, row))]
    if not filled:
        raise InputError(f"{origin} is empty.")
    n_comments = _count_comments(origin, [grid[index] for index in filled], choices)
    filled = filled[n_comments:][:_ROWS]
    rows = [[cell.strip() for cell in grid[index]] for index in filled]
    width = _usual_width(rows)
    top, named = _first_row(origin, rows, width, choices)
    remarks = [f"{counted(n_comments, 'comment')} skipped"] * bool(n_comments)
    remarks += [f"{counted(top, 'title row')} skipped"] * bool(top)
    if not named:
        return Header(
            filled[top], tuple(map(numbered, range(len(rows[top])))), (*remarks, "no header")
        )
    if extra := _count_further_headers(rows[top + 1 :], width):
        headers = filled[top : top + 1 + extra]
        kept = next((index for index in headers if names_ids(grid[index][0])), headers[0])
        numbers = ",".join(str(lines[index]) for index in headers if index != kept)
        word = next(cell for cell in reversed(rows[top + 1]) if cell)
        raise InputError(
            f"{origin}: line {lines[filled[top + 1]]} looks like a second header, or a row of "
            f"units: it has {word[:40]!r}. To keep one header, add "
            f"{choices.advise(skip_rows=numbers)}."
        )
    body = [row for row in rows[top + 1 :] if len(row) == width]
    cells = [rows[top][0].removeprefix("# "), *rows[top][1:]]  # as numpy.savetxt writes it
    cells = cells[1:] if cells[0] == "#" and len(cells) > width else cells
    if body and len(cells) == width - 1:  # row names, unless each row ends with a delimiter
        cells = ["", *cells] if any(row[-1] for row in body) else [*cells, ""]
    if body and not any(cells[width:]):
        cells = cells[:width]
    names: list[str | None] = []
    for column, cell in enumerate(cells):
        if cell:
            names.append(re.sub(r"\s*[\r\n]\s*", " ", cell))
        elif not any(row[column] for row in body if column < width):
            names.append(None)
        else:
            is_first = all(name is None for name in names)
            names.append(ROW_NAMES if is_first else numbered(column))
    follows_comments = n_comments > 0 and not rows[top][0].startswith("#")
    return Header(filled[top] + 1, tuple(names), tuple(remarks), follows_comments)


def lines_to_skip(grid: list[list[str]], lines: list[int], choices: Choices) -> frozenset[int]:
    """The lines of `skip_rows`. Unless they were named for this very file, rows of data stay."""
    if "skip_rows" not in choices.shared | choices.remembered or not grid:
        return frozenset(choices.skip_rows)
    n_numbers = (~np.isnan(_parse(grid[:_ROWS], _usual_width(grid))[0])).sum(axis=1)
    usual = np.median(n_numbers[len(n_numbers) // 2 :])
    data = {line for line, n in zip(lines, n_numbers, strict=False) if n >= usual / 2 > 0}
    return frozenset(line for line in choices.skip_rows if line <= _ROWS and line not in data)


def _usual_width(rows: list[list[str]]) -> int:
    lengths = [len(row) for row in reversed(rows) if len(row) > 1] or [1]
    return Counter(lengths).most_common(1)[0][0]


def _parse(rows: list[list[str]], width: int) -> tuple[Floats, Bools]:
    """The leading columns' numbers, by either decimal mark, and which cells are words."""
    shown = min(width, _COLUMNS)
    cells = pa.array(chain(*((row[:shown] + [""] * shown)[:shown] for row in rows)), TEXT)
    plain = pc.match_substring_regex(cells, r"^-?\d+(\.\d+)?$")  # most cells, and quick to parse
    values = np.array(pc.if_else(plain, cells, None).cast(pa.float64()))
    words, rest = np.zeros(len(cells), bool), ~where(plain)
    (point, words[rest]), (comma, _) = (parse_numbers(cells.filter(rest), mark) for mark in ".,")
    values[rest] = np.where(np.isnan(point), comma, point)
    return values.reshape(-1, shown), (words & np.isnan(values)).reshape(-1, shown)


def _count_comments(origin: str, rows: list[list[str]], choices: Choices) -> int:
    """How many leading rows start with # and are not the header. Other marks must be declared."""
    mark = "".join(rows[0])[0]
    marked = next((n for n, row in enumerate(rows) if not row[0].startswith(mark)), 0)
    if mark not in "#!%;@^*/" or not marked:
        return 0
    rest = [[cell.strip() for cell in row] for row in rows[marked:][:_ROWS]]
    width = _usual_width(rest)
    wide = [n for n in range(marked) if len(rows[n]) >= width > 1 and any(rows[n][1:])]
    if mark != "#":
        if len(wide) > 1 or (wide and _first_row(origin, rest, width, choices)[1]):
            raise InputError(
                f"{origin} starts with {counted(marked, 'line')} marked {mark}, which may be "
                f"comments or headers. To skip them, add {choices.advise(comment=mark)}."
            )
        return 0
    if not wide or choices.header is False:
        return marked
    if _first_row(origin, rest, width, replace(choices, header=None))[1]:
        return marked
    return next((n for n in wide if names_ids(rows[n][0])), wide[-1])  # such as #OTU ID


def _count_further_headers(body: list[list[str]], width: int) -> int:
    """How many rows below the header have, above numbers, only words that no other row has."""
    if len(body) < 3:
        return 0
    values, words = _parse(body, width)
    numbers, lower = ~np.isnan(values), slice(len(body) // 2, None)
    numeric = np.flatnonzero(numbers[lower].sum(axis=0) > words[lower].sum(axis=0))
    n_numbers, n_words = numbers[:, numeric].sum(axis=1), words[:, numeric].sum(axis=1)
    first = int((n_numbers >= np.maximum(n_words, 1)).argmax())
    below = {row[column] for row in body[first:] for column in numeric if column < len(row)}
    extra = 0
    for n, row in enumerate(body[: min(len(body) // 2, 5)]):
        said = [row[column] for column in numeric if words[n, column]] if n < first else []
        said = [word for word in said if word.lower() not in NO_NUMBER and word not in below]
        # One word under one column of numbers is as likely a stray value.
        is_header = len(said) > (len(numeric) == 1 and bool(row[0]) and width > 1)
        if is_header or (len(row) > 1 and all(cell.startswith('{"') for cell in row)):
            extra = n + 1
    return extra


def _first_row(
    origin: str, rows: list[list[str]], width: int, choices: Choices
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    header = choices.header
    counts = np.array([sum(map(bool, row)) for row in rows])
    fits = np.array([len(row) == width for row in rows])
    full = counts > counts[fits].max() / 2
    values, words = _parse(rows, width)
    numbers = ~np.isnan(values)
    lower = np.flatnonzero(fits)[fits.sum() // 2 :]
    numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
    # Names may be a field short, and a first one may be blank.
    wide = np.array([len(row) >= width - 1 and any(row[1:] or [width <= 2]) for row in rows])
    wide &= counts >= counts[fits].max() // 2
    if not numeric.any():
        top, named = _first_row_of_words(rows, width, full)
        return top, named if header is None else header
    data = fits & full & numbers[:, numeric].any(axis=1)
    first = int(data.argmax()) if data.any() else int(lower[0])
    worded = 2 * words[:, numeric].sum(axis=1) >= numeric.sum()
    short = np.array([len(row) == width - 1 for row in rows])
    phrase = (counts == 1) & np.array([" " in row[0] for row in rows])
    above = [row for row in range(first) if wide[row] and (worded[row] or short[row])]
    if above and header is not False:
        # Of several rows of words, the header is the fullest that is no comment or phrase.
        top = min(
            above,
            key=lambda row: (
                rows[row][0][:1] == "#",
                -counts[row].clip(max=width),
                phrase[row],
                row,
            ),
        )
        if not phrase[top] or width == 1:
            return top, True
    if header is None:
        # A blank above a column of row names, beside a full row, is a header's corner.
        has_row_names = bool(words[first + 1 :, 0].all() and words[:, 0].any())
        header = has_row_names and not rows[first][0] and int(counts[first]) == width - 1
        others = values[first + 1 :][fits[first + 1 :]][:, numeric]
        n_words = int(words[first, numeric].sum())
        header = header or _numbers_are_names(
            rows[first][0], values[first, numeric], n_words, others
        )
        if header is None:
            raise InputError(
                f"{origin}: the first row mixes words and numbers above columns of numbers. If it "
                f"is a header, add {choices.advise(header=True)}; if it is data, "
                f"{choices.advise(header=False)}."
            )
    if header:
        return first, True
    return int((phrase | ~fits)[: first + 1].argmin()), False


def _first_row_of_words(rows: list[list[str]], width: int, full: Bools) -> tuple[int, bool]:
    """As `_first_row`, for a table without numbers: a header's words do not recur below it."""
    top = int(full.argmax())
    if names_ids(rows[top][0]):
        return top, True
    if top and not any(" " in cell for cell in rows[top - 1]):
        top -= sum(map(bool, rows[top - 1])) == width - 1  # it leaves the row names unnamed
    below = [row for row in rows[top + 1 :] if len(row) == width and row != rows[top]]
    votes = 0
    for name, cells in zip(rows[top], zip(*below, strict=True), strict=False):
        votes += 1 if name and name in cells else -(len(set(cells)) < len(cells))
    return top, votes <= 0 or len(rows[top]) < width


def _numbers_are_names(corner: str, row: Floats, n_words: int, others: Floats) -> bool | None:
    """Whether a first row with numbers is a header (years, wavelengths); None if unsure."""
    known = np.isfinite(row)
    row, others = row[known], others[:, known]
    steps = np.diff(row)
    whole = not np.modf(row)[0].any() and len(set(row)) == len(row)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    if n_words and not (whole or n_words >= len(row) or (ordered and len(row) > 3)):
        return None
    if n_words or names_ids(corner) or (not corner and row[0] == 0 and (steps == 1).all()):
        return True
    if len(row) < 2 or not len(others) or (np.diff(others, axis=1) == steps).all():
        return False
    if whole and (steps == steps[0]).all() and steps[0] > 0:
        unlike = (np.abs(np.modf(others)[0]) > 0).any() or (np.abs(others - row) > 100).all()
        if len(row) > 3 or (unlike and (steps[0] == 1 or len(row) > 2)):
            return True
    return (
        ordered and len(row) >= 8 and bool((np.diff(others, axis=1) * steps < 0).any(axis=1).all())
    )


def find_decimal(origin: str, body: list[list[str]], delimiter: str, choices: Choices) -> str:
    """The decimal mark of a grid. Cells such as 1.234 fit both marks, and decide nothing."""
    cells = (cell for cell in chain(*body) if "," in cell or "." in cell)
    text = bare(pa.array(islice(cells, _CELLS), TEXT))
    point, comma = (where(pc.match_substring_regex(text, number_shape(mark))) for mark in ".,")
    n_point, n_comma = (point & ~comma).sum(), (comma & ~point).sum()
    doubtful = text.filter(point & comma).to_pylist()
    # Codes and versions have points in any language; semicolons speak for a decimal comma.
    if n_point and n_point >= n_comma * (3 if delimiter == ";" else 1):
        return "."
    if n_comma and not (n_point and doubtful):
        return ","
    usual = "," if delimiter == ";" else "."
    foreign = [cell for cell in doubtful if n_comma or usual not in cell]
    if foreign and (n_comma or delimiter != ","):
        raise InputError(
            f"{origin}: in {foreign[0]!r}, the mark may be a decimal mark or may group thousands. "
            f"For a decimal point, add {choices.advise(decimal='.')}; for a decimal comma, "
            f"{choices.advise(decimal=',')}."
        )
    return usual if doubtful else "."
