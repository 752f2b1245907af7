"""Estimates for absent views and blank cells, in encoded units. See docs/imputation.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from fairviews._utils.threads import each
from fairviews.data.arrays import FEWEST_ROWS, Bools, Floats, Matrix, find_patterns
from fairviews.data.records import record
from fairviews.numerics.aggregates import neighbourhood_means
from fairviews.numerics.neighbours import squared_distances
from fairviews.preprocessing.columns.screening import fewest_rows, find_invariant
from fairviews.preprocessing.projection import Projection, column_moments, fit_projection
from fairviews.preprocessing.quantiles import mean_quantiles

_ENDS = np.array([0.0, 1.0])
_COMPONENTS = 64
_MOST_LANDMARKS = 200  # of one view
_LANDMARK_BUDGET = 600  # of all the views that predict one view, so that cost stays linear in views
_RIDGES = (0.15, 0.8, 5.0)  # each regression takes the one that cross-validates best
_LINEAR_WEIGHT = 0.5  # of the linear kernel, beside the Gaussian one
_STACKING_RIDGE = 0.03
_PROBES = 16  # random targets, whose fitted share estimates a regression's degrees of freedom


class Imputer(Protocol):
    """A fitted imputer. A row's estimates never depend on the other rows of its block."""

    def complete(
        self, matrices: list[Matrix], present: Bools, views: Sequence[int]
    ) -> list[Floats]:
        """Those `views` over all rows. Only the cells that are absent or blank have meaning."""
        ...


@record("imputer_basis")
@dataclass(frozen=True)
class Basis:
    """One view as regressors: its principal components, and Gaussian kernels on landmarks."""

    limits: Floats  # (2, columns): no value is read, or estimated, beyond them
    projection: Projection
    landmarks: Floats  # each is the mean of five rows' components, and no two share a row
    offset: Floats  # the regressors' means

    def regressors(self, scores: Floats) -> Floats:
        """[√(w / s) · z, exp(−‖z − landmarks‖² / s)], centred; s is the total variance of z."""
        total = np.float32(self.projection.variances.sum())
        kernels = np.exp(squared_distances(scores, self.landmarks) / -total)
        return np.hstack([scores * np.sqrt(_LINEAR_WEIGHT / total), kernels]) - self.offset


@record("imputer_regression")
@dataclass(frozen=True)
class Regression:
    """One view's components, predicted from each of the other views and then stacked."""

    coefficients: tuple[Floats, ...]  # for each view: (its first regressors, components)
    gram: Floats  # (views, views): mean products of the views' cross-validated predictions
    moment: Floats  # (views,): their mean products with the target

    def stacking_weights(self, present: Bools) -> Floats:
        """Shape (rows, views): the least-squares weights of the views that each row has."""
        codes, patterns, _ = find_patterns(present)
        weights = np.zeros(patterns.shape, np.float32)
        for start in range(0, len(patterns), 1024):
            has = patterns[start : start + 1024]
            both = has[:, :, None] & has[:, None, :]
            systems = np.where(both, self.gram, np.eye(len(self.gram)))
            solved = np.linalg.solve(systems, (has * self.moment)[:, :, None])
            weights[start : start + 1024] = solved[:, :, 0]
        return weights[codes]


