"""Kaplan–Meier curves of the clusters, and the log-rank test between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fairviews._utils.errors import InputError
from fairviews.data.arrays import FEWEST_ROWS, Bools, Floats, Ints
from fairviews.fairness.groups import BLANK, name_groups
from fairviews.fairness.measures import count_table
from fairviews.report.metadata import as_numbers
from fairviews.report.privacy import unless_small

MOST_STEPS = 100  # of a curve
_EVENTS = dict.fromkeys(("1", "true", "yes", "dead", "deceased", "died", "event"), 1.0)
_EVENTS |= dict.fromkeys(("0", "false", "no", "alive", "living", "censored"), 0.0)


def compare_survival(
    metadata: pd.DataFrame, columns: Sequence[str], labels: Ints, n_clusters: int
) -> dict[str, Any]:
    """Rows with a blank in either column, or a negative time, are left out."""
    times, events = read_survival(metadata, columns)
    known = (times >= 0) & np.isfinite(times) & ~np.isnan(events)
    times, happened, labels = times[known], events[known] > 0, labels[known]
    statistic, freedom = log_rank(times, happened, labels, n_clusters)
    members = (labels == cluster for cluster in range(n_clusters))
    return {
        "time": columns[0],
        "event": columns[1],
        "rows": len(times),
        "events": unless_small(int(happened.sum())),
        "statistic": statistic,
        "degrees_of_freedom": freedom,
        "p": float(stats.chi2.sf(statistic, freedom)) if freedom else None,
        "clusters": [_curve(times[own], happened[own]) for own in members],
    }


def read_survival(metadata: pd.DataFrame, columns: Sequence[str]) -> tuple[Floats, Floats]:
    """Each row's time, and 1 if it ended in the event or 0 if it was censored; NaN if blank."""
    time, event = columns
    if metadata[time].dtype.kind == "m":
        times = (metadata[time] / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    else:
        times = as_numbers(name_groups(metadata[[time]]))
    if times is None:
        raise InputError(
            f"The survival time {time!r} must hold numbers, such as days. "
            "The time comes first, and then the event."
        )
    names = name_groups(metadata[[event]])
    # cBioPortal writes the code before its meaning, as in "1:DECEASED".
    codes = {name: _EVENTS.get(name.lower().partition(":")[0]) for name in names.categories}
    if unknown := [name for name, code in codes.items() if code is None and name != BLANK]:
        raise InputError(
            f"The survival event {event!r} holds {unknown[0]!r}. Use 1 where the event happened "
            "and 0 where the row was censored (or true and false, or dead and alive), or a blank."
        )
    return times, np.array(list(codes.values()), float)[names.codes]


def log_rank(times: Floats, happened: Bools, labels: Ints, n_clusters: int) -> tuple[float, int]:
    """The statistic (O − E)ᵀ V⁺ (O − E) and its degrees of freedom. SciPy's takes two groups only.

    At a time with d events among n rows at risk, of which the clusters hold shares s, E gains d s,
    and V gains d (n − d) / (n − 1) · (diag(s) − s sᵀ).
    """
    moments = np.unique(times[happened])
    last = np.searchsorted(moments, times, side="right")  # a row is at risk at the moments before
    leaving = count_table(last, labels, (len(moments) + 1, n_clusters))
    at_risk = leaving[::-1].cumsum(axis=0)[::-1][1:]
    n, events = at_risk.sum(axis=1), np.bincount(last[happened], minlength=len(moments) + 1)[1:]
    shares = at_risk / n[:, None]
    excess = np.bincount(labels[happened], minlength=n_clusters) - events @ shares
    weights = events * (n - events) / np.maximum(n - 1, 1)
    values, vectors = np.linalg.eigh(np.diag(weights @ shares) - (shares.T * weights) @ shares)
    kept = values > 1e-9 * max(values.max(), 1)
    return float(((excess @ vectors[:, kept]) ** 2 / values[kept]).sum()), int(kept.sum())


def _curve(times: Floats, happened: Bools) -> dict[str, Any]:
    """The curve ends when fewer than five rows are at risk, since it then tells of each one."""
    record = {"rows": unless_small(len(times)), "events": None, "median": None, "curve": None}
    if len(times) < FEWEST_ROWS:
        return record
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~happened)).sf
    ordered = np.sort(times)
    moments = np.unique(ordered[: 1 - FEWEST_ROWS])
    below_half = moments[curve.evaluate(moments) <= 0.5 + 1e-12]
    moments = np.unique(np.quantile(moments, np.linspace(0, 1, MOST_STEPS), method="nearest"))
    return record | {
        "events": int(happened.sum()),  # not hidden, since the curve shows each
        "median": float(below_half[0]) if len(below_half) else None,
        "curve": {
            "time": moments.tolist(),
            "survival": curve.evaluate(moments).tolist(),
            "at_risk": (len(times) - np.searchsorted(ordered, moments)).tolist(),
        },
    }
