"""Neighbours, kernels, spectra and k-means, against dense formulas and brute force."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import blobs
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA
from sklearn.metrics import mutual_info_score

from fairviews import metrics
from fairviews.data.arrays import Features
from fairviews.numerics import smoother as ridge
from fairviews.numerics.aggregates import group_means, neighbourhoods
from fairviews.numerics.graphs import neighbour_graph, union
from fairviews.numerics.information import cross_table, unexplained
from fairviews.numerics.kmeans import kmeans
from fairviews.numerics.neighbours import nearest
from fairviews.numerics.spectra import spectrum
from fairviews.numerics.whitening import whiten_within

quick = settings(max_examples=40, deadline=None, derandomize=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@quick
@given(st.integers(0, 99), st.integers(1, 300), st.integers(1, 30))
def test_nearest_is_exact(seed, n_points, k):
    rng = np.random.default_rng(seed)
    queries, points = rng.standard_normal((20, 3)), rng.standard_normal((n_points, 3)).round()
    distances, found = nearest(queries, points, k)
    exact = cdist(queries, points, "sqeuclidean")
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], atol=1e-9)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, found, 1), atol=1e-9)


def test_with_every_row_a_landmark_the_components_are_kernel_pca(rng):
    rows = rng.standard_normal((60, 4), "f4") * np.float32([3, 2, 1, 1])
    smoother = ridge.fit_smoother(rows, rows)
    exact = KernelPCA(3, kernel="rbf", gamma=smoother.gamma).fit_transform(rows)
    np.testing.assert_allclose(np.abs(smoother.components(3)), np.abs(exact), atol=0.01)


def test_the_smoother_is_ridge_regression_and_leaves_each_row_out(rng, monkeypatch):
    monkeypatch.setattr(ridge, "_STRIP", 7)
    rows, targets = rng.standard_normal((50, 4), "f4"), rng.random((50, 2), "f4")
    smoother, centred = ridge.fit_smoother(rows, rows[:20]), targets - targets.mean(axis=0)
    kernel = np.exp(-smoother.gamma * cdist(rows, rows[:20], "sqeuclidean"))
    design, penalty = kernel - kernel.mean(axis=0), ridge._RIDGE * kernel[:20]

    penalty += np.eye(20) * (1e-6 * np.trace(design.T @ design + penalty) + 1e-3)

    def solve(used):
        x = design[used]
        return design @ np.linalg.solve(x.T @ x + penalty, x.T @ centred[used])

    np.testing.assert_allclose(smoother.regression(targets).apply(rows), solve(...), atol=5e-3)
    left_out = [solve(np.arange(50) != row)[row] for row in range(50)]
    np.testing.assert_allclose(smoother.leave_one_out(targets), left_out, atol=5e-3)


def test_a_union_of_graphs_is_the_dense_sum_on_each_ones_rows(rng):
    present, exact = rng.random((30, 2)) < 0.7, np.zeros((30, 30))
    graphs = [neighbour_graph(rng.random((n, 2), "f4"), 2) for n in present.sum(axis=0)]
    for graph, has, weight in zip(graphs, present.T, (0.3, 0.7), strict=True):
        exact[np.ix_(has, has)] += 2 * weight * graph.toarray()
    ours = union(graphs, present, np.array([0.3, 0.7]))
    np.testing.assert_allclose(ours.toarray(), exact, atol=1e-6)


def test_whitening_within_clusters_shrinks_the_direction_that_tells_nothing(rng):
    labels = np.arange(500) % 2
    points = rng.standard_normal((500, 2), "f4") * np.float32([10, 1])
    points[:, 1] += 6 * labels - 3
    between = (
        group_means(x, labels).var(axis=0).sum() / x.var(axis=0).sum()
        for x in (points, whiten_within(points, labels))
    )
    before, after = between
    assert after > 2 * before


def test_the_spectrum_is_the_dense_one(rng):
    graph = neighbour_graph(rng.standard_normal((200, 2), "f4"), 4)
    degrees = graph.sum(axis=1) + 0.05 * graph.sum(axis=1).mean()
    exact = np.linalg.eigvalsh(graph.toarray() / np.sqrt(np.outer(degrees, degrees)))[::-1]
    np.testing.assert_allclose(spectrum(graph, 6, rng).values, exact[:6], atol=1e-3)


def test_kmeans_is_as_good_as_scikit_learns(rng):
    points = blobs(rng.integers(12, size=900), 6, rng).astype("f4")
    labels = kmeans(points, 12, rng)
    ours = sum(
        np.square(points[labels == j] - points[labels == j].mean(0)).sum() for j in range(12)
    )
    assert ours <= 1.03 * KMeans(12, n_init=4, random_state=0).fit(points).inertia_


def test_kmeans_gives_copies_one_cluster(rng):
    labels = kmeans(np.float32([[0], [1], [0], [1], [1]]), 4, rng)
    assert metrics.ari([0, 1, 0, 1, 1], labels) == 1
    assert set(labels) == {0, 1}


@quick
@given(st.integers(0, 99), st.integers(20, 300), st.integers(1, 80))
def test_neighbourhoods_are_disjoint_and_hold_five_rows_of_one_cluster(seed, n_rows, count):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_rows, p=[0.8, 0.17, 0.03])
    rows, groups = neighbourhoods(rng.standard_normal((n_rows, 2)).round(), count, labels)
    assert len(set(rows)) == len(rows)
    assert np.bincount(groups).min() >= 5
    assert ((cross_table(groups, labels[rows]) > 0).sum(axis=1) == 1).all()


def test_information_and_accuracy(rng):
    one, two = rng.integers(4, size=(2, 60))
    exact = 1 - mutual_info_score(one, two) / entropy(np.bincount(one))
    assert unexplained(cross_table(one, two)) == pytest.approx(exact)
    best = max(np.mean(np.take(names, two) == one) for names in permutations(range(4)))
    assert metrics.acc(one, two) == pytest.approx(best)


def test_copies_are_found_and_zeros_are_not_absence():
    present = np.array([[1, 1], [1, 0], [1, 1], [1, 1]], bool)
    features = Features((np.float32([[1], [1], [1], [2]]), np.float32([[0], [-0.0], [0]])), present)
    firsts, sizes = features.copies()
    assert sorted(firsts) == [0, 1, 3]
    assert sizes.sum() == len(features)
