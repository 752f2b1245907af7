"""The fitted default method."""

from dataclasses import dataclass

import numpy as np

from fairviews.arrays import Features, Floats, Placement
from fairviews.fusion.experts import evidence
from fairviews.fusion.shaping import Shaper
from fairviews.kernels import KernelMap
from fairviews.neighbours import unit_rows


@dataclass(frozen=True)
class Expert:
    """One view's say. `regression` gives p − π for each cluster, then the row's position."""

    view: int
    shaper: Shaper
    regression: KernelMap
    shares: Floats  # π, among the training rows that have the view
    trust: float


@dataclass(frozen=True)
class FittedFusion:
    experts: tuple[Expert, ...]
    log_shares: Floats
    view_weights: Floats

    @property
    def n_clusters(self) -> int:
        return len(self.log_shares)

    def place(self, features: Features) -> Placement:
        k = self.n_clusters
        totals = np.zeros((len(features), len(self.experts[0].regression.offset)), np.float32)
        for expert in self.experts:
            out = expert.regression.apply(expert.shaper.apply(features.matrices[expert.view]))
            out[:, :k] = evidence(out[:, :k], expert.shares)
            out *= expert.trust
            totals[features.present[:, expert.view]] += out
        return Placement(unit_rows(totals[:, k:]), -self.log_shares - totals[:, :k])
