"""Measure fresh processes. This one imports nothing large, since a child inherits its peak."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FAIRVIEWS = [sys.executable, "-m", "fairviews"]

_INPUTS = ("view_", "truth.", "groups.", "files")  # how the names of what inputs.py writes start


class Skipped(Exception):
    """A case lacks its data or a package."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the whole process, with its interpreter and input
    facts: dict[str, Any] = field(default_factory=dict)
    other: Run | None = None  # the same step on the other checkout's code


@dataclass
class Bench:
    """One case's folder, and the rows of its tables."""

    work: Path
    data: list[Path]
    peer_python: str
    scale: float
    against: Path | None = None  # another checkout, on which every step of ours is run too
    runs: list[tuple[str, Run]] = field(default_factory=list)
    goals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def rows(self, count: int) -> int:
        return max(int(count * self.scale), 300)

    def find(self, *names: str) -> str | None:
        """The first file of one of these names under the data folders."""
        found = (path for folder in self.data for name in names for path in folder.rglob(name))
        return next((str(path.resolve()) for path in found), None)

    def make(self, maker: str, **arguments: Any) -> None:
        """Run a function of `inputs.py`, untimed."""
        self._run(_call("inputs", maker, sys.executable, arguments), ROOT)
        if self.against:  # it gets the same inputs, and a folder of its own for models and results
            (self.work / "other").mkdir(exist_ok=True)
            for path in self.work.iterdir():
                if path.name.startswith(_INPUTS) and not (self.work / "other" / path.name).exists():
                    (self.work / "other" / path.name).symlink_to(path)

    def job(
        self,
        title: str,
        name: str,
        python: str = sys.executable,
        compare: bool = True,
        **arguments: Any,
    ) -> Run:
        """Run a function of `jobs.py`, which times its own work and not its imports or input."""

        def measure(checkout: Path) -> Run:
            run, output = self._run(_call("jobs", name, python, arguments), checkout)
            facts = json.loads(output.splitlines()[-1])
            return Run(facts.pop("seconds"), facts.pop("cpu"), run.peak_mb, facts)

        return self._record(title, measure, compare)

    def command(self, title: str, *command: str, repeats: int = 1, compare: bool = True) -> Run:
        """Run a whole command, and keep the fastest of `repeats` runs."""

        def measure(checkout: Path) -> Run:
            runs = (self._run(command, checkout)[0] for _ in range(repeats))
            return min(runs, key=lambda run: run.seconds)

        return self._record(title, measure, compare)

    def goal(
        self, what: str, value: float, least: float = 0, most: float | None = None, aside: str = ""
    ) -> None:
        met = "yes" if value >= least and (most is None or value <= most) else "**no**"
        aim = f"at least {least:,g}" if most is None else f"at most {most:,g}"
        if not least and most is None:  # a figure with no aim
            aim = met = ""
        self.goals.append(f"| {what} | {_figure(value)}{aside} | {aim} | {met} |")

    def ratio(self, what: str, one: Run, other: Run, **aim: float) -> None:
        """A goal for a ratio of times. CPU time is shown too: a busy machine distorts it less."""
        aside = f" ({_figure(one.cpu_seconds / other.cpu_seconds)} in CPU time)"
        self.goal(what, one.seconds / other.seconds, aside=aside, **aim)

    def require(self, module: str, python: str = sys.executable) -> None:
        check = f"import importlib.util as u, sys; sys.exit(not u.find_spec({module!r}))"
        if subprocess.run([python, "-c", check], check=False).returncode:
            raise Skipped(f"{module} is not installed.")

    @contextmanager
    def cluster(self) -> Iterator[str]:
        """A Dask scheduler and two workers on loopback, started as users start them."""
        self.require("distributed")
        card = self.work / "scheduler.json"
        shared = ["--host", "127.0.0.1", "--scheduler-file", str(card), "--no-dashboard"]
        shared += ["--dashboard-address", "127.0.0.1:0"]
        threads = str(max((os.cpu_count() or 2) // 2, 1))
        roles = [["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", threads]]
        with ExitStack() as stack:
            for role in roles:
                command = [sys.executable, "-m", "dask", *role, *shared]
                process = subprocess.Popen(
                    command, env=_environment(ROOT), stderr=subprocess.DEVNULL
                )
                stack.enter_context(process)
                stack.callback(process.terminate)
            for _ in range(120):
                time.sleep(0.5)
                if card.exists() and card.stat().st_size:
                    break
            yield json.loads(card.read_text())["address"]

    def markdown(self) -> list[str]:
        lines: list[str] = []
        titles = ["Seconds", "CPU seconds", "Peak MB"]
        if compared := any(run.other for _, run in self.runs):
            titles += ["Other's seconds", "Other's MB", "Time over other's"]
        if self.runs:
            lines += ["", f"| Step | {' | '.join(titles)} | |", f"|---|{'--:|' * len(titles)}---|"]
        for title, run in self.runs:
            facts = ", ".join(f"{name} {_figure(value)}" for name, value in run.facts.items())
            figures = [*map(_figure, (run.seconds, run.cpu_seconds, run.peak_mb))]
            if other := run.other:
                figures += map(_figure, (other.seconds, other.peak_mb, run.seconds / other.seconds))
            elif compared:
                figures += [""] * 3
            lines.append(f"| {title} | {' | '.join(figures)} | {facts} |")
        if self.goals:
            lines += ["", "| Comparison | Measured | Aim | Met |", "|---|--:|---|---|", *self.goals]
        return lines + [line for remark in self.remarks for line in ("", remark)]

    def _record(self, title: str, measure: Callable[[Path], Run], compare: bool) -> Run:
        run = measure(ROOT)
        if self.against and compare:
            with suppress(RuntimeError):  # the other checkout may lack the feature
                run = replace(run, other=measure(self.against))
        self.runs.append((title, run))
        return run

    def _run(self, command: tuple[str, ...], checkout: Path) -> tuple[Run, str]:
        folder = self.work if checkout is ROOT else self.work / "other"
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            streams: dict[str, Any] = {"stdout": output, "stderr": errors}
            process = subprocess.Popen(command, cwd=folder, env=_environment(checkout), **streams)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise RuntimeError(f"`{' '.join(command[2:])}`: {errors.read()[-1500:]}")
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            return Run(seconds, usage.ru_utime + usage.ru_stime, peak), output.read()


def _call(module: str, name: str, python: str, arguments: Any) -> tuple[str, ...]:
    return python, "-c", f"from benchmarks.{module} import {name}; {name}(**{arguments!r})"


def _environment(checkout: Path) -> dict[str, str]:
    """The package comes from `checkout`, and the benchmarks always from this one."""
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout / "src"), str(ROOT)])}


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
