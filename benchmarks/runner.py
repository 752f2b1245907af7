"""Measure fresh processes. This one imports nothing large, since a child inherits its peak."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FAIRVIEWS = [sys.executable, "-c", "from fairviews.cli import main; main()"]


class Skipped(Exception):
    """A case lacks its data or a package."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the whole process, with its interpreter and input
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class Bench:
    """One case's folder, and the rows of its tables."""

    work: Path
    data: list[Path]
    peer_python: str
    scale: float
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
        self._call("inputs", maker, sys.executable, arguments)

    def job(self, title: str, name: str, python: str = sys.executable, **arguments: Any) -> Run:
        """Run a function of `jobs.py`, which times its own work and not its imports or input."""
        run, output = self._call("jobs", name, python, arguments)
        facts = json.loads(output.splitlines()[-1])
        run = replace(run, seconds=facts.pop("seconds"), cpu_seconds=facts.pop("cpu"), facts=facts)
        self.runs.append((title, run))
        return run

    def command(self, title: str, *command: str, repeats: int = 1) -> Run:
        """Run a whole command, and keep the fastest of `repeats` runs."""
        run = min((self._run(command)[0] for _ in range(repeats)), key=lambda run: run.seconds)
        self.runs.append((title, run))
        return run

    def goal(
        self, what: str, value: float, least: float = 0, most: float | None = None, aside: str = ""
    ) -> None:
        met = "yes" if value >= least and (most is None or value <= most) else "**no**"
        aim = f"at least {least:,g}" if most is None else f"at most {most:,g}"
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
                process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
                stack.callback(process.terminate)
            for _ in range(120):
                time.sleep(0.5)
                if card.exists() and card.stat().st_size:
                    break
            yield json.loads(card.read_text())["address"]

    def markdown(self) -> list[str]:
        lines = []
        if self.runs:
            lines += ["", "| Step | Seconds | CPU seconds | Peak MB | |", "|---|--:|--:|--:|---|"]
        for title, run in self.runs:
            facts = ", ".join(f"{name} {_figure(value)}" for name, value in run.facts.items())
            figures = map(_figure, (run.seconds, run.cpu_seconds, run.peak_mb))
            lines.append(f"| {title} | {' | '.join(figures)} | {facts} |")
        if self.goals:
            lines += ["", "| Goal | Measured | Aim | Met |", "|---|--:|---|---|", *self.goals]
        return lines + [line for remark in self.remarks for line in ("", remark)]

    def _call(self, module: str, name: str, python: str, arguments: Any) -> tuple[Run, str]:
        code = f"from benchmarks.{module} import {name}; {name}(**{arguments!r})"
        return self._run((python, "-c", code))

    def _run(self, command: tuple[str, ...]) -> tuple[Run, str]:
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            streams: dict[str, Any] = {"stdout": output, "stderr": errors}
            env = os.environ | {"PYTHONPATH": path}
            process = subprocess.Popen(command, cwd=self.work, env=env, **streams)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise RuntimeError(f"`{' '.join(command[2:])}`: {errors.read()[-1500:]}")
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            return Run(seconds, usage.ru_utime + usage.ru_stime, peak), output.read()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
