"""The bounded assignment of aggregates, as a linear programme, and its rounding to whole rows.

    minimise    Σ_tj cost_tj x_tj,  with Σ_j x_tj = size_t and x ≥ 0
    subject to  lowest_g n_j ≤ n_jg ≤ highest_g n_j  and  n_j ≥ floor_j

Spreading all aggregates alike is feasible, so there is always a solution. A minimum-cost flow
then rounds each n_jg and n_j up or down. That costs nothing more, and leaves the band by less than
1 + highest_g ≤ 2 rows (Bercea et al. 2019, "On the cost of essentially fair clusterings").
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fairviews.data.arrays import Bools, Floats, Ints
from fairviews.fairness.aggregates import Aggregates
from fairviews.fairness.measures import band

KEPT_SHARE = 0.75  # the bound never leaves a cluster less than this share of its size
NEGLIGIBLE = 1e-6  # times the typical gap: a difference in cost that is only rounding
_MANY_CELLS = 500  # groups × clusters
_EXACT = 1e-6  # counts this near to a whole number are whole
_COST_RANGE = 1e7  # times the typical cost; the solver cannot tell larger ones apart


@dataclass(frozen=True)
class Bound:
    """lowest_g n_j − under_gj ≤ n_jg ≤ highest_g n_j + over_gj, and n_j ≥ floors_j."""

    lowest: Floats  # (groups, 1)
    highest: Floats
    under: Floats  # (groups, clusters)
    over: Floats
    floors: Floats  # (clusters,)

    @staticmethod
    def around(counts: Ints, min_balance: float, floors: Floats, lenient: bool = False) -> Bound:
        """The bound for a table of clusters by groups.

        Where less than one row is due, the part of the two rows that rounding cannot need is
        allowed. Otherwise a group of three rows would be priced into all ten clusters. If
        `lenient`, it is allowed everywhere.
        """
        lowest, highest = (share[:, None] for share in band(counts, min_balance))
        rare = lenient | (np.outer(counts.sum(axis=0), counts.sum(axis=1)) < counts.sum())
        under, over = (rare * np.maximum(0.999 - share, 0) for share in (lowest, highest))
        return Bound(lowest, highest, under, over, floors)


def size_floors(sizes: Ints, min_size: float) -> Floats:
    """The fewest rows for clusters that have these `sizes` before any row moves.

    The cheapest way to balance a lopsided cluster is often to empty it, so each keeps most of its
    size, as far as the rows that `min_size` leaves over allow.
    """
    above = np.maximum(KEPT_SHARE * sizes - min_size, 0)
    spare = max(sizes.sum() - min_size * len(sizes), 0)
    return min_size + np.floor(above * min(1, spare / max(above.sum(), 1)))


@dataclass(frozen=True)
class Plan:
    """Rows of each aggregate for each cluster, and prices at which those are its cheapest."""

    flows: Floats  # (aggregates, clusters)
    prices: Floats  # (groups, clusters)


def solve(aggregates: Aggregates, bound: Bound, prices: Floats) -> Plan:
    """The optimum in fractions of rows.

    Only the moves that are cheapest at `prices` enter the programme at first. More are added
    until it is feasible and no other move would pay at its own prices.

    With many cells the programme is slow. The clusters then keep the sizes that `prices` give
    them, which leaves a minimum-cost flow.
    """
    rows, groups = np.arange(len(aggregates.sizes)), aggregates.groups
    paid = aggregates.costs + prices[groups]
    homes = paid.argmin(axis=1)
    allowed, depth = np.zeros(paid.shape, bool), 12 + 300 // prices.size
    sizes = None
    if prices.size > _MANY_CELLS:
        sizes = _raised_to(np.bincount(homes, aggregates.sizes, paid.shape[1]), bound.floors)
    while True:
        allowed |= _cheapest_moves(paid - paid[rows, homes, None], groups, homes, depth)
        allowed[rows, homes] = False
        moves = _Moves(aggregates, homes, allowed, len(prices))
        plan = moves.within(bound) if sizes is None else moves.at_sizes(sizes, bound)
        complete = allowed.sum() == allowed.size - len(rows)
        if plan is None:
            if complete:
                raise ArithmeticError("The solver failed on the bounded assignment.")
            depth *= 4
            continue
        paid = aggregates.costs + plan.prices[groups]
        known = np.minimum(np.where(allowed, paid, np.inf).min(axis=1), paid[rows, homes])
        if complete or (known - paid.min(axis=1)).max() <= NEGLIGIBLE * aggregates.typical_gap:
            return plan
        depth *= 2


def whole_rows(aggregates: Aggregates, plan: Plan) -> Ints:
    """The cheapest rounding of the plan's flows that uses no new move."""
    homes, allowed = plan.flows.argmax(axis=1), plan.flows > 0
    allowed[np.arange(len(homes)), homes] = False
    counts = np.zeros(plan.prices.shape)
    np.add.at(counts, aggregates.groups, plan.flows)
    rounded = _Moves(aggregates, homes, allowed, len(counts)).next_to(counts)
    if rounded is None:
        raise ArithmeticError("The solver failed to round the bounded assignment.")
    return rounded.flows.round().astype(np.int64)


