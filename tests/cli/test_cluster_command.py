import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fairviews
from fairviews.report import Report

pytestmark = pytest.mark.usefixtures("no_page")
FILES = "cluster rna.csv protein.csv --metadata about.csv"
RESULTS = {"clusters.csv", "markers.csv", "summary.json", "model.fairviews", "report.html"}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr(fairviews.MultiViewClustering, "fit", lambda *_, **__: pytest.fail("fit"))


def test_a_run_writes_its_files_and_keeps_the_bound(fair_run):
    assert set(contents(fair_run)) == RESULTS | {"moved.SENSITIVE.csv"}
    assert "--sensitive sex" in (fair_run / "report.html").read_text(encoding="utf-8")
    clusters = pd.read_csv(fair_run / "clusters.csv", dtype={"patient": str})
    assert list(clusters) == ["patient", "cluster", "confidence", "has_rna", "has_protein"]
    assert clusters["patient"].tolist() == [f"{n:03}" for n in range(90)]
    assert clusters["has_protein"].tolist() == [0] * 15 + [1] * 75
    counts = pd.crosstab(clusters["cluster"], pd.read_csv(fair_run.parent / "about.csv")["sex"])
    even = counts.sum(axis=1).to_numpy()[:, None] * counts.sum().to_numpy() / 90
    assert (counts >= 0.95 * even - 2).all(axis=None)
    sizes = [cluster["rows"] for cluster in summary(fair_run)["clusters"]]
    assert sizes == counts.sum(axis=1).tolist()


def test_k_is_chosen_and_the_same_command_gives_the_same_result(run):
    outcome = run(f"{FILES} --labels kind -o out")
    assert (outcome.status, outcome.err) == (0, "")
    assert summary()["n_clusters"] == 3
    for words in ("Weight", "rna, protein", "do not follow", "ACC 1.000"):
        assert words in outcome.out
    before = contents("out")
    assert run(f"{FILES} --labels kind -o out --overwrite").status == 0
    assert contents("out") == before


def test_the_summary_shows_balance_with_and_without_the_bound(run):
    outcome = run(f"{FILES} --sensitive sex --sensitive age --min-balance 0.9 -k 3 -o out")
    assert "with the bound of 0.9" in outcome.out
    assert "without the bound" in outcome.out
    assert len(summary()["fairness"]["groups"]) == 4


def test_an_audit_measures_the_groups_and_changes_nothing(run):
    run(f"{FILES} -k 3 -o plain")
    assert "with no bound" in run(f"{FILES} --sensitive sex --audit-only -k 3 -o out").out
    assert contents("out")["clusters.csv"] == contents("plain")["clusters.csv"]
    assert summary()["fairness"]["balance"]["relative"] < 0.7


def test_view_weights_can_be_set(run):
    run(f"{FILES} -k 3 --view-weight rna=3 --view-weight protein=1 -o out")
    assert [view["weight"] for view in summary()["views"]] == pytest.approx([0.75, 0.25])


def test_rows_without_ids_are_numbered_in_the_files_order(run):
    pd.read_csv("rna.csv").drop(columns="patient").to_csv("bare.csv", index=False)
    run("cluster bare.csv -k 3 -o out")
    clusters = pd.read_csv("out/clusters.csv")
    assert clusters["row"].tolist() == list(range(1, 76))
    assert clusters["cluster"].tolist() == clusters["cluster"][:3].tolist() * 25


def test_users_text_stays_text_on_the_terminal_and_in_a_spreadsheet(run):
    table = pd.read_csv("rna.csv", dtype=str)
    table.loc[:3, "patient"] = ["=1+1", "<script>", 'a,"b"', "-7"]
    table.rename(columns={"patient": "=id"}).to_csv("[bold]x.csv", index=False)
    outcome = run("cluster [bold]x.csv --id =id -k 3 -o out")
    assert "[bold]x" in outcome.out
    clusters = pd.read_csv("out/clusters.csv", dtype=str)
    assert clusters["'=id"][:5].tolist() == ["'=1+1", "<script>", 'a,"b"', "-7", "004"]


