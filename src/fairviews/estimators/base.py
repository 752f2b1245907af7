"""What the three estimators share: one path from input to fair labels."""

from abc import ABCMeta, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairviews.arrays import Bools, Features, Floats, Ints, Matrix, Method
from fairviews.blocks import Blocks
from fairviews.estimators.fitted import Stages
from fairviews.estimators.inputs import as_blocks
from fairviews.estimators.sampling import draw_sample
from fairviews.fairness.assignment import assign
from fairviews.prepare.preparation import fit_preparation
from fairviews.prepare.scaling import Scaler
from fairviews.rows import Labelled


class BaseClustering(ClusterMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass says how to scale a view and how to fit its method; the rest is here."""

    n_clusters: int | str
    min_balance: float | None
    views: Mapping[str, Any] | None
    random_state: Any

    _sample_size = 50_000  # the most rows that `_fit_method` is given

    @abstractmethod
    def _fit_scaler(self, matrix: Matrix, indicator: Bools, rng: np.random.Generator) -> Scaler:
        """Fit the scaler of one view."""

    @abstractmethod
    def _fit_method(
        self, features: Features, groups: Ints | None, rng: np.random.Generator
    ) -> Method:
        """Fit the method. `view_names_` is already set."""

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> Self:
        rng = np.random.default_rng(self.random_state)
        blocks = as_blocks(X, self.views, sensitive_features)
        sample = draw_sample(blocks, self._sample_size, rng)
        preparation, features = fit_preparation(
            sample.rows.views, partial(self._fit_scaler, rng=rng)
        )
        self.view_names_, self.groups_ = preparation.names, sample.groups
        self.notes_ = list(sample.rows.views.notes)
        stages = Stages(preparation, None, sample.groups, None)  # type: ignore[arg-type]
        method = self._fit_method(
            features, stages.codes(sample.rows) if sample.groups else None, rng
        )
        free = np.zeros((max(len(sample.groups), 1), method.n_clusters), np.float32)
        stages = replace(stages, method=method, prices=free)
        placed = blocks.map(stages.label).keep()
        assignment = assign(
            placed.map(lambda block: (block.costs, np.maximum(block.groups, 0))),
            self.min_balance if sample.groups else None,
        )
        self.stages_ = replace(stages, prices=assignment.prices)
        self.results_: Blocks[Labelled] = placed.map(self.stages_.relabel, assignment.exceptions)
        self.results_ = self.results_.keep()
        self.n_clusters_, self.view_weights_ = method.n_clusters, method.view_weights
        for field in ("labels", "confidence", "embedding", "ids"):
            setattr(self, f"{field}_", self.results_.map(attrgetter(field)).concatenate())
        return self

    def label_blocks(self, X: Any, sensitive_features: Any = None) -> Blocks[Labelled]:
        check_is_fitted(self)
        return as_blocks(X, self.views, sensitive_features).map(self.stages_.label)

    def predict(self, X: Any, sensitive_features: Any = None) -> Ints:
        return self.label_blocks(X, sensitive_features).map(attrgetter("labels")).concatenate()

    def predict_proba(self, X: Any, sensitive_features: Any = None) -> Floats:
        return (
            self.label_blocks(X, sensitive_features).map(self.stages_.probabilities).concatenate()
        )

    def transform(self, X: Any) -> Floats:
        return self.label_blocks(X).map(attrgetter("embedding")).concatenate()
