"""Sensitive columns as groups."""

import numpy as np
import pandas as pd

from fairviews.arrays import Ints


def name_groups(sensitive: pd.DataFrame) -> pd.Categorical:
    """Each row's group, by name: the intersection of its values in the sensitive columns."""
    return pd.Categorical(sensitive.astype(str).agg(" & ".join, axis=1))


def group_codes(groups: pd.Categorical, names: tuple[str, ...]) -> Ints:
    """Each row's place in `names`; −1 for a group that is not there."""
    return pd.Index(names).get_indexer(groups.categories).astype(np.int32)[groups.codes]
