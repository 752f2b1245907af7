"""Choose the number of clusters, and say whether there are any."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from fairviews._utils.threads import each
from fairviews.data.arrays import FEWEST_ROWS, Bools, Floats, Ints
from fairviews.fusion.merit import (
    Measures,
    expected_agreement,
    measure_across_k,
    merits_across_k,
)
from fairviews.fusion.mixtures import joint_mixture
from fairviews.fusion.proposals import propose_each_k
from fairviews.fusion.representation import Representation
from fairviews.numerics.agreement import table_ari
from fairviews.numerics.information import cross_table

_PATIENCE = 1.5, 6  # the search ends at 1.5 times the best k so far, plus 6
_CONTINUUM_COST = 2.0  # of merit for each cluster, where the rows have no clusters
_APART = 3.5  # the gap of plainly distinct clusters
_WHOLE = 0.9999  # the separation of clusters that no edge joins
_MUCH_THE_SAME = 0.9  # an adjusted Rand index
_CROWD, _CROWD_FLOOR = 10, 4  # copies of a row; and the variance floors that they add
_NEAR_TIE = 0.5  # of the chosen k's vote


@dataclass(frozen=True)
class Count:
    n_clusters: int
    labels: Ints  # the partition that won
    is_final: bool  # whether a further search could only blur it
    evidence: pd.DataFrame  # indexed by k: `score` and `separation`
    runners_up: tuple[int, ...]
    at_limit: bool
    has_structure: bool


def choose_count(
    fused: Representation,
    k_range: tuple[int, int],
    unrelated: Bools,
    constrain: Callable[[Ints], Ints],
) -> Count:
    """The k of the partition that agrees best with the good partitions of every k.

    Independent categories have no clusters, and get as few as the range allows.
    """
    copies = fused.plain_views.copies()[1]
    low, high = (
        k_range[0],
        int(np.clip(min(len(fused.plain) // FEWEST_ROWS, len(copies)), *k_range)),
    )
    fused, n_rows = _discount_crowds(fused, copies)

    def judge(labels: Ints) -> tuple[Ints, Measures]:
        labels = constrain(labels)
        return labels, measure_across_k(fused, labels)

    counts, partitions, measures = [], [], []
    for k, proposals in enumerate(propose_each_k(fused, range(low, high + 1)), low):
        for labels, measured in each(judge, proposals):
            counts.append(k)
            partitions.append(labels)
            measures.append(measured)
        merits = merits_across_k(measures, n_rows)
        if k >= _PATIENCE[0] * counts[merits.argmax()] + _PATIENCE[1]:
            break
    tried = pd.DataFrame(measures).assign(k=counts, labels=pd.Series(partitions))

    best, is_related = _vote(tried, merits), fused.weights[~unrelated].sum() > 0.1
    # Rings and the like gain no likelihood, but no edge joins them.
    is_cut = best.separation > _WHOLE or joint_mixture(fused.plain).likelihood(best.labels) > 0
    if not (has_structure := bool(is_related and is_cut)):
        best = _vote(tried, merits - _CONTINUUM_COST * tried.k) if is_related else tried.iloc[0]
    finer = _finer(tried, best) if has_structure else None
    best = best if finer is None else finer

    k, votes = int(best.k), tried.groupby("k").vote.sum().sort_values(ascending=False)
    rivals = votes.index[votes >= _NEAR_TIE * votes[k]].drop(k)[:3].tolist()
    runners_up = tuple(rivals) if is_related else ()
    evidence = tried.groupby("k")[["score", "separation"]].max()
    at_limit, is_final = k == high or k == low > 2, bool(finer is not None or best.gap > _APART)
    return Count(k, best.labels, is_final, evidence, runners_up, at_limit, has_structure)


def _discount_crowds(fused: Representation, copies: Ints) -> tuple[Representation, int]:
    """The representation with a looser mixture, and the number of rows if a crowd counts once.

    A few questions give many rows just the same answers. Each such crowd would look like a
    perfectly tight cluster. At the widest floor, a cut along a category gains about what it costs.
    """
    crowded = copies >= _CROWD
    floors = fused.joint.floors * (1 + _CROWD_FLOOR * np.average(crowded, weights=copies))
    loose = replace(fused, joint=replace(fused.joint, floors=floors))
    return loose, int(np.where(crowded, 1, copies).sum())


def _vote(tried: pd.DataFrame, merits: Floats) -> pd.Series:
    """Give each partition its vote and its score, and return the one with the best score."""
    tried["vote"] = softmax(merits)
    tried["score"] = expected_agreement(tried.labels.tolist(), tried.vote.to_numpy())
    return tried.loc[tried.score.idxmax()]


def _finer(tried: pd.DataFrame, best: pd.Series) -> pd.Series | None:
    """The finest partition that is much the same as `best`, with clusters that are as distinct.

    The score hardly counts a rare cluster, so it would pass one over.
    """
    distinct = tried[(tried.gap > min(best.gap, _APART)) & (tried.k > best.k)]
    for _, finer in distinct[::-1].iterrows():
        table = cross_table(finer.labels, best.labels)
        if table.sum(axis=1).min() >= FEWEST_ROWS and table_ari(table) >= _MUCH_THE_SAME:
            return finer
    return None
