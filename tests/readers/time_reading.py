"""Time `fairviews.read` on a million rows of CSV, against bare `pandas.read_csv`."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairviews import read

N_ROWS = 1_000_000


def write_tables(folder: Path, n_columns: int) -> list[Path]:
    """Three tables with text IDs, each shuffled and lacking a tenth of the rows."""
    rng = np.random.default_rng(0)
    ids = pa.array([f"sample-{row:07}" for row in range(N_ROWS)])
    paths = [folder / f"{name}.csv" for name in "abc"]
    for path in paths:
        rows = rng.permutation(N_ROWS)[: N_ROWS * 9 // 10]
        columns = {f"{path.stem}{c}": rng.normal(size=len(rows)).round(5) for c in range(n_columns)}
        pyarrow.csv.write_csv(pa.table({"id": ids.take(rows), **columns}), path)
    return paths


def seconds(task: Callable[[], object]) -> np.ndarray:
    """The wall and CPU seconds of the best of three runs."""
    runs = []
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        task()
        runs.append([time.perf_counter(), time.process_time()] - start)
    return np.min(runs, axis=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        paths = write_tables(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 10)
        bare = seconds(lambda: [pd.read_csv(path) for path in paths])
        ours = seconds(lambda: read(paths))
    for clock, one, two in zip(("wall", "CPU"), bare, ours, strict=True):
        print(f"{clock}: pandas {one:.2f} s, fairviews {two:.2f} s, ratio {two / one:.2f}")
