"""Quantiles that a saved model may hold, since none is one row's value."""

import numpy as np

from fairviews.data.arrays import FEWEST_ROWS, Floats


def mean_quantiles(matrix: Floats, levels: Floats) -> Floats:
    """Shape (levels, columns): the mean of five neighbouring filled cells at each level, 0 to 1.

    A column's least and greatest value are left out if it has enough others, because a far
    outlier could be read from a mean. A blank column gives NaN.
    """
    ordered = np.sort(matrix.T, axis=1)
    n_filled = len(matrix) - np.isnan(ordered).sum(axis=1)
    skipped = 1 * (n_filled >= 2 * FEWEST_ROWS + 2)
    last = np.maximum(n_filled - 2 * skipped - FEWEST_ROWS, 0)
    # Two sets of five are the same or disjoint, so that no difference of means is a row's value.
    starts = (levels[:, None] * last).astype(int) // FEWEST_ROWS * FEWEST_ROWS
    starts = np.where((starts > last - FEWEST_ROWS) | (levels[:, None] == 1), last, starts)
    starts[levels == 0] = 0
    ranks = skipped + starts + np.arange(FEWEST_ROWS)[:, None, None]
    highest = np.maximum(n_filled - 1, 0)
    ranks = np.minimum(ranks, highest)
    cells = ordered[np.arange(len(ordered)), ranks]
    # Rounding can take a mean of equal values just past them.
    return cells.mean(axis=0, dtype=float).clip(cells[0], cells[-1])
