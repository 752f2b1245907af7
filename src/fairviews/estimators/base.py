"""What the three estimators share: one path from input to fair labels."""

import os
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from fairviews.arrays import Bools, Features, Floats, Ints, Matrix, Method
from fairviews.blocks import Blocks
from fairviews.estimators.fitted import Stages, codes_of
from fairviews.estimators.inputs import as_blocks, as_rows
from fairviews.estimators.quality import best_jaccard, centroid_silhouettes
from fairviews.estimators.sampling import draw_sample
from fairviews.estimators.validation import check_enough_rows, check_linked
from fairviews.fairness.assignment import assign
from fairviews.prepare.imputation import choose_anchors, fit_imputer
from fairviews.prepare.preparation import fit_preparation
from fairviews.prepare.scaling import Scaler
from fairviews.progress import announce
from fairviews.rows import Labelled
from fairviews.store import write_model


class BaseClustering(ClusterMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass says how to scale a view and how to fit its method; the rest is here."""

    n_clusters: int | str
    min_balance: float | None
    views: Mapping[str, Any] | None
    random_state: Any

    _sample_size = 40_000  # about the most rows that `_fit_method` is given
    _saved_attributes: tuple[str, ...] = ()  # fitted attributes that a saved model also keeps
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "min_balance": [Interval(Real, 0, 1, closed="right"), None],
        "views": [Mapping, None],
        "random_state": ["random_state", np.random.Generator],
    }
    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True, "sample_weight": True}

    @abstractmethod
    def _fit_scaler(self, matrix: Matrix, indicator: Bools, rng: np.random.Generator) -> Scaler:
        """Fit the scaler of one view."""

    @abstractmethod
    def _fit_method(
        self, features: Features, groups: Ints | None, rng: np.random.Generator
    ) -> Method:
        """Fit the method. `view_names_` and `notes_` are already set."""

    def _choose_k(self, features: Features, rng: np.random.Generator) -> int:
        return 4 if self.n_clusters == "auto" else int(self.n_clusters)

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> Self:
        self._validate_params()
        rng = np.random.default_rng(self.random_state)
        announce("Preparing the views")
        blocks = as_blocks(X, self.views, sensitive_features)
        sample = draw_sample(blocks, self._sample_size, rng)
        views = sample.rows.views
        preparation, features = fit_preparation(views, partial(self._fit_scaler, rng=rng))
        check_linked(features.present, preparation.names)
        if self.n_clusters != "auto":
            check_enough_rows(features, int(self.n_clusters))
        self.view_names_ = preparation.names
        self.notes_ = [*views.notes, *preparation.notes()]

        groups = codes_of(sample.rows, sample.groups) if sample.groups else None
        method = self._fit_method(features, groups, rng)
        anchors = choose_anchors(features.present, rng)
        present = features.present[anchors]
        imputer = fit_imputer(preparation.encode(views[anchors], present), present, rng)
        free = np.zeros((max(len(sample.groups), 1), method.n_clusters), np.float32)
        stages = Stages(preparation, imputer, method, sample.groups, free)

        announce("Assigning the rows")
        placed = blocks.map(stages.label).keep()
        assignment = assign(placed.map(_costs), self.min_balance if sample.groups else None)
        self._adopt(replace(stages, prices=assignment.prices))
        self.results_ = placed.map(self.stages_.relabel, assignment.exceptions).keep()
        for field in ("labels", "confidence", "embedding", "ids"):
            setattr(self, f"{field}_", self.results_.map(attrgetter(field)).concatenate())
        return self

    def _adopt(self, stages: Stages) -> None:
        self.stages_, self.groups_ = stages, stages.groups
        self.view_names_ = stages.preparation.names
        self.n_clusters_ = stages.method.n_clusters
        self.view_weights_ = stages.method.view_weights

    def label_blocks(self, X: Any, sensitive_features: Any = None) -> Blocks[Labelled]:
        check_is_fitted(self)
        return as_blocks(X, self.views, sensitive_features).map(self.stages_.label)

    def predict(self, X: Any, sensitive_features: Any = None) -> Ints:
        return self.label_blocks(X, sensitive_features).map(attrgetter("labels")).concatenate()

    def predict_proba(self, X: Any, sensitive_features: Any = None) -> Floats:
        blocks = self.label_blocks(X, sensitive_features)
        return blocks.map(self.stages_.probabilities).concatenate()

    def transform(self, X: Any) -> Floats:
        return self.label_blocks(X).map(attrgetter("embedding")).concatenate()

    def impute_blocks(self, X: Any) -> Blocks[dict[str, pd.DataFrame]]:
        check_is_fitted(self)
        step = partial(self.stages_.impute, regressions=self.stages_.imputer.regressions())
        return as_blocks(X, self.views).map(step)

    def impute(self, X: Any) -> dict[str, pd.DataFrame]:
        blocks = list(self.impute_blocks(X))
        return {name: pd.concat([block[name] for block in blocks]) for name in blocks[0]}

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, sensitive_features: Any = None
    ) -> float:
        check_is_fitted(self)
        rows = as_rows(X, self.views, sensitive_features)
        features = self.stages_.preparation.apply(rows.views)
        silhouettes = centroid_silhouettes(features, self.stages_.label(rows).labels)
        return float(np.average(silhouettes, weights=sample_weight))

    def stability(self, X: Any, sensitive_features: Any = None, n_resamples: int = 3) -> Floats:
        check_is_fitted(self)
        rng = np.random.default_rng(0)
        size = max(2000, 20 * self.n_clusters_)
        rows = draw_sample(as_blocks(X, self.views, sensitive_features), size, rng).rows
        labels = self.stages_.label(rows).labels
        scores = []
        for done in range(n_resamples):
            announce("Refitting on resamples", done, n_resamples)
            part = rows.take(np.flatnonzero(rng.random(len(rows)) < 0.8))
            twin = type(self)(**self.get_params())
            twin.set_params(n_clusters=self.n_clusters_, random_state=done)
            twin.fit(part.views, sensitive_features=part.sensitive)
            scores.append(best_jaccard(labels, twin.stages_.label(rows).labels, self.n_clusters_))
        return np.mean(scores, axis=0)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_is_fitted(self)
        parameters = {name: p for name, p in self.get_params().items() if not callable(p)}
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        attributes = {name: getattr(self, name) for name in self._saved_attributes}
        content = {"estimator": type(self).__name__, "parameters": parameters}
        write_model(path, content | {"stages": self.stages_, "attributes": attributes})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _costs(block: Labelled) -> tuple[Floats, Ints]:
    return block.costs, np.maximum(block.groups, 0)
