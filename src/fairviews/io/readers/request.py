"""The arguments of `read`, checked, with each file's own choices worked out."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairviews._utils.errors import InputError
from fairviews.data.notes import listing
from fairviews.data.parsing import natural_order
from fairviews.io.readers.choices import CHOICES, Choices, parse_choice
from fairviews.io.readers.memory import recall
from fairviews.io.readers.sources import Roles
from fairviews.io.readers.text import PACKINGS

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_AIMED = re.compile(r"([^:=^$*?()]+\.(?:[A-Za-z][a-z0-9]{1,7}|[A-Z]{3,4})):.+")


@dataclass(frozen=True)
class File:
    """One file, or folder, and how to read it."""

    path: Path
    name: str  # of its view
    is_metadata: bool
    choices: Choices


@dataclass(frozen=True)
class Request:
    """The files of views, then those of metadata, and the roles of their columns."""

    files: list[File]
    roles: Roles

    @staticmethod
    def of(paths: Sequence[Paths], options: Mapping[str, Any]) -> Request:
        """From the arguments of `read`."""
        viewed = [path for group in paths for path in as_paths(group)]
        if not viewed:
            raise InputError("There are no files. Give at least one.")
        every = viewed + as_paths(options.get("metadata") or ())
        _check_paths(every)
        like = options.get("like")
        memory = like if isinstance(like, Mapping) else getattr(like, "reading_", {})
        roles = _roles(options, memory)
        given = {name: _aim(name, options.get(name), every) for name in CHOICES}
        files = []
        for index, (path, name) in enumerate(zip(every, _view_names(every), strict=True)):
            is_metadata = index >= len(viewed)
            choices = _choose(path, every, given, is_metadata)
            choices = recall(memory, path, is_metadata, choices, roles)
            files.append(File(path, name, is_metadata, choices))
        return Request(files, roles)


def as_paths(paths: Paths) -> list[Path]:
    """One path or several, as a list. Patterns are expanded, since Windows' shells leave them."""
    group = [paths] if isinstance(paths, str | os.PathLike) else paths
    expanded = []
    for path in (Path(path).expanduser() for path in group):
        is_pattern = bool({"*", "?"} & set(str(path))) and not path.exists()
        found = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        expanded += [Path(name) for name in sorted(found, key=natural_order)] or [path]
    return expanded


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def _roles(options: Mapping[str, Any], memory: Mapping[str, Any]) -> Roles:
    names = {
        key: tuple(map(str, _as_list(options.get(key))))
        for key in ("sensitive", "keep", "batch", "ignore", "features")
    }
    remembered = [name for name in memory.get("ignore", ()) if name not in names["ignore"]]
    return Roles(
        sensitive=names["sensitive"],
        labels=options.get("labels"),
        keep=names["keep"] + names["batch"],
        ignore=(*names["ignore"], *remembered),
        views=options.get("views") or memory.get("views"),
        stack=_named_patterns(options.get("stack")) or memory.get("stack"),
        drop_empty_rows=bool(options.get("drop_empty_rows") or memory.get("drop_empty_rows")),
        features=names["features"],
        transposed_features=[
            name
            for entry in memory.get("files", ())
            if entry["choices"].get("transpose")
            for name in entry["marks"]
        ],
        remembered=frozenset(remembered),
        for_new_rows=bool(names["features"]) or options.get("like") is not None,
    )


def _named_patterns(given: Any) -> Mapping[str, Any]:
    """A dict as it is, or one from texts of the form NAME=PATTERN."""
    if isinstance(given, Mapping):
        return given
    pairs = [str(text).partition("=") for text in _as_list(given)]
    if not all(name and pattern for name, _, pattern in pairs):
        raise InputError(f"--stack takes NAME=PATTERN, as in rna='rna_*.csv', not {given!r}.")
    return {name: pattern for name, _, pattern in pairs}


def _aim(name: str, given: Any, paths: list[Path]) -> list[tuple[Path | None, Any]]:
    """Each value of an option, with the file that it is for, or None if it is for all."""
    aimed: list[tuple[Path | None, Any]] = []
    for item in [given] if isinstance(given, Mapping) else _as_list(given):
        if name == "transpose" and isinstance(item, str | os.PathLike):
            item = {item: True}
        elif isinstance(item, str):
            starts = (text for path in paths for text in (str(path), path.name))
            file = next((text for text in starts if item.startswith(f"{text}:")), None)
            if file is None and name != "id_pattern" and (match := _AIMED.fullmatch(item)):
                file = match[1]
            item = item if file is None else {file: item[len(file) + 1 :]}
        if not isinstance(item, Mapping):
            aimed.append((None, item))
            continue
        for file, values in item.items():
            found = [path for path in paths if Path(file) in (path, Path(path.name))]
            if not found and name == "missing" and not _AIMED.fullmatch(f"{file}:-"):
                aimed += [(None, f"{file}={code}") for code in _as_list(values)]
            elif not found:
                raise InputError(
                    f"--{name.replace('_', '-')} is aimed at {file}, which is not among the files: "
                    f"{listing(path.name for path in paths)}."
                )
            aimed += [(path, value) for path in found for value in _as_list(values)]
    return aimed


def _choose(
    path: Path, paths: list[Path], given: dict[str, list[Any]], is_metadata: bool
) -> Choices:
    """The choices for one file. What is aimed at it comes after what is for all, and so counts."""
    made, shared = {}, set()
    for name, aimed in given.items():
        own = [value for file, value in aimed if file == path]
        for_all = [value for file, value in aimed if file is None]
        if is_metadata and name in ("transpose", "samples"):
            for_all = []
        if is_metadata and name == "missing":  # the 0 that is a blank protein is not a blank status
            for_all = [value for value in for_all if "=" in str(value)]
        if own or for_all:
            made[name] = parse_choice(name, own if own and name == "long" else for_all + own)
            shared |= {name} if len(paths) > 1 and not own else set()
    is_unique = [other.name for other in paths].count(path.name) == 1
    file = "" if len(paths) == 1 else path.name if is_unique else str(path)
    return replace(Choices(**made), file=file, shared=frozenset(shared))


def _view_names(paths: Sequence[Path]) -> list[str]:
    """The files' names without their endings; with their folders' where two are the same."""
    stems = [Path(p.stem).stem if p.suffix.lower() in PACKINGS else p.stem for p in paths]
    longer = [f"{p.resolve().parent.name}_{stem}" for p, stem in zip(paths, stems, strict=True)]
    return [
        stem if stems.count(stem) == 1 else long if longer.count(long) == 1 else str(path)
        for stem, long, path in zip(stems, longer, paths, strict=True)
    ]


def _check_paths(paths: list[Path]) -> None:
    seen = set()
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is not a regular file. Save its content to one.")
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice.")
        seen.add(path.resolve())
