"""Checks that the data can be clustered as asked, made before any long work."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews.data.arrays import Features, Floats
from fairviews.data.rows import Rows
from fairviews.fairness.bins import named_columns, split_bins

MAX_VIEWS = 256
MAX_CELLS = 20_000  # groups × clusters
TRANSFORMS = ("counts", "log", "clr", "standard", "none")


def check_enough_rows(features: Features, n_clusters: int) -> None:
    n_distinct = len(features.copies()[0])
    if n_clusters > n_distinct:
        raise InputError(
            f"{n_clusters:,} clusters were asked for, but there are only {n_distinct:,} distinct "
            f"rows (n_samples={len(features)}). Ask for fewer clusters."
        )


def given_weights(weights: Any, given: tuple[str, ...], used: tuple[str, ...]) -> Floats | None:
    """The user's weights of the views in use, from a list or dict about the views given."""
    if weights is None:
        return None
    if isinstance(weights, Mapping | pd.Series):
        named = {str(name): weight for name, weight in weights.items()}
    elif len(weights) == len(given):
        named = dict(zip(given, weights, strict=True))
    else:
        raise InputError(f"There are {len(weights)} view weights for {len(given)} views.")
    for name, weight in named.items():
        if name not in given:
            raise InputError(f"A weight is set for {name!r}. The views are: {', '.join(given)}.")
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise InputError(f"The weight of {name} must be a number, 0 or more. It is {weight!r}.")
    values = np.array([named.get(name, 1) for name in used], float)
    if not values.any():
        raise InputError(f"Every view in use ({', '.join(used)}) has the weight 0. Raise one.")
    return values


def in_fitted_order(rows: Rows, names: tuple[str, ...]) -> Rows:
    """The rows with their sensitive columns as in the fit: in its order, and cut into its bins."""
    if rows.sensitive is None or not names:
        return rows
    table, given = rows.sensitive, list(map(str, rows.sensitive.columns))
    if len(given) != len(names):
        raise InputError(
            f"The model was fitted with {len(names)} sensitive columns ({', '.join(names)}), "
            f"but is given {len(given)}. Give them all, or none."
        )
    table = table.set_axis(given, axis=1)
    if all(name in given or split_bins(name)[0] in given for name in names):
        table = named_columns(table, names) if len(set(given)) == len(given) else table
    return replace(rows, sensitive=table.set_axis(list(names), axis=1))


def check_transforms(transforms: Mapping[str, str] | None, views: tuple[str, ...]) -> None:
    for view, transform in (transforms or {}).items():
        if view not in views:
            raise InputError(f"A transform is set for {view!r}. The views are: {', '.join(views)}.")
        if transform not in TRANSFORMS:
            raise InputError(
                f"The transform of {view} is one of {', '.join(TRANSFORMS)}. It is {transform!r}."
            )


def check_limits(n_views: int, n_groups: int, n_clusters: int) -> None:
    if n_views > MAX_VIEWS:
        raise InputError(
            f"There are {n_views:,} views; the limit is {MAX_VIEWS}. Join related tables into one "
            "view or, if they hold different rows, stack them."
        )
    if n_groups * n_clusters > MAX_CELLS:
        raise InputError(
            f"{n_groups} groups in {n_clusters:,} clusters make {n_groups * n_clusters:,} counts "
            f"to bound; the limit is {MAX_CELLS:,}. Merge rare groups, or ask for fewer clusters."
        )
