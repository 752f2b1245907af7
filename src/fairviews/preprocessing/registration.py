"""Register one batch's rows of one view onto a reference, without asking for equal proportions.

Both are summarised by k-means centroids. The batch first moves as a whole, by the translation
under which the most of its types meet one of the reference. Then each type moves on by its own mean
residual. A type that the reference lacks keeps the translation, and so stays apart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from fairviews._utils.threads import each
from fairviews.data.arrays import FEWEST_ROWS, Bools, Floats, Ints
from fairviews.data.records import record
from fairviews.numerics.aggregates import group_means, group_sums
from fairviews.numerics.neighbours import squared_distances, squared_norms

MOST_ROWS = 2_000  # of a batch; more do not make its shifts any better
_MOST_CENTROIDS = 40  # of a batch
_MOST_KNOWN = 200  # centroids of the reference
_MOST_TYPES = 15  # of each side, that propose translations
_LOOKAHEAD = 4  # batches tried at each turn, in search of one that overlaps the reference
_ROUNDS = 6
_PRIOR = 0.3  # types that a translation must bring together to be worth e times its squared length
_CLOSE = 0.15  # of the reach: centroids this near are as good as equal
_SLACK = 1.5
_TINY = 1e-20


@record("centroids")
@dataclass(frozen=True)
class Centroids:
    """A summary of some rows. Each centroid is the mean of five rows or more."""

    means: Floats
    sizes: Floats
    reach: float  # a squared distance: centroids that are nearer than this are of one type

    def types(self, reach: float) -> Floats:
        """The means of the largest sets of nearby centroids."""
        from scipy.cluster.hierarchy import fcluster, linkage

        if len(self.means) == 1:
            return self.means
        labels = fcluster(linkage(self.means, "average"), np.sqrt(reach), "distance") - 1
        sizes = np.bincount(labels, self.sizes)
        means = group_sums(self.means, labels, self.sizes) / sizes[:, None]
        return means[np.argsort(-sizes, kind="stable")[:_MOST_TYPES]]


@record("batch_correction")
@dataclass(frozen=True)
class Correction:
    """x − Σ_j w_j(x) shift_j, where w = softmax(−‖x − centroid_j‖² / 2 variance)."""

    centroids: Floats
    shifts: Floats
    variance: float

    def apply(self, rows: Floats) -> Floats:
        weights = softmax(squared_distances(rows, self.centroids) / (-2 * self.variance), axis=1)
        return rows - weights @ self.shifts


@dataclass(frozen=True)
class _Batch:
    rows: Floats
    labels: Ints  # each row's centroid
    centroids: Centroids
    variance: float  # of the rows about their centroids, in the direction where it is largest


def register_all(parts: Mapping[str, Floats]) -> tuple[dict[str, Correction], Centroids]:
    """Each batch's correction, and the reference that they make together.

    The batch with the most types starts the reference, and the others add the types that it lacks.
    """
    batches = dict(zip(parts, each(_summarise, parts.values()), strict=True))
    reach = max(batch.centroids.reach for batch in batches.values())
    n_types = {name: len(batch.centroids.types(reach)) for name, batch in batches.items()}
    first, *waiting = sorted(parts, key=lambda n: (-n_types[n], -parts[n].var(axis=0).sum()))
    reference = batches[first].centroids
    origin = np.zeros_like(reference.means[:1], np.float32)
    corrections = {first: Correction(origin, origin, 1.0)}
    while waiting:
        moves = {}
        for name in waiting[:_LOOKAHEAD]:
            moves[name] = _find_translation(batches[name].centroids, reference)
            if moves[name][1] > 1:  # one type can always be made to meet; two are evidence
                break
        name = min(moves, key=lambda n: (-moves[n][1], moves[n][0] @ moves[n][0]))
        waiting.remove(name)
        corrections[name], reference = _refine(batches[name], reference, moves[name][0])
    return corrections, reference


def register(rows: Floats, reference: Centroids) -> Correction:
    """The correction of one more batch."""
    batch = _summarise(rows)
    return _refine(batch, reference, _find_translation(batch.centroids, reference)[0])[0]


def _summarise(rows: Floats) -> _Batch:
    from fairviews.numerics.kmeans import kmeans

    n_centroids = min(len(rows) // FEWEST_ROWS, int(np.sqrt(len(rows))), _MOST_CENTROIDS)
    labels = kmeans(rows, n_centroids, np.random.default_rng(0), n_starts=1)
    while True:  # a model may hold only means of several rows, so small sets join their neighbours
        labels = np.unique(labels, return_inverse=True)[1]
        sizes = np.bincount(labels)
        means = group_means(rows, labels).astype(np.float32)
        if sizes.min() >= FEWEST_ROWS:
            break
        moved = labels == sizes.argmin()
        distances = squared_distances(rows[moved], means)
        distances[:, sizes.argmin()] = np.inf
        labels[moved] = distances.argmin(axis=1)
    residuals = rows - means[labels]
    variances = np.linalg.eigvalsh(residuals.T @ residuals / (len(rows) - len(means)))
    # The centroids of one type lie about 3.5 standard deviations apart, plus their sampling error.
    # Types also lie at least half as far apart as two centroids usually do.
    scatter = 12 * variances[-1] + 2 * variances.sum() / sizes.mean()
    reach = float(max(scatter, means.var(axis=0).sum() / 2, _TINY))
    variance = max(float(variances[-1]), 1e-4 * reach)
    return _Batch(rows, labels, Centroids(means, sizes.astype(np.float32), reach), variance)


def _find_translation(batch: Centroids, reference: Centroids) -> tuple[Floats, int]:
    """The translation that makes the most types meet, and their number.

    The candidates are no move, the difference of the means, and each move that lays one type on
    another. Types are counted and rows are not, because the proportions may differ in any way.
    """
    own, known, reach = batch.means, reference.means, reference.reach
    centring = np.average(own, 0, batch.sizes) - np.average(known, 0, reference.sizes)
    pairs = batch.types(reach)[:, None] - reference.types(reach)
    moves = np.vstack([0 * centring, centring, *pairs]).astype(np.float32)
    share_of_type = 1 / np.exp(-squared_distances(own, own) / reach).sum(axis=1)
    apart = squared_distances(own, known)
    for step in range(3):  # iterative closest points, from every candidate at once
        gaps = apart + 2 * (moves @ known.T)[:, None]  # ‖o − m − k‖², less the terms without k
        nearest = gaps.argmin(axis=2)
        gap = np.take_along_axis(gaps, nearest[..., None], axis=2)[..., 0]
        gap += squared_norms(moves)[:, None] - 2 * moves @ own.T
        met = share_of_type * np.exp(-2 * np.maximum(gap, 0) / reach) + _TINY
        n_met = met.sum(axis=1)
        if step < 2:
            moves = np.einsum("mj,mjd->md", met / n_met[:, None], own - known[nearest])
    # Of two moves that explain as much, the shorter is likelier, and no move at all by far.
    best = (n_met - _PRIOR * np.log(squared_norms(moves) + _CLOSE * reach)).argmax()
    return moves[best], round(float(n_met[best]))


def _refine(
    batch: _Batch, reference: Centroids, translation: Floats
) -> tuple[Correction, Centroids]:
    """Fit the translation and each type's own shift to the rows, and add them to the reference."""
    own, reach = batch.centroids, reference.reach
    same_type = np.exp(-2 * squared_distances(own.means, own.means) / reach)
    shifts = np.tile(translation, (len(own.means), 1))
    for step in range(_ROUNDS):
        is_shared = _find_shared(own.means - shifts, reference, translation)
        distances = squared_distances(batch.rows - shifts[batch.labels], reference.means)
        nearest = distances.argmin(axis=1)
        sums = group_sums(batch.rows - reference.means[nearest], batch.labels) * is_shared[:, None]
        sizes = own.sizes * is_shared
        translation = sums.sum(axis=0) / sizes.sum()
        shifts = np.tile(translation, (len(own.means), 1))
        if step >= _ROUNDS // 3:
            weights = same_type / (same_type @ sizes + FEWEST_ROWS)[:, None]
            local = weights @ (sums - sizes[:, None] * translation)
            # James–Stein: a shift that the sampling of the two sides explains is no shift.
            noise = 2 * distances[np.arange(len(nearest)), nearest].mean() * (weights**2 @ sizes)
            kept = is_shared * np.maximum(1 - noise / (squared_norms(local) + _TINY), 0)
            shifts += kept[:, None] * local
    correction = Correction(own.means, shifts.astype(np.float32), batch.variance)
    return correction, _extend(reference, batch, shifts, nearest, is_shared)


