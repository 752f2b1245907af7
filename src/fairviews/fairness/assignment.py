"""The cheapest assignment that keeps the fairness bound.

A sample gives the first prices. Each round then aggregates the blocks' rows under the present
prices and solves for the aggregates. Its prices put the next round's finest aggregates where the
rows in doubt are. Any round's plan keeps the bound; more rounds only make it cheaper.
"""

from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews._utils.progress import announce
from fairviews.data.arrays import Bools, Floats, Ints
from fairviews.data.blocks import Blocks
from fairviews.fairness.aggregates import Aggregates, Aggregator, Block, merge, priced
from fairviews.fairness.measures import ROUNDING, count_table, rows_outside
from fairviews.fairness.prices import clear_of_ties, estimate_prices
from fairviews.fairness.programme import NEGLIGIBLE, Bound, Plan, size_floors, solve, whole_rows

__all__ = ["Assignment", "assign", "check_room", "priced"]

_FEW_ROWS = 5_000  # up to here every distinct row is its own aggregate
_ROWS_PER_CELL = 25  # and up to this many for each group and cluster
_ROUNDS = 4
_STRAYS = 5e-5  # the share of rows left as exceptions rather than take another round


@dataclass(frozen=True)
class Assignment:
    """A row takes its cheapest cluster after prices, unless it is one of a few exceptions."""

    prices: Floats  # (groups, clusters)
    exceptions: list[tuple[Ints, Ints]]  # for each block: rows, and the clusters that they take


def assign(
    blocks: Blocks[Block], min_balance: float | None, min_size: int = 1, lenient: bool = False
) -> Assignment:
    """Solve for blocks of (costs, group codes). Each cluster gets `min_size` rows, bound or none.

    The result is checked before it is returned. With no bound and no `min_size`, the prices are
    zero. If `lenient`, the two rows of rounding are spent on moving fewer rows.
    """
    counts = _added(list(blocks.map(_cheapest_counts)))
    n_clusters, n_groups = counts.shape
    free = np.zeros((n_groups, n_clusters), np.float32)
    check_room(int(counts.sum()), n_clusters, min_size)
    if _holds(counts, min_balance or 0, min_size, ROUNDING if lenient else 1 - 1e-6):
        none = np.empty(0, np.int64)
        return Assignment(free, [(none, none)] * len(blocks))
    return _solve_in_rounds(blocks, counts, min_balance or 0, min_size, lenient)


def check_room(n_rows: int, n_clusters: int, min_size: int) -> None:
    if n_rows < n_clusters * min_size:
        each = f" of {min_size:,} rows. Lower min_cluster_size" * (min_size > 1)
        raise InputError(f"{n_rows:,} rows cannot fill {n_clusters:,} clusters{each}.")


