"""Blocks on Dask. Each is a task that can be run again, so a lost worker costs only time."""

import ctypes
import operator
import os
import pickle
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute, persist
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from distributed import Client, get_client

from fairviews._utils.errors import InputError
from fairviews._utils.threads import single_threaded, using_threads
from fairviews.data.blocks import Blocks

_Step = tuple[Callable[..., Any], list[tuple[Any, ...]]]  # a function, and each block's arguments

_AT_ONCE = 16  # blocks fetched together
_ROOM = 0.2  # the share of the workers' memory that input may take, to be read only once
_PATIENCE = 20  # seconds, for a scheduler or a first worker to answer


class DaskBlocks[T](Blocks[T]):
    """Blocks computed by Dask: on the current client's workers, or else by its threads.

    The steps of successive `map` calls run as one task a block, so that a pass costs the scheduler
    little, and what lies between two steps never travels.
    """

    def __init__(self, sources: Iterable[Delayed], steps: tuple[_Step, ...] = ()) -> None:
        self._sources, self._steps = list(sources), steps

    @staticmethod
    def made_by[U](makers: Iterable[Callable[[], U]]) -> DaskBlocks[U]:
        """Blocks that the workers make by calling `makers`."""
        return DaskBlocks[Any](delayed(_Packed(make)) for make in makers).map(operator.call)

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[T]:
        client, tasks = _current_client(), self._tasks()
        # On a cluster the results wait on the workers, and each is released once it is fetched.
        waiting = tasks if client is None else client.compute(tasks)
        while waiting:
            batch, waiting = waiting[:_AT_ONCE], waiting[_AT_ONCE:]
            yield from map(_unsealed, compute(*batch) if client is None else client.gather(batch))

    def map[U](self, step: Callable[..., U], *extras: Sequence[Any]) -> DaskBlocks[U]:
        calls = [tuple(extra) for _, *extra in zip(self._sources, *extras, strict=True)]
        return DaskBlocks(self._sources, (*self._steps, (step, calls)))

    def take(self, indices: Iterable[int]) -> DaskBlocks[T]:
        chosen = list(indices)
        steps = tuple((step, [calls[index] for index in chosen]) for step, calls in self._steps)
        return DaskBlocks((self._sources[index] for index in chosen), steps)

    def keep(self) -> DaskBlocks[T]:
        return DaskBlocks(persist(*self._tasks()))

    def keep_if_room(self, n_bytes: int) -> DaskBlocks[T]:
        """`keep`, if `n_bytes` is a small part of a cluster's memory."""
        client = _current_client()
        workers = {} if client is None else client.scheduler_info()["workers"]
        memory = sum(worker["memory_limit"] or 0 for worker in workers.values())
        return self.keep() if n_bytes < _ROOM * memory else self

    def concatenate(self) -> Any:
        kept = self.keep()
        lengths, (empty, *_) = zip(*kept.map(_outline), strict=True)
        if isinstance(empty, pd.Index):
            return kept.map(_as_frame).concatenate().index
        parts = [delayed(_unsealed)(source) for source in kept._sources]
        if isinstance(empty, np.ndarray):
            shapes = ((length, *empty.shape[1:]) for length in lengths)
            return da.concatenate(
                list(map(partial(da.from_delayed, dtype=empty.dtype), parts, shapes, strict=True))
            )
        return dd.from_delayed(parts, empty, verify_meta=False)

    def _tasks(self) -> list[Delayed]:
        if not self._steps:
            return list(self._sources)
        shared = delayed(_Packed([step for step, _ in self._steps]))  # one copy for all blocks
        extras = zip(*(calls for _, calls in self._steps), strict=True)
        run = delayed(_run)
        return [
            run(shared, *call) for call in zip(self._sources, map(_Sealed, extras), strict=True)
        ]


@contextmanager
def connected(address: str, folder: Path, files: Sequence[Path]) -> Iterator[None]:
    """Work on the cluster at `address`, once its workers are known to see `folder` and `files`."""
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers. Start one: dask worker {address}"
            ) from error
        for path in (folder, *files):
            if not all(client.run(Path.exists, path).values()):
                mend = "Set TMPDIR to" if path == folder else "Put it in"
                raise InputError(f"A worker cannot see {path}. {mend} a folder that all share.")
        yield


class _Sealed:
    """A value that Dask must pass on as it is: it would take tuples and dataclasses apart."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        """Dask takes an unknown object for tiny, so it would move it about and never spill it."""
        return _size(self.value, depth=4)


class _Packed(_Sealed):
    """Code, which travels as bytes. The scheduler would otherwise import all that it refers to."""

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            object.__new__,
            (_Packed,),
            {"packed": vars(self).get("packed") or cloudpickle.dumps(self.value)},
        )

    def __sizeof__(self) -> int:
        return 0

    @cached_property
    def value(self) -> Any:
        return pickle.loads(vars(self)["packed"])


def _size(value: Any, depth: int) -> int:
    if depth and isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return sum(_size(item, depth - 1) for item in items)
    if depth and type(value).__module__.startswith("fairviews") and hasattr(value, "__dict__"):
        return _size(vars(value), depth)
    return sizeof(value)


def _unsealed(block: Any) -> Any:
    return block.value if isinstance(block, _Sealed) else block


def _run(steps: _Sealed, block: Any, extras: _Sealed) -> _Sealed:
    _reuse_freed_memory()
    block = _unsealed(block)
    with using_threads(1), single_threaded():  # Dask already runs a task on every core
        for step, extra in zip(steps.value, extras.value, strict=True):
            block = step(block, *extra)
    return _Sealed(block)


@cache
def _reuse_freed_memory() -> None:
    """Give a worker's allocator the limits that glibc itself settles on, unless a user set others.

    Under Dask's default, each array over 128 kB is new memory from the kernel, which doubles the
    time of a block. Now a thread holds on to at most 64 MB that it has freed.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(-1, 64 * 2**20)  # M_TRIM_THRESHOLD
        set_option(-3, 32 * 2**20)  # M_MMAP_THRESHOLD


def _current_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None


def _outline(part: Any) -> tuple[int, Any]:
    return len(part), part.take(np.empty(0, int), axis=0)


def _as_frame(index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=index)
