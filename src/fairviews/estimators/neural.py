"""What the two neural estimators share."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from fairviews.arrays import Features, Floats, Ints
from fairviews.errors import require
from fairviews.estimators.base import BaseClustering
from fairviews.estimators.inputs import as_blocks
from fairviews.neural.fitted import Network
from fairviews.neural.presets import Pace
from fairviews.neural.schedule import Epoch, Schedule
from fairviews.neural.start import first_partition
from fairviews.progress import announce
from fairviews.rows import Rows

if TYPE_CHECKING:
    import torch

    from fairviews.neural.training import Learner


class NeuralClustering(BaseClustering):
    """A subclass builds its network; training it and looking into it are here."""

    preset: str
    max_epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    device: str
    callback: Callable[[Epoch], object] | None

    _sample_size = 100_000
    _saved_attributes = (
        *BaseClustering._saved_attributes,
        *("loss_history_", "n_epochs_", "stop_reason_", "device_"),
    )
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseClustering._parameter_constraints,
        "preset": [StrOptions({"fast", "paper"})],
        "max_epochs": [Interval(Integral, 1, None, closed="left"), None],
        "batch_size": [Interval(Integral, 8, None, closed="left"), None],
        "learning_rate": [Interval(Real, 0, None, closed="neither"), None],
        "device": [str],
        "callback": [callable, None],
    }

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> Self:
        self._validate_params()
        self._device()  # a missing extra or device is reported before any long work
        return super().fit(X, y, sensitive_features)

    def view_codes(self, X: Any) -> dict[str, Floats]:
        """Each view's codes, before they are fused.

        Returns
        -------
        dict of view name to ndarray of shape (n_rows, code_width)
            A row that lacks a view gets the code that the method infers for it.
        """
        by_view = zip(*(codes for codes, _ in self._encode(X)), strict=True)
        return dict(zip(self.view_names_, map(np.vstack, by_view), strict=True))

    def attention(self, X: Any) -> Floats:
        """The weights that fuse each row's `view_codes` into its embedding.

        Returns
        -------
        ndarray of shape (n_rows, n_views)
            Each row sums to 1. The columns follow `view_names_`.
        """
        return np.vstack([weights for _, weights in self._encode(X)])

    def _encode(self, X: Any) -> list[tuple[list[Floats], Floats]]:
        check_is_fitted(self)
        stages = self.stages_

        def encode(rows: Rows) -> tuple[list[Floats], Floats]:
            return cast(Network, stages.method).encode(stages.preparation.apply(rows.views))

        return list(as_blocks(X, self.views).map(encode))

    def _device(self) -> "torch.device":
        return require("fairviews.neural.training", "neural").choose_device(self.device)

    def _schedule(self, pace: Pace, n_rows: int) -> Schedule:
        batch_rows = self.batch_size or (n_rows if n_rows <= pace.whole_rows else pace.batch_rows)
        n_batches = math.ceil(n_rows / batch_rows)
        max_epochs = self.max_epochs or math.ceil(pace.steps / n_batches)
        learning_rate = self.learning_rate or pace.learning_rate
        return Schedule(max_epochs, n_batches, learning_rate, pace.settles, self.callback)

    def _train(
        self,
        learner: "Learner",
        pace: Pace,
        features: Features,
        groups: Ints | None,
        rng: np.random.Generator,
    ) -> None:
        from fairviews.neural.training import imitate, train

        schedule = self._schedule(pace, len(features))
        if pace.taught:
            announce("Finding a first partition")
            groups = None if self.min_balance is None else groups
            rows, labels = first_partition(features, groups, learner.n_clusters, rng)
            imitate(learner, rows, labels, schedule, rng)
        losses, self.stop_reason_ = train(learner, schedule, rng)
        self.n_epochs_, self.device_ = len(losses), str(learner.device)
        self.loss_history_ = pd.DataFrame(losses, pd.RangeIndex(1, len(losses) + 1, name="epoch"))
        if self.stop_reason_ == "interrupted":
            self.notes_.append(
                f"Training was interrupted after epoch {self.n_epochs_} of at most "
                f"{schedule.max_epochs}, so the clusters come from an unfinished model."
            )
            warnings.warn(self.notes_[-1], ConvergenceWarning, stacklevel=2)
