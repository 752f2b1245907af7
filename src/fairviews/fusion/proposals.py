"""Partitions of four kinds. Each kind suits other data."""

from collections.abc import Iterator

import numpy as np

from fairviews._utils.threads import each
from fairviews.data.arrays import Floats, Ints
from fairviews.fusion.merging import merge_by_centres, pieces
from fairviews.fusion.mixtures import prepare_mixture
from fairviews.fusion.representation import Representation
from fairviews.numerics.kmeans import kmeans, lloyd
from fairviews.numerics.spectra import spectrum
from fairviews.numerics.whitening import effective_rank

_STARTS, _ROWS_IN_ALL_STARTS = 8, 10_000  # few rows have many local optima, and cost little
_SIZE_POWER = 0.3
_QUICK_VECTORS = 24
_ROUNDS = 3


def propose(fused: Representation, k: int, rng: np.random.Generator) -> list[Ints]:
    """Partitions into k clusters. The first is the simplest."""
    kinds = by_means, by_graph, by_diffusion, by_merges
    return each(lambda kind, own: kind(fused, k, own), kinds, rng.spawn(len(kinds)))


def by_means(fused: Representation, k: int, rng: np.random.Generator) -> Ints:
    """A mixture from k-means, for a weak signal in many columns. No neighbours play a part."""
    points, observed = _by_directions(fused)
    n_starts = max(_STARTS, _ROWS_IN_ALL_STARTS // max(len(points), 100))
    return fused.mixture.refine(kmeans(points, k, rng, n_starts, observed))


def by_graph(fused: Representation, k: int, rng: np.random.Generator) -> Ints:
    """A spectral cut, which follows any shape."""
    return kmeans(spectrum(fused.wider_graph, 2 * k + 1, rng).diffused(k), k, rng, 2 * _STARTS)


def by_diffusion(fused: Representation, k: int, rng: np.random.Generator) -> Ints:
    """A mixture from k-means on the diffused rows, for many similar clusters in much noise."""
    mixture = prepare_mixture(fused.whitened_views, fused.weights)
    return mixture.refine(kmeans(fused.diffused[1], k, rng))


def by_merges(fused: Representation, k: int, _: np.random.Generator) -> Ints:
    """A mixture from small clusters that are merged, for populations of unequal size."""
    plain = fused.diffused[0]
    (merged,) = merge_by_centres(plain, pieces(plain, k), range(k, k + 1), _SIZE_POWER)
    return fused.mixture.refine(merged)


def propose_each_k(
    fused: Representation, counts: range, rng: np.random.Generator
) -> Iterator[list[Ints]]:
    """A quick partition of each kind for each k in turn, cut from trees of merges."""
    points, observed = _by_directions(fused)
    spaces = [points if observed is None else points * observed, *fused.diffused]
    small = each(lambda rows: pieces(rows, counts[-1]), spaces[::2])
    starts, powers = (small[0], small[1], small[1]), (1, _SIZE_POWER, 1)
    trees = each(lambda x, y, power: merge_by_centres(x, y, counts, power), spaces, starts, powers)
    modes = spectrum(fused.wider_graph, min(counts.stop, _QUICK_VECTORS), rng)
    for k, *cuts in zip(counts, *trees, strict=True):
        pairs = list(zip(spaces, cuts, strict=True))
        if k < len(modes.values):
            rows = modes.diffused(k)
            pairs.append((rows, *merge_by_centres(rows, small[1], range(k, k + 1), 1)))
        yield [lloyd(*pair, _ROUNDS) for pair in pairs]


def _by_directions(fused: Representation) -> tuple[Floats, Floats | None]:
    """The plain rows, with each view weighed by its effective rank; and which cells are observed."""
    views = fused.plain_views.matrices
    ranks = np.array([effective_rank(view.var(axis=0)) for view in views], np.float32)
    owners = np.arange(len(views)).repeat([view.shape[1] for view in views])
    observed = None if fused.present.all() else fused.present[:, owners].astype(np.float32)
    return fused.plain * np.sqrt(ranks[owners]), observed
