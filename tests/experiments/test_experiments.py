import numpy as np
import pandas as pd
import pytest

from fairviews import Views
from fairviews.datasets import Dataset
from fairviews.experiments import grid, tables
from fairviews.experiments.methods import as_arrays, parse_methods
from fairviews.experiments.studies import STUDIES

LABELS = np.arange(40) % 2
NOISE = np.random.default_rng(0).normal(size=(40, 2))
DATA = Dataset(
    Views([100 * NOISE, LABELS[:, None] + NOISE[::-1] / 50]), LABELS, np.arange(40) // 20
)


class Recorder:
    """An estimator in the manner of iMML's."""

    calls = []  # noqa: RUF012

    def __init__(self, n_clusters, random_state, depth=0):
        self.settings = n_clusters, random_state, depth

    def fit_predict(self, Xs):
        self.calls.append((self.settings, Xs))
        return LABELS


def test_variants_expand_to_every_combination():
    methods = parse_methods("kmeans:n_init=1/2,init=random/k-means++")
    assert len(methods) == 4
    assert methods[1].name == "kmeans:n_init=1,init=k-means++"
    assert methods[2].build(3, 7).get_params().items() >= {"n_init": 2, "random_state": 7}.items()


def test_an_imported_estimator_gets_arrays_with_nan_rows_and_the_same_masks(monkeypatch):
    monkeypatch.setattr(np, "Recorder", Recorder, raising=False)
    methods = parse_methods("numpy.Recorder:depth=1/2,scale=rows")
    rows = [run.measure() for run in grid.plan({"data": DATA}, methods, [0.5], "row", 1)]
    (settings, first), (_, second) = Recorder.calls
    assert settings == (2, 0, 1)
    assert sum(np.isnan(view).all(axis=1).sum() for view in first) == 20
    assert np.nanmax(np.abs(np.linalg.norm(first[0], axis=1) - 1)) < 1e-9
    assert np.array_equal(first, second, equal_nan=True)
    assert rows[0].items() >= {"acc": 100, "cell_rate": 0.25, "share_balance": 0.5}.items()


def test_the_best_view_ignores_the_loud_view_that_concatenation_follows():
    methods = parse_methods("best-view") + parse_methods("concat")
    best, joined = (run.measure()["acc"] for run in grid.plan({"": DATA}, methods, [0], "row", 1))
    assert best == 100
    assert joined < 70


def test_categories_become_indicators_for_the_baselines():
    views = Views([pd.DataFrame({"x": [1, 2], "kind": ["a", "b"]})])
    assert as_arrays(views, "none")[0].tolist() == [[1, 1, 0], [2, 0, 1]]


def test_a_table_averages_only_sets_that_every_method_ran():
    scores = {"a": [10, 20, 1, 1], "b": [30, 40, 3, 3], "c": [90, 90, 5, np.nan]}
    rows = [
        {"data": data, "method": "xy"[n // 2], "seed": n % 2, "nmi": nmi, "rate": "0", "per": "row"}
        for data, values in scores.items()
        for n, nmi in enumerate(values)
    ]
    text = tables.results_table(pd.DataFrame(rows, columns=grid.COLUMNS), ["nmi", "share_balance"])
    lines = {" ".join(line.split()) for line in text.splitlines()}
    assert {"| a | x | 15.0 ± 7.1 |", "| c | y | – |"} <= lines
    assert "| mean of 2 sets | x | 25.0 ± 7.1 |" in lines


@pytest.mark.parametrize("name", [name for name in STUDIES if name != "peers"])
def test_every_study_names_real_methods_and_parameters(name):
    pytest.importorskip("torch")
    for text in STUDIES[name].methods:
        for method in parse_methods(text, preset="paper"):
            assert getattr(method.build(2, 0), "preset", "paper") == "paper"
