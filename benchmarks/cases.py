"""The cases. Each one's docstring heads its tables."""

import sys
from pathlib import Path

from benchmarks.runner import FAIRVIEWS, Bench, Run, Skipped

K = 10
CENSUS = {  # file names, the sensitive column, and what is no feature
    "Adult": (["adult.csv", "adult.csv.gz"], "sex", ["income", "fnlwgt"]),
    "Bank": (["bank-additional-full.csv", "bank-additional-full.csv.gz"], "marital", ["y"]),
    "Credit": (["UCI_Credit_Card.csv", "UCI_Credit_Card.csv.gz"], "SEX", ["default*"]),
}


def _features(bench: Bench, impute_rows: int | None = None) -> Run:
    """Everything that a user does with the default method in Python. Returns the plain fit."""
    plain = bench.job("fit", "fit", k=K)
    bench.job("fair fit", "fit", k=K, fair=True, save=True)
    bench.job("fit, choosing k", "fit", k="auto")
    bench.job("predict one row", "use", method="predict", n_rows=1, repeats=20)
    bench.job("predict all rows", "use", method="predict")
    title = f"impute {impute_rows:,} rows" if impute_rows else "impute"
    bench.job(title, "use", method="impute", n_rows=impute_rows)
    bench.job("save and load", "save_and_load")
    return plain


def _cluster_files(bench: Bench, title: str, ending: str, *more: str) -> Run:
    files = [f"files/{name}.{ending}" for name in "abc"]
    about = ["--metadata", f"files/about.{ending}", "--sensitive", "group"]
    options = ["-k", str(K), "-o", "out", "--overwrite", *more]
    return bench.command(title, *FAIRVIEWS, "cluster", *files, *about, *options)


def _command_line(bench: Bench, ending: str) -> None:
    bench.job(f"read and join {ending}", "read", ending=ending)
    _cluster_files(bench, "`fairviews cluster`", ending)
    files = ["out/model.fairviews", *(f"files/{name}.{ending}" for name in "abc")]
    bench.command("`fairviews predict`", *FAIRVIEWS, "predict", *files, "-o", "new.csv")
    bench.command("`fairviews impute`", *FAIRVIEWS, "impute", *files, "-o", "filled")


def _beside_svd(bench: Bench, impute_rows: int) -> None:
    plain = _features(bench, impute_rows)
    view = next(bench.work.glob("view_0.*")).name
    bench.command("`fairviews cluster`", *FAIRVIEWS, "cluster", view, "-k", str(K), "-o", "out")
    svd = bench.job("`TruncatedSVD(64)`, then a fit", "svd_then_fit", k=K)
    bench.ratio("fit over SVD and fit", plain, svd, most=3)


def small(bench: Bench) -> None:
    """2,000 rows in views of 64, 32 and 16 columns; 30% of the rows lack a view."""
    bench.make("blobs", n_rows=bench.rows(2_000))
    bench.make("files", n_rows=bench.rows(2_000), ending="csv")
    _features(bench)
    _command_line(bench, "csv")
    bench.job("mean filling and k-means", "kmeans", k=K)
    bench.require("torch")
    for estimator in ("ICMVC", "FIMVCDA"):
        bench.job(f"fair fit of `{estimator}`", "fit", k=K, estimator=estimator, fair=True)


def tall(bench: Bench) -> None:
    """100,000 rows of the same kind."""
    bench.make("blobs", n_rows=bench.rows(100_000))
    bench.make("files", n_rows=bench.rows(100_000), ending="parquet")
    _features(bench)
    _command_line(bench, "parquet")


def wide(bench: Bench) -> None:
    """1,000 rows by 50,000 dense columns."""
    bench.make("blobs", n_rows=bench.rows(1_000), widths=[bench.rows(50_000)])
    _beside_svd(bench, 100)


def sparse(bench: Bench) -> None:
    """50,000 rows by 20,000 sparse columns, at 1% density."""
    bench.make("counts", n_rows=bench.rows(50_000), width=20_000)
    _beside_svd(bench, 100)


def peers(bench: Bench) -> None:
    """Scene-15 (4,485 rows, 15 clusters, 30% incomplete), beside iMML and scikit-learn."""
    stored = bench.find("scene15.npz", "Scene-15.mat")
    try:
        bench.make("scene15", folder=stored and str(Path(stored).parent))
    except RuntimeError:
        raise Skipped("Scene-15 could not be loaded. Name its folder with --data.") from None
    ours = bench.job("fit", "fit", k=15, save=True)
    one = bench.job("predict one row", "use", method="predict", n_rows=1, repeats=50)
    bench.ratio("fit over one row's prediction", ours, one, least=100)
    bench.job("mean filling and k-means", "kmeans", k=15)
    bench.require("imml", bench.peer_python)
    bench.job("OPIMC", "peer", bench.peer_python, method="OPIMC", k=15)
    nemo = bench.job("NEMO", "peer", bench.peer_python, method="NEMO", k=15)
    bench.ratio("NEMO's time over the fit's", nemo, ours, least=15)
    bench.goal("the fit's memory over NEMO's", ours.peak_mb / nemo.peak_mb, most=0.25)