def _find_shared(centroids: Floats, reference: Centroids, translation: Floats) -> Bools:
    """Which of a batch's moved centroids are of a type that the reference has.

    Such a centroid and its nearest one in the reference are about mutual nearest neighbours. A
    type's own shift is also smaller than its batch's. So where a batch hardly moves, a new type is
    not pulled onto its neighbour.
    """
    gaps = squared_distances(centroids, reference.means)
    forth, back = gaps.min(axis=1), gaps.min(axis=0)[gaps.argmin(axis=1)]
    close = _CLOSE * reference.reach
    farthest = min(close + translation @ translation / 2, _SLACK * reference.reach)
    return (forth <= close + _SLACK * back) & (forth <= forth.min() + farthest)


def _extend(
    reference: Centroids, batch: _Batch, shifts: Floats, nearest: Ints, is_shared: Bools
) -> Centroids:
    """Rows of shared types join their nearest centroids, and new types bring their own."""
    joining = is_shared[batch.labels]
    # Fewer rows could be worked out from a centroid before and after they joined it.
    joining &= np.bincount(nearest, joining)[nearest] >= FEWEST_ROWS
    moved = (batch.rows - shifts[batch.labels])[joining]
    labels = np.r_[: len(reference.means), nearest[joining]]
    sizes = np.bincount(labels, np.r_[reference.sizes, np.ones(len(moved))])
    sums = group_sums(np.vstack([reference.means * reference.sizes[:, None], moved]), labels)
    means = np.vstack([sums / sizes[:, None], (batch.centroids.means - shifts)[~is_shared]])
    sizes = np.r_[sizes, batch.centroids.sizes[~is_shared]]
    kept = np.argsort(-sizes, kind="stable")[:_MOST_KNOWN]
    return replace(reference, means=means[kept].astype("f4"), sizes=sizes[kept].astype("f4"))