@pytest.mark.usefixtures("no_fit")
@pytest.mark.parametrize(
    ("more", "named"),
    [
        ("[/absent].csv", "[/absent].csv"),
        ("-k three", "three"),
        ("-k 0", "-k"),
        ("--sensitive gender", "gender"),
        ("--min-balance 0.8", "--sensitive"),
        ("--audit-only", "--sensitive"),
        ("--sensitive sex --min-balance 95", "between 0 and 1"),
        ("--sensitive sex --min-balance 0.9 --audit-only", "no bound"),
        ("--view-weight rna", "NAME=WEIGHT"),
        ("--view-weight rna=-1", "0 or more"),
        ("--view a=x* --view a=y*", "twice"),
        ("--preset paper", "--method"),
        ("--id patient --no-id", "not both"),
    ],
)
def test_bad_options_are_refused_before_the_fit_and_leave_nothing(refused, more, named):
    assert named in refused(f"{FILES} {more} -o new/out")
    assert not Path("new").exists()


def test_more_clusters_than_rows_are_refused(refused):
    assert "500" in refused(f"{FILES} -k 500 -o out")


def test_a_missing_extra_is_named(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "[neural]" in refused(f"{FILES} --method icmvc -o out")


def test_the_folder_is_checked_before_the_input(refused):
    assert "rna.csv/out" in refused("cluster absent.csv -o rna.csv/out")
    Path("out").mkdir()
    Path("out/summary.json").write_text("mine")
    assert "--overwrite" in refused("cluster absent.csv -o out")
    assert contents("out") == {"summary.json": b"mine"}


@pytest.mark.usefixtures("no_fit")
def test_an_input_is_never_overwritten(refused):
    Path("rna.csv").rename("clusters.csv")
    assert "input" in refused("cluster clusters.csv -o . --overwrite")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_the_old_results_whole(run, monkeypatch, stop):
    Path("out").mkdir()
    for name in RESULTS:
        Path("out", name).write_text("old")
    monkeypatch.setattr(Report, "write", lambda *_: os.kill(os.getpid(), stop))
    assert run(f"{FILES} -k 2 -o out --overwrite").status == 128 + stop
    assert contents("out") == dict.fromkeys(RESULTS, b"old")


def test_inspect_shows_views_overlap_and_what_is_left_out(run):
    pd.read_csv("rna.csv", dtype=str).assign(batch="1").to_csv("rna.csv", index=False)
    outcome = run("inspect rna.csv protein.csv --metadata about.csv --sensitive sex")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert {"rna 75 6 4 1 0 0", "rna, protein 60 67%", "Groups: F, M"} <= set(lines)
    assert any(line.startswith("- rna: batch") for line in lines)


def test_the_demo_beats_mean_filling_and_says_that_its_group_is_synthetic(run):
    Path("fairviews-demo").mkdir()
    outcome = run("demo")
    assert "synthetic" in outcome.out
    assert set(contents("fairviews-demo-2/fair")) >= RESULTS
    assert "top.csv" in contents("fairviews-demo-2/input")
    (baseline,) = (line for line in outcome.out.splitlines() if line.startswith("mean filling"))
    assert summary("fairviews-demo-2")["scores"]["acc"] > float(baseline.split()[-3])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fairviews", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "torch", "matplotlib"}
    assert "cluster" in done.stdout


def test_a_neural_command_ends_without_a_list_of_leaks(run):
    pytest.importorskip("torch")
    words = f"{FILES} --method icmvc --device cpu -k 3 -o out".split()
    command = [sys.executable, "-m", "fairviews", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr


@pytest.mark.parametrize("method", ["icmvc", "fimvc-da"])
def test_a_neural_method_clusters_and_predicts(run, method):
    pytest.importorskip("torch")
    assert run(f"{FILES} --method {method} --device cpu --labels kind -k 3 -o out").status == 0
    assert summary()["method"] == method.upper().replace("-", "")
    assert summary()["scores"]["acc"] > 0.9
    assert run("predict out/model.fairviews rna.csv protein.csv -o new.csv").status == 0
    assert pd.read_csv("new.csv")["cluster"].equals(pd.read_csv("out/clusters.csv")["cluster"])


def test_a_dask_cluster_gives_the_same_files(run):
    distributed = pytest.importorskip("distributed")

    def work(out, *more):
        new = f"{out}/model.fairviews rna.csv protein.csv"
        assert run(f"{FILES} --sensitive sex -k 3 -o {out}", *more).status == 0
        assert run(f"predict {new} -o {out}/new.csv", *more).status == 0
        assert run(f"impute {new} -o {out}", *more).status == 0
        return {name: data for name, data in contents(out).items() if name.endswith(".csv")}

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        assert work("dask", "--scheduler", cluster.scheduler_address) == work("local")