def _raised_to(sizes: Floats | Ints, floors: Floats) -> Floats:
    """Whole sizes with the same sum, none under its floor."""
    above = np.maximum(sizes - floors, 0).cumsum()
    ends = (above * (sizes.sum() - floors.sum()) / max(above[-1], 1)).round()
    return floors + np.diff(ends, prepend=0)


def _cheapest_moves(extra: Floats, groups: Ints, homes: Ints, depth: int) -> Bools:
    """For each group and cluster, the `depth` cheapest moves into it and out of it."""
    extra[np.arange(len(extra)), homes] = np.inf
    chosen, clusters = np.zeros(extra.shape, bool), np.arange(extra.shape[1])
    for members in np.split(np.arange(len(extra)), np.flatnonzero(np.diff(groups)) + 1):
        nearest = extra[members].argpartition(min(depth, len(members)) - 1, axis=0)[:depth]
        chosen[members[nearest], clusters] = True
    cells = groups * len(clusters) + homes
    order = np.lexsort((extra.min(axis=1), cells))
    leaving = order[np.arange(len(order)) - np.searchsorted(cells[order], cells[order]) < depth]
    chosen[leaving, extra[leaving].argmin(axis=1)] = True
    return chosen


class _Moves:
    """A flow network. Its variables: the allowed moves from home, each n_jg, and each n_j."""

    def __init__(self, aggregates: Aggregates, homes: Ints, allowed: Bools, n_groups: int) -> None:
        self.aggregates, self.homes, self.shape = aggregates, homes, (n_groups, allowed.shape[1])
        self.movers, self.targets = np.nonzero(allowed)
        n_cells, first = n_groups * self.shape[1], aggregates.groups * self.shape[1]
        self.at_home = np.bincount(first + homes, aggregates.sizes, n_cells)
        leave = _one_hot((first + homes)[self.movers], n_cells)
        enter = _one_hot(first[self.movers] + self.targets, n_cells)
        self.cluster_of = _one_hot(np.arange(n_cells) % self.shape[1], self.shape[1])

        self.width = len(self.movers) + n_cells + self.shape[1]
        self.moves = sparse.eye_array(len(self.movers), self.width, format="csr")
        self.cells = sparse.eye_array(n_cells, self.width, k=len(self.movers), format="csr")
        self.sizes = sparse.eye_array(self.shape[1], self.width, k=self.width - self.shape[1])
        self.conserved = sparse.vstack(
            [self.cells + (leave - enter) @ self.moves, self.cluster_of @ self.cells - self.sizes]
        )

    def within(self, bound: Bound) -> Plan | None:
        sizes = self.cluster_of.T @ self.sizes
        lowest, highest = (
            sparse.diags_array(share.repeat(self.shape[1])) @ sizes
            for share in (bound.lowest, bound.highest)
        )
        least = np.append(np.zeros(len(self.at_home)), bound.floors)
        limits = [(lowest - self.cells, bound.under), (self.cells - highest, bound.over)]
        return self._optimum(least, np.full(len(least), np.inf), limits)

    def at_sizes(self, sizes: Floats, bound: Bound) -> Plan | None:
        least, most = (
            np.floor(bound.lowest * sizes + _EXACT),
            np.ceil(bound.highest * sizes - _EXACT),
        )
        return self._optimum(np.append(least, sizes), np.append(most, sizes), [])

    def next_to(self, counts: Floats) -> Plan | None:
        totals = np.append(counts, counts.sum(axis=0))
        return self._optimum(np.floor(totals + _EXACT), np.ceil(totals - _EXACT), [])

    def _optimum(self, least: Floats, most: Floats, limits: list[tuple[Any, Any]]) -> Plan | None:
        aggregates, movers, rows = self.aggregates, self.movers, np.arange(len(self.homes))
        costs = (
            aggregates.costs[movers, self.targets] - aggregates.costs[movers, self.homes[movers]]
        )
        unit = float(np.median(np.abs(costs[costs != 0]))) if costs.any() else 1.0
        torn = np.flatnonzero(np.bincount(movers) > 1)
        limits = [*limits, (_one_hot(movers, len(rows))[torn] @ self.moves, aggregates.sizes[torn])]
        result = linprog(
            np.append(np.clip(costs / unit, -_COST_RANGE, _COST_RANGE), np.zeros(len(least))),
            sparse.vstack([matrix for matrix, _ in limits]),
            np.concatenate([limit.ravel() for _, limit in limits]),
            self.conserved,
            np.append(self.at_home, np.zeros(self.shape[1])),
            np.c_[
                np.append(np.zeros(len(movers)), least), np.append(aggregates.sizes[movers], most)
            ],
            method="highs-ds",  # a vertex: whole numbers in a network, few fractions otherwise
            options={"presolve": False},
        )
        if not result.success:
            return None
        flows = np.zeros(aggregates.costs.shape)
        flows[movers, self.targets] = result.x[: len(movers)]
        flows[rows, self.homes] = aggregates.sizes - flows.sum(axis=1)
        prices = unit * result.eqlin.marginals[: len(self.at_home)].reshape(self.shape)
        return Plan(flows, prices - prices.mean(axis=1, keepdims=True))


def _one_hot(indices: Ints, height: int) -> sparse.csr_array:
    entries = np.ones(len(indices)), (indices, np.arange(len(indices)))
    return sparse.csr_array(entries, shape=(height, len(indices)))
