"""The rows that a model is fitted on when there are too many to use them all."""

from dataclasses import dataclass

import numpy as np

from fairviews.blocks import Blocks
from fairviews.fairness.groups import name_groups
from fairviews.rows import Rows


@dataclass(frozen=True)
class Sample:
    rows: Rows
    n_rows: int  # in the whole input
    groups: tuple[str, ...]  # every group of the whole input, sorted


def draw_sample(blocks: Blocks[Rows], size: int, rng: np.random.Generator) -> Sample:
    rows = Rows.concatenate(list(blocks))
    groups = () if rows.sensitive is None else tuple(name_groups(rows.sensitive).categories)
    if len(rows) <= size:
        return Sample(rows, len(rows), groups)
    return Sample(rows.take(np.sort(rng.choice(len(rows), size, replace=False))), len(rows), groups)
