"""Turn a partition of the core into small classifiers that label any row."""

import numpy as np

from fairviews._utils.threads import each
from fairviews.data.arrays import Floats, Ints
from fairviews.fusion.classifiers import ViewClassifiers, correction
from fairviews.fusion.model import FittedFusion, ViewClassifier
from fairviews.fusion.representation import Representation
from fairviews.numerics.aggregates import neighbourhood_means
from fairviews.numerics.information import one_hot
from fairviews.numerics.neighbours import squared_norms
from fairviews.numerics.smoother import Smoother, fit_smoother
from fairviews.numerics.spectra import leading_components

_LANDMARKS = 64, 500  # and four more for each cluster
_EASY = 0.997  # few landmarks are enough if they give this share of the rows their label
_DISTANCE_NATS = 2.5  # at the typical squared distance from a centre
_WIDTH = 8, 32


def distil(
    fused: Representation, labels: Ints, k: int, used: Ints, n_views: int, settle: bool
) -> FittedFusion:
    """The classifiers of the `used` views, of `n_views` in all. They hold no row.

    If `settle`, they may first relabel the rows.
    """
    # The landmarks set the cost of labelling a row, so there are many only where that helps.
    for count in _LANDMARKS:
        classifiers = _fit_classifiers(fused, labels, count + 4 * k)
        memberships = classifiers.relabel(labels, k)
        if memberships[np.arange(len(labels)), labels].mean() >= _EASY:
            break
    if not settle:
        memberships = one_hot(labels, k)
    labels, present = memberships.argmax(axis=1), fused.present
    evidence = classifiers.evidence(memberships)
    weights, intercepts = classifiers.calibrate(evidence, labels)
    positions = leading_components(
        fused.whitened if settle else fused.plain, np.clip(k + 6, *_WIDTH)
    )

    def finish(at: int, smoother: Smoother) -> ViewClassifier:
        own = memberships[present[:, at]]
        corrected = own @ correction(smoother.leave_one_out(own), own)
        regression = smoother.regression(np.hstack([corrected, positions[present[:, at]]]))
        shares, weight = own.mean(axis=0), float(weights[at])
        return ViewClassifier(int(used[at]), fused.whiteners[at], regression, shares, weight)

    # A view's weight is its share of the evidence for the labels, in the rows that have it.
    support = evidence[:, np.arange(len(labels)), labels].sum(axis=1) / present.sum(axis=0)
    learned, view_weights = np.maximum(weights * support, 1e-6).astype(float), np.zeros(n_views)
    view_weights[used] = (
        learned / learned.sum() if classifiers.fixed_ratios is None else fused.weights
    )
    centres = memberships.T @ positions / (memberships.sum(axis=0)[:, None] + 1e-6)
    scatter = squared_norms(positions - centres[labels]).mean() + 1e-3 * positions.var(axis=0).sum()
    return FittedFusion(
        tuple(each(finish, range(len(used)), classifiers.smoothers)),
        intercepts,
        centres,
        _DISTANCE_NATS / max(float(scatter), 1e-12),
        view_weights,
        np.ones(k, np.float32),
    )


def _fit_classifiers(fused: Representation, labels: Ints, n_landmarks: int) -> ViewClassifiers:
    def fit(rows: Floats, own: Ints) -> Smoother:
        return fit_smoother(rows, neighbourhood_means(rows, n_landmarks, own))

    smoothers = each(fit, fused.whitened_views.matrices, (labels[has] for has in fused.present.T))
    return ViewClassifiers(
        smoothers, fused.present, fused.weights if fused.are_weights_given else None
    )