@record("imputer")
@dataclass(frozen=True)
class StackedImputer:
    """Kernel ridge regressions between all pairs of views. It holds no rows."""

    bases: tuple[Basis, ...]
    regressions: tuple[Regression, ...]

    def complete(
        self, matrices: list[Matrix], present: Bools, views: Sequence[int]
    ) -> list[Floats]:
        """As `Imputer.complete`."""
        wanting: Any = ~present[:, views].all(axis=1)
        regressors = []
        for basis, matrix, has in zip(self.bases, matrices, present.T, strict=True):
            rows = _clip(matrix[np.flatnonzero(wanting[has])], basis.limits)
            regressors.append(basis.regressors(basis.projection.scores(rows)))
        whole: list[Floats] = []
        for view in views:
            basis, matrix = self.bases[view], matrices[view]
            # Pages of zeros that are never written take no memory.
            estimates = np.zeros((len(present), matrix.shape[1]))
            has, projection = present[:, view], basis.projection
            scores = self._predict(view, regressors, present[wanting])
            estimates[~has] = projection.restore(scores @ projection.axes.T).clip(*basis.limits)
            if len(rows := _rows_with_blanks(matrix)):
                standard = projection.standardise(_clip(matrix[rows], basis.limits))
                filled = projection.restore(standard).clip(*basis.limits)
                estimates[np.flatnonzero(has)[rows]] = filled
            whole.append(estimates)
        return whole

    def _predict(self, view: int, regressors: list[Floats], present: Bools) -> Floats:
        """The view's components, for the rows that lack it."""
        regression, lacks = self.regressions[view], ~present[:, view]
        weights = regression.stacking_weights(present[lacks])
        scores = np.zeros((len(weights), len(self.bases[view].projection.variances)), np.float32)
        for source, coefficients in enumerate(regression.coefficients):
            has = present[:, source]
            own = regressors[source][lacks[has], : len(coefficients)] @ coefficients
            scores[has[lacks]] += weights[has[lacks], source, None] * own
        return scores


