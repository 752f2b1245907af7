"""Layers that draw their weights from a given generator and freeze into NumPy arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairviews.neural.fitted import AffineLayer, Layers

_EPSILON = 1e-5


def to_numpy(tensor: Tensor) -> Any:
    return tensor.detach().cpu().numpy()


class Dense(nn.Module):
    """A linear map, then batch normalisation if `normed`, else a bias."""

    mean: Tensor
    variance: Tensor

    def __init__(self, n_in: int, n_out: int, normed: bool, rng: np.random.Generator) -> None:
        super().__init__()
        weight = rng.uniform(-1, 1, (n_in, n_out)) / np.sqrt(n_in)
        self.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32))
        self.bias = nn.Parameter(self.weight.new_zeros(n_out))
        self.gain = nn.Parameter(self.weight.new_ones(n_out)) if normed else None
        self.register_buffer("mean", self.weight.new_zeros(n_out))
        self.register_buffer("variance", self.weight.new_ones(n_out))

    def forward(self, rows: Tensor) -> Tensor:
        if self.gain is None:
            return torch.addmm(self.bias, rows, self.weight)
        measure = len(rows) > 1  # a lone row borrows the last batch's statistics
        if measure:
            self._n_rows = len(rows)
        # The backward pass keeps the statistics that it was given, so they are copies.
        self.mean, self.variance = self.mean.clone(), self.variance.clone()
        return functional.batch_norm(
            rows @ self.weight, self.mean, self.variance, self.gain, self.bias, measure, 1, _EPSILON
        )

    def freeze(self) -> AffineLayer:
        """The map that the last batch went through."""
        if self.gain is None:
            return AffineLayer(to_numpy(self.weight).copy(), to_numpy(self.bias).copy())
        scale = self.gain / (self.variance * (1 - 1 / self._n_rows) + _EPSILON).sqrt()
        return AffineLayer(to_numpy(self.weight * scale), to_numpy(self.bias - self.mean * scale))


class Perceptron(nn.Module):
    """Blocks of linear map, batch normalisation and ReLU; the last layer has no ReLU."""

    def __init__(
        self, widths: Sequence[int], rng: np.random.Generator, norm_last: bool = False
    ) -> None:
        super().__init__()
        self.layers = [
            Dense(n_in, n_out, norm_last or depth < len(widths) - 2, rng)
            for depth, (n_in, n_out) in enumerate(pairwise(widths))
        ]
        for depth, layer in enumerate(self.layers):
            self.add_module(str(depth), layer)

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            rows = layer(rows).relu_()
        return self.layers[-1](rows)

    def freeze(self) -> Layers:
        return tuple(layer.freeze() for layer in self.layers)
