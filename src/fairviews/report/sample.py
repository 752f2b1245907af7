"""A bounded sample of the labelled rows, in which small clusters keep enough rows to be seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairviews.data.arrays import Floats, Ints
from fairviews.data.blocks import Blocks, stack
from fairviews.data.rows import Labelled, Rows

MOST_ROWS = 50_000
MOST_BLOCKS = 64  # that the sample comes from; opening a block costs far more than taking its rows
CLUSTER_ROWS = 50  # each cluster gets about this many, if it has them


@dataclass(frozen=True)
class ReportSample:
    """The sampled rows' results, in the order of the input."""

    results: Labelled
    blocks: Ints  # each row's block
    offsets: Ints  # each row's index in its block
    sizes: Ints  # of the clusters, over all rows

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def weights(self) -> Floats:
        """For each cluster, how many rows one of its sampled rows stands for."""
        sampled = np.bincount(self.results.labels, minlength=len(self.sizes))
        return self.sizes / np.maximum(sampled, 1)

    def inputs(self, rows: Blocks[Rows]) -> Rows:
        """The same rows of the input, in one pass over it."""
        blocks, starts = np.unique(self.blocks, return_index=True)
        parts = rows.take(blocks).map(Rows.take, np.split(self.offsets, starts[1:]))
        return Rows.concatenate(list(parts))

    def thin(self, size: int, fewest: int) -> Ints:
        """About `size` rows of the sample, cluster by cluster, with at least `fewest` of each."""
        labels = self.results.labels
        order = np.random.default_rng(0).permutation(len(labels))
        quotas = np.maximum(np.ceil(size * self.sizes / self.sizes.sum()), fewest).astype(int)
        chosen = [order[labels[order] == cluster][:quota] for cluster, quota in enumerate(quotas)]
        return np.concatenate(chosen)

    def limited(self, size: int) -> ReportSample:
        """This sample, thinned to about `size` rows if it has more."""
        if len(self) <= size:
            return self
        rows = np.sort(self.thin(size, CLUSTER_ROWS))
        results = _take(self.results, rows)
        return ReportSample(results, self.blocks[rows], self.offsets[rows], self.sizes)


def sample_results(results: Blocks[Labelled], by_block: Ints) -> ReportSample:
    """Draw the sample, given the rows of each block in each cluster."""
    chances = _chances(by_block)
    read = np.flatnonzero(chances.any(axis=1))
    generators = np.random.default_rng(0).spawn(len(read))
    drawn = results.take(read).map(_draw, generators, list(chances[read]))
    offsets, parts = zip(*drawn, strict=True)
    whole = {name: stack([getattr(part, name) for part in parts]) for name in _columns(parts[0])}
    blocks, sizes = np.repeat(read, list(map(len, offsets))), by_block.sum(axis=0)
    return ReportSample(replace(parts[0], **whole), blocks, np.concatenate(offsets), sizes)


def _chances(by_block: Ints) -> Floats:
    """A row's chance, by block and cluster. Only evenly spaced blocks are drawn from, except for
    a cluster that they would miss, because it is small or the input is sorted."""
    sizes, spaced = by_block.sum(axis=0), np.zeros(len(by_block), bool)
    spaced[np.linspace(0, len(by_block) - 1, MOST_BLOCKS).round().astype(int)] = True
    quotas = np.maximum(MOST_ROWS * sizes / sizes.sum(), CLUSTER_ROWS)
    missed = by_block[spaced].sum(axis=0) < np.maximum(quotas, spaced.mean() * sizes / 2)
    pool = by_block * (spaced[:, None] | missed)
    return (pool > 0) * quotas / np.maximum(pool.sum(axis=0), 1)


def _draw(block: Labelled, rng: np.random.Generator, chances: Floats) -> tuple[Ints, Labelled]:
    # Rows are drawn at the highest chance and then thinned, so that most rows cost nothing.
    most = min(float(chances.max()), 1)
    n_rows = len(block.labels)
    rows = np.sort(rng.choice(n_rows, rng.binomial(n_rows, most), replace=False, shuffle=False))
    rows = rows[most * rng.random(len(rows)) < chances[block.labels[rows]]]
    return rows, _take(block, rows)


def _take(block: Labelled, rows: Ints) -> Labelled:
    return replace(block, **{name: x.take(rows, axis=0) for name, x in _columns(block).items()})


def _columns(block: Labelled) -> dict[str, Any]:
    return {name: values for name, values in vars(block).items() if values is not None}
