"""Files to `Views`."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from fairviews._utils.errors import InputError
from fairviews._utils.threads import each
from fairviews.data.notes import listing
from fairviews.data.parsing import to_text
from fairviews.data.views import Views
from fairviews.io.readers.assemble import assemble
from fairviews.io.readers.codes import column_names
from fairviews.io.readers.formats import read_file
from fairviews.io.readers.masks import refuse_masks_apart
from fairviews.io.readers.memory import remember
from fairviews.io.readers.orientation import orient
from fairviews.io.readers.request import File, Paths, Request
from fairviews.io.readers.sources import Source
from fairviews.io.readers.stacking import stack as stack_sources

__all__ = ["Paths", "read"]

type PerFile[T] = T | Mapping[str, T] | None
type Names = str | Sequence[str]


def read(
    *paths: Paths,
    id: PerFile[Names | Literal[False]] = None,
    metadata: Paths | None = None,
    sensitive: Names = (),
    labels: str | None = None,
    batch: Names = (),
    keep: Names = (),
    ignore: Names = (),
    views: Mapping[str, Names] | None = None,
    stack: Mapping[str, Names] | Names | None = None,
    transpose: bool | Paths = False,
    samples: PerFile[Names] = None,
    id_pattern: PerFile[str] = None,
    long: PerFile[Names] = None,
    repeated: PerFile[str] = None,
    missing: PerFile[float | str | Iterable[float | str]] = None,
    categorical: PerFile[Names] = None,
    day_first: PerFile[bool] = None,
    header: PerFile[bool] = None,
    decimal: PerFile[str] = None,
    delimiter: PerFile[str] = None,
    quotes: PerFile[bool] = None,
    comment: PerFile[str] = None,
    skip_rows: PerFile[int | str | Iterable[int]] = None,
    layer: PerFile[Names] = None,
    drop_empty_rows: bool = False,
    features: Sequence[str] = (),
    like: Any = None,
) -> Views:
    """Read files about the same samples, and join them by ID.

    `id`, and each choice from `transpose` to `layer`, holds for all files that it fits. To aim it
    at some, give a dict by file, as in ``skip_rows={"survey.csv": [2, 3]}``. A column's name is
    aimed as ``"FILE:COLUMN"``.

    Parameters
    ----------
    *paths : paths, or one list of them
        Delimited text (also compressed), xlsx, Parquet, Stata, SAS, SPSS, .npy, .npz, .mat, .h5ad,
        .h5mu or 10x. A file is a view named after it, or holds several, named after its sheets,
        variables or modalities. Patterns such as ``*.csv`` are expanded.
    id : str or False, optional
        The column of IDs. By default it is recognised; False joins the rows by position.
    metadata : path or list of paths, optional
        Tables whose columns describe the rows, and are never features.
    sensitive, labels, batch, keep : str or list of str
        Columns of any file that go to `Views.metadata`, and are never features: the groups, the
        one column of true classes, the batches, and any others.
    ignore : str or list of str
        Columns, patterns of columns, sheets or variables to leave out.
    views : dict, optional
        Splits a wide table: view names to patterns of columns, as in ``{"rna": "ENSG*"}``.
    stack : dict, optional
        Makes one view of files with the same columns, as in ``{"rna": "rna_*.csv"}``.
    transpose : bool or list of paths
        Samples are columns, in all of `paths` or in the given files. This is recognised
        without being said where a header holds another file's IDs.
    samples : str or list of str, optional
        Patterns of the columns that are samples. It implies `transpose`.
    id_pattern : str, optional
        A regular expression. Its match, or its groups joined by "-", is the ID.
    long : str or list of str, optional
        The columns SAMPLE,FEATURE,VALUE[,VIEW] of a table that has one value a row.
    repeated : {"mean", "sum", "first", "last"}, optional
        How to make one row of an ID's rows.
    missing : number, str or list of them, optional
        Codes that stand for a blank feature. "COLUMN=CODE" is for any one column, or pattern of
        columns. "none" keeps values that look like codes.
    categorical : str or list of str, optional
        Columns, or patterns, whose numbers are categories.
    day_first : bool, optional
        Whether 01/02/2024 is in February. By default other dates must show it.
    header : bool, optional
        Whether the tables have a header. By default it is recognised.
    decimal : {".", ","}, optional
        The decimal mark. By default it is recognised.
    delimiter : str, optional
        One character, "tab", or "space" for any run of spaces. By default it is recognised.
    quotes : bool, optional
        False takes quotes as plain text.
    comment : str, optional
        Lines that start with it are skipped.
    skip_rows : int, list of int or str, optional
        Lines to skip, counted from 1, such as ``[2, 3]`` or ``"1-5"``.
    layer : str or list of str, optional
        For .h5ad and .h5mu, the matrix to use in place of `X`: "KEY" or "MODALITY=KEY".
    drop_empty_rows : bool
        Leave out the rows that have no view, instead of refusing them.
    features : list of str
        For new rows, the columns that a model uses. None of them is taken for the IDs, and the
        tables need not share an ID.
    like : fitted model, optional
        Read the files as that model's training files were read. Other arguments overrule it.

    Returns
    -------
    Views
        `notes` says how each file was read, and what was left out.

    Raises
    ------
    InputError
        If a file cannot be read, is ambiguous or is past a size limit.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "visits.csv")
    ...     _ = path.write_text("id,pulse\\np1,60\\np1,70\\np2,-99\\np2,80\\n")
    ...     views = read(path, repeated="mean", missing=-99)
    >>> views.table("visits")["pulse"].to_dict()
    {'p1': 65.0, 'p2': 80.0}
    """
    return read_request(Request.of(paths, locals()))


def read_request(request: Request) -> Views:
    """Read and join the files in memory."""

    def read_one(file: File) -> list[Source]:
        return read_file(file.path, file.name, file.choices, request.roles)

    with warnings.catch_warnings():  # readers that set filters side by side would leave some behind
        contents = each(read_one, request.files)
    sources = arrange(request, contents)
    views = assemble(stack_sources(sources, request.roles), request.roles)
    _check_id_patterns(request, views)
    views.reading = remember(sources, request.roles)
    return views


def arrange(request: Request, contents: Sequence[Sequence[Source]]) -> list[Source]:
    """The files' tables under names of their own, with samples as rows."""
    named = [
        (file.name, _as_metadata(source) if file.is_metadata else source)
        for file, content in zip(request.files, contents, strict=True)
        for source in content
    ]
    sources = _distinguish(named)
    refuse_masks_apart(sources)
    oriented = orient(sources, request.roles)
    _check_choices(request, sources, oriented)
    return oriented


