"""What keeps individuals off the page and out of the pictures."""

import re

import pandas as pd

FEWEST_ROWS = 5  # a smaller group or class is never named, and a smaller cluster never broken down
POOLED = "(all small ones)"


def pool_small(counts: pd.DataFrame) -> pd.DataFrame:
    """Counts by name, with the small names added together, or left out if still too few."""
    small = counts.sum(axis=1) < FEWEST_ROWS
    pooled = counts[small].sum().to_frame(POOLED).T
    return pd.concat([counts[~small], pooled[pooled.sum(axis=1) >= FEWEST_ROWS]])


def groups_by_cluster(counts: pd.DataFrame) -> pd.DataFrame:
    """From counts of clusters by groups: each group's share `overall` and of each cluster.

    The largest group comes first. Small groups are pooled, and small clusters left out.
    """
    sizes = counts.sum(axis=1)
    groups = pool_small(
        counts.T.loc[counts.sum().sort_values(ascending=False, kind="stable").index]
    )
    shares = (groups / sizes).loc[:, sizes >= FEWEST_ROWS]
    shares.insert(0, "overall", groups.sum(axis=1) / sizes.sum())
    return shares


def without_ids(note: str) -> str:
    """A note without the list of IDs or row numbers that may end it."""
    return re.split(" (?:IDs|Rows): ", note)[0]
