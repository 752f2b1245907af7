"""Open files of any size: in memory, from disk or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from fairviews._utils.errors import require
from fairviews.data.blocks import Blocks
from fairviews.data.views import Views

if TYPE_CHECKING:
    from fairviews.io.readers import Paths

MEMORY_BYTES = 2**30  # files that would take more than this in memory are streamed
_CLIENT_BYTES = 2**25  # the same, if there is a cluster to do the work


@contextmanager
def open_files(
    *paths: "Paths",  # noqa: UP037 (quoted, or `help` would need the late import)
    scheduler: str | None = None,
    **options: Any,
) -> Iterator[Views | Blocks[Views]]:
    """Read files of any size, in memory, from disk or on a Dask cluster.

    Large CSV and Parquet files are joined into blocks of rows in a temporary folder, which is
    removed when the `with` block ends. Fit, predict and read the results inside it.

    Parameters
    ----------
    *paths, **options
        As for `fairviews.read`.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work. They must see the files
        and the temporary folder (`TMPDIR`) under the same paths as this process.

    Yields
    ------
    Views or blocks of Views
        Either is `X` for an estimator, and gives the same results. Name `sensitive` columns as
        `sensitive_features`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pulse.csv")
    ...     _ = path.write_text("id,pulse\\np1,60\\np2,80\\n")
    ...     with open_files(path) as X:
    ...         print(X)
    Views(2 rows; pulse: 2 × 1)
    """
    from fairviews.io.disk.streams import find_streams
    from fairviews.io.readers import read, read_request
    from fairviews.io.readers.request import Request

    signature(read).bind(*paths, **options)  # refuses a keyword that `read` lacks
    request = Request.of(paths, options)
    found = find_streams(request, _CLIENT_BYTES if scheduler else MEMORY_BYTES)
    if found is None and scheduler is None:
        yield read_request(request)
        return
    from fairviews.io.disk.joining import join_streams
    from fairviews.io.disk.spill import DiskBlocks, Home, spill_views

    with ExitStack() as stack:
        temporary = TemporaryDirectory(prefix="fairviews-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary)).resolve()
        home: Home = partial(DiskBlocks, folder=folder)
        if scheduler is not None:
            require("distributed", "dask")
            from fairviews.io.dask.cluster import DaskBlocks, connected

            needed = [file.path.absolute() for file in request.files] if found else []
            stack.enter_context(connected(scheduler, folder, needed))
            home = DaskBlocks.made_by
        if found is None:
            yield home(spill_views(read_request(request), folder))
        else:
            yield join_streams(found, folder, home)