def fairness(bench: Bench) -> None:
    """The bound alone; then full real tables in three views, with 5 clusters."""
    for n_rows, k, n_groups, lean in (
        (1_000_000, 10, 2, 0),
        (1_000_000, 10, 2, 0.2),
        (50_000, 100, 2, 0.2),
        (50_000, 10, 50, 0.2),
    ):
        state = "binding" if lean else "already kept"
        title = f"bound {state}: {bench.rows(n_rows):,} rows, {k} clusters, {n_groups} groups"
        bench.job(title, "assignment", n_rows=bench.rows(n_rows), k=k, n_groups=n_groups, lean=lean)
    for name, (files, group, leave_out) in CENSUS.items():
        if not (path := bench.find(*files)):
            bench.remarks.append(f"Skipped {name}: no --data folder holds {files[0]}.")
            continue
        bench.make("census", path=path, group=group, leave_out=leave_out)
        plain = bench.job(f"{name}, plain", "fit", k=5, repeats=2)
        fair = bench.job(f"{name}, fair", "fit", k=5, fair=True, repeats=2)
        bench.ratio(f"{name}: fair over plain", fair, plain, most=1.5)


def csv(bench: Bench) -> None:
    """A million rows of CSV in three files of 8, 6 and 4 columns, with differing IDs."""
    bench.make("files", n_rows=bench.rows(1_000_000), ending="csv", widths=[8, 6, 4])
    ours = bench.job("`fairviews.read`, with the join", "read", ending="csv")
    bare = bench.job("`pandas.read_csv`", "read", ending="csv", bare=True)
    bench.ratio("read over pandas", ours, bare, most=1.5)


def startup(bench: Bench) -> None:
    """Starting the command line."""
    ours = bench.command("`fairviews --help`", *FAIRVIEWS, "--help", repeats=3)
    code = "import sklearn.cluster"
    theirs = bench.command(f"`{code}`", sys.executable, "-c", code, repeats=3)
    bench.ratio("help over the import", ours, theirs, most=0.33)


def million(bench: Bench) -> None:
    """A million rows in views of 64, 32 and 16 columns. On Dask, the peak is the client's."""
    bench.make("blobs", n_rows=bench.rows(1_000_000))
    size = sum(path.stat().st_size for path in bench.work.glob("view_*")) / 1e6
    ours = bench.job("fair fit", "fit", k=K, fair=True, save=True)
    bench.job("predict all rows", "use", method="predict")
    page = bench.job("report", "report", k=K)
    bench.goal("report over its fit", page.seconds / page.facts["its fit's seconds"], most=1)
    theirs = bench.job("mean filling and k-means, ten starts", "kmeans", k=K)
    bench.ratio("k-means' time over the fit's", theirs, ours, least=2)
    bench.goal("peak MB beyond the input", ours.peak_mb - size, most=1000)
    with bench.cluster() as address:
        dask = bench.job("fair fit on two Dask workers", "fit_on_dask", k=K, address=address)
    bench.goal("ARI of Dask's labels and the local ones", dask.facts["ARI with local"], least=0.99)


def files(bench: Bench) -> None:
    """The same million rows as three Parquet files with differing IDs, and one of groups."""
    bench.make("files", n_rows=bench.rows(1_000_000), ending="parquet")
    _cluster_files(bench, "`fairviews cluster`", "parquet")
    with bench.cluster() as address:
        _cluster_files(bench, "the same with `--scheduler`", "parquet", "--scheduler", address)


def ten_million(bench: Bench) -> None:
    """Ten million such rows from disk, beside one million. Needs 15 GB of temporary space."""
    runs = []
    for n_rows in map(bench.rows, (1_000_000, 10_000_000)):
        bench.make("files", n_rows=n_rows, ending="parquet")
        runs.append(_cluster_files(bench, f"`fairviews cluster`, {n_rows:,} rows", "parquet"))
    bench.ratio("ten million's time over one million's", runs[1], runs[0], most=12)
    bench.goal("peak MB", runs[1].peak_mb, most=3000)


_ALL = (small, tall, wide, sparse, peers, fairness, csv, startup, million, files, ten_million)
CASES = {case.__name__.replace("_", "-"): case for case in _ALL}
SLOW = ("ten-million",)
