"""ICMVC's network and objective (Chao, Jiang and Chu, AAAI 2024)."""

import math
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from fairviews._utils.progress import announce
from fairviews.data.arrays import Features, Ints
from fairviews.neural import losses
from fairviews.neural.aggregates import fit_aggregates
from fairviews.neural.convolution import GraphEncoder, GraphInput
from fairviews.neural.fitted import ATTENTION_TEMPERATURE, FittedICMVC, perceptron
from fairviews.neural.heads import kmeans_head
from fairviews.neural.layers import Perceptron, to_numpy
from fairviews.neural.presets import ICMVCConfiguration
from fairviews.neural.schedule import Schedule
from fairviews.neural.start import spectral_partition
from fairviews.neural.training import Learner, descend, pretrain

N_HOPS = 3  # graph layers after the first
WARM_UP = 40, 1e-2  # steps and learning rate
HEAD_TRIAL = 40, 3e-2
N_HEAD_TRIALS = 8  # against one, they add about a point of ACC on Noisy MNIST
HEAD_TRIAL_ROWS = 1000


class GraphLearner(Learner):
    """Graph encoders, attention, an instance head for each view and one shared cluster head."""

    name = "ICMVC"

    def __init__(
        self,
        features: Features,
        graphs: list[sparse.csr_array],
        n_clusters: int,
        config: ICMVCConfiguration,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(features, n_clusters, device, rng)
        self.graphs, self.config = graphs, config
        self.inputs = [GraphInput(g, features.padded(v), device) for v, g in enumerate(graphs)]
        self.whole = [view.whole(N_HOPS) for view in self.inputs]
        hidden, code, joined = [config.hidden] * N_HOPS, config.code, config.code * len(graphs)
        self.encoders = nn.ModuleList(
            GraphEncoder([matrix.shape[1], *hidden, code], rng) for matrix in features.matrices
        )
        self.projectors = nn.ModuleList(Perceptron([code, code], rng, True) for _ in graphs)
        self.attention = Perceptron([joined, joined, joined, len(graphs)], rng)
        self.head = Perceptron([code, code, n_clusters], rng)
        self.to(device)
        self.reliability = torch.full((len(graphs),), 1 / len(graphs), device=device)
        # Each row's latest assignment, for the mini-batches that hold its neighbours.
        self.assignments = np.full((self.n_rows, n_clusters), 1 / n_clusters, np.float32)

    def encode(self, rows: Ints) -> tuple[list[Tensor], Tensor]:
        """Each view's codes of a batch, and the index in them of each of `rows`."""
        inputs, order = self.whole, rows
        if len(rows) < self.n_rows:
            inputs = [view.sampled(rows, N_HOPS, self.rng) for view in self.inputs]
            order = np.arange(len(rows))
        codes = [encoder(*view) for encoder, view in zip(self.encoders, inputs, strict=True)]
        return codes, self.tensor(order)

    def fuse(self, codes: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Eq. 3 and 4: Σ_v λ_v H_v, and λ ∝ r · exp(sigmoid(MLP([H_1, …, H_V])) / τ).

        r is the views' reliability, which in the paper is the same for all.
        """
        scores = self.attention(torch.cat(codes, dim=1)).sigmoid()
        weights = (scores / ATTENTION_TEMPERATURE + self.reliability.log()).softmax(dim=1)
        fused = weights[:, :1] * codes[0]
        for view in range(1, len(codes)):
            fused = fused.addcmul(weights[:, view, None], codes[view])
        return fused, weights

    def spectral_partition(self) -> Ints:
        return spectral_partition(self.features, self.n_clusters, self.rng, self.graphs)

    def start(self, partition: Ints | None, schedule: Schedule) -> None:
        config = self.config
        if partition is not None:
            pretrain(self, partition, schedule)
        elif config.warms_up:
            self._warm_up(schedule)
        if config.weighs_views:
            with torch.no_grad():
                fused = self.fuse(self.encode(np.arange(self.n_rows))[0])[0]
                self.assignments = to_numpy(self.head(fused).softmax(dim=1))

    def _warm_up(self, schedule: Schedule) -> None:
        """Train the encoders on the instance loss, then several heads on the cluster loss.

        The instance loss soon finds what the views share. Which clusters a head then finds is
        partly luck, and on fixed codes a head is cheap to train, so the lowest loss picks one.
        """
        config, rng = self.config, self.rng

        def instance_loss() -> Tensor:
            rows = rng.permutation(self.n_rows)[: math.ceil(self.n_rows / schedule.n_batches)]
            return self._instance_loss(*self.encode(rows))

        if config.instance_loss:
            descend(self, instance_loss, *WARM_UP, task="Warming up")
        if not config.cluster_loss:
            return
        announce("Trying cluster heads")
        sample = rng.permutation(self.n_rows)[: max(HEAD_TRIAL_ROWS, 20 * self.n_clusters)]
        with torch.no_grad():
            every = self.encode(np.arange(self.n_rows))[0]
            codes = torch.cat([code[self.tensor(sample)] for code in every])

        def loss(head: Perceptron, codes: Tensor) -> Tensor:
            return losses.cluster_loss(list(head(codes).softmax(dim=1).chunk(len(every))))

        widths = [config.code, config.code, self.n_clusters]
        heads = [Perceptron(widths, rng).to(self.device) for _ in range(N_HEAD_TRIALS)]
        for head in heads:
            descend(head, partial(loss, head, codes), *HEAD_TRIAL)
        # On its own sample a poor head can score as well as a good one, so all rows judge.
        with torch.no_grad():
            self.head = min(heads, key=lambda head: loss(head, torch.cat(every)).item())

    def pretraining_loss(self, rows: Ints, labels: Tensor) -> Tensor:
        codes, order = self.encode(rows)
        scores = torch.cat([self.head(code).index_select(0, order) for code in codes])
        return cross_entropy(scores, labels.repeat(len(codes)))

    def losses(self, rows: Ints, progress: float) -> tuple[dict[str, Tensor], Tensor]:
        config, terms = self.config, {}
        codes, order = self.encode(rows)
        if config.instance_loss:
            terms["instance"] = self._instance_loss(codes, order)
        log_fused = self.head(self.fuse(codes)[0]).log_softmax(dim=1)
        assigned = log_fused.index_select(0, order).exp()
        if config.cluster_loss:
            by_view = [self.head(code).softmax(dim=1) for code in codes]
            # The neighbour loss prevents a collapse too, and pulls less towards equal sizes.
            terms["cluster"] = losses.cluster_loss(by_view, 0 if config.neighbour_weight else 1)
            if config.guidance_loss:
                terms["guidance"] = losses.guidance_loss(by_view, log_fused)
            if config.weighs_views:
                around = self._poll_neighbours(rows, assigned.detach())
                if config.neighbour_weight:
                    shared = losses.information(assigned, around)[0]
                    terms["neighbour"] = -config.neighbour_weight * shared
        return terms, assigned.argmax(dim=1)

    def _instance_loss(self, codes: list[Tensor], order: Tensor) -> Tensor:
        config, heads = self.config, zip(self.projectors, codes, strict=True)
        projections = [head(code).relu_().index_select(0, order) for head, code in heads]
        loss = losses.instance_loss(projections, config.block_rows)
        if config.instance_weight is None:
            return loss
        return loss * (config.instance_weight / math.ceil(len(order) / config.block_rows))

    def _poll_neighbours(self, rows: Ints, assigned: Tensor) -> Tensor:
        """Update the views' reliability, and return the mean assignment of each row's neighbours.

        A view's reliability is the mutual information between the assignments of a row that has
        it and of the row's neighbours in it. Neighbours in a view of noise say next to nothing.
        """
        self.assignments[rows] = to_numpy(assigned)
        around = [self.tensor(view.average(self.assignments, rows)) for view in self.inputs]
        has = self.tensor(self.features.present[rows])
        shared = [losses.information(assigned * has[:, [v]], y)[0] for v, y in enumerate(around)]
        self.reliability = normalize(torch.stack(shared).nan_to_num().clamp_min(1e-6), p=1, dim=0)
        return torch.tensordot(self.reliability, torch.stack(around), dims=1)

    @torch.no_grad()
    def freeze(self) -> FittedICMVC:
        if self.config.weighs_views and self.config.cluster_loss:  # a batch may lack a rare view
            self._poll_neighbours(np.arange(self.n_rows), self.tensor(self.assignments))
        codes = self.encode(np.arange(self.n_rows))[0]
        fused, weights = self.fuse(codes)
        self.head(fused)  # sets its batch statistics
        self.eval()
        head = self.head.freeze()
        if not self.config.cluster_loss:
            head = kmeans_head(to_numpy(fused), self.n_clusters, self.rng)
        labels = perceptron(head, to_numpy(fused)).argmax(axis=1)
        views = zip(self.features.matrices, self.features.present.T, codes, strict=True)
        aggregates = tuple(
            fit_aggregates(matrix, to_numpy(torch.cat([code, fused], dim=1))[has], labels[has])
            for matrix, has, code in views
        )
        attention, mean_weights = self.attention.freeze(), to_numpy(weights.mean(dim=0))
        return FittedICMVC(aggregates, attention, to_numpy(self.reliability), head, mean_weights)
