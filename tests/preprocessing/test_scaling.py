import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from fairviews import InputError
from fairviews.preprocessing.columns import fit_encoder
from fairviews.preprocessing.projection import column_moments, fit_projection
from fairviews.preprocessing.scaling import fit_scaler


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("width", [20, 400])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_projection_is_pca_of_standard_scores(rng, width, form):
    signal = rng.standard_normal((150, 3)) * [6, 4, 2] @ rng.standard_normal((3, width))
    table = 1 + signal + rng.standard_normal((150, width))
    ours = fit_projection(form(table), *column_moments(form(table)), 8, rng).scores(form(table))
    exact = PCA(3, svd_solver="full").fit_transform((table - table.mean(0)) / table.std(0))
    np.testing.assert_allclose(np.abs(ours[:, :3]), np.abs(exact), atol=0.02)


def test_a_blank_cell_is_estimated_from_its_row(rng):
    table = rng.standard_normal((300, 1)) + 0.1 * rng.standard_normal((300, 8))
    projection = fit_projection(table, *column_moments(table), 8, rng)
    holed = np.c_[np.full(300, np.nan), table[:, 1:]]
    restored = projection.restore(projection.standardise(holed))
    assert np.square(restored - table).mean(axis=0)[0] < 0.1


def scaled(table, rng, kind=None):
    """The scaler of a table, and the squared distances between its first rows."""
    ids = pd.RangeIndex(table.shape[0])
    encoder = fit_encoder("view", table, ids)
    matrix = encoder.encode(table, ids)
    scaler = fit_scaler(matrix, encoder, False, rng, kind)
    return scaler, pdist(scaler.apply(matrix)[:60], "sqeuclidean")


def test_no_unit_matters_in_a_narrow_view(rng):
    table = np.c_[
        rng.standard_normal((300, 4)), rng.lognormal(size=(300, 3)), rng.random(300) < 0.3
    ]
    other = table * 10.0 ** rng.integers(-6, 7, size=8)
    np.testing.assert_allclose(scaled(other, rng)[1], scaled(table, rng)[1], rtol=1e-3)


def test_a_wide_view_keeps_its_spreads_but_not_one_columns_unit(rng):
    table = rng.standard_normal((1500, 60)) * np.linspace(1, 2, 60)
    table[:, 30] *= 1000
    spreads = table.std(axis=0) * scaled(table, rng)[0].projection.factor
    assert spreads[-5:].mean() / spreads[:5].mean() == pytest.approx(1.85, rel=0.1)
    assert spreads[30] == pytest.approx(np.median(spreads), rel=0.15)


@pytest.mark.parametrize("width", [4, 257, 1000])
def test_wild_rows_do_not_take_over_at_any_width(rng, width):
    table = rng.standard_normal((300, width))
    clean = scaled(table, rng)[0].projection.factor
    table[-3:] = -9999
    assert (scaled(table, rng)[0].projection.factor > clean / 2).all()


def test_counts_are_recognised_and_freed_of_depth(rng):
    counts = rng.poisson(rng.lognormal(4, 1.5, 100) * rng.choice([1, 4], (80, 1))).astype(float)
    scaler = scaled(counts, rng)[0]
    assert scaler.kind == "counts"
    np.testing.assert_allclose(scaler.apply(7 * counts), scaler.apply(counts), atol=1e-3)
    np.testing.assert_allclose(
        scaler.apply(sparse.csr_array(counts)), scaler.apply(counts), atol=1e-3
    )


def test_ratings_and_pixels_are_not_counts(rng):
    ratings = (3 + rng.normal(size=(200, 1)) + rng.normal(size=(200, 40))).round().clip(1, 5)
    pixels = rng.choice([0, 0, 0, 0, 0, 90, 250, 255], (200, 64))
    assert [scaled(table, rng)[0].kind for table in (ratings, pixels)] == ["robust", "robust"]


@pytest.mark.parametrize("kind", ["none", "standard", "log", "clr"])
def test_a_chosen_transform_is_its_formula(rng, kind):
    table = rng.poisson(rng.lognormal(2, 1, 6), (100, 6)).astype(float)
    exact = {
        "none": table,
        "standard": table / table.std(axis=0),
        "log": np.log1p(table),
        "clr": np.log1p(table / np.exp(np.log1p(table).mean(axis=1, keepdims=True))),
    }[kind]
    ours, wanted = scaled(table, rng, kind)[1], pdist(exact[:60], "sqeuclidean")
    np.testing.assert_allclose(ours / ours.mean(), wanted / wanted.mean(), atol=1e-3)


def test_a_logarithm_of_negative_numbers_is_refused(rng):
    with pytest.raises(InputError, match="negative numbers"):
        scaled(rng.standard_normal((50, 3)), rng, "log")


def test_a_sparse_view_is_scaled_as_its_dense_copy(rng):
    table = rng.standard_normal((200, 20)) * (rng.random((200, 20)) < 0.4)
    table[:, 0] = 1000 + rng.standard_normal(200)
    scaler = scaled(table, rng)[0]
    np.testing.assert_allclose(
        scaler.apply(sparse.csr_array(table)), scaler.apply(table), atol=1e-2
    )


def test_only_categories_that_bear_on_nothing_count_for_less(rng):
    size = rng.standard_normal(400)
    table = pd.DataFrame({"size": size, "large": size > 0, "coin": rng.random(400) < 0.5})
    scaler = scaled(table, rng)[0]
    assert scaler.projection.factor[2] < scaler.projection.factor[1] / 5
    assert not scaler.is_unrelated
    assert scaled(pd.DataFrame(rng.choice(list("abc"), (400, 3))), rng)[0].is_unrelated


def test_a_coarsely_rounded_column_weighs_no_more_than_a_standardised_one(rng):
    table = np.c_[
        rng.standard_normal((600, 3)), rng.choice([0, 0.1, 0.2], 600, p=[0.52, 0.47, 0.01])
    ]
    table[:, 0] += 20 * table[:, 3]
    scaler = scaled(table, rng)[0]
    assert (scaler.transform.apply(table).std(axis=0) * scaler.projection.factor)[3] < 1.001
