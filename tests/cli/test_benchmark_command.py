import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairviews.experiments import grid, traces

LINE = "benchmark --folder sets --method concat --seeds 2 -o out"


@pytest.fixture
def sets(run):
    def write(name="blobs", seed=0):
        rng, labels = np.random.default_rng(seed), np.arange(60) % 2
        views = {f"view_{v}": 9 * labels[:, None] + rng.normal(size=(60, 3)) for v in range(2)}
        np.savez(f"sets/{name}.npz", **views, labels=labels, groups=np.arange(60) // 30)

    Path("sets").mkdir()
    write()
    return write


@pytest.fixture
def fits(monkeypatch):
    done, measure = [], grid.Run.measure
    monkeypatch.setattr(grid.Run, "measure", lambda run: done.append(run) or measure(run))
    return done


def test_a_benchmark_writes_results_and_resumes(run, sets, fits):
    first = run(f"{LINE} --rate 0")
    assert "100.0 ± 0.0" in first.out
    assert Path("out/results.md").read_text(encoding="utf-8") == first.out
    assert Path("out/results.png").read_bytes().startswith(b"\x89PNG")
    with Path("out/runs.csv").open("a") as log:
        log.write("blobs,concat,row,0.5,0,cut sho")
    assert run(f"{LINE} --rate 0 --rate 0.5").status == 0
    assert [fit.rate for fit in fits] == [0, 0, 0.5, 0.5]
    assert pd.read_csv("out/results.csv")["row_rate"].tolist() == [0, 0, 0.5, 0.5]
    sets(seed=1)
    run(f"{LINE} --rate 0")
    assert len(fits) == 6


def test_a_method_that_fails_is_listed_and_the_others_finish(run, sets):
    outcome = run(f"{LINE} --method sklearn.cluster.KMeans:max_rows=10")
    assert outcome.status == 0
    assert "on blobs: not run on more than max_rows=10" in outcome.out
    assert pd.read_csv("out/results.csv")["nmi"].notna().tolist() == [True, True, False, False]


def test_a_benchmark_in_which_nothing_works_fails(refused, sets):
    assert "min_balance" in refused("benchmark --folder sets --method default:min_balance=7 -o out")


def test_a_network_stopped_halfway_is_no_result(run, sets, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.Tensor, "backward", lambda *_: signal.raise_signal(signal.SIGINT))
    assert run(f"{LINE} --method fimvc-da").status == 130
    assert pd.read_csv("out/runs.csv")["method"].tolist() == ["concat", "concat"]


def test_bad_benchmarks_are_refused_before_any_fit(refused, sets, fits):
    for more, named in [
        ("--study nothing", "icmvc-table"),
        ("--method nothing.Such", "cannot be imported"),
        ("--method default:colour=red", "colour"),
        ("--data nothing", "no data set"),
        ("--rate 0.1 --rate 30", "between 0 and 1"),
    ]:
        assert named in refused(f"{LINE} {more}")
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    assert "not from a benchmark" in refused(LINE)
    assert not fits


def test_the_map_study(run, sets, monkeypatch):
    monkeypatch.setattr(traces, "MAP_ROWS", 20)
    run("benchmark --study fimvcda-map --folder sets --data blobs --method default -o out")
    places = pd.read_csv("out/fimvcda-map.csv")
    assert places.groupby("method")["x"].count().to_dict() == {"default": 20, "input": 20}


def test_the_convergence_study(run, sets):
    pytest.importorskip("torch")
    method = "--method fimvc-da:max_epochs=3"
    outcome = run(f"benchmark --study fimvcda-convergence --data sets/blobs.npz {method} -o out")
    assert "Total loss" in outcome.out
    assert pd.read_csv("out/fimvcda-convergence.csv")["epoch"].tolist() == [1, 2, 3]
