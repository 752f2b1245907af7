"""From a user's views to the features that a method sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairviews.arrays import Bools, Features, Matrix
from fairviews.errors import InputError
from fairviews.prepare.columns import ColumnEncoder, fit_encoder
from fairviews.prepare.scaling import Scaler
from fairviews.views import Views

ScalerFitter = Callable[[Matrix, Bools], Scaler]


@dataclass(frozen=True)
class Preparation:
    """An encoder and a scaler for each view in use."""

    encoders: tuple[ColumnEncoder, ...]
    scalers: tuple[Scaler, ...]
    left_out: dict[str, str]  # view: why

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(encoder.view for encoder in self.encoders)

    def notes(self) -> list[str]:
        """What was left out, and why."""
        views = [f"The view {name} is left out: {why}." for name, why in self.left_out.items()]
        return views + [
            f"{encoder.view}: the column {column} is left out: {why}."
            for encoder in self.encoders
            for column, why in encoder.left_out.items()
        ]

    def presence(self, views: Views) -> Bools:
        """Which of the views in use each row has. A view that is not given at all is absent."""
        if unknown := [name for name in views.names if name not in (*self.names, *self.left_out)]:
            raise InputError(
                f"The model has no view named {unknown[0]!r}. Its views are: "
                f"{', '.join(self.names)}."
            )
        given = dict(zip(views.names, views.present.T, strict=True))
        absent = np.zeros(len(views), bool)
        present = np.column_stack([given.get(name, absent) for name in self.names])
        empty = ~present.any(axis=1)
        if empty.any():
            raise InputError(
                f"Row {views.ids[empty].tolist()[0]!r} has no values in any usable view "
                "(they are all blank or NaN). Remove it, or give it a view."
            )
        return present

    def encode(self, views: Views, present: Bools) -> list[Matrix]:
        """The observed rows of each view as numbers, in the user's units."""
        return [
            encoder.encode(views.observed(encoder.view), views.ids[has])
            if has.any()
            else np.empty((0, encoder.width), np.float32)
            for encoder, has in zip(self.encoders, present.T, strict=True)
        ]

    def apply(self, views: Views) -> Features:
        present = self.presence(views)
        pairs = zip(self.scalers, self.encode(views, present), strict=True)
        return Features(tuple(scaler.apply(matrix) for scaler, matrix in pairs), present)


def fit_preparation(views: Views, fit_scaler: ScalerFitter) -> tuple[Preparation, Features]:
    """Fit each view's encoder and scaler, leaving out the views that carry nothing."""
    encoders, scalers, matrices, left_out = [], [], [], {}
    for name, has in zip(views.names, views.present.T, strict=True):
        if not has.any():
            left_out[name] = "it has no rows"
            continue
        table, ids = views.observed(name), views.ids[has]
        encoder = fit_encoder(name, table, ids)
        if not encoder.width:
            left_out[name] = "none of its columns both varies and can be used"
            continue
        matrix = encoder.encode(table, ids)
        encoders.append(encoder)
        scalers.append(fit_scaler(matrix, encoder.indicator))
        matrices.append(scalers[-1].apply(matrix))
    if not encoders:
        reasons = "; ".join(f"{name}: {why}" for name, why in left_out.items())
        raise InputError(f"No view can be clustered ({reasons}).")
    preparation = Preparation(tuple(encoders), tuple(scalers), left_out)
    return preparation, Features(tuple(matrices), preparation.presence(views))
