"""Small data sets with known clusters."""

import numpy as np


def blobs(truth, width, rng, spread=2.0):
    centres = spread * rng.standard_normal((truth.max() + 1, width))
    return centres[truth] + rng.standard_normal((len(truth), width))


def hide(views, rate, rng):
    """A share `rate` of the rows loses one view."""
    n_rows = len(views[0])
    lost = np.where(rng.random(n_rows) < rate, rng.integers(len(views), size=n_rows), -1)
    return [np.where((lost == number)[:, None], np.nan, x) for number, x in enumerate(views)]


def planted(n_rows=240, k=3, widths=(12, 10), rate=0.3, seed=0):
    """Incomplete views, the true clusters, and two groups that lean on the clusters."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n_rows)
    views = hide([blobs(truth, width, rng) for width in widths], rate, rng)
    return views, truth, np.where(rng.random(n_rows) < 0.35 + 0.3 * (truth % 2), "a", "b")
