"""What the two neural estimators share."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from fairviews._utils.errors import require
from fairviews.data.arrays import Features, Floats, Ints, Matrix, Method
from fairviews.data.notes import Note
from fairviews.data.rows import Rows
from fairviews.estimators.base import BaseClustering
from fairviews.estimators.parameters import CALLABLE, NONE, POSITIVE, Rule, instance, one_of, whole
from fairviews.fairness.erasure import Erasure, fit_erasure
from fairviews.neural.fitted import NeuralMethod
from fairviews.neural.inputs import InputMaps
from fairviews.neural.presets import DefaultSchedule
from fairviews.neural.schedule import Epoch, Schedule
from fairviews.numerics.whitening import fit_whitener
from fairviews.preprocessing.columns import ColumnEncoder
from fairviews.preprocessing.scaling import Scaler, fit_scaler, fit_standard_scaler

if TYPE_CHECKING:
    import torch

    from fairviews.neural.training import Learner

PAPER_COLUMNS = 2048  # the paper presets reduce only views that are wider than this


class NeuralClustering(BaseClustering):
    """Trains and inspects a network. A subclass builds it, in `_learner`."""

    preset: str
    max_epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    device: str
    callback: Callable[[Epoch], object] | None

    _whitening_room = 0.5  # the views are whitened as for this many times the clusters
    _sample_size = 100_000
    _saved_attributes = (
        *BaseClustering._saved_attributes,
        *("loss_history_", "n_epochs_", "stop_reason_", "device_"),
    )
    _parameter_rules: ClassVar[dict[str, Rule]] = {
        **BaseClustering._parameter_rules,
        "preset": one_of("fast", "paper"),
        "max_epochs": whole(1) | NONE,
        "batch_size": whole(8) | NONE,
        "learning_rate": POSITIVE | NONE,
        "device": instance(str, "the name of a device"),
        "callback": CALLABLE | NONE,
    }

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._device()  # a missing extra or device is reported before any long work

    def view_codes(self, X: Any, *, batch: Any = None) -> dict[str, Floats]:
        """Each view's codes, before they are fused.

        Parameters
        ----------
        X, batch
            As for `predict`.

        Returns
        -------
        dict of view name to ndarray of shape (n_rows, code_width)
            A row that lacks a view gets the code that the method infers for it.
        """
        by_view = zip(*(codes for codes, _ in self._encode(X, batch)), strict=True)
        return dict(zip(self.view_names_, map(np.vstack, by_view), strict=True))

    def attention(self, X: Any, *, batch: Any = None) -> Floats:
        """The weights that fuse each row's `view_codes` into its embedding.

        Parameters
        ----------
        X, batch
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_views)
            Each row sums to 1. The columns follow `view_names_`.
        """
        return np.vstack([weights for _, weights in self._encode(X, batch)])

    def _encode(self, X: Any, batch: Any) -> list[tuple[list[Floats], Floats]]:
        blocks, stages = self._blocks(X, None, batch), self.stages_

        def encode(rows: Rows) -> tuple[list[Floats], Floats]:
            return cast(NeuralMethod, stages.method).encode(stages.features(rows))

        with self._working():
            return list(blocks.map(encode))

    @abstractmethod
    def _learner(
        self, features: Features, groups: Ints | None, n_clusters: int, rng: np.random.Generator
    ) -> tuple[Learner, DefaultSchedule]:
        """The untrained network, and its preset's schedule."""

    def _fit_scaler(
        self, matrix: Matrix, encoder: ColumnEncoder, is_alone: bool, rng: np.random.Generator
    ) -> Scaler:
        if self.preset == "fast":
            return fit_scaler(
                matrix, encoder, is_alone, rng, (self.transforms or {}).get(encoder.view)
            )
        return fit_standard_scaler(matrix, encoder.indicator, PAPER_COLUMNS, rng)

    def _fit_method(
        self,
        features: Features,
        groups: Ints | None,
        rng: np.random.Generator,
        start: Ints | None = None,
    ) -> Method:
        from fairviews.neural.training import torch_threads

        inputs, erasure = None, Erasure((None,) * len(features.matrices))
        if self.preset == "fast" and groups is not None and self.min_balance is not None:
            erasure = fit_erasure(features, groups)
        erased = erasure.apply(features)
        n_clusters = self._choose_k(erased, rng)
        if self.preset == "fast":
            room = math.ceil(self._whitening_room * n_clusters)
            whiteners = tuple(fit_whitener(matrix, room) for matrix in erased.matrices)
            inputs = InputMaps(erasure.maps, whiteners)
            features = inputs.apply(features)
        with torch_threads():
            learner, defaults = self._learner(features, groups, n_clusters, rng)
            if start is None and self._init == "spectral":
                start = learner.spectral_partition()
            self._train(learner, start, self._schedule(defaults, len(features)))
            return NeuralMethod(inputs, learner.freeze())

    @property
    def _init(self) -> str:
        return "spectral" if self.preset == "fast" else "random"

    def _device(self) -> torch.device:
        return require("fairviews.neural.training", "neural").choose_device(self.device)

    def _schedule(self, defaults: DefaultSchedule, n_rows: int) -> Schedule:
        batch_rows = n_rows if n_rows <= defaults.full_batch_rows else defaults.batch_rows
        n_batches = math.ceil(n_rows / (self.batch_size or batch_rows))
        return Schedule(
            max_epochs=self.max_epochs or math.ceil(defaults.steps / n_batches),
            n_batches=n_batches,
            learning_rate=self.learning_rate or defaults.learning_rate,
            settles=defaults.settles,
            decays=defaults.decays,
            callback=self._tell_callback,
        )

    def _tell_callback(self, epoch: Epoch) -> object:
        """The network sees its sample in another order than the user's."""
        if self.callback is None:
            return None
        return self.callback(replace(epoch, labels=epoch.labels[self._input_order]))

    def _train(self, learner: Learner, partition: Ints | None, schedule: Schedule) -> None:
        from fairviews.neural.training import train

        learner.start(partition, schedule)
        losses, self.stop_reason_ = train(learner, schedule)
        self.n_epochs_, self.device_ = len(losses), str(learner.device)
        self.loss_history_ = pd.DataFrame(losses, pd.RangeIndex(1, len(losses) + 1, name="epoch"))
        if self.stop_reason_ == "interrupted":
            template = (
                "Training was interrupted after epoch {epoch} of at most {most}, so the clusters "
                "come from an unfinished model."
            )
            self.notes_.append(Note(template, epoch=self.n_epochs_, most=schedule.max_epochs))
            warnings.warn(self.notes_[-1], ConvergenceWarning, stacklevel=2)
