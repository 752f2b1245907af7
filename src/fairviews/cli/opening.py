"""The input files, in memory or, if they are large, as blocks on disk or on Dask."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from fairviews.cli.options import Reading
from fairviews.progress import announce


def opened(reading: Reading, scheduler: str | None, **roles: Any) -> AbstractContextManager[Any]:
    from fairviews.readers import read

    announce("Reading the files")
    return nullcontext(read(reading.files, **reading.keywords(), **roles))
