"""The default method's stages, against dense formulas and brute force."""

from itertools import combinations

import numpy as np
import pytest
from planted import blobs
from scipy.cluster.hierarchy import linkage
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from fairviews.data.arrays import Features
from fairviews.fusion import merit
from fairviews.fusion.calibration import inverse_temperatures
from fairviews.fusion.classifiers import ViewClassifiers
from fairviews.fusion.merging import merge_by_centres
from fairviews.fusion.mixtures import prepare_mixture
from fairviews.fusion.representation import fuse
from fairviews.numerics.kmeans import kmeans


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fused(views, k, rng):
    views = tuple((x - x.mean(axis=0)).astype("f4") for x in views)
    features = Features(views, np.ones((len(views[0]), len(views)), bool))
    return fuse(features, k, None, np.zeros(len(views), bool), rng)


@pytest.mark.parametrize(("power", "method"), [(1, "ward"), (0, "centroid")])
def test_merges_are_scipys_linkages_at_the_two_ends(rng, power, method):
    points = rng.standard_normal((30, 3))
    tree, clusters = linkage(points, method), {row: [row] for row in range(30)}
    for step, (a, b) in enumerate(tree[:26, :2].astype(int)):
        clusters[30 + step] = clusters.pop(a) + clusters.pop(b)
    exact = np.empty(30, int)
    for number, rows in enumerate(clusters.values()):
        exact[rows] = number
    cuts = merge_by_centres(points, np.arange(30), range(2, 6), power)
    assert [cut.max() + 1 for cut in cuts] == [2, 3, 4, 5]
    assert adjusted_rand_score(exact, cuts[2]) == 1


def test_the_mixtures_densities_are_those_of_the_views_that_a_row_has(rng):
    truth, present = rng.integers(3, size=300), rng.random((300, 2)) < [1, 0.7]
    tables = [blobs(truth, width, rng, 1) @ rng.standard_normal((width, width)) for width in (4, 2)]
    views = [(x - x.mean(axis=0))[has] for x, has in zip(tables, present.T, strict=True)]
    exact = np.tile(np.log(np.bincount(truth) / 300), (300, 1))
    for rows, has, weight in zip(views, present.T, (1, 0.5), strict=True):
        parts = [rows[truth[has] == j] for j in range(3)]
        pooled = sum(len(x) * np.cov(x.T, bias=True) for x in parts) / len(rows)
        floor = 0.1 * rows.var(axis=0).mean() * np.eye(rows.shape[1])
        for j, x in enumerate(parts):
            own = len(x) / (2 * len(x) + 4 * 4)
            covariance = own * np.cov(x.T, bias=True) + (1 - own) * pooled + floor
            exact[has, j] += weight * multivariate_normal(x.mean(axis=0), covariance).logpdf(rows)
    features = Features(tuple(x.astype("f4") for x in views), present)
    ours = prepare_mixture(features, np.array([2, 1]) / 3).log_densities(np.eye(3)[truth].T)
    np.testing.assert_allclose(softmax(ours.T, axis=1), softmax(exact, axis=1), atol=1e-3)


def test_a_slice_of_a_gaussian_loses_likelihood_and_a_real_cut_gains_it(rng):
    rows, side = rng.standard_normal((2000, 2), "f4") * np.float32([3, 1]), np.arange(2000) % 2

    def gain(rows, labels):
        mixture = prepare_mixture(Features((rows,), np.ones((2000, 1), bool)), np.ones(1))
        return mixture.likelihood(labels)

    assert gain(rows, (rows[:, 0] > 0).astype(int)) < 0
    assert gain(rows + np.outer(side - 0.5, [0, 8]), side) > 0


