"""What the three estimators share: one path from input to fair labels."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fairviews._utils.progress import announce, printing_progress
from fairviews._utils.threads import using_threads
from fairviews.data.arrays import FEWEST_ROWS, Features, Floats, Ints, Matrix, Method
from fairviews.data.blocks import Blocks
from fairviews.data.links import check_linked
from fairviews.data.rows import Rows
from fairviews.estimators.annotating import AnnotateMixin
from fairviews.estimators.auditing import AuditMixin, warn_of_imbalance
from fairviews.estimators.batches import fit_batches, match_batches
from fairviews.estimators.fitted import Stages, codes_of
from fairviews.estimators.imputing import ImputeMixin
from fairviews.estimators.inputs import as_blocks, is_list_of_views, name_views
from fairviews.estimators.new_rows import Reviewed, label_and_review, matched, review, warn_about
from fairviews.estimators.parameters import (
    SHARED_RULES,
    Rule,
    as_generator,
    check_parameters,
    cluster_range,
)
from fairviews.estimators.pricing import Terms, fit_rule
from fairviews.estimators.refitting import check_previous, matching_order, previous_labels
from fairviews.estimators.reporting import ReportMixin
from fairviews.estimators.sampling import Sample, draw_sample
from fairviews.estimators.saving import SaveMixin
from fairviews.estimators.scoring import ScoreMixin
from fairviews.estimators.validation import (
    check_enough_rows,
    check_limits,
    check_transforms,
    in_fitted_order,
)
from fairviews.fairness.assignment import check_room
from fairviews.fairness.groups import with_columns
from fairviews.fairness.rule import PriceRule
from fairviews.fairness.search import Constraint
from fairviews.fusion.counting import Count
from fairviews.fusion.fit import count_clusters
from fairviews.preprocessing.columns import ColumnEncoder
from fairviews.preprocessing.preparation import fit_preparation
from fairviews.preprocessing.scaling import Scaler

_RESULTS = ("labels_", "confidence_", "embedding_", "ids_")
_ABOUT_ROWS = {"sensitive_features": True, "batch": True}


class BaseClustering(
    AnnotateMixin,
    AuditMixin,
    ImputeMixin,
    ReportMixin,
    SaveMixin,
    ScoreMixin,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    BaseEstimator,
    metaclass=ABCMeta,
):
    """A subclass says how to scale a view and how to fit its method; the rest is here."""

    n_clusters: int | tuple[int, int] | str
    min_balance: float | None
    group_blind: bool
    min_cluster_size: int | None
    transforms: Mapping[str, str] | None
    views: Mapping[str, Any] | None
    n_jobs: int | None
    verbose: int
    random_state: Any

    _sample_size = 40_000  # about the most rows that `_fit_method` is given
    _labels_only = False  # true of the refits that only serve a comparison
    k_evidence_: pd.DataFrame | None
    has_structure_: bool | None
    k_runners_up_: tuple[int, ...]
    k_at_limit_: bool

    _saved_attributes: tuple[str, ...] = (
        *("n_features_in_", "_n_features_out", "k_evidence_", "has_structure_"),
        *("k_runners_up_", "k_at_limit_"),
        *("sensitive_names_", "blind_balance_", "reading_"),
    )
    _parameter_rules: ClassVar[dict[str, Rule]] = SHARED_RULES
    __metadata_request__fit: ClassVar = _ABOUT_ROWS
    __metadata_request__predict: ClassVar = _ABOUT_ROWS
    __metadata_request__predict_proba: ClassVar = _ABOUT_ROWS
    __metadata_request__transform: ClassVar = {"batch": True}
    __metadata_request__score: ClassVar = _ABOUT_ROWS | {"sample_weight": True}

    @abstractmethod
    def _fit_scaler(
        self, matrix: Matrix, encoder: ColumnEncoder, is_alone: bool, rng: np.random.Generator
    ) -> Scaler:
        """Fit the scaler of one view, which `is_alone` if there is no other."""

    @abstractmethod
    def _fit_method(
        self,
        features: Features,
        groups: Ints | None,
        rng: np.random.Generator,
        start: Ints | None = None,
    ) -> Method:
        """Fit the method, from the labels `start` if there are any.

        `view_names_`, `notes_` and `_k_range` are already set.
        """

    def fit(
        self,
        X: Any,
        y: Any = None,
        sensitive_features: Any = None,
        *,
        batch: Any = None,
        previous: Any = None,
    ) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : Views, list or dict of tables, one table, AnnData, MuData, or Dask collections
            A row of NaN is an absent view, and a single NaN a blank cell. DataFrames are joined
            on their index.
        y : ignored
        sensitive_features : array, Series, DataFrame, or column names, optional
            Each row's group; several columns mean their intersections, and the name `age:30,45`
            cuts the column `age` into ranges. With it, the labels keep the `min_balance` bound.
        batch : array, Series, DataFrame, or column names, optional
            Each row's batch. Batches are aligned within each cluster, and no balance is asked of
            them. See docs/single-cells.md.
        previous : fitted estimator, optional
            Start from this model's clusters, and keep their numbers.

        Returns
        -------
        self

        Examples
        --------
        >>> from fairviews import MultiViewClustering
        >>> rng = np.random.default_rng(0)
        >>> kind, sex = np.arange(120) % 3, np.arange(120) % 2
        >>> views = [8 * np.eye(3, 4)[kind] + rng.normal(size=(120, 4)) for _ in range(2)]
        >>> model = MultiViewClustering(3, random_state=0).fit(views, sensitive_features=sex)
        >>> np.bincount(model.labels_).tolist()
        [40, 40, 40]
        """
        self._check_parameters()
        self._k_range = cluster_range(self.n_clusters)
        if previous is not None:
            check_previous(previous, self.n_clusters, self._k_range)
            previous = copy(previous)  # it may be this very estimator
            self._k_range = previous.n_clusters_, previous.n_clusters_
        for name in (*_RESULTS, "results_", "stages_"):
            self.__dict__.pop(name, None)
        with self._working():
            announce("Preparing the views")
            blocks = as_blocks(X, self.views, sensitive_features, batch)
            sample = draw_sample(blocks, self._sample_size)
            stages, features = self._fit_stages(sample, previous, as_generator(self.random_state))
            terms = Terms(
                self.min_balance if sample.groups else None,
                self.min_cluster_size or 1,
                self.group_blind,
                self._labels_only,
            )
            outcome = fit_rule(stages, blocks, sample, features, terms)
        self.results_, self.blind_balance_ = outcome.results, outcome.blind_balance
        self.notes_ += outcome.notes
        self._adopt(outcome.stages)
        self._remember_input(X, sensitive_features, batch)
        return self

    def _fit_stages(
        self, sample: Sample, previous: Any, rng: np.random.Generator
    ) -> tuple[Stages, Features]:
        """Everything but the prices, and the sample's features."""
        rows, views = sample.rows, sample.rows.views
        (low, high), min_size = self._k_range, self.min_cluster_size or 1
        check_limits(len(views.names), len(sample.groups), high)
        check_transforms(self.transforms, views.names)
        if min_size > 1:
            check_room(sample.n_rows, low, min_size)
            self._k_range = low, min(high, sample.n_rows // min_size)
        self._min_share = min_size / sample.n_rows if min_size > 1 else 0.0
        start = None if previous is None else previous_labels(previous, rows)

        preparation, features = fit_preparation(views, partial(self._fit_scaler, rng=rng))
        check_linked(
            features.present, preparation.names, None if self.n_clusters == "auto" else low
        )
        if self.n_clusters != "auto" or previous is not None:
            check_enough_rows(features, low)
        alignment, features, batch_notes = fit_batches(features, rows)
        self.view_names_, self.n_features_in_ = preparation.names, views.shape[1]
        self._given_views, self.reading_ = preparation.given, views.reading
        self.sensitive_names_ = () if rows.sensitive is None else tuple(map(str, rows.sensitive))
        self.notes_ = [*views.notes, *preparation.notes(), *batch_notes]
        self._input_order = sample.input_order
        self._unrelated = np.array([scaler.is_unrelated for scaler in preparation.scalers])
        self.k_evidence_ = self.has_structure_ = None
        self.k_runners_up_, self.k_at_limit_ = (), False

        groups = codes_of(rows, sample.groups)
        method = self._fit_method(features, groups if sample.groups else None, rng, start)
        self._n_features_out = method.predict(features.take(np.arange(1))).embedding.shape[1]
        order = None
        if start is not None:
            labels = method.predict(features).costs.argmin(axis=1)
            order = matching_order(start, labels, method.n_clusters)
        sizes = np.bincount(groups + 1, minlength=len(sample.groups) + 1)[1:]
        names, rare = np.array(sample.groups, object), sizes < FEWEST_ROWS
        free = PriceRule(np.zeros((0, method.n_clusters), np.float32))
        named = tuple(names[~rare]), tuple(names[rare])
        return Stages(preparation, method, free, *named, alignment, order), features

    def _check_parameters(self) -> None:
        check_parameters(self.get_params(deep=False), self._parameter_rules)

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Put `n_jobs` and `verbose` in force."""
        with using_threads(self.n_jobs), printing_progress(self.verbose):
            yield

    def _constraint(self, groups: Ints | None, n_rows: int) -> Constraint | None:
        """What a method's search must keep to, if anything."""
        if groups is not None and self.min_balance:
            return Constraint(groups, self.min_balance, self._min_share)
        return Constraint(np.zeros(n_rows, int), 0, self._min_share) if self._min_share else None

    def _choose_k(self, features: Features, rng: np.random.Generator) -> int:
        """`n_clusters`, chosen by the default method's search if it is a range."""
        if self._k_range[0] == self._k_range[1]:
            return self._k_range[0]
        count = count_clusters(features, self._k_range, self._unrelated, rng)
        self._note_count(count)
        return count.n_clusters

    def _note_count(self, count: Count) -> None:
        self.k_evidence_, self.has_structure_ = count.evidence, count.has_structure
        self.k_runners_up_, self.k_at_limit_ = count.runners_up, count.at_limit

    def _adopt(self, stages: Stages) -> None:
        self.stages_ = stages
        self.batches_ = tuple(stages.alignment.corrections) if stages.alignment else ()
        self.view_names_ = stages.preparation.names
        self.n_clusters_ = stages.method.n_clusters
        self.view_weights_ = stages.method.view_weights

    @property
    def groups_(self) -> tuple[str, ...]:
        """The groups' names. Those with under five rows come last, and are not saved."""
        return with_columns(self.stages_.all_groups, self.sensitive_names_)

    # The training rows' results are gathered on first use: they may be too many for memory.

    @cached_property
    def labels_(self) -> Ints:
        """Each training row's cluster, in the order of `ids_`."""
        return self._gather("labels")

    @cached_property
    def confidence_(self) -> Floats:
        """How sure each training row's cluster is, on a scale that does not tell its group."""
        return self._gather("confidence")

    @cached_property
    def embedding_(self) -> Floats:
        """The training rows' positions, as `transform` gives them."""
        return self._gather("embedding")

    @cached_property
    def ids_(self) -> pd.Index:
        """The training rows' IDs, or their positions if they have none."""
        return self._gather("ids")

    def _gather(self, field: str) -> Any:
        if "results_" not in vars(self):
            raise AttributeError(f"Only fit gives {field}_; a loaded model has no training rows.")
        return self.results_.map(attrgetter(field)).concatenate()

    def _blocks(self, X: Any, sensitive_features: Any = None, batch: Any = None) -> Blocks[Rows]:
        """New rows, with views, sensitive columns and batches matched to those of the fit."""
        check_is_fitted(self)
        preparation = self.stages_.preparation
        if is_list_of_views(X):
            X = name_views(X, preparation.given)
        blocks = as_blocks(X, self.views, sensitive_features, batch)
        blocks = blocks.map(partial(in_fitted_order, names=self.sensitive_names_))
        blocks = blocks.map(partial(matched, preparation=preparation))
        return match_batches(blocks, preparation, self.stages_.alignment)

    def _each_block(self, step: Callable[[Stages, Rows], Any], *about_rows: Any) -> Blocks[Any]:
        """What `step` makes of each block of new rows, with warnings about the rows as a whole."""
        with self._working():
            blocks = self._blocks(*about_rows)
            pairs = blocks.map(partial(_with_review, step, self.stages_)).keep()
            warn_about(pairs.map(itemgetter(1)), self.stages_.preparation)
        return pairs.map(itemgetter(0))

    def label_blocks(
        self, X: Any, sensitive_features: Any = None, *, batch: Any = None
    ) -> Blocks[Reviewed]:
        """Label input of any size, a block at a time.

        Parameters
        ----------
        X, sensitive_features, batch
            As for `predict`.

        Returns
        -------
        Blocks
            Lazy. Each block has `ids`, `labels`, `confidence`, `embedding` and `costs`.
        """
        blocks = self._blocks(X, sensitive_features, batch)
        return blocks.map(partial(label_and_review, stages=self.stages_))

    def predict(self, X: Any, sensitive_features: Any = None, *, batch: Any = None) -> Ints:
        """Each row's cluster.

        After a fit with groups, rows like the training rows come out about as balanced as those,
        whether or not their groups are given.

        Parameters
        ----------
        X : Views, list or dict of tables, one table, AnnData, MuData, or Dask collections
            Leave an absent view out of a dict, or put None in a list.
        sensitive_features : array, Series, DataFrame, or column names, optional
            A row pays its group's prices. Without a known group, or with `group_blind`, it
            follows a rule that reads only its features.
        batch : array, Series, DataFrame, or column names, optional
            Each row's batch, if the fit had batches.

        Returns
        -------
        ndarray of shape (n_rows,)

        Warns
        -----
        DriftWarning
            If some columns are distributed otherwise than in training.
        BalanceWarning
            If groups are given, and the labels leave the band by more than chance explains.
        """
        pairs = self._each_block(Stages.labels_and_counts, X, sensitive_features, batch)
        if sensitive_features is not None and self.min_balance and self.groups_:
            warn_of_imbalance(pairs.map(itemgetter(1)), self.groups_, self.min_balance)
        return pairs.map(itemgetter(0)).concatenate()

    def predict_proba(self, X: Any, sensitive_features: Any = None, *, batch: Any = None) -> Floats:
        """Each cluster's probability, after prices. Unlike `confidence_`, it can tell the group.

        Parameters
        ----------
        X, sensitive_features, batch
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            The largest in a row is the cluster that `predict` gives.
        """
        return self._each_block(Stages.probabilities, X, sensitive_features, batch).concatenate()

    def predict_costs(self, X: Any, *, batch: Any = None) -> Floats:
        """Each row's cost in each cluster, before any price.

        Parameters
        ----------
        X, batch
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            −log probability, up to a constant for each row. The least is the nearest cluster.
        """
        return self._each_block(Stages.costs, X, None, batch).concatenate()

    def transform(self, X: Any, *, batch: Any = None) -> Floats:
        """Each row's position in the space that fuses the views.

        Parameters
        ----------
        X, batch
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, width)
        """
        return self._each_block(Stages.embedding, X, None, batch).concatenate()

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Floats:
        """Fit, and give the rows' positions in the fused space.

        Parameters
        ----------
        X, y, **params
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_rows, width)
        """
        return self.fit(X, y, **params).embedding_.copy()

    def __sklearn_is_fitted__(self) -> bool:
        return "stages_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _with_review(
    step: Callable[[Stages, Rows], Any], stages: Stages, rows: Rows
) -> tuple[Any, Any]:
    return step(stages, rows), review(rows, stages.preparation)
