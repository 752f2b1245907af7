"""A Gaussian mixture over the views, in which absent views are marginalised."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairviews.data.arrays import Features, Floats, Ints
from fairviews.numerics.information import one_hot
from fairviews.numerics.kmeans import has_settled
from fairviews.numerics.spectra import leading_components

_WIDTH = 16  # leading components of each view
_ROUNDS = 12
_FLOOR = 0.1  # of the mean variance, in every direction: a category is not infinitely tight


@dataclass(frozen=True)
class Mixture:
    """Views are independent given the cluster, and each counts by its weight.

    A row's log-density is linear in its statistics 1, x_i and x_i x_j, and so are the clusters'
    moments. So each step of expectation and maximisation is one matrix product.
    """

    statistics: Floats  # (views · statistics, rows), with zeros for absent views
    floors: Floats  # (views, width): added to each variance
    weights: Floats

    def refine(self, labels: Ints) -> Ints:
        """The labels after some rounds from `labels`. It stops rather than lose a cluster."""
        memberships = one_hot(labels, labels.max() + 1).T
        for _ in range(_ROUNDS):
            logits = self.log_densities(memberships)
            moved = logits.argmax(axis=0)
            if not np.bincount(moved, minlength=len(logits)).all():
                break
            if has_settled(labels, labels := moved):
                break
            # The limit spares the processor the slow numbers that lie very near zero.
            memberships = np.exp(np.maximum(logits - logits.max(axis=0), -30))
            memberships /= memberships.sum(axis=0)
        return labels

    def likelihood(self, labels: Ints) -> float:
        """The mean log-density of the rows together with their labels, less that of one cluster.

        A cut through one Gaussian gains less density than its labels cost. As in Akaike's
        criterion, each coordinate of a mean costs one nat in all. So above 0, they are clusters.
        """
        logits = self.log_densities(one_hot(labels, labels.max() + 1).T)
        total = logits[labels, np.arange(len(labels))].sum(dtype=float)
        return float(total - len(logits) * self.floors.size) / len(labels) - self._as_one

    @cached_property
    def _as_one(self) -> float:
        return float(self.log_densities(np.ones_like(self.statistics[:1])).mean())

    def log_densities(self, memberships: Floats) -> Floats:
        """log π_j + Σ_v w_v log N(x_v; m_jv, C_jv), less a constant. Shapes are (clusters, rows).

        A cluster of n rows in d components takes the part n / (2n + 4d) of C from its own
        covariance, and the rest from the covariance pooled over the clusters.
        """
        (n_views, width), k = self.floors.shape, len(memberships)
        first, second = np.triu_indices(width + 1)
        moments = np.empty((k, n_views, width + 1, width + 1))
        sums = (memberships @ self.statistics.T).reshape(k, n_views, -1)
        moments[..., first, second] = moments[..., second, first] = sums
        sizes = moments[..., :1, :1] + 1e-6
        means = moments[..., 1:, :1] / sizes
        scatters = moments[..., 1:, 1:] - sizes * means * means.mT
        own = sizes / (2 * sizes + 4 * width)
        covariances = own * scatters / sizes + (1 - own) * scatters.sum(axis=0) / sizes.sum(axis=0)
        covariances += self.floors[..., None] * np.eye(width)
        # With z = (1, x) and x − m = A z, the log-density is zᵀ form z.
        centring = np.concat([-means, np.broadcast_to(np.eye(width), scatters.shape)], axis=-1)
        form = -centring.mT @ np.linalg.solve(covariances, centring) / 2
        form[..., 0, 0] -= np.linalg.slogdet(covariances).logabsdet / 2
        terms = form[..., first, second] * (2 - (first == second)) * self.weights[:, None]
        logits = terms.reshape(k, -1).astype(np.float32) @ self.statistics
        logits += np.log(memberships.mean(axis=1, keepdims=True) + 1e-9)
        return logits


def prepare_mixture(views: Features, weights: Floats) -> Mixture:
    """Components that a narrow view lacks are zero in every cluster, and so decide nothing."""
    n_views = len(weights)
    # Past 16 views each keeps fewer components, which bounds the memory.
    width = min(_WIDTH, _WIDTH**2 // n_views + 1, max(x.shape[1] for x in views.matrices))
    rows, floors = np.zeros((n_views, width + 1, len(views)), np.float32), np.empty(n_views)
    for view, (matrix, has) in enumerate(zip(views.matrices, views.present.T, strict=True)):
        leading = matrix[:, :width]
        rows[view, 0], rows[view, 1 : 1 + leading.shape[1]][:, has] = has, leading.T
        floors[view] = _FLOOR * leading.var(axis=0).mean() + 1e-6
    products = np.concat([rows[:, [at]] * rows[:, at:] for at in range(width + 1)], axis=1)
    statistics = products.reshape(-1, len(views))
    return Mixture(statistics, floors[:, None].repeat(width, axis=1), weights / weights.max())


def joint_mixture(points: Floats) -> Mixture:
    """The mixture of the points' leading components, as one view."""
    leading = Features((leading_components(points, _WIDTH),), np.ones((len(points), 1), bool))
    return prepare_mixture(leading, np.ones(1))
