"""Partitions of four kinds. Each kind suits other data."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fairviews._utils.threads import each, stream
from fairviews.data.arrays import Floats, Ints
from fairviews.fusion.merging import merge_by_centres, pieces
from fairviews.fusion.mixtures import prepare_mixture
from fairviews.fusion.representation import Representation
from fairviews.numerics.kmeans import kmeans, lloyd
from fairviews.numerics.spectra import spectrum
from fairviews.numerics.whitening import effective_rank

_STARTS = 8
_FEW_ROWS = 100
_SPARE_PIECES = 10, 60
_SIZE_POWER = 0.3
_QUICK_VECTORS = 24
_ROUNDS = 3


def propose(fused: Representation, k: int, rng: np.random.Generator) -> list[Ints]:
    """Partitions into k clusters. The first is the simplest."""
    kinds = by_means, by_graph, by_diffusion, by_merges
    found = each(lambda kind, own: kind(fused, k, own), kinds, rng.spawn(len(kinds)))
    return [labels for own in found for labels in own]


def by_means(fused: Representation, k: int, rng: np.random.Generator) -> list[Ints]:
    """A mixture from k-means, for a weak signal in many columns."""
    # Few rows have many local optima, and their runs cost little.
    n_starts = max(_STARTS, _FEW_ROWS**2 // max(len(fused.plain), _FEW_ROWS))
    return [fused.mixture.refine(kmeans(_by_directions(fused), k, rng, n_starts))]


def by_graph(fused: Representation, k: int, rng: np.random.Generator) -> list[Ints]:
    """A spectral cut, which follows any shape."""
    return [kmeans(spectrum(fused.wider_graph, 2 * k + 1, rng).diffused(k), k, rng, 2 * _STARTS)]


def by_diffusion(fused: Representation, k: int, rng: np.random.Generator) -> list[Ints]:
    """A mixture in each geometry from k-means on the diffused rows, for clusters in much noise."""
    start = kmeans(fused.diffused[1], k, rng)
    mixtures = prepare_mixture(fused.whitened_views, fused.weights), fused.mixture
    return [mixture.refine(start) for mixture in mixtures]


def by_merges(fused: Representation, k: int, _: np.random.Generator) -> list[Ints]:
    """A mixture from small clusters that are merged, for populations of unequal size.

    Few pieces miss tiny clusters, and many leave clusters of stray rows, so both are tried.
    """
    plain, counts = fused.diffused[0], range(k, k + 1)
    small = (pieces(plain, k + spare) for spare in _SPARE_PIECES)
    starts = (merge_by_centres(plain, own, counts, _SIZE_POWER)[0] for own in small)
    return [fused.mixture.refine(max(starts, key=fused.mixture.likelihood))]


def propose_each_k(fused: Representation, counts: range) -> Iterator[list[Ints]]:
    """A quick partition of each kind for each k in turn.

    Three are cut from trees of merges of the same pieces. The seed is fixed, so that k depends on
    the data alone.
    """
    rng, points = np.random.default_rng(0), _by_directions(fused)
    small = pieces(fused.diffused[1], counts[-1] + _SPARE_PIECES[-1])
    trees = each(
        lambda x, p: merge_by_centres(x, small, counts, p), fused.diffused, (_SIZE_POWER, 1)
    )
    modes = spectrum(fused.wider_graph, min(counts.stop, _QUICK_VECTORS), rng)
    for k, *cuts in zip(counts, *trees, strict=True):
        starts = list(zip(fused.diffused, cuts, strict=True))
        if k < len(modes.values):
            rows = modes.diffused(k)
            starts.append((rows, merge_by_centres(rows, small, range(k, k + 1), 1)[0]))
        steps = [partial(kmeans, points, k, rng, max(1, 2 * _STARTS // k))]
        yield list(stream(steps + [partial(lloyd, *start, _ROUNDS) for start in starts]))


def _by_directions(fused: Representation) -> Floats:
    """The plain rows, with each view weighed by its effective rank: all directions count alike.

    A filled view only repeats what the views share. That steadies few rows, but among many it
    drowns what each view alone knows, so there it fades to the view's mean.
    """
    views = fused.plain_views.matrices
    ranks = np.array([effective_rank(rows.var(axis=0)) for rows in views], np.float32)
    scales = np.where(fused.present, 1, np.float32(min(1, _FEW_ROWS / len(fused.plain)))) * np.sqrt(
        ranks
    )
    return fused.plain * scales.repeat([rows.shape[1] for rows in views], axis=1)