def fit_imputer(matrices: list[Matrix], present: Bools, whole: list[Matrix]) -> StackedImputer:
    """Fit on a few thousand encoded rows in a random order, a sample of the `whole` matrices."""
    n_others = max(1, len(matrices) - 1)
    n_landmarks = min(_MOST_LANDMARKS, _LANDMARK_BUDGET // n_others) if matrices[1:] else 1
    fewest = fewest_rows(len(present))
    fitted = each(lambda some, every: _fit_basis(some, every, n_landmarks, fewest), matrices, whole)
    bases, scores = zip(*fitted, strict=True)
    sources = each(_Source, bases, scores, present.T)
    regressions = each(lambda view: _fit_regression(sources, present, view), range(len(sources)))
    return StackedImputer(bases, tuple(regressions))


class _Source:
    """A view's training regressors, and what its regressions on all other views share."""

    def __init__(self, basis: Basis, scores: Floats, has: Bools) -> None:
        self.scores, self.has = scores, has
        self.regressors = basis.regressors(scores)
        self.gram = _gram(self.regressors)
        self.probes = np.sign(np.random.default_rng(0).normal(size=(len(scores), _PROBES)))
        among = squared_distances(basis.landmarks, basis.landmarks).astype(float)
        kernel = np.exp(-among / basis.projection.variances.sum())
        self.penalty = linalg.block_diag(np.eye(scores.shape[1]), kernel)
        self.penalty += 3e-3 * np.eye(len(self.penalty))

    def regress(self, target: _Source) -> tuple[Floats, Floats]:
        """Coefficients for the target's components, and their cross-validated predictions.

        A left-out row's residual is taken as the fitted one over 1 − df / n, as in generalised
        cross-validation. Each component is then shrunk by the factor that suits those predictions.
        """
        shared, y = target.has[self.has], target.scores[self.has[target.has]]
        # More kernels than that would let the coefficients be solved for the shared rows.
        width = min(len(self.gram), self.scores.shape[1] + len(y) // FEWEST_ROWS)
        x, rest = self.regressors[shared, :width], self.regressors[~shared, :width]
        gram = _gram(x) if len(x) < len(rest) else self.gram[:width, :width] - _gram(rest)
        probes = self.probes[: len(y)]
        moments = (x.T @ np.hstack([y, probes], dtype=np.float32)).astype(float)
        total, fits = np.square(y, dtype=float).sum(), []
        for ridge in _RIDGES:
            penalised = gram + ridge * self.penalty[:width, :width]
            factor = linalg.cho_factor(penalised, check_finite=False)
            solved = linalg.cho_solve(factor, moments, check_finite=False)
            own, fitted = solved[:, :-_PROBES], moments[:, :-_PROBES]
            free = max(1 - np.vdot(solved[:, -_PROBES:], moments[:, -_PROBES:]) / probes.size, 1e-3)
            fits.append(((total - np.vdot(own, 2 * fitted - gram @ own)) / free**2, free, own))
        _, free, coefficients = min(fits, key=itemgetter(0))
        held_out = y - (y - x @ coefficients.astype(np.float32)) / float(free)
        shrink = (held_out * y).sum(axis=0) / np.maximum(np.square(held_out).sum(axis=0), 1e-12)
        shrink = shrink.clip(0, 1.5)
        return (coefficients * shrink).astype(np.float32), held_out * shrink


def _gram(regressors: Floats) -> Floats:
    """XᵀX in double precision, since neighbouring kernels are nearly collinear."""
    precise = regressors.astype(float)
    return precise.T @ precise


def _fit_regression(sources: list[_Source], present: Bools, view: int) -> Regression:
    target = sources[view]
    present, width = present[target.has], target.scores.shape[1]
    coefficients: list[Floats] = [np.zeros((0, width), np.float32)] * len(sources)
    predictions = np.zeros((len(sources), len(present), width), np.float32)
    for number, (source, has) in enumerate(zip(sources, present.T, strict=True)):
        if number != view and np.count_nonzero(has) >= FEWEST_ROWS:
            coefficients[number], predictions[number, has] = source.regress(target)
    flat = predictions.reshape(len(sources), -1)
    n_both = present.T.astype(float) @ present
    moment = flat @ target.scores.ravel() / np.maximum(n_both.diagonal(), 1)
    gram = flat @ flat.T / np.maximum(n_both, 1)
    return Regression(tuple(coefficients), _regularised(gram, n_both), moment)


def _regularised(gram: Floats, n_both: Floats) -> Floats:
    """A positive definite Gram matrix, from one whose entries stem from different rows."""
    lengths = np.sqrt(gram.diagonal() + 1e-12)
    outer = np.outer(lengths, lengths)
    # Views that are hardly ever seen together are averaged, not added.
    cosines = np.where(n_both < FEWEST_ROWS, 1, (gram / outer).clip(-1, 1))
    np.fill_diagonal(cosines, 1)
    values, vectors = np.linalg.eigh(cosines)
    # The most negative eigenvalue shows how much of the small ones is noise.
    values = np.maximum(values, -values[0]) + _STACKING_RIDGE
    return (vectors * values) @ vectors.T * outer


def _fit_basis(
    matrix: Matrix, whole: Matrix, n_landmarks: int, fewest: int
) -> tuple[Basis, Floats]:
    """A view's basis, and its rows' components."""
    limits = _sparse_limits(matrix) if sparse.issparse(matrix) else mean_quantiles(matrix, _ENDS)
    matrix = _clip(matrix, limits)
    centre, spreads = column_moments(matrix)
    # A column that hardly varies among these rows would give them away, so it only gets its mean.
    if len(rare := find_invariant(matrix, fewest).columns):
        limits[:, rare] = centre[rare] = column_moments(whole[:, rare])[0]
        spreads[rare] = 0
    projection = fit_projection(matrix, centre, spreads, _COMPONENTS, np.random.default_rng(0), 1)
    scores = projection.scores(matrix)
    landmarks = neighbourhood_means(scores[: FEWEST_ROWS * n_landmarks], n_landmarks)
    landmarks = np.random.default_rng(0).permutation(landmarks)  # a regression may use only some
    uncentred = Basis(limits, projection, landmarks, np.zeros(1, np.float32))
    return Basis(limits, projection, landmarks, uncentred.regressors(scores).mean(axis=0)), scores


def _sparse_limits(matrix: Any) -> Floats:
    """0 for a column that is never negative, and 1 for one that never exceeds 1."""
    limits = np.repeat([[0.0], [1.0]], matrix.shape[1], axis=1)
    limits[0, matrix.indices[matrix.data < 0]] = -np.inf
    limits[1, matrix.indices[matrix.data > 1]] = np.inf
    return limits


def _clip(matrix: Any, limits: Floats) -> Matrix:
    return matrix if sparse.issparse(matrix) else matrix.clip(*limits.astype(matrix.dtype))


def _rows_with_blanks(matrix: Any) -> Any:
    if sparse.issparse(matrix):
        stored = np.flatnonzero(np.isnan(matrix.data))
        return np.unique(np.searchsorted(matrix.indptr, stored, side="right") - 1)
    return np.flatnonzero(np.isnan(matrix).any(axis=1))
