"""Rows in blocks. Each pass over the data maps a function over them and merges the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.threads import stream

BLOCK_ROWS = 32_768  # every route cuts the rows alike, so that all give the same results


class Blocks[T](ABC):
    """A lazy sequence of blocks. Iterating computes them and yields them in order."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[T]: ...

    @abstractmethod
    def map[U](self, step: Callable[..., U], *extras: Sequence[Any]) -> Blocks[U]:
        """Lazily call `step(block, *extra)`; each of `extras` has one item a block."""

    @abstractmethod
    def take(self, indices: Iterable[int]) -> Blocks[T]:
        """Only these blocks; the others are never computed."""

    @abstractmethod
    def keep(self) -> Blocks[T]:
        """Compute the blocks once and hold them where they are, for later passes."""

    @abstractmethod
    def concatenate(self) -> Any:
        """Arrays, indexes or DataFrames as one, of the kind that suits the blocks' home."""


class LocalBlocks[T](Blocks[T]):
    """Blocks computed by this process, on all cores."""

    def __init__(self, makers: Iterable[Callable[[], T]]) -> None:
        self._makers = list(makers)

    @staticmethod
    def of[U](blocks: Iterable[U]) -> LocalBlocks[U]:
        """Blocks that are already in memory."""
        return LocalBlocks(partial(_same, block) for block in blocks)

    def __len__(self) -> int:
        return len(self._makers)

    def __iter__(self) -> Iterator[T]:
        return stream(self._makers) if len(self) > 1 else (make() for make in self._makers)

    def map[U](self, step: Callable[..., U], *extras: Sequence[Any]) -> LocalBlocks[U]:
        calls = zip(self._makers, *extras, strict=True)
        return self._like(partial(_then, step, *call) for call in calls)

    def _like[U](self, makers: Iterable[Callable[[], U]]) -> LocalBlocks[U]:
        return LocalBlocks(makers)

    def take(self, indices: Iterable[int]) -> LocalBlocks[T]:
        return self._like(self._makers[index] for index in indices)

    def keep(self) -> LocalBlocks[T]:
        return self.of(self)

    def concatenate(self) -> Any:
        return stack(list(self))


def stack(parts: Sequence[Any]) -> Any:
    """Arrays, indexes, Series or DataFrames, one after another."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return parts[0].append(parts[1:]) if isinstance(parts[0], pd.Index) else pd.concat(parts)


def _same[T](block: T) -> T:
    return block


def _then[U](step: Callable[..., U], make: Callable[[], Any], *extra: Any) -> U:
    return step(make(), *extra)
