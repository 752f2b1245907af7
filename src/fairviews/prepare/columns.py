"""A view's columns as numbers, and back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairviews.arrays import Bools, Floats, Matrix, Table


@dataclass(frozen=True)
class ColumnEncoder:
    """Turns the observed rows of one view into a matrix, with NaN for blank cells."""

    view: str
    indicator: Bools  # for each encoded column: is it 0/1 for one category?
    left_out: dict[str, str]  # column: why

    @property
    def width(self) -> int:
        return len(self.indicator)

    def encode(self, table: Table, ids: pd.Index) -> Matrix:
        """Shape (rows, width). Sparse stays sparse, and float64 keeps its precision."""
        if sparse.issparse(table):
            return table
        array = np.asarray(table)
        return array if array.dtype.kind == "f" else array.astype(float)

    def fill(self, table: pd.DataFrame, estimates: Floats) -> pd.DataFrame:
        """`table` with its blank cells taken from `estimates`, of shape (rows, width)."""
        return table.where(table.notna(), estimates)


def fit_encoder(view: str, table: Table, ids: pd.Index) -> ColumnEncoder:
    """Decide from the observed rows of a view how each column becomes numbers."""
    return ColumnEncoder(view, np.zeros(table.shape[1], bool), {})
