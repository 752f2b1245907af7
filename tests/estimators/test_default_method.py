"""The default method on planted data of the kinds that break simpler recipes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import blobs, hide, planted
from scipy import sparse
from threadpoolctl import threadpool_limits

from fairviews import InputError, MultiViewClustering, metrics
from fairviews._utils import threads


def fit(views, k, groups=None, **settings):
    return MultiViewClustering(k, random_state=0, **settings).fit(views, sensitive_features=groups)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_views_that_share_nothing_and_doubt_where_one_is_absent(rng):
    truth = rng.integers(4, size=800)
    views = hide([blobs(truth // 2, 20, rng), blobs(truth % 2, 20, rng)], 0.2, rng)
    model, whole = fit(views, 4), ~np.isnan(views[0] + views[1]).any(axis=1)
    assert metrics.acc(truth[whole], model.labels_[whole]) > 0.98
    assert model.confidence_[~whole].mean() < model.confidence_[whole].mean() - 0.1


@pytest.mark.parametrize("n_rows", [2000, 60_000])
def test_a_rare_cluster_is_found(rng, n_rows):
    truth = rng.choice(4, n_rows, p=[0.65, 0.25, 0.09, 0.01])
    labels = fit(hide([blobs(truth, 20, rng), blobs(truth, 15, rng)], 0.3, rng), 4).labels_
    assert metrics.ari(truth, labels) > 0.99


def test_a_noise_view_gets_no_weight(rng):
    views, truth, _ = planted(400)
    model = fit([*views, rng.standard_normal((400, 100))], 3)
    assert metrics.acc(truth, model.labels_) > 0.99
    assert model.view_weights_[2] < 0.02


def test_copies_units_and_blank_cells(rng):
    views, truth, _ = planted(300, k=4)
    rows = np.r_[np.arange(300), np.repeat(np.arange(6), 50)]
    views = [x * 10 ** rng.uniform(-3, 3, x.shape[1]) for x in views]
    views = [np.where(rng.random(x.shape) < 0.1, np.nan, x)[rows] for x in views]
    assert metrics.acc(truth[rows], fit(views, 4).labels_) > 0.98


def test_clusters_ignore_which_view_is_missing():
    views, truth, _ = planted(600, k=4, rate=0.9)
    labels = fit(views, 4).labels_
    assert metrics.acc(truth, labels) > 0.97
    assert metrics.missing_pattern_nmi(labels, views) < 0.02


def test_wide_sparse_counts_beside_a_narrow_view(rng):
    truth = rng.integers(3, size=300)
    rates = 0.01 + 0.05 * (np.arange(5000) % 3 == truth[:, None])
    model = fit([sparse.csr_array(rng.poisson(rates)), blobs(truth, 3, rng, 0.5)], 3)
    assert metrics.acc(truth, model.labels_) > 0.98
    assert model.view_weights_[0] > model.view_weights_[1]


def test_the_structure_under_a_group_is_found(rng):
    truth, groups = rng.integers(3, size=600), rng.integers(2, size=600)
    views = hide(
        [blobs(truth, 15, rng) + 8 * blobs(groups, 15, rng, 30) / 30 for _ in "ab"], 0.3, rng
    )
    assert metrics.nmi(groups, fit(views, 3).labels_) > 0.5
    assert metrics.acc(truth, fit(views, 3, groups).predict(views)) > 0.98


def test_set_weights_decide_which_view_is_followed(rng):
    one, two = rng.integers(2, size=(2, 300))
    views = {"one": blobs(one, 10, rng), "two": blobs(two, 10, rng)}
    assert metrics.acc(one, fit(views, 2, view_weights={"two": 0}).labels_) > 0.99
    model = fit(views, 2, view_weights=[1, 9])
    assert metrics.acc(two, model.labels_) > 0.99
    np.testing.assert_allclose(model.view_weights_, [0.1, 0.9])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"c": 1}, "set for 'c'"),
        ([1], "1 view weights for 2 views"),
        ([1, -1], "0 or more"),
        ([1, np.nan], "0 or more"),
        ([0, 0], "has the weight 0"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        fit(planted()[0], 3, view_weights=weights)


@pytest.mark.parametrize("k", [2, 5, 9])
def test_k_is_chosen_and_its_evidence_kept(k):
    model = fit(planted(600, k)[0], "auto")
    assert (model.n_clusters_, model.has_structure_) == (k, True)
    assert {2, k, k + 1} <= set(model.k_evidence_.index)


@pytest.mark.parametrize("k", ["auto", 6])
def test_plain_lumps_of_any_size_are_all_found(rng, k):
    truth = np.arange(6).repeat([600, 250, 90, 30, 15, 15])
    corners = 8 * np.column_stack([truth // 3, truth % 3])
    model = fit([corners + rng.standard_normal((1000, 2))], k)
    assert model.n_clusters_ == 6
    assert metrics.acc(truth, model.labels_) > 0.99


def test_a_few_rows_of_error_codes_earn_no_cluster():
    rng = np.random.default_rng(2)
    truth = rng.integers(3, size=450)
    rows = 1.5 * rng.standard_normal((3, 10))[truth] + rng.standard_normal((450, 10))
    rows[:7] = -9999
    assert metrics.acc(truth[7:], fit([rows], 3).labels_[7:]) > 0.97


def test_one_ring_around_another_is_not_cut_across(rng):
    truth, angles = np.arange(800) % 2, rng.uniform(0, 2 * np.pi, 800)
    radii = 1 + 1.5 * truth + 0.1 * rng.standard_normal(800)
    rings = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    assert metrics.acc(truth, fit([rings], 2).labels_) > 0.99


def test_k_stays_in_its_range_and_a_limit_is_said():
    views = planted(600, 9)[0]
    capped, free = fit(views, (3, 5)), fit(views, (6, 15))
    assert (capped.n_clusters_, capped.k_at_limit_) == (5, True)
    assert (free.n_clusters_, free.k_at_limit_, free.k_runners_up_) == (9, False, ())


@pytest.mark.parametrize("width", [1, 2])
def test_two_lumps_are_not_sliced(rng, width):
    truth = rng.integers(2, size=500)
    model = fit([6 * truth[:, None] + rng.standard_normal((500, width))], "auto")
    assert (model.n_clusters_, model.has_structure_) == (2, True)


def test_a_broad_population_stays_whole_beside_small_ones(rng):
    truth = rng.choice(4, 1200, p=[0.7, 0.15, 0.1, 0.05])
    spread = rng.standard_normal((1200, 2)) * (truth == 0)[:, None]
    views = [blobs(truth, w, rng, 1.3) + 0.8 * spread @ rng.normal(size=(2, w)) for w in (20, 12)]
    assert metrics.ari(truth, fit(views, 4).labels_) > 0.97


@pytest.mark.parametrize("n_columns", [1, 2])
def test_a_view_of_sites_does_not_overrule_two_that_agree(rng, n_columns):
    truth, site = rng.integers(4, size=200), rng.choice(list("ABCD"), 200)
    sites = np.c_[site, np.char.add(site, rng.choice(["1", "2"], 200))][:, :n_columns]
    model = fit([blobs(truth, 60, rng, 0.6), blobs(truth, 20, rng, 0.6), sites], "auto")
    assert metrics.ari(truth, model.labels_) > 0.9


@pytest.mark.parametrize(("n_days", "shift"), [(2, 0), (2, 1), (5, 1.5)])
def test_a_weekday_does_not_cut_many_rows_of_two_columns(rng, n_days, shift):
    truth, day = rng.integers(3, size=4000), rng.integers(n_days, size=4000)
    points = np.array([[0, 0], [3, 0], [1.5, 2.6]])[truth] + rng.standard_normal((4000, 2))
    points[day == 0, 0] += shift  # significant, but no clusters
    table = pd.DataFrame(points, columns=["x", "y"]).assign(day=np.array(list("mtwuf"))[day])
    model = fit([table], "auto")
    assert metrics.ari(truth, model.labels_) > 0.5
    assert metrics.ari(day, model.labels_) < 0.1


def test_categories_that_confirm_each_other_outweigh_a_column_of_noise(rng):
    truth = rng.integers(3, size=1500)
    answers = np.where(rng.random((3, 1500)) < 0.8, truth, rng.integers(3, size=(3, 1500)))
    table = pd.DataFrame(np.array(list("abc"))[answers.T], columns=list("pqr"))
    assert metrics.ari(truth, fit([table.assign(x=rng.random(1500))], 3).labels_) > 0.7


def test_a_short_survey_is_not_split_into_its_patterns_of_answers(rng):
    truth = rng.integers(3, size=3000)
    answers = np.where(rng.random((4, 3000)) < 0.85, truth, rng.integers(3, size=(4, 3000)))
    model = fit([pd.DataFrame(np.array(list("abc"))[answers.T])], "auto")
    assert model.n_clusters_ < 10  # of 81 patterns
    assert metrics.ari(truth, model.labels_) > 0.8


def test_the_chosen_k_is_at_most_the_number_of_distinct_rows(rng):
    truth = rng.integers(3, size=1500)
    model = fit([rng.standard_normal((3, 6))[truth]], "auto")
    assert model.n_clusters_ == 3
    assert metrics.ari(truth, model.labels_) == 1


def test_independent_answers_have_no_structure(rng):
    model = fit([pd.DataFrame(rng.choice(list("abc"), (600, 4)))], "auto")
    assert (model.n_clusters_, model.has_structure_) == (2, False)


def test_the_order_of_the_rows_changes_nothing(rng):
    table = pd.DataFrame(blobs(rng.integers(5, size=400), 6, rng, 0.7)).rename(index="p{}".format)
    models = [fit([x], "auto") for x in (table, table.sample(frac=1, random_state=0))]
    first, second = (pd.Series(model.labels_, model.ids_).sort_index() for model in models)
    pd.testing.assert_series_equal(first, second)


def test_one_cloud_has_no_structure(rng):
    cloud = rng.standard_normal((500, 6))
    views = [cloud @ rng.standard_normal((6, 10)) + rng.standard_normal((500, 10)) for _ in "ab"]
    assert fit(views, "auto").has_structure_ is False


@pytest.mark.parametrize("width", [1, 2, 3])
def test_evenly_spread_rows_have_no_structure_and_few_clusters(rng, width):
    model = fit([rng.random((2000, width))], "auto")
    assert model.has_structure_ is False
    assert model.n_clusters_ <= 6


def test_a_shared_gradient_is_a_continuum_and_faint_clusters_are_not(rng):
    factors, truth = rng.standard_normal((900, 2)), rng.integers(3, size=900)
    gradient = [factors @ rng.normal(size=(2, 12)) + rng.normal(size=(900, 12)) for _ in "ab"]
    assert fit(gradient, "auto").has_structure_ is False
    assert fit([blobs(truth, 200, rng, 0.17) for _ in "ab"], "auto").has_structure_ is True


def test_real_clusters_are_stable_and_cuts_of_noise_are_not(rng):
    views, noise = planted()[0], [rng.standard_normal((240, 30))]
    assert fit(views, 3).stability(views).min() > 0.95
    assert fit(noise, 5).stability(noise).mean() < 0.6


def test_the_result_does_not_depend_on_the_cores(monkeypatch):
    views, results = planted(500, 6, widths=(300, 40))[0], []
    for cores in 1, 5:
        monkeypatch.setattr(threads, "cpu_count", lambda cores=cores: cores)
        with threadpool_limits(cores):
            model = fit(views, 8)
        results.append(model.predict_proba(views))
    np.testing.assert_array_equal(*results)


def test_impute_keeps_what_was_seen_and_beats_the_means(rng):
    truth = rng.integers(4, size=400)
    whole = pd.DataFrame(100 + 5 * blobs(truth, 6, rng)).add_prefix("x")
    seen = whole.mask(rng.random(whole.shape) < 0.05).iloc[100:]
    views = {"a": pd.DataFrame(blobs(truth, 8, rng)), "b": seen}
    filled = fit(views, 4).impute(views)["b"]
    pd.testing.assert_frame_equal(filled.loc[seen.index].where(seen.notna()), seen)
    absent = seen.reindex(whole.index).isna()
    ours, means = (((x - whole)[absent] ** 2).mean().mean() for x in (filled, seen.mean()))
    assert ours < 0.5 * means


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(2, 40), st.integers(1, 4), st.integers(1, 5))
def test_any_small_input_gets_k_clusters_within_the_bound(seed, n_rows, n_views, k):
    rng, k = np.random.default_rng(seed), min(k, n_rows)
    views = [rng.standard_cauchy((n_rows, rng.integers(1, 12))) * 10.0 ** rng.integers(-9, 9)]
    for _ in range(n_views - 1):
        tied = rng.integers(2, size=(n_rows, rng.integers(1, 4)))
        views.append(np.where(rng.random((n_rows, 1)) < 0.4, np.nan, tied))
    groups = rng.integers(3, size=n_rows)
    model = fit(views, k, groups)
    assert len(set(model.labels_)) == k
    assert metrics.audit(model.labels_, groups, min_balance=0.95).holds
    assert np.isfinite(np.c_[model.embedding_, model.confidence_]).all()
