"""Files all the way to clusters, saved models and filled tables."""

import numpy as np
import pandas as pd
import pytest

from fairviews import MultiViewClustering, load, read
from fairviews.metrics import ari

N = 240
TRUTH = np.arange(N) % 3


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(N)],
            "income": (1e4 * (TRUTH * 6 + rng.normal(size=N))).round(),
            "share": 1e-4 * ((TRUTH == 1) * 6 + rng.normal(size=N)),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(TRUTH * 300 + rng.integers(0, 90, N), "D"),
            "job": np.array(["cook", "nurse", "pilot"])[TRUTH],
            "blood": np.where(np.arange(N) < 4, "rare", "usual"),
            "noise": rng.normal(size=N),
            "site": "north",
            "remark": [f"seen on day {row}" for row in range(N)],
        }
    )


def fit(views):
    return MultiViewClustering(3, random_state=0).fit(views)


def test_mixed_columns_cluster_and_a_saved_model_fills_and_labels_one_row(people, write, tmp_path):
    model = fit(read(write("a.csv", people.to_csv(index=False))))
    assert ari(TRUTH, model.labels_) > 0.95
    assert all(name in " ".join(model.notes_) for name in ("site", "remark"))
    model.save(tmp_path / "m.fairviews")
    model = load(tmp_path / "m.fairviews")
    row = people[5:6].iloc[:, ::-1].assign(job="?")
    new = read(write("a.csv", row.to_csv(index=False)))
    assert model.predict(new)[0] == model.predict({"a": people.set_index("id")})[5]
    assert model.impute(new)["a"]["job"].tolist() == ["pilot"]


def test_empty_and_constant_views_are_left_out_and_copied_rows_work(people, write):
    copies = pd.concat([people, people.assign(id=people["id"] + "b")])
    model = fit(
        read(
            write("a.csv", copies.to_csv(index=False)),
            write("flat.csv", copies[["id", "site"]].to_csv(index=False)),
            write("none.csv", "id,x\n"),
        )
    )
    assert model.view_names_ == ("a",)
    assert all(f"view {name} is left out" in " ".join(model.notes_) for name in ("flat", "none"))
    np.testing.assert_array_equal(model.labels_[:N], model.labels_[N:])


def test_the_order_of_a_second_file_changes_nothing(people, write):
    first = write("a.csv", people[["id", "income", "share"]][:200].to_csv(index=False))
    second = people[["id", "job", "joined", "noise"]][40:]
    one, two = (
        fit(read(first, write("b.csv", table.to_csv(index=False))))
        for table in (second, second.sample(frac=1, random_state=0))
    )
    assert one.ids_.equals(two.ids_)
    np.testing.assert_array_equal(one.embedding_, two.embedding_)
