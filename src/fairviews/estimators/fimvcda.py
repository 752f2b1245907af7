"""The FIMVC-DA estimator."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Features, Ints
from fairviews.estimators.neural import NeuralClustering
from fairviews.estimators.parameters import BOOLEAN, NOT_NEGATIVE, Rule
from fairviews.neural.presets import FIMVCDA_PRESETS, DefaultSchedule
from fairviews.neural.schedule import Epoch

if TYPE_CHECKING:
    from fairviews.neural.training import Learner

# The bound knows each row's group, so it balances the clusters at a far lower cost than the
# encoders can. Under it, the fast preset scales its fairness loss down.
GAMMA_UNDER_BOUND = 0.01


class FIMVCDA(NeuralClustering):
    """Fair incomplete multi-view clustering via distribution alignment.

    An autoencoder for each view is trained on L_rec + α L_com + β L_align + γ L_fair, and k-means
    clusters the fused codes. Fitting needs the extra `neural`. docs/fimvc-da.md says which
    formulas the paper states and which are reconstructed.

    Parameters
    ----------
    n_clusters : int, (int, int) or "auto", default="auto"
        From a range, or with "auto", it is the number that `MultiViewClustering` finds.
    preset : {"fast", "paper"}, default="fast"
        "paper" with `min_balance=None` is the method as stated, whose clusters can collapse.
        "fast" starts from a spectral partition and puts the losses on one scale.
    alpha, beta, gamma : float, default=1, 10 and 1
        Weights of the common-representation, alignment and fairness losses; 0 switches one off.
        The fairness loss needs `sensitive_features`.
    reconstruction_loss : bool, default=True
    max_epochs, batch_size : int, optional
    learning_rate : float, optional
        By default, the preset's.
    device : str, default="auto"
    callback : callable, optional
        As for `ICMVC`.
    min_balance : float or None, default=0.95
    group_blind : bool, default=False
    min_cluster_size : int, optional
    transforms, views : dict, optional
    n_jobs : int, optional
    verbose : int, default=0
    random_state : int, Generator, RandomState or None, default=None
        As for `MultiViewClustering`.

    Attributes
    ----------
    labels_, confidence_, embedding_, ids_, n_clusters_, view_names_, notes_
        As for `MultiViewClustering`.
    view_weights_ : ndarray of shape (n_views,)
        Each view's share of the codes' variance.
    loss_history_, n_epochs_, stop_reason_, device_
        As for `ICMVC`.

    Examples
    --------
    >>> from fairviews import FIMVCDA, datasets
    >>> data = datasets.make_zafar(200)
    >>> model = FIMVCDA(2, max_epochs=5, random_state=0)
    >>> list(model.fit(data.incomplete(0.3), sensitive_features=data.groups).loss_history_)
    ['reconstruction', 'common', 'alignment', 'fairness', 'total']
    """

    _parameter_rules: ClassVar[dict[str, Rule]] = {
        **NeuralClustering._parameter_rules,
        "alpha": NOT_NEGATIVE,
        "beta": NOT_NEGATIVE,
        "gamma": NOT_NEGATIVE,
        "reconstruction_loss": BOOLEAN,
    }

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        preset: str = "fast",
        alpha: float = 1.0,
        beta: float = 10.0,
        gamma: float = 1.0,
        reconstruction_loss: bool = True,
        max_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        callback: Callable[[Epoch], object] | None = None,
        min_balance: float | None = 0.95,
        group_blind: bool = False,
        min_cluster_size: int | None = None,
        transforms: Mapping[str, str] | None = None,
        views: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.reconstruction_loss = reconstruction_loss
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.callback = callback
        self.min_balance = min_balance
        self.group_blind = group_blind
        self.min_cluster_size = min_cluster_size
        self.transforms = transforms
        self.views = views
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _learner(
        self, features: Features, groups: Ints | None, n_clusters: int, rng: np.random.Generator
    ) -> tuple[Learner, DefaultSchedule]:
        from fairviews.neural.fimvcda import AutoencoderLearner

        if not (self.reconstruction_loss or self.alpha or self.beta):
            raise InputError("FIMVCDA needs reconstruction_loss, alpha or beta to learn from.")
        config, schedule = FIMVCDA_PRESETS[self.preset]
        eased = config.normalised and self.min_balance is not None
        config = replace(
            config,
            alpha=self.alpha,
            beta=self.beta,
            gamma=self.gamma * (GAMMA_UNDER_BOUND if eased else 1),
            reconstruction_loss=self.reconstruction_loss,
        )
        return AutoencoderLearner(
            features, groups, n_clusters, config, self._device(), rng
        ), schedule
