"""The default estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fairviews._utils.threads import single_threaded
from fairviews.data.arrays import Features, Ints, Matrix, Method
from fairviews.estimators.base import BaseClustering
from fairviews.estimators.parameters import NONE, Rule, instance
from fairviews.estimators.validation import given_weights
from fairviews.fairness.erasure import ErasedMethod, fit_erasure
from fairviews.fairness.refinement import refine
from fairviews.fusion.fit import fit_fusion
from fairviews.preprocessing.columns import ColumnEncoder
from fairviews.preprocessing.scaling import Scaler, fit_scaler


class MultiViewClustering(BaseClustering):
    """Fair clustering of incomplete views, with nothing to tune.

    See docs/default-method.md.

    Parameters
    ----------
    n_clusters : int, (int, int) or "auto", default="auto"
        The number of clusters, at most 2,000, or the range to choose it from; "auto" is 2 to 50.
    min_balance : float or None, default=0.95
        With `sensitive_features`, each group's share of each cluster stays within this ratio of
        its overall share, to two rows. None drops the bound.
    group_blind : bool, default=False
        Label every row by its features alone; the groups serve only to fit that rule. The bound
        still holds on the training rows.
    min_cluster_size : int, optional
        The fewest training rows in a cluster.
    transforms : dict, optional
        How to scale a view, by its name: "counts", "log", "clr", "standard" or "none". By default
        this is told from its values.
    view_weights : dict or list, optional
        A weight of 0 or more for each view; a view that a dict does not name has 1. By default
        they are learned.
    views : dict, optional
        Cuts one table into views: for each name, its columns.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.
    verbose : int, default=0
        1 prints each stage to standard error, and 2 each step.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    ids_ : pandas.Index of shape (n_rows,)
        The order of every result.
    labels_ : ndarray of shape (n_rows,)
    confidence_ : ndarray of shape (n_rows,)
        The probability of each row's cluster.
    embedding_ : ndarray of shape (n_rows, width)
    n_clusters_ : int
    k_evidence_ : DataFrame or None
        If k was chosen, the `score` and `separation` of each k tried.
    k_runners_up_ : tuple of int
        The other numbers of clusters that nearly tied.
    k_at_limit_ : bool
        Whether a wider range might have given another k.
    has_structure_ : bool or None
        If k was chosen, whether the clusters describe the rows better than one lump does. If not,
        they are a continuum, and the clusters are one way to cut it.
    view_names_ : tuple of str
        The views in use.
    view_weights_ : ndarray of shape (n_views,)
        Each view's share of the evidence for the labels, or the given weights; they sum to 1.
    groups_ : tuple of str
    blind_balance_ : float or None
        The training rows' relative balance when they are labelled without their groups.
    reading_ : dict
        How the training files were read; `fairviews.read(..., like=model)` uses it.
    notes_ : list of str
        What was left out, and why.
    """

    _parameter_rules: ClassVar[dict[str, Rule]] = {
        **BaseClustering._parameter_rules,
        "view_weights": instance(Mapping | list | tuple | np.ndarray | pd.Series, "a dict or list")
        | NONE,
    }

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        min_balance: float | None = 0.95,
        group_blind: bool = False,
        min_cluster_size: int | None = None,
        transforms: Mapping[str, str] | None = None,
        view_weights: Mapping[str, float] | Sequence[float] | None = None,
        views: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_balance = min_balance
        self.group_blind = group_blind
        self.min_cluster_size = min_cluster_size
        self.transforms = transforms
        self.view_weights = view_weights
        self.views = views
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _fit_scaler(
        self, matrix: Matrix, encoder: ColumnEncoder, is_alone: bool, rng: np.random.Generator
    ) -> Scaler:
        return fit_scaler(matrix, encoder, is_alone, rng, (self.transforms or {}).get(encoder.view))

    def _fit_method(
        self,
        features: Features,
        groups: Ints | None,
        rng: np.random.Generator,
        start: Ints | None = None,
    ) -> Method:
        weights = given_weights(self.view_weights, self._given_views, self.view_names_)
        with single_threaded():
            erasure = None if groups is None else fit_erasure(features, groups)
            if erasure is not None:
                features = erasure.apply(features)
        constrain = self._constraint(groups, len(features))
        method: Method
        method, count = fit_fusion(
            features, self._k_range, weights, self._unrelated, rng, constrain, start
        )
        if count is not None:
            self._note_count(count)
        if constrain is not None:
            with single_threaded():
                method = refine(
                    method, features, constrain, weights, rng if start is None else None
                )
        return method if erasure is None else ErasedMethod(erasure, method)
