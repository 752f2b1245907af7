"""The report's pictures, one function each.

Each takes a `source` and an optional Matplotlib axis, and returns the axis. The source is the
`Report` that `model.report(None, X)` returns. A model that has just been fitted serves too, except
for pictures of the input's columns or the true labels.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairviews._utils.errors import InputError
from fairviews.data.arrays import FEWEST_ROWS
from fairviews.fairness.audit import Audit
from fairviews.report import drawing, pictures
from fairviews.report.analysis import Analysis
from fairviews.report.drawing import BLUE, GREY, MOST_NAMES, ORANGE, RED
from fairviews.report.privacy import groups_by_cluster
from fairviews.report.wording import percent


def cluster_sizes(source: Any, ax: Axes | None = None) -> Axes:
    """The rows in each cluster."""
    sizes = _report(source).counts.sizes
    ax = drawing.axis(ax)
    ax.bar(range(len(sizes)), sizes, color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="cluster", ylabel="rows")
    return ax


def description(source: Any, cluster: int, ax: Axes | None = None) -> Axes:
    """The columns that set one cluster apart."""
    table = _report(source).describe()
    table = table[table["cluster"] == cluster]
    if table.empty:
        raise InputError(f"There is no cluster {cluster!r} with enough rows to describe.")
    names = [
        f"{row.view}: {row.column}" + (f" = {row.category}" if pd.notna(row.category) else "")
        for row in table.itertuples()
    ]
    colours = np.where(table["effect"] > 0, BLUE, ORANGE)
    return drawing.bars(
        ax, table["effect"].set_axis(names), "standard deviations from the other rows", colours
    )


def cluster_map(
    source: Any,
    by: Literal["cluster", "group", "batch", "pattern"] = "cluster",
    ax: Axes | None = None,
) -> Axes:
    """A t-SNE map of a sample, coloured by cluster, group, batch or pattern of missing views."""
    report = _report(source)
    if by == "cluster":
        ax = drawing.axis(ax)
        drawing.scatter(ax, report.map, report.map[by].to_numpy(), report.model.n_clusters_)
        drawing.number_clusters(ax, report.map)
        return ax
    if by not in ("group", "batch", "pattern"):
        raise InputError(f"by is {by!r}; it must be 'cluster', 'group', 'batch' or 'pattern'.")
    if by == "group":
        _audit(report)
    elif by == "batch":
        _needs(report.batches, "the rows' batches")
    codes, names = pictures.map_key(report, by)
    ax = drawing.axis(ax)
    handles = drawing.scatter(ax, report.map, codes, len(names))
    names = [*names, "other"][: len(handles)]
    drawing.legend(ax, handles, names, markerscale=1.8, loc="upper left", bbox_to_anchor=(0, 0))
    return ax


def overlap(source: Any, ax: Axes | None = None) -> Axes:
    """The rows with each pattern of missing views, commonest first."""
    report = _report(source)
    rows = report.counts.patterns[:MOST_NAMES].sum(axis=1)
    return drawing.bars(ax, rows.set_axis(pictures.pattern_names(report, MOST_NAMES)), "rows")


def view_weights(source: Any, ax: Axes | None = None) -> Axes:
    """How much each view counts."""
    model = _model(source)
    weights = pd.Series(model.view_weights_, list(model.view_names_))
    return drawing.bars(ax, weights.sort_values(ascending=False), "weight")


def view_agreement(source: Any, ax: Axes | None = None) -> Axes:
    """How often two views, each alone, suggest the same cluster: from 0 (chance) to 1."""
    table = _report(source).agreement.iloc[:-1]
    return drawing.grid(ax, table, table.map(lambda r: "n/a" if np.isnan(r) else f"{r:z.2f}"))


def balance(source: Any, ax: Axes | None = None) -> Axes:
    """Each group's share of each cluster over its overall share, against the allowed band."""
    audit = _audit(_report(source))
    fair = groups_by_cluster(audit.counts).iloc[:MOST_NAMES]
    ax = drawing.axis(ax)
    entries: dict[str, Any] = {}
    layers = [("a cluster", audit.counts, 0.0, "o", BLUE)]
    if audit.min_balance is not None:
        bound = audit.min_balance
        entries["allowed band"] = ax.axvspan(bound, 1 / bound, color=BLUE, alpha=0.15, lw=0)
    if audit.rows_moved:
        layers = [
            ("a cluster", audit.counts, -0.14, "o", BLUE),
            ("without the bound", audit.blind_counts, 0.14, "x", ORANGE),
        ]
    for name, counts, shift, marker, colour in layers:
        shares = groups_by_cluster(counts).reindex(fair.index)
        ratios = shares.drop(columns="overall").div(shares["overall"], axis=0).to_numpy()
        rows = np.repeat(np.arange(len(ratios)), ratios.shape[1]) + shift
        entries[name] = ax.plot(ratios.ravel(), rows, marker, color=colour, ms=4.5, alpha=0.75)[0]
    ax.axvline(1, color=GREY, lw=0.8, zorder=0)
    drawing.name_rows(ax, fair.index if len(fair) else ["(too few rows)"])
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_xlabel("share of cluster ÷ overall share")
    drawing.legend(ax, list(entries.values()), entries, columns=1)
    return ax


