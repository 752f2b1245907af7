"""What to divide each column by, so that columns can be compared."""

import numpy as np

from fairviews.data.arrays import Bools, Floats, Ints

_RANGE_IN_SPREADS = 6  # of a bell-shaped column
_ONE_UNIT_WIDTH = 16, 48  # columns: from here to there, relative spreads come to count
_ONE_UNIT_DISPERSION = 0.6, 1.2  # of the log spreads: from here to there, they cease to
_OTHER_UNIT = 3.0  # a column whose log spread is this far from the others' is in another unit
_CHANCE_SIGMAS = 2.5, 5.0
_LEAST_SIGMA = 0.02  # of a source's own squared covariance
_UNRELATED_WEIGHT, _OF_SPACING = 0.15, 0.25
_SPACED_ROWS = 50, 6000  # so many rows look for their nearest among so many


def column_scales(spreads: Floats, ranges: Floats) -> Floats:
    """sqrt(spread · range / 6), which follows a column's unit.

    Beside the standard deviation it favours columns that fall into lumps, and holds back those
    that are nearly constant but for a few rows.
    """
    return np.sqrt(spreads) * np.sqrt(ranges / _RANGE_IN_SPREADS)


def shared_unit_weights(scales: Floats) -> Floats:
    """The part of the columns' relative scales that is information rather than units.

    Many columns of like scale (genes, pixels, components) share a unit, and the wider ones say
    more. The log of each scale over the median goes through Tukey's biweight, so that a column in
    another unit comes back to 1. In a narrow view, or one of unlike scales, every weight is 1.
    """
    if not scales.any():
        return np.ones(len(scales))
    scales = np.where(scales > 0, scales, np.median(scales[scales > 0]))
    excess = np.log(scales) - np.median(np.log(scales))
    dispersion = 1.48 * np.median(np.abs(excess))  # a robust standard deviation
    shared = np.interp(len(scales), _ONE_UNIT_WIDTH, (0, 1))
    shared *= np.interp(dispersion, _ONE_UNIT_DISPERSION, (1, 0))
    return np.exp(shared * excess * np.maximum(1 - (excess / _OTHER_UNIT) ** 2, 0) ** 2)


def dependence_weights(scores: Floats, sources: Ints, discrete: Bools) -> Floats:
    """1 for each column, but less for a discrete one that is unrelated to all the others.

    Such a column cuts the rows into clean groups that mean nothing. With C the covariance of the
    centred `scores`, s the columns of one source and r the rest, the statistic is ‖C_sr‖². Its
    mean by chance is tr C_ss · tr C_rr / n, and its variance 2 ‖C_ss‖² ‖C_rr‖² / n². Many
    rows make the faintest relation significant, so the standard deviation has a floor.
    """
    if not discrete.any():
        return np.ones(len(sources))
    n_rows, variances = len(scores), scores.var(axis=0, dtype=float)
    images = np.linalg.multi_dot([scores, scores.T, scores])
    whole = np.bincount(sources, np.einsum("ij,ij->j", scores, images, dtype=float)) / n_rows**2
    traces, own = np.bincount(sources, variances), np.bincount(sources, variances**2)
    for source in np.flatnonzero(np.bincount(sources) > 1):
        block = scores[:, sources == source]
        own[source] = np.square(block.T @ block / n_rows, dtype=float).sum()
    rest = np.maximum(whole.sum() - 2 * whole + own, 0)
    excess = whole - own - traces * (traces.sum() - traces) / n_rows
    sigmas = excess / (np.maximum(np.sqrt(2 * own * rest) / n_rows, _LEAST_SIGMA * own) + 1e-30)
    related = np.where(discrete, np.interp(sigmas, _CHANCE_SIGMAS, (0, 1))[sources], 1)
    if (related == 1).all():
        return related
    # Even a small step parts the rows, if their neighbours in the other columns are nearer still.
    least = min(_UNRELATED_WEIGHT, _OF_SPACING * _spacing(scores[:, related == 1]))
    return least + (1 - least) * related


def _spacing(points: Floats) -> float:
    """The median distance from a row to the nearest that differs; infinite if none does."""
    some, others = (points[:n_rows] for n_rows in _SPACED_ROWS)
    distances = np.array([np.linalg.norm(others - row, axis=1) for row in some])
    return float(np.median(distances.min(axis=1, where=distances > 0, initial=np.inf)))
