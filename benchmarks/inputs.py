"""The benchmarks' inputs, written into the current folder by a process of their own."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy import sparse

WIDTHS = (64, 32, 16)
SHARES = [0.005] + [0.995 / 9] * 9  # ten clusters, one of them rare


def _centres(widths):
    rng = np.random.default_rng(0)
    return [1.2 * rng.standard_normal((len(SHARES), width), "f4") for width in widths]


def _draw(n_rows, centres, rng):
    """Views of which 30% of the rows lack one, the true clusters, and groups that lean on them."""
    truth = rng.choice(len(SHARES), n_rows, p=SHARES)
    views = [c[truth] + rng.standard_normal((n_rows, c.shape[1]), "f4") for c in centres]
    lost = np.where(rng.random(n_rows) < 0.3, rng.integers(len(views), size=n_rows), -1)
    for number, view in enumerate(views if len(views) > 1 else ()):
        view[lost == number] = np.nan
    return views, truth, rng.random(n_rows) < np.where(truth % 2, 0.43, 0.37)


def _save(views, truth, groups):
    for number, view in enumerate(views):
        if sparse.issparse(view):
            sparse.save_npz(f"view_{number}.npz", view, compressed=False)
        else:
            np.save(f"view_{number}.npy", view)
    np.save("truth.npy", truth)
    np.save("groups.npy", groups)


def blobs(n_rows, widths=WIDTHS):
    _save(*_draw(n_rows, _centres(widths), np.random.default_rng(1)))


def counts(n_rows, width):
    """One sparse view of 1% density, in which each cluster favours a tenth of the columns."""
    rng = np.random.default_rng(1)
    _, truth, groups = _draw(n_rows, _centres([1]), rng)
    columns = rng.integers(width, size=(n_rows, width // 100), dtype=np.int32)
    favoured = rng.random(columns.shape) < 0.3
    columns = np.where(favoured, columns // 10 * 10 + truth[:, None], columns).astype(np.int32)
    starts = np.arange(n_rows + 1, dtype=np.int32) * columns.shape[1]
    view = sparse.csr_array((np.ones(columns.size, "f4"), columns.ravel(), starts), (n_rows, width))
    view.sum_duplicates()
    _save([view], truth, groups)


def files(n_rows, ending, widths=WIDTHS):
    """A file a view, each with its own IDs in its own order, and a file of groups."""
    shutil.rmtree("files", ignore_errors=True)
    Path("files").mkdir()
    rng, centres, writers = np.random.default_rng(1), _centres(widths), {}
    writer = pyarrow.parquet.ParquetWriter if ending == "parquet" else pyarrow.csv.CSVWriter
    options = {"use_dictionary": False} if ending == "parquet" else {}
    n_parts = -(-n_rows // 250_000)
    with ExitStack() as stack:
        for part in range(n_parts):
            numbers = np.arange(part, n_rows, n_parts)
            views, truth, groups = _draw(len(numbers), centres, rng)
            ids = pa.array(np.char.add("p", numbers.astype(str)))
            tables = {"about": pa.table({"id": ids, "group": groups, "truth": truth})}
            for name, view in zip("abc", views, strict=False):
                rows = rng.permutation(np.flatnonzero(~np.isnan(view[:, 0])))
                columns = {f"{name}{i}": x for i, x in enumerate(view[rows].round(4).T)}
                tables[name] = pa.table({"id": ids.take(rows)} | columns)
            for name, table in tables.items():
                if name not in writers:
                    opened = writer(f"files/{name}.{ending}", table.schema, **options)
                    writers[name] = stack.enter_context(opened)
                writers[name].write_table(table)


def scene15(folder):
    from fairviews.datasets import load_dataset

    data = load_dataset("scene15", folder)
    views = data.incomplete(0.3, 0)
    _save([views.table(name).to_numpy("f4") for name in views.names], data.labels, data.labels % 2)


def census(path, group, leave_out):
    """A real table in three views. The smaller group loses views three times as often."""
    import fairviews

    views = fairviews.read(path, sensitive=group, ignore=leave_out)
    table, groups = views.table(views.names[0]), views.metadata[group]
    rng = np.random.default_rng(0)
    rate = np.where(groups == groups.value_counts().index[0], 0.15, 0.45)
    lost = np.where(rng.random(len(table)) < rate, rng.integers(3, size=len(table)), -1)
    for number in range(3):
        table.iloc[lost != number, number::3].to_parquet(f"view_{number}.parquet", index=True)
    pd.DataFrame({"group": groups}).to_parquet("groups.parquet", index=True)
