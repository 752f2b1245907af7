"""Blocks that wait in a private temporary folder. Only this run's own files are ever loaded."""

import pickle
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fairviews.data.blocks import BLOCK_ROWS, Blocks, LocalBlocks
from fairviews.data.views import Views

type Home = Callable[[Iterable[Callable[[], Any]]], Blocks[Any]]  # runs makers as blocks

_ALIGNMENT = 64
_SMALL_BYTES = 2**15


class DiskBlocks[T](LocalBlocks[T]):
    """Blocks computed by this process, and kept in `folder` instead of in memory."""

    def __init__(self, makers: Iterable[Callable[[], T]], folder: Path) -> None:
        super().__init__(makers)
        self._folder = folder

    def _like[U](self, makers: Iterable[Callable[[], U]]) -> DiskBlocks[U]:
        return DiskBlocks(makers, self._folder)

    def keep(self) -> DiskBlocks[T]:
        return self._like(self.map(partial(spill, folder=self._folder)))

    def concatenate(self) -> Any:
        return LocalBlocks(self._makers).map(_own_copy).concatenate()


def spill[T](block: T, folder: Path) -> Callable[[], T]:
    """Write a block, and return what loads it. Its arrays are read only as far as they are used."""
    buffers: list[pickle.PickleBuffer] = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        # A few rows taken from a block share its column names, which must not keep it mapped.
        if not (small := buffer.raw().nbytes < _SMALL_BYTES):
            buffers.append(buffer)
        return small

    skeleton = pickle.dumps(block, protocol=5, buffer_callback=is_copied)
    path, spans = folder / uuid.uuid4().hex, []
    with path.open("xb") as file:
        for part in (memoryview(skeleton), *(buffer.raw() for buffer in buffers)):
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append((file.tell(), file.write(part)))
    return partial(_load, path, spans)


def spill_views(views: Views, folder: Path) -> list[Callable[[], Views]]:
    """Views that are in memory, as blocks that other processes can load."""
    cuts = np.split(np.arange(len(views)), range(BLOCK_ROWS, len(views), BLOCK_ROWS))
    return [spill(views[rows], folder) for rows in cuts]


def _load(path: Path, spans: list[tuple[int, int]]) -> Any:
    if not path.parent.exists():
        raise RuntimeError("These blocks are gone. Use them inside `with open_files(...)`.")
    with pa.memory_map(str(path)) as file:
        content = file.read_buffer()
    skeleton, *buffers = (content.slice(*span) for span in spans)
    return pickle.loads(skeleton, buffers=buffers)


def _own_copy[T](part: T) -> T:
    """A copy that no longer leans on a file."""
    return pickle.loads(pickle.dumps(part, protocol=4))
