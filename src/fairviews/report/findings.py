"""The summary in plain sentences. They name no row and no group."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairviews.fairness.measures import ROUNDING
from fairviews.report.privacy import FEWEST_ROWS

# Mean Jaccard indexes, by the usual rule of thumb for resampled clusters.
STABLE, UNSTABLE = 0.75, 0.6
REFIT_ROWS = 2_400  # stability is measured on about this many rows, at most
MANY_DOUBTFUL = 0.2
MANY_MOVED = 0.1
UNRELATED = 0.1
UNEVEN = 0.8  # the four-fifths rule

Summary = dict[str, Any]


def findings(summary: Summary) -> list[str]:
    """How many clusters, how stable, how fair and how right."""
    clusters = [cluster for cluster in summary["clusters"] if cluster["rows"]]
    low, high = (pick(cluster["rows"] for cluster in clusters) for pick in (min, max))
    sizes = count(high, "row") if low == high else f"{low:,} to {high:,} rows"
    origin = "was chosen from the data" if summary["k"] else "was given"
    sentences = [
        f"The data, {count(summary['rows'], 'row')} in {count(len(summary['views']), 'view')}, "
        f"falls into {count(len(clusters), 'cluster')} of {sizes}. "
        f"The number of clusters {origin}."
    ]
    if clusters[0]["stability"] is not None and len(clusters) > 1:
        stability = np.array([cluster["stability"] for cluster in clusters])
        stable = int((stability >= STABLE).sum())
        which = {0: "No cluster is", len(clusters): "Every cluster is"}.get(
            stable, f"{stable} of the {len(clusters)} clusters {'is' if stable == 1 else 'are'}"
        )
        part = "part of the rows" if summary["rows"] <= REFIT_ROWS else "samples of the rows"
        sentences.append(
            f"{which} stable when the model is refitted on {part} "
            f"(mean stability {stability.mean():.2f} out of 1)."
        )
    if summary["fairness"]:
        sentences.append(_fairness(summary["fairness"], summary["rows"]))
    if scores := summary["scores"]:
        sentences.append(
            f"The clusters match the true labels on {percent(scores['acc'])} of the labelled rows "
            f"(NMI {scores['nmi']:.3f}, ARI {scores['ari']:.3f})."
        )
    return sentences


def _fairness(fairness: Summary, n_rows: int) -> str:
    groups = count(len(fairness["groups"]), "sensitive group")
    bound, balance = fairness["min_balance"], fairness["balance"]["relative"]
    if bound is None:
        return f"No fairness bound was set. The balance of the {groups} is {balance:.2f} out of 1."
    if not fairness["bound_holds"]:
        return f"The balance of the {groups} is {balance:.2f} out of 1."
    moved = fairness["rows_moved"]
    cost = "No row had to move for that."
    if moved:
        before = f"{fairness['balance_without_bound']['relative']:.2f}"
        gain = f", and took balance from {before} to {balance:.2f}" * (before != f"{balance:.2f}")
        cost = f"That moved {count(moved, 'row')} ({percent(moved / n_rows)}){gain}."
    return (
        f"The fairness bound holds for the {groups}: each makes up {bound:.0%} to "
        f"{1 / bound:.0%} of its overall share in every cluster, give or take {ROUNDING} rows. "
        f"{cost}"
    )


def cautions(summary: Summary, fitted_with_groups: bool) -> list[str]:
    """Whatever should lower trust, the gravest first."""
    return list(_cautions(summary, fitted_with_groups))


def _cautions(summary: Summary, fitted_with_groups: bool) -> Iterator[str]:
    if summary["k"] and not summary["k"]["has_structure"]:
        yield (
            "The data has no more cluster structure than shuffled data. "
            "Read the clusters as convenient cuts, not as natural kinds."
        )
    if summary["fairness"]:
        yield from _fairness_cautions(summary["fairness"], summary["rows"])
    elif fitted_with_groups:
        yield "These rows came without their groups, so the fairness bound does not apply to them."
    if (missing := summary["missing_views"])["clusters_follow"]:
        yield (
            f"The clusters go with whether a row has the view {missing['view']} (dependence "
            f"{missing['dependence']:.2f} out of 1). They may reflect how the data was collected."
        )
    clusters = [cluster for cluster in summary["clusters"] if cluster["rows"]]
    if unstable := [
        c for c in clusters if c["stability"] is not None and c["stability"] < UNSTABLE
    ]:
        yield (
            f"{_named(unstable)} did not come back on refitting (stability under {UNSTABLE}). "
            + (
                "Do not lean on the exact membership."
                if summary["rows"] <= 2 * REFIT_ROWS
                else "The refits saw only a sample, so this may understate it."
            )
        )
    if (doubtful := summary["confidence"]["doubtful"]) > MANY_DOUBTFUL:
        yield f"{percent(doubtful)} of the rows have a confidence under 0.5."
    if (scores := summary["scores"]) and max(scores["ari"], scores["nmi"]) < UNRELATED:
        yield "The clusters have little to do with the true labels."
    if tiny := [cluster for cluster in clusters if cluster["rows"] < FEWEST_ROWS]:
        yield f"{_named(tiny)} got fewer than {FEWEST_ROWS} rows, which may be mere outliers."


def _fairness_cautions(fairness: Summary, n_rows: int) -> Iterator[str]:
    bound, balance = fairness["min_balance"], fairness["balance"]["relative"]
    if bound is None:
        if balance < UNEVEN:
            yield "Some group's share of some cluster is far from its overall share."
    elif not fairness["bound_holds"]:
        yield (
            f"These rows do not keep the fairness bound of {bound:g}. "
            "It is promised only for the rows that the model was fitted on."
        )
    elif balance < UNEVEN * bound:
        yield (
            f"Balance is only {balance:.2f} although the bound holds: where a group has just a "
            f"few rows in a cluster, the {ROUNDING} rows allowed for rounding are a large share."
        )
    if fairness["rows_moved"] > MANY_MOVED * n_rows:
        yield (
            f"The bound placed {percent(fairness['rows_moved'] / n_rows)} of the rows outside "
            "their nearest cluster, so the clusters are less distinct than they could be."
        )


def _named(clusters: Sequence[Summary]) -> str:
    *others, last = (str(cluster["cluster"]) for cluster in clusters)
    if len(clusters) > 8:
        return f"{len(clusters)} clusters"
    return f"Clusters {', '.join(others)} and {last}" if others else f"Cluster {last}"


def pattern_name(had: Sequence[str], views: Sequence[str]) -> str:
    """A pattern is named by the views that it has or that it lacks, whichever are fewer."""
    lacked = [view for view in views if view not in had]
    if not lacked:
        return "all views"
    return f"only {', '.join(had)}" if len(had) <= len(lacked) else f"all but {', '.join(lacked)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """A share that is not 0 or 1 never reads as 0% or 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"
