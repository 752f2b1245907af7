"""The default method from start to end. docs/default-method.md describes each stage."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairviews._utils.progress import announce
from fairviews._utils.threads import single_threaded
from fairviews.data.arrays import Bools, Features, Floats, Ints
from fairviews.fusion.calibration import calibrate
from fairviews.fusion.coreset import choose_core
from fairviews.fusion.counting import Count, choose_count
from fairviews.fusion.distilling import distil
from fairviews.fusion.model import FittedFusion
from fairviews.fusion.proposals import propose
from fairviews.fusion.representation import fuse
from fairviews.fusion.search import find_consensus

# From points, their labels and their rows in the features, to nearby labels that keep a bound.
Constraint = Callable[[Floats, Ints, Ints], Ints]

_CORE_ROWS, _ROWS_PER_CLUSTER = 6000, 30
_TYPICAL_K = 8  # one representation, built for this many clusters, serves a range of k


@single_threaded()
def fit_fusion(
    features: Features,
    k_range: tuple[int, int],
    weights: Floats | None,
    unrelated: Bools,
    rng: np.random.Generator,
    constrain: Constraint | None = None,
    start: Ints | None = None,
) -> tuple[FittedFusion, Count | None]:
    """The fitted method, and how k was chosen if it was. The rows must be in random order.

    `weights` has one entry a view; None learns them. `unrelated` marks the views that are only
    independent categories. The labels `start` are kept, and the search then sets only how
    confident they are.
    """
    announce("Linking the views")
    (k, most), count = k_range, None
    used = np.arange(len(features.matrices)) if weights is None else np.flatnonzero(weights)
    given = None if weights is None else weights[used] / weights.sum()
    views = Features(tuple(features.matrices[v] for v in used), features.present[:, used])
    rows = choose_core(views, max(_CORE_ROWS, _ROWS_PER_CLUSTER * k))
    fused = fuse(views.take(rows), _typical(k_range, len(rows)), given, unrelated[used], rng)

    def bounded(labels: Ints) -> Ints:
        return labels if constrain is None else constrain(fused.plain, labels, rows)

    proposals = []
    if k < most:
        announce("Choosing the number of clusters")
        count = choose_count(fused, k_range, unrelated[used], bounded)
        k, proposals = count.n_clusters, [count.labels]
    announce("Searching for clusters")
    if count is None or not count.is_final:
        proposals = propose(fused, k, rng) + proposals
    consensus = find_consensus(fused, proposals, bounded)
    if start is not None:
        consensus = consensus._replace(labels=start[rows])
    settle = constrain is None and start is None
    fitted = distil(fused, consensus.labels, k, used, len(features.matrices), settle)
    return replace(fitted, inverse_temperatures=calibrate(fitted, features, consensus)), count


@single_threaded()
def count_clusters(
    features: Features, k_range: tuple[int, int], unrelated: Bools, rng: np.random.Generator
) -> Count:
    """Only the choice of k, for another method."""
    announce("Choosing the number of clusters")
    core = features.take(choose_core(features, _CORE_ROWS))
    fused = fuse(core, _typical(k_range, len(core)), None, unrelated, rng)
    return choose_count(fused, k_range, unrelated, np.asarray)


def _typical(k_range: tuple[int, int], n_rows: int) -> int:
    return int(np.clip(min(_TYPICAL_K, n_rows // _ROWS_PER_CLUSTER), *k_range))
