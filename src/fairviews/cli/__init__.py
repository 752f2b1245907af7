"""The command line. Only the chosen command imports NumPy and the rest, so `--help` is quick."""

import atexit
import gc
import io
import shlex
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from fairviews._utils.errors import InputError, MissingExtraError
from fairviews.cli.commands import app
from fairviews.cli.signals import exiting_on_stops


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit: with 2 for bad input, and 1 if the disk or the memory fails."""
    if arguments is None:  # the process is ours alone
        arguments = sys.argv[1:]
        _avoid_full_collections()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack the user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with exiting_on_stops(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
            app(list(arguments), prog_name="fairviews", obj=shlex.join(["fairviews", *arguments]))
    except (InputError, MissingExtraError) as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory for this input.", 1)


def _avoid_full_collections() -> None:
    """Spare the garbage collector its walks over all that SciPy and pandas import.

    They free next to nothing, and those during the imports and at exit take a fifth of a small run.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # its compiled parts would print what is left as leaks
        gc.freeze()


def _tell(message: str) -> None:
    from fairviews.cli.terminal import say

    say(message, error=True)


def _fail(message: str, status: int) -> NoReturn:
    _tell(f"Error: {message}")
    sys.exit(status)