def _solve_in_rounds(
    blocks: Blocks[Block], counts: Ints, min_balance: float, min_size: int, lenient: bool
) -> Assignment:
    floors, n_rows = size_floors(counts.sum(axis=1), min_size), counts.sum()
    bound = Bound.around(counts, min_balance, floors, lenient)
    bits = int(np.clip(np.log2(1_000 / (counts.size * len(counts))), 1, 7))
    stride = -(-int(n_rows) // max(_FEW_ROWS, _ROWS_PER_CELL * counts.size))
    aggregator = Aggregator(np.zeros(counts.T.shape, np.float32), None)
    sample = merge(blocks.map(partial(_every, stride)).map(aggregator.summarise))
    aggregates = Aggregates(sample.keys, stride * sample.sizes, stride * sample.sums)
    # The sample has shares of its own, and could not keep a bound made for the whole.
    sampled = np.zeros_like(counts)
    np.add.at(sampled, (aggregates.homes, aggregates.groups), aggregates.sizes)
    prices = estimate_prices(aggregates, Bound.around(sampled, min_balance, floors))
    for done in count():
        announce("Keeping the fairness bound", done)
        if stride > 1:
            aggregator = Aggregator(prices.astype(np.float32), bits)
            aggregates = merge(blocks.map(aggregator.summarise))
        plan = solve(aggregates, bound, prices)
        last = stride == 1 or done == _ROUNDS
        if stride > 1 and _only_ties_move(aggregator, aggregates, plan):
            last, plan = True, Plan(plan.flows, aggregator.prices.astype(float))
        moving = aggregates.sizes[_moving(aggregates, plan.flows)]
        if last or moving.max(initial=1) == 1 or moving.sum() <= 30 * _STRAYS * n_rows:
            result = _carry_out(blocks, aggregator, aggregates, plan, min_balance, min_size)
            if last or sum(len(rows) for rows, _ in result.exceptions) <= _STRAYS * n_rows:
                break
        prices = plan.prices
    return result


def _holds(counts: Ints, min_balance: float, min_size: int, rows: float) -> bool:
    return bool(
        counts.sum(axis=1).min() >= min_size and rows_outside(counts, min_balance).max() <= rows
    )


def _cheapest_counts(block: Block) -> Ints:
    costs, groups = block
    return count_table(costs.argmin(axis=1), groups, (costs.shape[1], groups.max(initial=0) + 1))


def _added(tables: list[Ints]) -> Ints:
    total = np.zeros((len(tables[0]), max(table.shape[1] for table in tables)), np.int64)
    for table in tables:
        total[:, : table.shape[1]] += table
    return total


def _every(stride: int, block: Block) -> Block:
    return block[0][::stride], block[1][::stride]


def _moving(aggregates: Aggregates, flows: Floats | Ints) -> Bools:
    return flows[np.arange(len(flows)), aggregates.homes] < aggregates.sizes - 1e-6


def _only_ties_move(aggregator: Aggregator, aggregates: Aggregates, plan: Plan) -> bool:
    """If so, the prices that the rows were aggregated under are already the best."""
    paid = aggregates.costs + aggregator.prices[aggregates.groups]
    regret = (paid - paid.min(axis=1, keepdims=True))[plan.flows > 1e-6].max()
    scale = np.abs(aggregator.prices).max(initial=aggregates.typical_gap)
    return bool(regret <= NEGLIGIBLE * scale)


def _carry_out(
    blocks: Blocks[Block],
    aggregator: Aggregator,
    aggregates: Aggregates,
    plan: Plan,
    min_balance: float,
    min_size: int,
) -> Assignment:
    """Round the plan, give it to the blocks' rows, and check what they make of it."""
    flows, prices = whole_rows(aggregates, plan), np.zeros_like(aggregator.prices)
    if min_balance or min_size > 1:
        prices[:] = clear_of_ties(aggregates, flows.argmax(axis=1), plan.prices)
    moving, split = _moving(aggregates, flows), flows.max(axis=1) < aggregates.sizes
    step = partial(
        _apply, aggregator, prices, aggregates.keys[moving], flows[moving].argmax(axis=1)
    )
    quotas = _quotas(blocks, aggregator, aggregates.keys[split], flows[split])
    exceptions, tables = zip(*blocks.map(step, quotas), strict=True)
    if not _holds(_added(list(tables)), min_balance, min_size, ROUNDING):
        raise ArithmeticError("The bounded assignment failed its check. Please report this.")
    return Assignment(prices, list(exceptions))


def _quotas(
    blocks: Blocks[Block], aggregator: Aggregator, keys: Ints, flows: Ints
) -> list[tuple[Ints, Ints]]:
    """For each block: its split aggregates, and how many rows of each go to each cluster.

    A split aggregate is shared out in proportion, so that no stretch of the input bears it all.
    """
    if not len(keys):
        return [(keys, flows)] * len(blocks)
    quotas, left = [], flows.copy()
    for indices, sizes in blocks.map(partial(_members, aggregator, keys)):
        ends = left[indices].cumsum(axis=1)
        share = np.diff(ends * sizes[:, None] // ends[:, -1:], axis=1, prepend=0)
        left[indices] -= share
        quotas.append((keys[indices], share))
    return quotas


def _members(aggregator: Aggregator, keys: Ints, block: Block) -> tuple[Ints, Ints]:
    own, sizes = np.unique(aggregator.keys(block)[0], return_counts=True)
    _, indices, mine = np.intersect1d(keys, own, assume_unique=True, return_indices=True)
    return indices, sizes[mine]


def _apply(
    aggregator: Aggregator,
    prices: Floats,
    moving: Ints,
    targets: Ints,
    block: Block,
    quota: tuple[Ints, Ints],
) -> tuple[tuple[Ints, Ints], Ints]:
    """The block's exceptions under `prices`, and its table of clusters by groups."""
    (costs, groups), (split, shares) = block, quota
    keys, labels = aggregator.keys(block)
    indices = pd.Index(moving).get_indexer(keys)
    labels[indices >= 0] = targets[indices[indices >= 0]]
    cheapest = priced(costs, groups, prices).argmin(axis=1)
    rows = np.flatnonzero(np.isin(keys, split))
    # An aggregate's rows and its quota are both in order of cluster, so most get their cheapest.
    rows = rows[np.lexsort((cheapest[rows], keys[rows]))]
    labels[rows] = np.tile(np.arange(costs.shape[1]), len(shares)).repeat(shares.ravel())
    others = np.flatnonzero(labels != cheapest)
    return (others, labels[others]), count_table(labels, groups, prices.T.shape)
