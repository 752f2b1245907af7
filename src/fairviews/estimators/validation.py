"""Checks that the data can be clustered as asked, made before any long work."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from fairviews.arrays import Bools, Features
from fairviews.errors import InputError


def check_linked(present: Bools, names: tuple[str, ...]) -> None:
    """Refuse sets of rows that no shared view links: their clusters cannot be matched."""
    has = present.astype(np.float32)
    n_parts, part = connected_components(has.T @ has, directed=False)
    if n_parts > 1:
        one, other = (", ".join(np.array(names)[side]) for side in (part == 0, part > 0))
        raise InputError(
            f"No row has both a view among ({one}) and a view among ({other}), so nothing links "
            "their clusters. Check that the IDs match, or cluster each set of rows on its own."
        )


def check_enough_rows(features: Features, n_clusters: int) -> None:
    n_distinct = len(features.distinct())
    if n_clusters > n_distinct:
        raise InputError(
            f"{n_clusters:,} clusters were asked for, but there are only {n_distinct:,} distinct "
            f"rows (n_samples={len(features)}). Ask for fewer clusters."
        )
