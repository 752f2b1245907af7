"""What to divide each column by, so that columns can be compared."""

import numpy as np

from fairviews.data.arrays import Bools, Floats, Ints

_RANGE_IN_SPREADS = 6  # of a bell-shaped column
_ONE_UNIT_WIDTH = 16, 48  # columns: from here to there, relative spreads come to count
_ONE_UNIT_DISPERSION = 0.6, 1.2  # of the log spreads: from here to there, they cease to
_OTHER_UNIT = 3.0  # a column whose log spread is this far from the others' is in another unit
_CHANCE_SIGMAS = 2.5, 5.0
_FAINT, _MODERATE = 0.02, 0.2  # a flag must correlate with a number by about 0.2, or by 0.6
_ROWS_ALIKE = 5, 20  # from here to there, a row's neighbours all come to share its levels
_UNRELATED_WEIGHT, _OF_SPACING = 0.15, 0.25
_PROBES, _SEARCHED_ROWS = 50, 6000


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


def dependence_weights(scores: Floats, sources: Ints, discrete: Bools, is_alone: bool) -> Floats:
    """1 for each column, but less for a discrete one that is unrelated to all the others.

    Such a column cuts the rows into clean groups that mean nothing. If the view `is_alone`, no
    other can outvote that cut. So where many rows share their levels, a relation with numbers only
    must be a strong one.
    """
    if not discrete.any():
        return np.ones(len(sources))
    related = _relatedness(scores, sources, _FAINT)
    if is_alone and not discrete.all():
        levels = scores[:, discrete]
        floor = np.interp(_rows_alike(levels[:_SEARCHED_ROWS]), _ROWS_ALIKE, (_FAINT, _MODERATE))
        related = _relatedness(scores, sources, floor)
        related[discrete] = related[discrete].clip(_relatedness(levels, sources[discrete], _FAINT))
    related[~discrete] = 1
    if (related == 1).all():
        return related
    # Even a small step parts the rows, if their neighbours in the other columns are nearer still.
    least = min(_UNRELATED_WEIGHT, _OF_SPACING * _spacing(scores[:_SEARCHED_ROWS, related == 1]))
    return least + (1 - least) * related


def _relatedness(scores: Floats, sources: Ints, floor: float) -> Floats:
    """For each column, from 0 to 1: whether its source covaries with the others beyond chance.

    With C the covariance of the centred `scores`, s the columns of one source and r the rest, the
    statistic is ‖C_sr‖². Its mean by chance is tr C_ss · tr C_rr / n, and its variance
    2 ‖C_ss‖² ‖C_rr‖² / n². Many rows make the faintest relation significant, so the standard
    deviation is at least floor · ‖C_ss‖².
    """
    n_rows, variances = len(scores), scores.var(axis=0, dtype=float)
    images = np.linalg.multi_dot([scores, scores.T, scores])
    whole = np.bincount(sources, np.einsum("ij,ij->j", scores, images, dtype=float)) / n_rows**2
    traces, own = np.bincount(sources, variances), np.bincount(sources, variances**2)
    for source in np.flatnonzero(np.bincount(sources) > 1):
        block = scores[:, sources == source]
        own[source] = np.square(block.T @ block / n_rows, dtype=float).sum()
    rest = np.maximum(whole.sum() - 2 * whole + own, 0)
    excess = whole - own - traces * (traces.sum() - traces) / n_rows
    sigmas = excess / (np.maximum(np.sqrt(2 * own * rest) / n_rows, floor * own) + 1e-30)
    return np.interp(sigmas, _CHANCE_SIGMAS, (0, 1))[sources]


def _rows_alike(levels: Floats) -> float:
    """How many rows have just the same levels as the median row."""
    _, cells, counts = np.unique(levels, axis=0, return_inverse=True, return_counts=True)
    return float(np.median(counts[cells]))


def _spacing(points: Floats) -> float:
    """The median distance from a row to the nearest that differs; infinite if none does."""
    distances = np.array([np.linalg.norm(points - row, axis=1) for row in points[:_PROBES]])
    return float(np.median(distances.min(axis=1, where=distances > 0, initial=np.inf)))
