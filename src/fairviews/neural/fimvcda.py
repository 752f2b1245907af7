"""FIMVC-DA's network and objective. docs/fimvc-da.md says which parts the paper states."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, normalize

from fairviews.arrays import Features, Ints
from fairviews.neural import losses
from fairviews.neural.fitted import FittedFIMVCDA, kmeans_head
from fairviews.neural.layers import Perceptron, to_numpy
from fairviews.neural.presets import AutoencoderDesign
from fairviews.neural.training import Learner


def paired_rows(present: Tensor) -> Tensor:
    """For each view, the rows of P: those with every view.

    Where there are hardly any, the rows that have this view and another; failing that, this view.
    """
    counts = present.sum(dim=1, keepdim=True)
    paired = present * (counts == present.shape[1])
    for least in 2, 1:
        paired = torch.where(paired.sum(dim=0) < 2, present * (counts >= least), paired)
    return paired


def view_weights(codes: list[Tensor], paired: Tensor) -> Tensor:
    """w_v = Var(Z_v) / Σ_u Var(Z_u), over the paired rows."""
    stacked, shares = torch.stack(codes), normalize(paired.T, p=1)[:, :, None]
    centred = stacked - (shares * stacked).sum(dim=1, keepdim=True)
    variances = (shares * centred.square()).sum(dim=(1, 2)) + 1e-12
    return variances / variances.sum()


class AutoencoderLearner(Learner):
    """An autoencoder for each view, whose softmax codes are fused by their variance."""

    name = "FIMVC-DA"

    def __init__(
        self,
        features: Features,
        groups: Ints | None,
        n_clusters: int,
        design: AutoencoderDesign,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.features, self.groups, self.design = features, groups, design
        self.n_rows, self.n_clusters, self.device, self.rng = len(features), n_clusters, device, rng
        self.places = np.cumsum(features.present, axis=0) - 1
        inner = [design.hidden, design.hidden, design.code or n_clusters]
        widths = [[matrix.shape[1], *inner] for matrix in features.matrices]
        self.encoders = nn.ModuleList(Perceptron(view, rng, True) for view in widths)
        self.decoders = nn.ModuleList(Perceptron(view[::-1], rng) for view in widths)
        self.centres = None
        self.to(device)

    def losses(self, rows, progress):
        design, terms = self.design, {}
        values, own, codes, present = self.encode(rows)
        paired = paired_rows(present)
        fused = self.fuse(codes, present, view_weights(codes, paired).detach())
        if design.reconstruction_loss:
            views = zip(self.decoders, own, values, strict=True)
            terms["reconstruction"] = sum(mse_loss(d(z), x) for d, z, x in views if len(x))
        if design.alpha:
            terms["common"] = design.alpha * losses.common_loss(codes, fused, paired)
        if design.beta:
            filled = [code + (1 - present[:, v, None]) * fused for v, code in enumerate(codes)]
            terms["alignment"] = design.beta * losses.alignment_loss(filled, fused)
        return terms, fused.argmax(dim=1)

    def encode(self, rows):
        present = self.features.present[rows]
        values, own, codes = [], [], []
        for view, encoder in enumerate(self.encoders):
            has = np.flatnonzero(present[:, view])
            values.append(self._tensor(self.features.matrices[view][self.places[rows[has], view]]))
            own.append(encoder(values[-1]).softmax(dim=1))
            blank = own[-1].new_zeros(len(rows), own[-1].shape[1])
            codes.append(blank.index_copy(0, self._tensor(has), own[-1]))
        return values, own, codes, self._tensor(present).float()

    def fuse(self, codes, present, weights):
        shares = present * weights
        shares = shares / shares.sum(dim=1, keepdim=True)
        return (shares.T[:, :, None] * torch.stack(codes)).sum(dim=0)

    def _tensor(self, array):
        return torch.as_tensor(array, device=self.device)

    @torch.no_grad()
    def freeze(self) -> FittedFIMVCDA:
        _, _, codes, present = self.encode(np.arange(self.n_rows))
        weights = view_weights(codes, paired_rows(present))
        head = kmeans_head(to_numpy(self.fuse(codes, present, weights)), self.n_clusters, self.rng)
        encoders = tuple(encoder.freeze() for encoder in self.encoders)
        return FittedFIMVCDA(encoders, head, to_numpy(weights))
