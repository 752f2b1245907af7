"""Prices for each group and cluster: the smoothed dual, and a last step away from ties."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from fairviews.data.arrays import Floats, Ints
from fairviews.fairness.aggregates import Aggregates
from fairviews.fairness.programme import Bound

_LARGEST = 1e6  # cost or multiplier, times the typical gap
_MARGINS = (1e-3, 1e-4, 1e-5, 1e-6)  # times the typical gap; rounding in float32 is about 1e-7


def estimate_prices(aggregates: Aggregates, bound: Bound) -> Floats:
    """Prices near the best ones, for rows whose groups are known."""
    unit = aggregates.typical_gap
    dual = Dual(aggregates.costs / unit, aggregates.groups, aggregates.sizes, bound)
    for temperature in (0.1, 0.02, 0.004):
        dual.maximise(temperature)
    return unit * dual.prices


class Dual:
    """The programme's dual, with a soft minimum at some temperature in place of the minimum.

    Row t belongs to group g with weight m_tg: 0 or 1 if its group is known, and otherwise an
    estimate from its features. With multipliers λ, μ, ν ≥ 0 for the lower bounds, the upper bounds
    and the floors,

        price_gj = μ_gj − λ_gj + Σ_h (lowest_h λ_hj − highest_h μ_hj) − ν_j
        dual = Σ_t size_t softmin_j(cost_tj + Σ_g m_tg price_gj) − λ·under − μ·over + ν·floors

    `members` is m, of shape (rows, groups), or the rows' groups as codes in rising order.
    """

    def __init__(self, costs: Floats, members: Floats | Ints, sizes: Ints, bound: Bound) -> None:
        self.set_costs(costs)
        self.members, self.sizes, self.bound = members, sizes, bound
        n_groups, n_clusters = bound.under.shape
        if members.ndim == 1:
            self.runs: tuple[Any, Any, Any] = np.unique(
                members, return_index=True, return_counts=True
            )
            spread = np.bincount(np.asarray(members, int), sizes, n_groups)
        else:
            spread = sizes.sum() * members.var(axis=0)
        # The curvature in a multiplier grows with the spread of its group; this evens it out.
        curvature = np.concatenate([spread, spread, [sizes.sum()]]).clip(1) / n_clusters
        self.step = curvature[:, None] ** -0.5
        self.point = np.zeros(self.step.size * n_clusters)
        self.limits = (_LARGEST / self.step).repeat(n_clusters)

    def set_costs(self, costs: Floats) -> None:
        """Of shape (rows, clusters), in units of the typical gap. The multipliers stay."""
        extra = np.ascontiguousarray(costs.T)
        self.costs = np.minimum(extra - extra.min(axis=0), _LARGEST).astype(np.float32)

    @property
    def prices(self) -> Floats:
        """Shape (groups, clusters)."""
        return self._prices(self.point)

    def maximise(self, temperature: float) -> None:
        """Go on from the present multipliers."""
        # Known groups go on to an exact solver. Estimated ones have only these prices.
        options = {"maxiter": 40 if self.members.ndim == 1 else 120, "ftol": 1e-7}
        self.point = minimize(
            self._loss,
            self.point,
            (temperature,),
            "L-BFGS-B",
            True,
            bounds=Bounds(0, self.limits),
            options=options,
        ).x

    def labels(self) -> Ints:
        return self.paid(self.prices).argmin(axis=0)

    def paid(self, prices: Floats) -> Floats:
        """The costs after `prices`, of shape (clusters, rows)."""
        prices = prices.astype(np.float32)
        if self.members.ndim == 2:
            return self.costs + prices.T @ self.members.T
        return self.costs + prices[self.runs[0]].T.repeat(self.runs[2], axis=1)

    def _prices(self, point: Floats) -> Floats:
        multipliers, bound = point.reshape(len(self.step), -1) * self.step, self.bound
        low, high, filled = np.split(multipliers, [len(bound.under), -1])
        return high - low + (bound.lowest * low - bound.highest * high).sum(axis=0) - filled

    def _loss(self, point: Floats, temperature: float) -> tuple[float, Floats]:
        paid, bound = self.paid(self._prices(point)), self.bound
        least = paid.min(axis=0)
        flows = np.exp(np.maximum((least - paid) / np.float32(temperature), -30))
        total = flows.sum(axis=0)
        flows *= (self.sizes / total).astype(np.float32)
        if self.members.ndim == 2:
            counts = (flows @ self.members).T.astype(float)
        else:
            counts = np.zeros(bound.under.shape)
            counts[self.runs[0]] = np.add.reduceat(flows, self.runs[1], axis=1).T
        sizes = counts.sum(axis=0)
        room = np.vstack([bound.under, bound.over, -bound.floors])
        slope = np.vstack([counts - bound.lowest * sizes, bound.highest * sizes - counts, sizes])
        soft_least = least - temperature * np.log(total, dtype=float)
        dual = self.sizes @ soft_least - point @ (room * self.step).ravel()
        return -dual, ((slope + room) * self.step).ravel()


def clear_of_ties(aggregates: Aggregates, labels: Ints, prices: Floats) -> Floats:
    """Prices near `prices` at which each aggregate's label wins by a margin.

    The programme's own prices leave some rows exactly between two clusters, where the last bit of
    a matrix product would decide. Label a wins if price_a ≤ price_b + (cost_b − cost_a) − margin
    for all b: shortest paths, solved for each group by Bellman and Ford's method.
    """
    unit, (n_groups, n_clusters) = aggregates.typical_gap, prices.shape
    extra = aggregates.costs - aggregates.costs[np.arange(len(labels)), labels, None]
    # Where no margin exists, unequal nudges at least decide the ties.
    cleared = prices + _MARGINS[-1] * unit * np.linspace(0, 1, n_clusters)
    for group in range(n_groups):
        lead, members = np.full((n_clusters, n_clusters), np.inf), aggregates.groups == group
        np.minimum.at(lead, labels[members], extra[members])
        np.fill_diagonal(lead, np.inf)
        for margin in _MARGINS:
            if (found := _shortest_paths(lead - margin * unit, prices[group])) is not None:
                cleared[group] = found
                break
    return cleared


def _shortest_paths(lengths: Floats, start: Floats) -> Floats | None:
    for _ in range(min(len(start), 50) + 1):
        start, before = np.minimum(start, (lengths + start).min(axis=1)), start
        if np.array_equal(start, before):
            return start
    return None
