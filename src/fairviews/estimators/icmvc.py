"""The ICMVC estimator."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairviews._utils.errors import InputError
from fairviews._utils.progress import announce
from fairviews.data.arrays import Features, Ints
from fairviews.estimators.neural import NeuralClustering
from fairviews.estimators.parameters import BOOLEAN, NONE, Rule, one_of, whole
from fairviews.neural.graphs import build_graphs
from fairviews.neural.presets import ICMVC_PRESETS, DefaultSchedule
from fairviews.neural.schedule import Epoch

if TYPE_CHECKING:
    from fairviews.neural.training import Learner


class ICMVC(NeuralClustering):
    """Incomplete contrastive multi-view clustering with high-confidence guiding.

    Graph encoders fill in absent views from each row's neighbours, attention fuses the views, and
    one shared head gives the labels (Chao, Jiang and Chu, AAAI 2024). Fitting needs the extra
    `neural`. See docs/icmvc.md.

    Parameters
    ----------
    n_clusters : int, (int, int) or "auto", default="auto"
        From a range, or with "auto", it is the number that `MultiViewClustering` finds.
    preset : {"fast", "paper"}, default="fast"
        "paper" is the published network and schedule. "fast" is a narrow network that trains
        briefly, and whose attention tells reliable views from noise.
    init : {"spectral", "random"}, optional
        "spectral" pretrains on a spectral partition. "random" starts from random weights, and
        uses the paper's losses alone. By default "spectral" for "fast", and "random" for "paper".
    n_neighbors : int, default=10
        Neighbours of each row in each view's graph.
    transfer : {"union", "intersection"}, default="union"
        How the neighbours in several present views are combined for an absent one.
    instance_loss, cluster_loss, guidance_loss : bool, default=True
        Switches for the paper's losses. Without the cluster loss there is no guidance either, and
        k-means on the fused codes gives the labels.
    neighbour_loss : bool, default=True
        Switch for a fourth loss, which rewards clusters that neighbours share. It is not the
        paper's, and applies only to "fast" with the spectral start and the cluster loss.
    code_width : int, optional
        Width of the codes and of `embedding_`. By default 32 ("fast") or 128 ("paper").
    max_epochs, batch_size : int, optional
    learning_rate : float, optional
        By default, the preset's.
    device : str, default="auto"
        The PyTorch device to train on; "auto" takes CUDA if there is one.
    callback : callable, optional
        Called after each epoch with an object that has `number`, `losses` and `labels`.
        Returning True ends training.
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
        The training rows' mean `attention`.
    loss_history_ : DataFrame
        By epoch: each weighted loss in use, and `total`.
    n_epochs_ : int
    stop_reason_ : {"settled", "max_epochs", "callback", "interrupted"}
    device_ : str

    Examples
    --------
    >>> from fairviews import ICMVC, datasets
    >>> views = datasets.make_digits().incomplete(0.3)[:200]
    >>> model = ICMVC(10, max_epochs=5, random_state=0).fit(views)
    >>> model.attention(views).shape
    (200, 3)
    """

    _whitening_room = 2  # its graphs make use of weaker directions too
    _parameter_rules: ClassVar[dict[str, Rule]] = {
        **NeuralClustering._parameter_rules,
        "init": one_of("spectral", "random") | NONE,
        "n_neighbors": whole(1),
        "transfer": one_of("union", "intersection"),
        "code_width": whole(1) | NONE,
        "instance_loss": BOOLEAN,
        "cluster_loss": BOOLEAN,
        "guidance_loss": BOOLEAN,
        "neighbour_loss": BOOLEAN,
    }

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        preset: str = "fast",
        init: str | None = None,
        n_neighbors: int = 10,
        transfer: str = "union",
        instance_loss: bool = True,
        cluster_loss: bool = True,
        guidance_loss: bool = True,
        neighbour_loss: bool = True,
        code_width: int | None = None,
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
        self.init = init
        self.n_neighbors = n_neighbors
        self.transfer = transfer
        self.instance_loss = instance_loss
        self.cluster_loss = cluster_loss
        self.guidance_loss = guidance_loss
        self.neighbour_loss = neighbour_loss
        self.code_width = code_width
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

    @property
    def _init(self) -> str:
        return self.init or super()._init

    def _learner(
        self, features: Features, groups: Ints | None, n_clusters: int, rng: np.random.Generator
    ) -> tuple[Learner, DefaultSchedule]:
        from fairviews.neural.icmvc import GraphLearner

        if not (self.instance_loss or self.cluster_loss):
            raise InputError("ICMVC needs instance_loss or cluster_loss to learn from.")
        config, schedule = ICMVC_PRESETS[self.preset]
        uses_neighbours = self.neighbour_loss and self._init == "spectral"
        config = replace(
            config,
            code=self.code_width or config.code,
            instance_loss=self.instance_loss,
            cluster_loss=self.cluster_loss,
            guidance_loss=self.guidance_loss,
            neighbour_weight=config.neighbour_weight if uses_neighbours else 0,
        )
        announce("Linking neighbours")
        graphs = build_graphs(features, int(self.n_neighbors), self.transfer, rng)
        return GraphLearner(features, graphs, n_clusters, config, self._device(), rng), schedule
