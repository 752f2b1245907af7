"""Results as Markdown tables."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

TITLES = {
    "acc": "ACC",
    "nmi": "NMI",
    "ari": "ARI",
    "relative_balance": "Relative balance",
    "share_balance": "Share balance",
    "chierichetti_balance": "Chierichetti balance",
    "cpu_seconds": "CPU seconds",
}


def measured(results: pd.DataFrame, measures: Sequence[str]) -> list[str]:
    """Those of `measures` that some run has: a set without groups has no balance."""
    return [name for name in measures if name in results and results[name].notna().any()]


def results_table(results: pd.DataFrame, measures: Sequence[str]) -> str:
    """Mean ± standard deviation over the seeds; a column a rate if there are several."""
    measures = measured(results, measures)
    results = pd.concat([results, _mean_of_sets(results)])
    runs = results.groupby(["data", "method", "rate"], sort=False)
    cells = pd.DataFrame({TITLES[name]: runs[name].agg(_spread) for name in measures})
    rates = results["rate"].unique()
    rate = f"missing rate per {results['per'].iloc[0]}"
    if len(rates) == 1:
        caption, cells = f"At {rate} {rates[0]}", cells.droplevel("rate")
    else:
        caption = f"{' / '.join(cells.columns)}, by {rate}"
        rows = cells.index.droplevel("rate").unique()
        cells = cells.agg(" / ".join, axis=1).unstack("rate").loc[rows, rates].fillna("")
    n_seeds = results["seed"].nunique()
    seeds = f"mean ± standard deviation of {n_seeds} seeds" if n_seeds > 1 else "one seed"
    return f"{caption}; {seeds}.\n\n{markdown(cells.reset_index().rename(columns=_first_upper))}"


def trace_table(traces: pd.DataFrame, measures: Sequence[str]) -> str:
    """The scores of each fit: at five epochs from first to last, if they were followed."""
    measures = measured(traces, measures)
    fits = traces.dropna(subset="nmi").groupby(["data", "method"], sort=False)
    shown = ["data", "method", "epoch", "total_loss"] if "epoch" in traces else ["data", "method"]
    shares = np.linspace(0, 1, 5 if "epoch" in traces else 1)
    rows = pd.concat(fit.iloc[np.unique((shares * (len(fit) - 1)).astype(int))] for _, fit in fits)
    cells = {TITLES[name]: rows[name].map(partial(number, measure=name)) for name in measures}
    return markdown(rows[shown].round(3).rename(columns=_first_upper).assign(**cells))


def markdown(table: pd.DataFrame) -> str:
    """A table of text, with its columns padded so that it also reads well as it is."""
    rows = [list(map(str, table.columns)), *table.astype(str).to_numpy().tolist()]
    rows = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)


def number(value: float, measure: str) -> str:
    return f"{value:.3f}" if measure.endswith("balance") else f"{value:.1f}"


def _spread(values: pd.Series) -> str:
    if values.isna().any():  # a mean of only the runs that worked would flatter the method
        return "–"
    parts = [values.mean(), values.std()] if len(values) > 1 else [values.mean()]
    return " ± ".join(number(part, str(values.name)) for part in parts)


def _mean_of_sets(results: pd.DataFrame) -> pd.DataFrame | None:
    """Each seed's mean over the sets that every method ran at every rate."""
    worked = results.groupby("data")["nmi"].count()
    whole = worked.index[worked == worked.max()]
    if len(whole) < 2:
        return None
    runs = results[results["data"].isin(whole)].groupby(["method", "rate", "seed"], sort=False)
    means = runs[list(TITLES)].agg(pd.Series.mean, skipna=False)
    # Sets that are incomplete by nature have a rate, and so a mean, of their own.
    return means.assign(data=runs.size().map("mean of {} sets".format))[
        runs.size() > 1
    ].reset_index()


def _first_upper(title: str) -> str:
    return title[:1].upper() + title[1:].replace("_", " ")
