"""What flows through an estimator: blocks of input rows, and blocks of labelled rows."""

from dataclasses import dataclass

import pandas as pd

from fairviews.arrays import Bools, Floats, Ints
from fairviews.views import Views


@dataclass(frozen=True)
class Rows:
    """A block of input. `sensitive` lines up with `views` by position."""

    views: Views
    sensitive: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.views)

    def take(self, rows: Ints | slice) -> "Rows":
        sensitive = None if self.sensitive is None else self.sensitive.iloc[rows]
        return Rows(self.views[rows], sensitive)

    @staticmethod
    def concatenate(parts: list["Rows"]) -> "Rows":
        views = Views.concatenate(part.views for part in parts)
        if parts[0].sensitive is None:
            return Rows(views)
        return Rows(views, pd.concat([part.sensitive for part in parts]))


@dataclass(frozen=True)
class Labelled:
    """A block of results, with one entry a row in every field."""

    ids: pd.Index
    metadata: pd.DataFrame
    present: Bools  # (rows, views in use)
    groups: Ints  # places in the model's groups; −1 if not given or not known
    embedding: Floats
    costs: Floats  # (rows, clusters), before prices: their argmin ignores the groups
    labels: Ints
    confidence: Floats  # the probability of the row's label
