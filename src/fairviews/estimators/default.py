"""The default estimator."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from fairviews.arrays import Floats, Placement
from fairviews.estimators.base import BaseClustering
from fairviews.prepare.scaling import fit_standard_scaler


@dataclass(frozen=True)
class Centres:
    centres: Floats
    view_weights: Floats

    @property
    def n_clusters(self):
        return len(self.centres)

    def place(self, features):
        x = np.hstack([features.padded(v) for v in range(len(features.matrices))])
        return Placement(x, (self.centres**2).sum(1) / 2 - x @ self.centres.T)


class MultiViewClustering(BaseClustering):
    def __init__(
        self,
        n_clusters="auto",
        *,
        min_balance=0.95,
        view_weights=None,
        views=None,
        random_state=None,
    ):
        self.n_clusters = n_clusters
        self.min_balance = min_balance
        self.view_weights = view_weights
        self.views = views
        self.random_state = random_state

    def _fit_scaler(self, matrix, indicator, rng):
        return fit_standard_scaler(matrix, indicator, 32, rng)

    def _fit_method(self, features, groups, rng):
        self.k_evidence_ = self.has_structure_ = None
        n_views = len(features.matrices)
        x = np.hstack([features.padded(v) for v in range(n_views)])
        k = 4 if self.n_clusters == "auto" else self.n_clusters
        return Centres(
            KMeans(k, n_init=3, random_state=0).fit(x).cluster_centers_,
            np.full(n_views, 1 / n_views),
        )
