import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.special import expit

from fairviews import InputError, datasets
from fairviews.datasets import generators, load_dataset, make_mask, sources


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 300), st.integers(2, 6), st.floats(0, 1), st.integers(0, 99))
def test_a_mask_meets_its_rate_and_leaves_every_row_a_view(n_rows, n_views, share, seed):
    by_row = make_mask(n_rows, n_views, share, random_state=seed)
    rate = share * ((n_views - 1) / n_views)
    by_cell = make_mask(n_rows, n_views, rate, per="cell", random_state=seed)
    assert by_row.present.any(axis=1).all()
    assert by_cell.present.any(axis=1).all()
    assert abs(by_row.row_rate - share) <= 0.51 / n_rows
    assert abs(by_cell.cell_rate - rate) <= 0.51 / (n_rows * n_views)


def test_with_two_views_a_quarter_of_the_cells_is_half_of_the_rows():
    mask = make_mask(4000, 2, 0.25, per="cell", random_state=0)
    assert mask.row_rate == 0.5
    assert mask.present.mean(axis=0) == pytest.approx(0.75, abs=0.02)


def test_a_mask_can_depend_on_the_group():
    groups = np.repeat(["f", "m"], [200, 100])
    present = make_mask(300, 3, {"f": 0.6, "m": 0.2}, groups=groups, random_state=0).present
    lacking = ~present.all(axis=1)
    assert (lacking[:200].sum(), lacking[200:].sum()) == (120, 20)
    with pytest.raises(InputError, match="every group"):
        make_mask(300, 3, {"f": 0.6}, groups=groups)


@pytest.mark.parametrize(
    ("n_views", "rate", "per"), [(2, 0.6, "cell"), (2, 30, "row"), (1, 0.1, "row"), (2, 0, "view")]
)
def test_a_rate_that_cannot_be_made_is_refused(n_views, rate, per):
    with pytest.raises(InputError, match="missing rate"):
        make_mask(10, n_views, rate, per=per)


def test_a_folder_gives_views_in_numeric_order_and_stored_masks(tmp_path):
    masks = np.stack([make_mask(8, 11, 0.5, random_state=s).present for s in (70, 71)])
    views = {f"view_{v}": np.full((8, 2), v) for v in range(11)}
    np.savez(tmp_path / "own.npz", **views, labels=np.arange(8) % 2, present_57=masks)
    data = load_dataset("own", tmp_path)
    assert data.views.names == tuple(views)
    assert (data.n_classes, data.groups) == (2, None)
    assert np.array_equal(data.incomplete(0.57, seed=1).present, masks[1])
    assert (~data.incomplete(0.57, seed=2).present.all(axis=1)).sum() == 5


def test_a_set_that_is_incomplete_by_nature_is_left_as_it_is(tmp_path):
    second = np.array([[1.0], [np.nan], [2]])
    np.savez(tmp_path / "own.npz", view_0=np.eye(3), view_1=second, labels=[0, 1, 1])
    assert load_dataset("own", tmp_path).incomplete(0.9).present.sum() == 5


def test_what_cannot_be_loaded_is_named(tmp_path):
    np.savez(tmp_path / "bare.npz", view_0=np.eye(3))
    np.savez(tmp_path / "short.npz", view_0=np.eye(3), labels=[0, 1])
    np.savez(tmp_path / "blank.npz", view_0=np.eye(3), labels=[0, 1, np.nan])
    (tmp_path / "text.npz").write_text("not an archive")
    for name, message in [
        ("bare", "labels"),
        ("short", "3 rows"),
        ("blank", "3 rows"),
        ("text", "text.npz"),
        ("nothing", "no data set"),
        ("msrc", "MSRC_v1.mat"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(name, tmp_path)
    with pytest.raises(InputError, match="no pinned download"):
        load_dataset("bank")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A stand-in for MSRC on a local server, at the pinned path and under its own checksum."""
    source = sources.SOURCES["msrc"]
    file = tmp_path / "site" / source.address / source.file
    file.parent.mkdir(parents=True)
    views = {f"msr{v}": np.random.default_rng(v).random((12, v + 1)) for v in range(1, 6)}
    savemat(file, views | {"truth": np.arange(12)[:, None] % 3 + 1})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        pinned = replace(source, sha256=hashlib.sha256(file.read_bytes()).hexdigest())
        monkeypatch.setitem(sources.SOURCES, "msrc", pinned)
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FAIRVIEWS_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_download_is_cached_and_equals_the_file_in_a_folder(served):
    local, fetched = load_dataset("msrc", served.parent), load_dataset("msrc")
    served.unlink()
    for data in (local, fetched, load_dataset("msrc")):
        assert [len(data.views.columns(name)) for name in data.views.names] == [3, 4]
        assert data.n_classes == 3


def test_a_download_with_the_wrong_checksum_is_refused_and_not_kept(served, tmp_path):
    served.write_bytes(served.read_bytes() + b"x")
    with pytest.raises(InputError, match="SHA256"):
        load_dataset("msrc")
    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_says_what_to_do(served):
    served.unlink()
    with pytest.raises(InputError, match="Name a folder"):
        load_dataset("msrc")


def test_noisy_mnist_pairs_each_image_with_another_of_its_class():
    labels = np.arange(12) % 3
    data = datasets.make_noisy_mnist(255 * np.eye(12), labels)
    clean, noisy = map(data.views.observed, data.views.names)
    partner = noisy.argmax(axis=1)
    assert np.array_equal(clean, np.eye(12))
    assert np.array_equal(labels[partner], labels)
    assert (partner != np.arange(12)).all()
    assert 0 <= noisy.min() < noisy.max() == 1


def test_zafars_group_leans_on_the_class():
    data = datasets.make_zafar(4000)
    assert data.labels.sum() == 2000
    assert data.groups[data.labels == 1].mean() > 0.6
    assert data.groups[data.labels == 0].mean() < 0.35


def test_credit_follows_its_recipe(tmp_path):
    ages = np.arange(1300)
    status = np.r_[[-2] * 1200, [2] * 50, [5] * 50]
    table = pd.DataFrame({"ID": ages + 1, "SEX": ages % 2 + 1, "AGE": ages % 60, "PAY_0": status})
    table.to_csv(tmp_path / "UCI_Credit_Card.csv.gz", index=False)
    data = load_dataset("credit", tmp_path)
    standard = (table["AGE"] - table["AGE"].mean()) / table["AGE"].std(ddof=0)
    assert np.bincount(data.labels).tolist() == [1000, 0, 0, 0, 50]
    assert np.allclose(data.views.observed("view_0")[:1000, 0], expit(standard[:1000] - 1))
    assert data.views.shape == (1050, 2)


def test_bank_keeps_the_married_and_the_single():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 9, (90, 12)), columns=generators.BANK_COLUMNS)
    table["job"] = rng.choice(["chef", "clerk"], 90)
    table["marital"], table["y"] = ["married", "single", "divorced"] * 30, ["no", "yes"] * 45
    data = datasets.make_bank(table)
    assert data.views.shape == (60, 24)
    assert set(data.groups) == {"married", "single"}
    assert np.allclose(data.views.observed("view_1").max(axis=0), 1)
