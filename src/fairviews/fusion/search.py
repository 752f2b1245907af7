"""Propose partitions of several kinds, judge them without true labels, and combine the best."""

from collections.abc import Iterator

import numpy as np

from fairviews.arrays import Ints
from fairviews.fusion.experts import Panel
from fairviews.fusion.graph import neighbour_graph, spectrum
from fairviews.fusion.landscape import Landscape
from fairviews.fusion.partitions import entropy, kmeans, merge_down

_SHARED_PARTS = (0.0, 0.3, 0.7)
_FADES = (0.8, 0.5)
_TOLERANCE = 1.5  # over √rows: merits that differ by less are taken as equal
_ROUNDS = 3


def find_partition(
    landscape: Landscape, panel: Panel, n_clusters: int, rng: np.random.Generator
) -> Ints:
    """k-means on the candidates' memberships side by side, each weighed by its merit."""
    candidates = [
        panel.self_train(labels, n_clusters, _ROUNDS)
        for labels in _distinct(_proposals(landscape, n_clusters, rng))
    ]
    merits = np.array([_merit(landscape, each.argmax(axis=1)) for each in candidates])
    shortfalls = 1 - merits / max(merits.max(), 1e-12)
    votes = np.exp(-shortfalls * np.sqrt(len(landscape.filled)) / _TOLERANCE).tolist()
    heard = [each * vote**0.5 for each, vote in zip(candidates, votes, strict=True) if vote > 0.02]
    return kmeans(np.hstack(heard or candidates), n_clusters, rng)


def _proposals(landscape: Landscape, n_clusters: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Each kind suits other data: round, even, or well apart and of any size."""
    surplus = n_clusters + int(np.clip(n_clusters // 2, 2, 20))
    for shared_part in _SHARED_PARTS if len(landscape.walks) > 1 else _SHARED_PARTS[:1]:
        points = landscape.blend(shared_part)
        graph = neighbour_graph(points, n_clusters)
        modes = spectrum(graph, 2 * n_clusters + 1, rng)
        yield kmeans(points, n_clusters, rng)
        for fade in _FADES:
            yield kmeans(modes.diffused(n_clusters, fade), n_clusters, rng)
        yield kmeans(modes.leading(n_clusters), n_clusters, rng)
        pieces = kmeans(modes.diffused(surplus - 1, 0.6), surplus, rng, 2)
        yield merge_down(pieces, graph, n_clusters)


def _distinct(partitions: Iterator[Ints]) -> list[Ints]:
    """Without those that only rename the clusters of an earlier one."""
    by_content = {}
    for labels in partitions:
        _, first_rows, codes = np.unique(labels, return_index=True, return_inverse=True)
        by_content[first_rows[codes].tobytes()] = labels
    return list(by_content.values())


def _merit(landscape: Landscape, labels: Ints) -> float:
    """(within + between) · compactness / (H^0.3 · blur^0.1), H being the labels' entropy.

    Information grows with H, so the discount keeps uneven partitions in the running. The blur,
    1 − within / H, only tells when a partition cuts almost no edge: that one should then win.
    """
    within, between = landscape.agreement(labels)
    spread = max(entropy(np.bincount(labels).astype(float)), 1e-9)
    blur = max(1 - within / spread, 0) + 0.002
    return (within + between) * landscape.compactness(labels) / (spread**0.3 * blur**0.1)
