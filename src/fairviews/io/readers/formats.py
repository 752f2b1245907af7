"""Which reader a file needs. Each format's libraries load only when it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fairviews._utils.errors import InputError, MissingExtraError
from fairviews.io.readers import limits
from fairviews.io.readers.choices import Choices
from fairviews.io.readers.sources import Roles, Source, matching
from fairviews.io.readers.text import PACKINGS

_ENDINGS = {
    "parquet": ".parquet .pq",
    "workbook": ".xlsx .xlsm",
    "variables": ".mat .npz .npy",
    "statistical": ".dta .xpt .sas7bdat .sav .zsav",
    "10x": ".h5 .mtx",
    "h5mu": ".h5mu",
    "h5ad": ".h5ad",
}
_FORMATS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_FOREIGN = {
    ".xls .xlsb .ods .numbers": "a kind of spreadsheet that is not read. Save it as .xlsx or CSV",
    ".json .jsonl .ndjson .xml .html .htm .yaml": "nested text, which is not read. Save it as CSV",
    ".pkl .pickle .joblib .pt": "a pickle, which could run code. Save its table as Parquet",
    ".rds .rda .rdata .qs": "R data, which is not read. Save it with write.csv, or as .h5ad",
    ".loom .h5seurat .zarr .hdf5 .hdf .nc": "a store that is not read. Save it as .h5ad or Parquet",
    ".feather .arrow .orc .avro": "a columnar format that is not read. Save it as Parquet",
    ".db .sqlite .duckdb .mdb .accdb": "a database, which is not read. Export its tables as CSV",
    ".arff .biom .vcf .por": "a format that is not read. Save its table as CSV",
    ".pdf .doc .docx .png .jpg .tar .tgz .7z .rar": "not a table. Give the table as CSV",
}


def format_of(path: Path) -> str:
    """The name of the reader for a file or folder."""
    is_packed = path.suffix.lower() in PACKINGS
    ending = (Path(path.stem) if is_packed else path).suffix.lower()
    for endings, what in _FOREIGN.items():
        if ending in endings.split():
            raise InputError(f"{path.name}: {ending} is {what}.")
    if path.is_dir():
        return "10x" if any(path.glob("*matrix.mtx*")) else "parquet"
    if is_packed and ending in _FORMATS and ending != ".mtx":
        raise InputError(f"{path.name} is a compressed {ending} file. Unpack it.")
    return _FORMATS.get(ending, "delimited")


def read_file(path: Path, name: str, choices: Choices, roles: Roles) -> list[Source]:
    """The tables of a file, within the size limits."""
    limits.check_bytes(path, path.stat().st_size)
    with naming_errors(path):
        return [adopt(source, path, choices) for source in _read(path, name, choices, roles)]


def read_head(path: Path, choices: Choices, roles: Roles) -> list[Source]:
    """The tables of a file; only their first rows, if the format allows that."""
    with naming_errors(path):
        if format_of(path) == "delimited":
            from fairviews.io.readers.delimited import find_layout, read_batches

            batches = read_batches(path, find_layout(path, choices))
        elif format_of(path) == "parquet":
            from fairviews.io.readers.parquet import ParquetTable

            batches = ParquetTable.open(path, roles.ignore).batches(4096)
        else:
            return read_file(path, path.stem, choices, roles)
        return [Source(path.stem, path.name, next(batches, None))]


def adopt(source: Source, path: Path, choices: Choices) -> Source:
    """A table with its file's choices. One that names columns holds only if the table has them."""
    long = tuple(found for name in choices.long for found in matching(name, source.names, "name"))
    if choices.long and len(long) == len(choices.long):
        choices = replace(choices, long=long, id=long[0], transpose=False, samples=())
    elif choices.long:
        choices = replace(choices, long=())
    is_recalled = "id" in choices.remembered
    if is_recalled and choices.id and not matching(choices.id, source.names, "name"):
        choices = replace(choices, id=None)
    return replace(source, file=path.name, choices=choices)


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Each library has its own errors for a damaged file: they become one that names the file."""
    try:
        yield
    except InputError, MissingExtraError, MemoryError:
        raise
    except Exception as error:
        kind = "folder" if path.is_dir() else f"{path.suffix.lower() or 'text'} file"
        raise InputError(f"{path.name} cannot be read as a {kind}: {error}") from error


def _read(path: Path, name: str, choices: Choices, roles: Roles) -> list[Source]:
    match format_of(path):
        case "parquet":
            from fairviews.io.readers.parquet import read_parquet

            return [read_parquet(path, name, roles.ignore)]
        case "workbook":
            from fairviews.io.readers.spreadsheet import read_workbook

            return read_workbook(path, name, choices, roles.ignore)
        case "variables":
            from fairviews.io.readers.variables import read_variables

            return read_variables(path, name, choices, roles)
        case "statistical":
            from fairviews.io.readers.statistical import read_statistical

            return [read_statistical(path, name, choices, roles)]
        case "10x":
            from fairviews.io.readers.tenx import read_10x

            return read_10x(path, name, roles.ignore)
        case "h5mu":
            from fairviews.io.readers.multimodal import read_h5mu

            return read_h5mu(path, roles.ignore, choices.layer, roles.set_aside)
        case "h5ad":
            from fairviews.io.readers.multimodal import read_h5ad

            return read_h5ad(path, name, roles.ignore, choices.layer)
    from fairviews.io.readers.delimited import read_delimited

    return [read_delimited(path, name, choices)]
