"""One kernel classifier a view, joined as a product of experts.

View v estimates cluster probabilities p_v by kernel ridge regression. With cluster shares π, a
row's log-probabilities are, up to a constant,

    b + Σ_v t_v · log((max(p_v, 0) + ε) / (π + ε))

over the views that it has. One view can rule a cluster out however sure the others are, which
views that know different things need. The intercepts b and the weights t_v are fitted to
leave-one-out estimates, so a view that predicts nothing gets no weight.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fairviews.data.arrays import Bools, Floats, Ints
from fairviews.fusion.model import log_evidence
from fairviews.numerics.information import one_hot
from fairviews.numerics.smoother import Smoother

_WEIGHT_LIMITS = (0.02, 8.0)
_CALIBRATION_CELLS = 30_000
_CORRECTION_RIDGE = 5.0
_NEWTON_STEPS = 5


def correction(estimates: Floats, targets: Floats) -> Floats:
    """The linear map, near the identity, that best turns leave-one-out estimates into the targets.

    It removes what a view says about clusters that it cannot tell apart, which is only noise.
    """
    pull = _CORRECTION_RIDGE * np.eye(estimates.shape[1], dtype=np.float32)
    moments = estimates.T @ (targets - targets.mean(axis=0))
    return np.linalg.solve(estimates.T @ estimates + pull, moments + pull)


@dataclass(frozen=True)
class ViewClassifiers:
    """The views' smoothers. With `fixed_ratios`, only the scale of their weights is fitted."""

    smoothers: list[Smoother]
    present: Bools
    fixed_ratios: Floats | None

    def evidence(self, memberships: Floats) -> Floats:
        """Each view's leave-one-out evidence, of shape (views, rows, clusters)."""
        out = np.zeros((len(self.smoothers), *memberships.shape), np.float32)
        for view, (smoother, has) in enumerate(zip(self.smoothers, self.present.T, strict=True)):
            own = memberships[has]
            estimates = smoother.leave_one_out(own)
            out[view, has] = log_evidence(estimates @ correction(estimates, own), own.mean(axis=0))
        return out

    def calibrate(self, evidence: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """The views' weights and the clusters' intercepts under which `labels` are most likely.

        The intercepts keep the clusters' sizes. Without them, small clusters would eat large ones.
        """
        n_views, n_rows, k = evidence.shape
        prior = np.log((np.bincount(labels, minlength=k) + 0.5) / n_rows)
        n_rows = min(n_rows, max(1000, _CALIBRATION_CELLS // k))
        ratios = self.fixed_ratios
        directions = np.eye(n_views) if ratios is None else ratios[None] / ratios.max()
        terms = np.tensordot(directions.astype(np.float32), evidence[:, :n_rows], 1)
        flat, targets = terms.reshape(len(terms), -1), one_hot(labels[:n_rows], k)
        start = np.r_[np.ones(len(terms)), prior]
        fitted = start.copy()
        for _ in range(_NEWTON_STEPS):
            weights, intercepts = np.split(fitted.astype(np.float32), [len(terms)])
            p = softmax((weights @ flat).reshape(-1, k) + intercepts, axis=1)
            errors, weighted = targets - p, terms * p
            means = np.hstack([weighted.sum(axis=2).T, p])
            across = weighted.sum(axis=1)
            squares = weighted.reshape(flat.shape) @ flat.T
            hessian = np.block([[squares, across], [across.T, np.diag(p.sum(axis=0))]])
            # One row's worth of belief in the start keeps small data from extremes.
            hessian = hessian - means.T @ means + np.eye(len(start))
            gradient = np.r_[flat @ errors.ravel(), errors.sum(axis=0)] - (fitted - start)
            step = np.linalg.solve(hessian, gradient)
            fitted += step / max(np.abs(step).max(), 1)
            fitted[: len(terms)] = fitted[: len(terms)].clip(*_WEIGHT_LIMITS)
        weights, intercepts = np.split(fitted, [len(terms)])
        return (weights @ directions).astype(np.float32), intercepts.astype(np.float32)

    def relabel(self, labels: Ints, n_clusters: int) -> Floats:
        """Each row's memberships as told by all the other rows, unless that loses a cluster."""
        memberships = one_hot(labels, n_clusters)
        evidence = self.evidence(memberships)
        weights, intercepts = self.calibrate(evidence, labels)
        logits = np.tensordot(weights, evidence, 1) + intercepts
        keeps_all = np.bincount(logits.argmax(axis=1), minlength=n_clusters)[labels].all()
        return softmax(logits, axis=1) if keeps_all else memberships
