"""The trained networks as NumPy arrays, which predict without PyTorch or a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit, softmax

from fairviews.data.arrays import Features, Floats, Prediction
from fairviews.data.records import record
from fairviews.neural.aggregates import Aggregates
from fairviews.neural.inputs import InputMaps

ATTENTION_TEMPERATURE = 10.0


@record("affine_layer")
@dataclass(frozen=True)
class AffineLayer:
    """x W + b, with any batch normalisation folded in."""

    weight: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        # In float32, a row's rounding would depend on its position in the block.
        result = np.matmul(rows, self.weight, dtype=float)
        result += self.bias
        return result.astype(np.float32)


Layers = tuple[AffineLayer, ...]


def perceptron(layers: Layers, rows: Floats) -> Floats:
    """The layers in turn, with a ReLU after all but the last."""
    for layer in layers[:-1]:
        rows = np.maximum(layer(rows), 0)
    return layers[-1](rows)


def fuse(codes: Sequence[Floats], weights: Floats) -> Floats:
    """h_i = Σ_v λ_iv h_iv."""
    return np.sum([weights[:, [view]] * code for view, code in enumerate(codes)], axis=0)


def attend(layers: Layers, codes: list[Floats], reliability: Floats) -> Floats:
    """ICMVC's attention: λ ∝ reliability · exp(sigmoid(MLP([h_1, …, h_V])) / τ)."""
    scores = expit(perceptron(layers, np.hstack(codes)))
    return softmax(scores / ATTENTION_TEMPERATURE + np.log(reliability), axis=1)


class Network(Protocol):
    @property
    def head(self) -> Layers:
        """From a fused code to each cluster's log probability, up to a constant."""

    @property
    def view_weights(self) -> Floats: ...

    def encode(self, features: Features) -> tuple[list[Floats], Floats]:
        """Each view's codes, and the weights of shape (rows, views) that fuse them."""


@record("neural_method")
@dataclass(frozen=True)
class NeuralMethod:
    """A network, and what its inputs go through first (nothing, in the paper presets)."""

    inputs: InputMaps | None
    network: Network

    @property
    def n_clusters(self) -> int:
        return len(self.network.head[-1].bias)

    @property
    def view_weights(self) -> Floats:
        return self.network.view_weights

    def encode(self, features: Features) -> tuple[list[Floats], Floats]:
        return self.network.encode(features if self.inputs is None else self.inputs.apply(features))

    def predict(self, features: Features) -> Prediction:
        fused = fuse(*self.encode(features))
        return Prediction(fused, -perceptron(self.network.head, fused))


@record("icmvc")
@dataclass(frozen=True)
class FittedICMVC:
    """A row's codes are interpolated between aggregates of the training rows' codes.

    The graph encoders are not kept, because they can only run over single training rows.
    """

    # Their values are the view's code and the fused code. A view of too few rows has none.
    aggregates: tuple[Aggregates | None, ...]
    attention: Layers
    reliability: Floats
    head: Layers
    view_weights: Floats  # the training rows' mean attention

    def encode(self, features: Features) -> tuple[list[Floats], Floats]:
        """An absent view gets the fused code of the row's neighbours in its other views."""
        known = features.present & [each is not None for each in self.aggregates]
        width = len(self.head[0].weight)
        values = np.zeros((len(self.aggregates), len(features), 2 * width), np.float32)
        for view, aggregates in enumerate(self.aggregates):
            if aggregates is not None:
                values[view, known[:, view]] = aggregates.interpolate(features.matrices[view])
        shares = known * self.reliability
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        inferred = fuse(list(values[:, :, width:]), shares)
        codes = list(np.where(known.T[:, :, None], values[:, :, :width], inferred))
        return codes, attend(self.attention, codes, self.reliability)


@record("fimvc_da")
@dataclass(frozen=True)
class FittedFIMVCDA:
    """An encoder for each view, the views' weights, and k-means on the fused codes."""

    encoders: tuple[Layers, ...]
    head: Layers
    view_weights: Floats

    def encode(self, features: Features) -> tuple[list[Floats], Floats]:
        """An absent view has the weight 0, and the row's fused code in place of its own."""
        weights = features.present * self.view_weights
        weights /= weights.sum(axis=1, keepdims=True)
        codes = []
        for layers, matrix, has in zip(
            self.encoders, features.matrices, features.present.T, strict=True
        ):
            codes.append(np.zeros((len(features), len(layers[-1].bias)), np.float32))
            codes[-1][has] = softmax(perceptron(layers, matrix), axis=1)
        fused = fuse(codes, weights)
        filled = [np.where(features.present[:, [v]], code, fused) for v, code in enumerate(codes)]
        return filled, weights
