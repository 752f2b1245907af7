"""Notes and refusals as records. Code reads their fields, and never their wording."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fairviews._utils.errors import InputError

MOST_LISTED = 1_000  # IDs, rows or values that a note lists
_TITLES = {"ids": "IDs", "rows": "Rows", "values": "Values", "headers": "Columns"}


def counted(count: int, noun: str) -> str:
    """A number with its noun: 1 row, 1,200 rows."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Iterable[Any], most: int = 10, total: int = 0) -> str:
    """The first few names, for a message. `total` counts them, if `names` are only the first."""
    shown = [str(name) for name in names]
    n_more = max(total, len(shown)) - len(shown[:most])
    return ", ".join(shown[:most]) + (f" and {n_more:,} more" if n_more else "")


@dataclass(frozen=True)
class _Count:
    """In a template, ``{count}`` is the number alone and ``{count:row}`` adds a noun."""

    value: int

    def __format__(self, noun: str) -> str:
        return counted(self.value, noun) if noun else f"{self.value:,}"


class Note(str):
    """A sentence for the user that keeps the fields it was made from.

    It is a string, so a list of notes is a list of strings.

    Parameters
    ----------
    template : str
        The wording, for `str.format`. Users' text goes in the fields, never in the template.
    count : int
        How many rows or cells the note is about. The counts of blocks of rows add up.
    ids, rows, values, headers : sequences
        IDs, row numbers (from 1), cells' values, or names of columns that may be samples. They
        tell of individuals, so they are listed after the sentence, and `public` leaves them out.
    **fields
        The template's other fields.

    Examples
    --------
    >>> note = Note("{count:row} of {file} left out.", count=2, file="a.csv", ids=["p1", "p7"])
    >>> note
    '2 rows of a.csv left out. IDs: p1, p7.'
    >>> note.public
    '2 rows of a.csv left out.'
    """

    template: str
    fields: dict[str, Any]
    total: int  # the field `count`; `str` has a method of that name
    listed: dict[str, list[Any]]
    public: str

    def __new__(
        cls,
        template: str,
        /,
        *,
        count: int = 0,
        ids: Iterable[Any] = (),
        rows: Iterable[int] = (),
        values: Iterable[Any] = (),
        headers: Iterable[str] = (),
        **fields: Any,
    ) -> Self:
        listed = {"ids": [*ids], "rows": [*rows], "values": [*values], "headers": [*headers]}
        public = text = template.format(count=_Count(count), **fields)
        for key, items in listed.items():
            if items:
                total = count if key in ("ids", "rows") else 0
                most = 10 if key == "headers" else MOST_LISTED
                text += f" {_TITLES[key]}: {listing(items, most, total)}."
        note = super().__new__(cls, text)
        note.template, note.fields, note.total, note.public = template, fields, int(count), public
        note.listed = {key: items[:MOST_LISTED] for key, items in listed.items()}
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), {"count": self.total, **self.listed, **self.fields}

    def replaced(self, **changes: Any) -> Note:
        """This note with other values for some fields."""
        return Note(self.template, **self.__getnewargs_ex__()[1] | changes)


def public(note: str) -> str:
    """A note as it may be shared: without IDs, row numbers or cells' values."""
    return note.public if isinstance(note, Note) else note


def merge_notes(notes: Iterable[str]) -> list[str]:
    """The notes of several blocks of rows, each said once, with their counts and lists added."""
    alike: dict[Any, list[Any]] = {}
    for note in notes:
        key = (note.template, repr(note.fields)) if isinstance(note, Note) else note
        alike.setdefault(key, []).append(note)
    return [_added(same) if isinstance(same[0], Note) else same[0] for same in alike.values()]


def _added(notes: list[Note]) -> Note:
    listed = {
        key: dict.fromkeys(item for note in notes for item in note.listed[key])
        for key in notes[0].listed
    }
    return notes[0].replaced(count=sum(note.total for note in notes), **listed)


class RowError(InputError):
    """A refusal that cites rows, so that a block's row numbers can be turned into its file's.

    `rows` count from 0, and the template shows them from 1, as ``{0:,}``, ``{1:,}``. `origin` is
    the table that they belong to; None means the joined rows.
    """

    def __init__(
        self, template: str, origin: str | None, rows: Sequence[Any], fields: dict[str, Any]
    ) -> None:
        super().__init__(template, origin, rows, fields)
        self.template, self.origin, self.rows, self.fields = template, origin, rows, fields

    def __str__(self) -> str:
        numbers = (int(row) + 1 for row in self.rows)
        return self.template.format(*numbers, origin=self.origin, **self.fields)

    def renumbered(self, number: Callable[[int], int]) -> RowError:
        """The same refusal, with each row mapped by `number`."""
        return type(self)(self.template, self.origin, [*map(number, self.rows)], self.fields)
