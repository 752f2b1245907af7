"""Rows in blocks. Each pass over the data maps a function over them and merges the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

T = TypeVar("T")
U = TypeVar("U")


class Blocks(ABC, Generic[T]):
    """A lazy sequence of blocks. Iterating computes them and yields them in order."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[T]: ...

    @abstractmethod
    def map(self, step: Callable[..., U], *extras: Sequence[Any]) -> "Blocks[U]":
        """Lazily call `step(block, *extra)`; each of `extras` has one item a block."""

    @abstractmethod
    def keep(self) -> "Blocks[T]":
        """Compute the blocks once and hold them where they are, for later passes."""

    @abstractmethod
    def concatenate(self) -> Any:
        """Blocks that are arrays or indexes, as one array of the kind that suits their home."""


class LocalBlocks(Blocks[T]):
    """Blocks computed by this process, on all cores."""

    def __init__(self, makers: Iterable[Callable[[], T]]) -> None:
        self._makers = list(makers)

    @staticmethod
    def of(blocks: Iterable[U]) -> "LocalBlocks[U]":
        """Blocks that are already in memory."""
        return LocalBlocks(partial(_same, block) for block in blocks)

    def __len__(self) -> int:
        return len(self._makers)

    def __iter__(self) -> Iterator[T]:
        if len(self) == 1:
            yield self._makers[0]()
            return
        with threadpool_limits(1):  # one thread a block beats all threads on each product
            threads = Parallel(n_jobs=-1, backend="threading", return_as="generator")
            yield from threads(delayed(make)() for make in self._makers)

    def map(self, step: Callable[..., U], *extras: Sequence[Any]) -> "LocalBlocks[U]":
        calls = zip(self._makers, *extras, strict=True)
        return LocalBlocks(partial(_then, step, *call) for call in calls)

    def keep(self) -> "LocalBlocks[T]":
        return self.of(self)

    def concatenate(self) -> Any:
        parts: list[Any] = list(self)
        if len(parts) == 1:
            return parts[0]
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        return parts[0].append(parts[1:])


def _same(block: T) -> T:
    return block


def _then(step: Callable[..., U], make: Callable[[], Any], *extra: Any) -> U:
    return step(make(), *extra)
