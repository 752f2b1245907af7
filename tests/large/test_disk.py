import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairviews
from fairviews._utils.errors import InputError
from fairviews.data.blocks import Blocks
from fairviews.data.views import Views
from fairviews.io import opening
from fairviews.io.disk import joining, partitioning, streams
from fairviews.io.disk.spill import spill

N = 900


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """Every file counts as opening, and makes many batches, runs and blocks."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    monkeypatch.setattr(joining, "BLOCK_ROWS", 256)
    monkeypatch.setattr(joining, "_RUN_BYTES", 1)
    monkeypatch.setattr(streams, "_BATCH_CELLS", 1)
    yield
    assert not list(folder.iterdir())


@pytest.fixture
def tables():
    rng = np.random.default_rng(0)
    truth, ids = rng.integers(3, size=N), pd.Index([f"s{i}" for i in range(N)], name="id")
    made = {}
    for name, width in (("a", 4), ("b", 3), ("c", 2)):
        values = 3 * rng.standard_normal((3, width))[truth] + rng.standard_normal((N, width))
        table = pd.DataFrame(values, ids).add_prefix(name)
        made[name] = table.sample(frac=0.75, random_state=width)
    made["about"] = pd.DataFrame({"sex": rng.choice(["F", "M", "NA"], N)}, ids)[50:]
    return made


def write(folder, tables, ending=".csv", index=True):
    paths = [folder / f"{name}{ending}" for name in tables]
    for path, table in zip(paths, tables.values(), strict=True):
        if ending == ".parquet":
            table.to_parquet(path, index=index, row_group_size=200)
        else:
            table.to_csv(path, index=index)
    return paths


def assert_same_as_in_memory(paths, **options):
    expected = fairviews.read(paths, **options)
    with opening.open_files(paths, **options) as blocks:
        assert isinstance(blocks, Blocks)
        assert len(blocks) > 1
        found = Views.concatenate(blocks)
    assert (found.names, found.has_ids) == (expected.names, expected.has_ids)
    assert sorted(found.notes) == sorted(expected.notes)
    assert found.ids.tolist() == expected.ids.tolist()
    pd.testing.assert_frame_equal(found.metadata, expected.metadata, check_index_type=False)
    for name in found.names:
        pd.testing.assert_frame_equal(
            found.table(name), expected.table(name), check_index_type=False
        )


def assert_same_refusal(paths, **options):
    with pytest.raises(InputError) as expected:
        fairviews.read(paths, **options)
    with pytest.raises(InputError) as found, opening.open_files(paths, **options):
        pass
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("ending", [".csv", ".csv.gz", ".parquet"])
def test_files_with_differing_ids_join_as_in_memory(tmp_path, tables, ending):
    tables["b"] = tables["b"].rename(
        index=lambda name: name.upper() if name in tables["a"].index else name
    )
    *paths, about = write(tmp_path, tables, ending)
    assert_same_as_in_memory(paths, metadata=about, sensitive="sex", ignore="a0")


def test_files_without_ids_keep_their_order(tmp_path, tables):
    for name in "ab":
        tables[name].iloc[[5, 600]] = np.nan
        tables[name]["group"] = "x"
    paths = write(tmp_path, {name: tables[name] for name in "ab"}, index=False)
    assert_same_as_in_memory(paths, drop_empty_rows=True, sensitive="group")
    with pytest.raises(InputError, match="Row 6 "), opening.open_files(paths, sensitive="group"):
        pass


def test_ids_that_parquet_stores_as_a_range(tmp_path, tables):
    ranged = {
        name: pd.concat([tables[name]] * 3).set_axis(pd.RangeIndex(start, start + 2025, name="id"))
        for name, start in (("a", 0), ("b", 300))
    }
    assert_same_as_in_memory(write(tmp_path, ranged, ".parquet", index=None))


def test_a_column_with_words_in_one_block_is_text_in_all(tmp_path, tables):
    tables["a"]["grade"] = ["1", "2"] * 330 + ["other"] * 15
    assert_same_as_in_memory(write(tmp_path, {name: tables[name] for name in "ab"}))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: pd.concat([table, table.iloc[[400]]]),
        lambda table: table.rename(index={table.index[500]: None}),
        lambda table: table.rename(index={table.index[500]: table.index[500].replace("s", "s-")}),
        lambda table: table.rename(index="other{}".format),
        lambda table: table.reset_index(drop=True).rename_axis(None)[:-1].set_index("b0"),
    ],
    ids=["twice", "blank", "near miss", "none shared", "no IDs"],
)
def test_refusals_are_those_of_the_memory_route(tmp_path, tables, spoil):
    whole = pd.DataFrame({"x": np.arange(N) / 7}, pd.Index([f"s{i}" for i in range(N)], name="id"))
    assert_same_refusal(write(tmp_path, {"a": whole, "b": spoil(tables["b"])}))


def test_a_flood_of_one_id_is_refused(tmp_path, tables, monkeypatch):
    monkeypatch.setattr(partitioning, "_MOST_ALIKE", 100)
    paths = write(tmp_path, {"a": tables["a"].rename(index=lambda _: "x")})
    with pytest.raises(InputError, match="the ID 'x' in 675 rows"), opening.open_files(paths):
        pass


def test_a_fit_from_disk_is_the_fit_in_memory(tmp_path, tables):
    *paths, about = write(tmp_path, tables, ".parquet")
    options = {"metadata": about, "sensitive": "sex"}
    model = fairviews.MultiViewClustering(3, random_state=0)
    expected = model.fit(fairviews.read(paths, **options), sensitive_features="sex").labels_
    with opening.open_files(paths, **options) as blocks:
        labels = model.fit(blocks, sensitive_features="sex").labels_
        predicted = model.predict(blocks, sensitive_features="sex")
    assert labels.tolist() == predicted.tolist() == expected.tolist()
    with pytest.raises(RuntimeError, match="inside"):
        list(blocks)


def test_small_files_are_read_into_memory(tmp_path, tables, monkeypatch):
    monkeypatch.setattr(opening, "MEMORY_BYTES", 2**20)
    with opening.open_files(write(tmp_path, tables)[:3]) as views:
        assert isinstance(views, Views)


@pytest.mark.parametrize("how", ["mean", "sum", "last"])
@pytest.mark.parametrize("order", [1, -1])
def test_repeated_ids_are_summarised_as_in_memory(tmp_path, tables, how, order):
    visits = pd.concat([tables["b"], tables["b"][::2] + 1]).sample(frac=1, random_state=0)
    visits["kind"] = np.resize(list("uvv"), len(visits))
    paths = write(tmp_path, {"a": tables["a"], "visits": visits.rename(index="{}-x".format)})
    assert_same_as_in_memory(paths[::order], repeated=how, id_pattern=r"s\d+", categorical="kind")


def test_a_long_table_is_pivoted_as_in_memory(tmp_path, tables):
    parts = [tables[name].reset_index().melt("id").assign(view=name) for name in "ab"]
    long = pd.concat(parts)[:-300].set_index("id")
    long.iloc[::50, 1] = -99
    *paths, about = write(tmp_path, {"long": long, "c": tables["c"], "about": tables["about"]})
    options = {"metadata": about, "long": "id,variable,value,view"}
    assert_same_as_in_memory(paths, missing=-99, drop_empty_rows=True, **options)
    assert_same_refusal(paths, **options)


def test_stacked_files_are_as_in_memory(tmp_path, tables):
    parts = {"a1": tables["a"][:300], "b": tables["b"], "a2": tables["a"].iloc[300:, ::-1]}
    assert_same_as_in_memory(write(tmp_path, parts), stack={"a": "a?.csv"}, keep="file")


def test_ids_that_start_others_are_refused_as_in_memory(tmp_path, tables):
    longer = tables["a"].rename(index=lambda name: name + "-01" * name.endswith("7"))
    assert_same_refusal(write(tmp_path, {"a": tables["a"], "b": longer.add_prefix("x")}))


def test_rows_taken_from_a_spilled_block_do_not_keep_its_file_mapped(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((20_000, 3)), columns=["x", "y", "z"])
    load = spill(Views({"a": table}), tmp_path)
    block = load()
    mapped = np.asarray(block.observed("a")).__array_interface__["data"][0]
    names = pa.array(block[np.arange(5)].columns("a").array).buffers()[-1].address
    assert abs(names - mapped) > next(tmp_path.iterdir()).stat().st_size
