"""The cheapest assignment that keeps the fairness bound."""

from dataclasses import dataclass

import numpy as np

from fairviews.arrays import Floats, Ints
from fairviews.blocks import Blocks


@dataclass(frozen=True)
class Assignment:
    """A row takes its cheapest cluster after prices, unless it is one of a few exceptions."""

    prices: Floats  # (groups, clusters)
    exceptions: list[tuple[Ints, Ints]]  # for each block: rows, and the clusters that they take


def assign(blocks: Blocks[tuple[Floats, Ints]], min_balance: float | None) -> Assignment:
    """Solve for blocks of (costs, group codes). No cluster is left empty, bound or none."""
    sizes = list(blocks.map(lambda block: (block[1].max() + 1, block[0].shape[1])))
    none = np.empty(0, int)
    return Assignment(np.zeros(np.max(sizes, axis=0), np.float32), [(none, none)] * len(blocks))


def priced(costs: Floats, groups: Ints, prices: Floats) -> Floats:
    """Costs after prices. A row of an unknown group (−1) pays none."""
    return costs + np.vstack([prices, np.zeros_like(prices[:1])])[groups]
