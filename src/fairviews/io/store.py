"""Saved models: a zip of one JSON document and `.npy` arrays. See docs/model-format.md."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd

from fairviews import __version__
from fairviews._utils.errors import InputError
from fairviews.data.records import NAMES

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_DOCUMENT_BYTES = 256 * 2**20
Builders = Mapping[str, Callable[..., object]]
_DOCUMENT = "model.json"


def write_model(path: str | os.PathLike[str], content: Mapping[str, Any]) -> None:
    """Write `content` in the present format."""
    arrays: dict[str, Any] = {}
    document = {
        "format": "fairviews",
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "content": _pack(content, arrays),
    }

    def write(file: IO[bytes]) -> None:
        # A ZipInfo has a fixed date, so a model always gives the same bytes.
        with zipfile.ZipFile(file, "w") as archive:
            text = json.dumps(document)
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED, 1)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    write_file(path, write)


def write_file(path: str | os.PathLike[str], write: Callable[[IO[bytes]], object]) -> None:
    """Call `write`, so that `path` holds either all that it writes or what it held before."""
    path = Path(path)
    with TemporaryDirectory(dir=path.parent, prefix=".fairviews-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def read_model(
    path: str | os.PathLike[str], builders: Callable[[int, str], Builders]
) -> tuple[int, Any]:
    """A file's format version and content.

    `builders(version, estimator)` gives what builds each record. Nothing else is ever called.
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file.")
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = _read_document(archive, path)
            version, content = document["format_version"], document["content"]
            records = builders(version, content["dict"]["estimator"])
            return version, _unpack(content, archive, records)
        except InputError, ImportError:
            raise
        except Exception as error:  # zipfile, its codecs and NumPy have no error in common
            raise damaged(path) from error


def _read_document(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Any:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or archive.getinfo(_DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} unpacks to {unpacked:,} bytes, past a model's limit.")
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != "fairviews" or document["format_version"] < 1:
        raise damaged(path)
    if document["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer fairviews ({document['written_by']}). "
            "Upgrade fairviews to open it."
        )
    return document


def damaged(path: str | os.PathLike[str]) -> InputError:
    """The error for a file that cannot be read as a model."""
    return InputError(
        f"{path} is not a fairviews model, or it is damaged or cut short. Save or copy it again."
    )


def _pack(value: Any, arrays: dict[str, Any]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`. Every object has one key: its kind."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biuf":
            name = f"arrays/{len(arrays)}.npy"
            arrays[name] = value
            return {"array": name}
        case Mapping():
            return {"dict": {key: _pack(item, arrays) for key, item in value.items()}}
        case slice():
            return {"slice": _pack((value.start, value.stop, value.step), arrays)}
        case pd.DataFrame():
            columns = {name: column.to_numpy() for name, column in value.items()}
            return {"table": _pack((value.index.name, value.index, columns), arrays)}
        case tuple() | list() | range() | pd.Index() | np.ndarray():
            return [_pack(item, arrays) for item in value]
        case _ if type(value) in NAMES:
            content = {f.name: _pack(getattr(value, f.name), arrays) for f in fields(value)}
            return {NAMES[type(value)]: content}
    raise TypeError(f"A {type(value).__name__} cannot be saved in a model.")


def _unpack(value: Any, archive: zipfile.ZipFile, records: Builders) -> Any:
    if isinstance(value, list):
        return tuple(_unpack(item, archive, records) for item in value)
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        with archive.open(content) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is only tested at the member's end
                raise ValueError(content)
        return array
    if kind == "slice":
        return slice(*content)
    if kind == "table":
        name, index, columns = _unpack(content, archive, records)
        return pd.DataFrame(columns, index=pd.Index(index, name=name))
    items = {key: _unpack(item, archive, records) for key, item in dict(content).items()}
    return items if kind == "dict" else records[kind](**items)