def missing_by_group(source: Any, ax: Axes | None = None) -> Axes:
    """The share of each group's rows that lack each view."""
    table = pictures.missing_by_group(_audit(_report(source))).iloc[:MOST_NAMES]
    table = _needs(table if len(table) else None, f"a group of {FEWEST_ROWS} rows or more")
    return drawing.grid(ax, table, table.map(percent))


def tradeoff(source: Any, ax: Axes | None = None) -> Axes:
    """Quality against `min_balance`, from assigning a sample again under each bound."""
    report = _report(source)
    bound = _audit(report).min_balance
    curves = report.tradeoff.rename(columns=pictures.TRADEOFF_NAMES)
    ax = drawing.curves(ax, curves, "min_balance", marker="o", ms=4)
    if bound is not None:
        ax.axvline(bound, color=GREY, lw=0.8, zorder=0)
    if report.tradeoff.shape[1] == 1:
        ax.set_ylabel("share in their nearest cluster")
    low = report.tradeoff.min(axis=None)
    ax.set_ylim(max(low - 0.05, 0), 1.005 + (1 - low) / 20)
    return ax


def k_evidence(source: Any, ax: Axes | None = None) -> Axes:
    """The score of each number of clusters that was tried, with the chosen one ringed."""
    model = _model(source)
    evidence = _needs(getattr(model, "k_evidence_", None), 'a model with n_clusters="auto"')
    ax = drawing.curves(ax, evidence[["score"]], "number of clusters", marker="o", ms=4)
    chosen = model.n_clusters_
    ax.plot(chosen, evidence["score"].get(chosen, np.nan), "o", ms=11, mfc="none", mec=RED, mew=1.5)
    ax.margins(0.06, 0.1)
    ax.set_ylabel("score")
    return ax


def confidence(source: Any, ax: Axes | None = None) -> Axes:
    """A histogram of the rows' confidence."""
    histogram = _report(source).counts.histogram
    ax = drawing.axis(ax)
    ax.stairs(
        histogram / histogram.sum(), np.linspace(0, 1, len(histogram) + 1), fill=True, fc=BLUE
    )
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="confidence", ylabel="share of rows", xlim=(0, 1))
    return ax


def losses(source: Any, ax: Axes | None = None) -> Axes:
    """A neural method's losses by epoch."""
    history = _needs(getattr(_model(source), "loss_history_", None), "a neural method")
    ax = drawing.curves(ax, history, "epoch", marker="o" if len(history) < 3 else None)
    ax.set_ylabel("loss")
    return ax


def attention(source: Any, ax: Axes | None = None) -> Axes:
    """A neural method's mean weight for each view in each cluster."""
    table = _needs(_report(source).attention, "a neural method").T
    ax = drawing.grid(ax, table, table.map("{:.2f}".format))
    ax.set_xlabel("cluster")
    return ax


def confusion(source: Any, ax: Axes | None = None) -> Axes:
    """Rows by true class and cluster, shaded by their share of the class."""
    classes = _needs(_report(source).counts.classes, "model.report(..., labels=...)")
    table = pictures.confusion(classes)
    table = _needs(table if len(table) else None, f"{FEWEST_ROWS} labelled rows or more")
    shares = table.div(table.sum(axis=1), axis=0)
    ax = drawing.grid(ax, shares, table.map(lambda rows: str(rows or "")))
    ax.set(xlabel="cluster", ylabel="true label")
    return ax


def survival(source: Any, ax: Axes | None = None) -> Axes:
    """Each cluster's Kaplan–Meier curve."""
    found = _needs(_report(source).survival, "model.report(..., survival=...)")
    curves = {n: own["curve"] for n, own in enumerate(found["clusters"]) if own["curve"]}
    curves = _needs(curves or None, f"a cluster with {FEWEST_ROWS} survival times or more")
    ax = drawing.axis(ax)
    lines = [
        ax.step([0, *curve["time"]], [1, *curve["survival"]], where="post", **drawing.stroke(n))[0]
        for n, curve in curves.items()
    ]
    drawing.legend(ax, lines, [f"cluster {n}" for n in curves])
    ax.set(ylabel="share with no event", ylim=(0, 1.02))
    ax.set_xlabel(found["time"], **drawing.TEXT)
    return ax


def similarity(source: Any, view: str | None = None, ax: Axes | None = None) -> Axes:
    """Cosine similarity of sampled rows sorted by cluster, in one view or (None) all fused.

    Clusters show as bright squares along the diagonal. Rows that lack the view are left out.
    """
    report = _report(source)
    if view not in report.similarities:
        raise InputError(f"There is no view named {view!r}.")
    ax, matrix = drawing.axis(ax), pictures.similarity(report, view)
    if matrix.size:
        ax.imshow(matrix, cmap="cividis", vmin=0, vmax=1, interpolation="none")
    ax.set_axis_off()
    return ax


def _model(source: Any) -> Any:
    if not isinstance(source, Analysis) and not hasattr(source, "stages_"):
        raise InputError("Pass a fitted model, or the report that model.report(None, X) returns.")
    return source.model if isinstance(source, Analysis) else source


def _report(source: Any) -> Analysis:
    if isinstance(source, Analysis):
        return source
    results = getattr(_model(source), "results_", None)
    return Analysis(
        source, _needs(results, "rows, which a loaded model lacks: model.report(None, X)")
    )


def _audit(report: Analysis) -> Audit:
    return _needs(report.audit, "the rows' sensitive_features")


def _needs[T](value: T | None, what: str) -> T:
    if value is None:
        raise InputError(f"This picture needs {what}.")
    return value
