"""Use all cores by running tasks side by side, each on one thread.

NumPy, SciPy and scikit-learn each bring a pool of threads that spin while they wait. Taking turns
on mid-sized arrays, they are slower than one thread, and their rounding depends on the cores.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from itertools import chain, islice
from typing import Any, Literal

_allowed_threads: ContextVar[int | None] = ContextVar("allowed_threads", default=None)


@cache
def cpu_count() -> int:
    """The cores that this process may use. A container's quota counts."""
    import joblib

    return joblib.cpu_count()


def n_threads() -> int:
    """How many threads the caller may keep busy."""
    return _allowed_threads.get() or cpu_count()


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Within the block, run at most `n_jobs` tasks at once.

    As in scikit-learn, -1 is all cores and -2 all but one. None keeps the limit in force, which
    at first is all cores.
    """
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(cpu_count() + 1 + n_jobs, 1)
    token = _allowed_threads.set(n_jobs or _allowed_threads.get())
    try:
        yield
    finally:
        _allowed_threads.reset(token)


@contextmanager
def single_threaded(only: Literal["blas"] | None = None) -> Iterator[None]:
    """Within the block, the numerical libraries (or `only` those of one kind) use one thread."""
    # OpenMP's limit belongs to the calling thread, so it needs no count of holders.
    openmp = [] if only else _libraries("openmp")
    before = [library.get_num_threads() for library in openmp]
    with _blas_limit:
        for library in openmp:
            library.set_num_threads(1)
        try:
            yield
        finally:
            for library, count in zip(openmp, before, strict=True):
                library.set_num_threads(count)


def stream[T](tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The tasks' results in order. Only a few are computed ahead of a slow consumer.

    Calls may nest: the tasks share out the caller's threads, so their total stays the same.
    """
    allowed, remaining = n_threads(), iter(tasks)
    first = deque(islice(remaining, allowed))
    n_workers = len(first)
    tasks = chain((first.popleft() for _ in range(n_workers)), remaining)  # frees each when done
    with _blas_limit:
        if n_workers <= 1:
            yield from (_run(task, allowed) for task in tasks)
            return
        pool, ahead = ThreadPoolExecutor(n_workers), deque[Future[T]]()
        try:
            for task in tasks:
                ahead.append(pool.submit(_run, task, allowed // n_workers))
                if len(ahead) > 2 * n_workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def each[T](step: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`list(map(step, *arguments))`, on all the threads allowed."""
    return list(stream(partial(step, *own) for own in zip(*arguments, strict=True)))


def in_runs[T](step: Callable[[slice], T], length: int, most: int) -> list[T]:
    """`step` for each run of `most` indices below `length`, on all the threads allowed.

    The runs do not depend on the number of threads, and so neither does any rounding.
    """
    runs = [slice(start, start + most) for start in range(0, max(length, 1), most)]
    return each(step, runs) if runs[1:] else [step(runs[0])]


def _run[T](task: Callable[[], T], allowed: int) -> T:
    with using_threads(allowed), single_threaded():
        return task()


class _BlasLimit:
    """Holds BLAS at one thread until its last holder leaves.

    The limit belongs to the whole process, and passes overlap: if each put back the number that
    it had found, the last to end could put back 1.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the garbage collector may close a stream at any moment
        self._holders = 0
        self._before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        libraries = _libraries("blas")
        with self._lock:
            self._holders += 1
            for library in libraries:
                if library.filepath not in self._before:
                    self._before[library.filepath] = library, library.get_num_threads()
                library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            while self._before and not self._holders:
                library, count = self._before.popitem()[1]
                library.set_num_threads(count)


_blas_limit = _BlasLimit()


def _libraries(kind: str) -> list[Any]:
    return [each for each in _loaded_libraries(len(sys.modules)) if each.user_api == kind]


@lru_cache(maxsize=1)
def _loaded_libraries(n_modules: int) -> list[Any]:
    """The loaded thread pools. Finding them is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().lib_controllers