def test_the_mixture_mends_the_border_between_a_tight_and_a_wide_cluster(rng):
    truth = (np.arange(1500) % 5 == 0).astype(int)
    rows = (
        rng.standard_normal((1500, 4), "f4") * np.float32([2, 0.3])[truth, None]
        + 3 * truth[:, None]
    )
    start = kmeans(rows, 2, rng)
    mixture = prepare_mixture(Features((rows,), np.ones((1500, 1), bool)), np.ones(1))
    assert adjusted_rand_score(truth, start) < 0.75
    assert adjusted_rand_score(truth, mixture.refine(start)) > 0.85


def test_calibration_finds_the_most_likely_weights_and_intercepts(rng):
    evidence = rng.standard_normal((2, 900, 3), "f4")
    logits = np.tensordot([2.0, 0.5], evidence, 1) + np.log([0.7, 0.2, 0.1])
    labels = (logits + rng.gumbel(size=(900, 3))).argmax(axis=1)
    start = np.r_[1, 1, np.log((np.bincount(labels) + 0.5) / 900)]

    def loss(x):
        fitted = log_softmax(np.tensordot(x[:2], evidence, 1) + x[2:], axis=1)
        return np.square(x - start).sum() / 2 - fitted[np.arange(900), labels].sum()

    ours = ViewClassifiers([], np.ones((900, 2), bool), None).calibrate(evidence, labels)
    np.testing.assert_allclose(np.concatenate(ours), minimize(loss, start).x, atol=0.01)


def test_the_margin_is_that_of_all_pairs_of_rows(rng):
    points, labels = rng.standard_normal((40, 3)), np.arange(40) % 3
    squares = np.square(points[:, None] - points).sum(axis=2)
    means = np.column_stack([squares[:, labels == j].mean(axis=1) for j in range(3)])
    others = np.where(np.eye(3, dtype=bool)[labels], np.inf, means).min(axis=1)
    exact = (others - means[np.arange(40), labels]).mean()
    assert merit._margin_and_gap(points, labels)[0] == pytest.approx(exact)


def test_the_gap_is_that_of_the_rows_projected_between_two_means(rng):
    labels = np.arange(3000) % 3
    points, gaps = blobs(labels, 4, rng) * [1, 2, 3, 4], []
    for a, b in combinations(range(3), 2):
        line = points[labels == a].mean(axis=0) - points[labels == b].mean(axis=0)
        one, two = (points[labels == j] @ line for j in (a, b))
        gaps.append((one.mean() - two.mean()) / np.sqrt(one.var() + two.var()))
    assert merit._margin_and_gap(points, labels)[1] == pytest.approx(min(gaps), rel=0.01)


def test_the_true_partition_outvotes_slices_and_a_cut_of_one_view(rng):
    truth, lone = rng.integers(3, size=(2, 400))
    first = blobs(truth, 10, rng)
    space = fused([first, blobs(truth, 8, rng), blobs(lone, 4, rng, 20)], 3, rng)
    slices = first[:, 0].argsort().argsort() * 3 // 400
    *rest, best = merit.merits_for_k(space, [lone, slices, truth])
    assert best > max(rest) + 3
    assert space.weights[2] < space.weights[:2].min() / 2


def test_expected_agreement_is_a_weighted_mean_of_rand_indices(rng):
    partitions, votes = list(rng.integers(3, size=(4, 50))), np.array([0.4, 0.3, 0.2, 0.1])
    exact = np.eye(4)
    for a, b in combinations(range(4), 2):
        exact[a, b] = exact[b, a] = adjusted_rand_score(partitions[a], partitions[b])
    np.testing.assert_allclose(merit.expected_agreement(partitions, votes), exact @ votes)


def test_each_cluster_gets_its_target_confidence(rng):
    costs = 20 * rng.standard_normal((180, 2), "f4")
    labels = costs.argmin(axis=1)
    scaled = costs * inverse_temperatures(costs, [0.7, 0.9])[labels, None]
    confidence = softmax(-scaled, axis=1).max(axis=1)
    assert [confidence[labels == j].mean() for j in (0, 1)] == pytest.approx([0.7, 0.9], abs=0.02)
