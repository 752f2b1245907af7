"""The default estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from fairviews.arrays import Bools, Features, Floats, Ints, Matrix, Method
from fairviews.estimators.base import BaseClustering
from fairviews.fairness.erasure import ErasedMethod, fit_erasure
from fairviews.fusion.fit import fit_fusion
from fairviews.prepare.scaling import Scaler, fit_scaler
from fairviews.threads import single_threaded


class MultiViewClustering(BaseClustering):
    """Fair clustering of incomplete views, in closed form and with nothing to tune."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseClustering._parameter_constraints,
        "view_weights": [Mapping, "array-like", None],
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        min_balance: float | None = 0.95,
        view_weights: Mapping[str, float] | Sequence[float] | None = None,
        views: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_balance = min_balance
        self.view_weights = view_weights
        self.views = views
        self.random_state = random_state

    def _fit_scaler(self, matrix: Matrix, indicator: Bools, rng: np.random.Generator) -> Scaler:
        return fit_scaler(matrix, indicator, rng)

    def _fit_method(
        self, features: Features, groups: Ints | None, rng: np.random.Generator
    ) -> Method:
        weights = self._given_weights()
        with single_threaded():
            erasure = None if groups is None else fit_erasure(features, groups)
            if erasure is not None:
                features = erasure.apply(features)
            method = fit_fusion(features, self._choose_k(features, rng, weights), weights, rng)
        return method if erasure is None else ErasedMethod(erasure, method)

    def _given_weights(self) -> Floats | None:
        if self.view_weights is None:
            return None
        if isinstance(self.view_weights, Mapping):
            return np.array([self.view_weights.get(name, 1) for name in self.view_names_], float)
        return np.array(self.view_weights, float)
