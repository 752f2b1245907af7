"""Shape a view's principal components so that distances between rows follow its clusters."""

from dataclasses import dataclass

import numpy as np

from fairviews.arrays import Floats
from fairviews.neighbours import squared_norms, unit_rows

_MOST_WHITENING = 0.6
_DIRECTIONS_PER_CLUSTER = 3
_COMPONENTS_PER_CLUSTER, _FEWEST_COMPONENTS = 3, 24
_UNIT_ROWS_ABOVE = 8  # components; in fewer, a row's length is too much of what it says


@dataclass(frozen=True)
class Shaper:
    """Weigh the leading components and, if `normalises`, bring each row to length 1."""

    weights: Floats
    normalises: bool

    def apply(self, scores: Floats) -> Floats:
        shaped = scores[:, : len(self.weights)] * self.weights
        return unit_rows(shaped) if self.normalises else shaped


def fit_shaper(scores: Floats, n_clusters: int) -> Shaper:
    """Whiten as little as gives k clusters room, and fade out the components past about 3k.

    With spreads s, component j is weighed by (s_j + s_max / 20)^−p / sqrt(1 + (j / 3k)⁴). p is the
    least power that lifts the effective number of directions, (Σ s²)² / Σ s⁴, to 1.5 k.
    """
    spreads = scores.std(axis=0, dtype=float) + 1e-12
    for power in np.linspace(0, _MOST_WHITENING, 7):
        weights = (spreads + spreads.max() / 20) ** -power
        variances = (spreads * weights) ** 2
        if variances.sum() ** 2 / (variances**2).sum() >= _DIRECTIONS_PER_CLUSTER * n_clusters:
            break
    knee = max(_COMPONENTS_PER_CLUSTER * n_clusters, _FEWEST_COMPONENTS)
    weights = (weights / np.sqrt(1 + (np.arange(len(weights)) / knee) ** 4))[: 3 * knee]
    weights /= np.sqrt(squared_norms((spreads[: len(weights)] * weights)[None]))
    return Shaper(weights.astype(np.float32), len(weights) > _UNIT_ROWS_ABOVE)