def _as_metadata(source: Source) -> Source:
    if source.table is not None and not source.names and not source.is_metadata:
        return replace(source, table=None, notes=("it is a matrix, and no metadata",))
    return replace(source, is_metadata=True, gives_order=False)


def _distinguish(sources: list[tuple[str, Source]]) -> list[Source]:
    """Put the file's name before the view names and origins that several files share."""
    names = Counter(source.name for _, source in sources)
    origins = Counter(source.origin for _, source in sources)
    return [
        replace(
            source,
            stem=file,
            name=source.name if names[source.name] == 1 else f"{file}_{source.name}",
            origin=source.origin if origins[source.origin] == 1 else f"{source.origin} ({file})",
        )
        for file, source in sources
    ]


def _check_choices(request: Request, given: list[Source], oriented: list[Source]) -> None:
    """Refuse a choice that names columns which none of its files has: it would do nothing."""
    fits: dict[tuple[str, str], bool] = {}
    for file in request.files:
        choices = file.choices
        tables = [s for s in (*given, *oriented) if s.choices.file == choices.file]
        patterns = {
            "samples": choices.samples,
            "categorical": choices.categorical,
            "missing": [entry.rpartition("=")[0] for entry in choices.missing if "=" in entry],
        }
        for name in patterns.keys() - choices.remembered:
            for pattern in patterns[name]:
                is_found = any(
                    s.choices.long or s.matching([pattern], column_names(s)) for s in tables
                )
                fits[name, pattern] = fits.get((name, pattern), False) or is_found
        if choices.long and "long" not in choices.remembered:
            key = "long", ",".join(choices.long)
            fits[key] = fits.get(key, False) or any(source.choices.long for source in tables)
    for name, pattern in (key for key, is_found in fits.items() if not is_found):
        columns = listing(dict.fromkeys(name for source in given for name in source.names if name))
        raise InputError(
            f"--{name} names {pattern!r}, which fits no table. The columns are: {columns}."
        )


def _check_id_patterns(request: Request, views: Views) -> None:
    """Refuse a pattern without groups that no ID matches. Groups change what they match."""
    patterns = {
        f.choices.id_pattern for f in request.files if "id_pattern" not in f.choices.remembered
    }
    ids = to_text(views.ids[:100_000]).to_pylist() if views.has_ids and any(patterns) else []
    for pattern in filter(None, patterns):
        if not any(re.search(pattern, name) for name in ids) and not (ids and "(" in pattern):
            found = f"IDs such as {ids[0]!r}" if ids else "no IDs"
            raise InputError(f"--id-pattern {pattern!r} matches no ID. The files have {found}.")
