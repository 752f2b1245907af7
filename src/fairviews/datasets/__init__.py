"""Labelled data for experiments: public benchmarks, generators and masks."""

from fairviews.datasets.dataset import Dataset
from fairviews.datasets.generators import (
    make_bank,
    make_credit,
    make_digits,
    make_noisy_mnist,
    make_zafar,
)
from fairviews.datasets.masks import Mask, make_mask
from fairviews.datasets.sources import NAMES, load_dataset, read_dataset

__all__ = [
    "NAMES",
    "Dataset",
    "Mask",
    "load_dataset",
    "make_bank",
    "make_credit",
    "make_digits",
    "make_mask",
    "make_noisy_mnist",
    "make_zafar",
    "read_dataset",
]
