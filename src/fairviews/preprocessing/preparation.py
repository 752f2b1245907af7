"""From a user's views to the features that a method sees."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews._utils.threads import single_threaded
from fairviews.data.arrays import Bools, Features, Matrix
from fairviews.data.notes import Note, listing
from fairviews.data.records import record
from fairviews.data.views import Views
from fairviews.preprocessing.columns import ColumnEncoder, fill_blanks, fit_encoder
from fairviews.preprocessing.columns.pooling import PooledEncoder
from fairviews.preprocessing.columns.screening import NEARLY_CONSTANT, fewest_rows
from fairviews.preprocessing.columns.tables import column_names
from fairviews.preprocessing.drift import Reference, fit_reference
from fairviews.preprocessing.imputation import Imputer, fit_imputer
from fairviews.preprocessing.scaling import Scaler
from fairviews.preprocessing.subsample import subsample

ScalerFitter = Callable[[Matrix, ColumnEncoder, bool], Scaler]

# Threads change the rounding, and so can change the clusters. Only larger views need their speed.
_REPEATABLE_CELLS = 2**24
_SUMMARISED_ROWS = 2000  # the imputer and the drift check are fitted on about so many
_POOLED = (
    "{view}: no column varies in five rows or more, so each row's number of unusual values in "
    "{count:column} is used."
)


@record("preparation")
@dataclass(frozen=True)
class Preparation:
    """An encoder and a scaler for each view in use, and what new rows are filled and checked by."""

    given: tuple[str, ...]  # every view of the training input, in order
    encoders: tuple[ColumnEncoder, ...]
    scalers: tuple[Scaler, ...]
    left_out: dict[str, str]  # view: why
    imputer: Imputer
    references: tuple[Reference, ...]  # for the drift check; version 1 models have none

    @property
    def names(self) -> tuple[str, ...]:
        """The views in use."""
        return tuple(encoder.view for encoder in self.encoders)

    def notes(self) -> list[str]:
        """What was left out and why, and how each view was scaled."""
        notes: list[str] = [
            Note("The view {view} is left out: {why}.", view=view, why=why)
            for view, why in self.left_out.items()
        ]
        for encoder in self.encoders:
            if isinstance(encoder, PooledEncoder):
                notes.append(Note(_POOLED, view=encoder.view, count=len(encoder.used)))
            for why in dict.fromkeys(encoder.left_out.values()):
                first, *more = (name for name, own in encoder.left_out.items() if own == why)
                template = "{view}: the column {column} is left out: {why}."
                if more:
                    template += " So are {more}." if more[1:] else " So is {more}."
                fields = {"view": encoder.view, "column": first, "more": listing(more, 4)}
                notes.append(Note(template, why=why, **fields))  # type: ignore[arg-type]
        for view, scaler in zip(self.names, self.scalers, strict=True):
            if how := getattr(scaler, "note", None):
                notes.append(Note("{view}: {how}.", view=view, how=how))
        return notes

    def encode(self, views: Views) -> tuple[list[Matrix], Bools]:
        """The observed rows of each view in use as numbers, and which views each row has.

        A view that is not given at all is absent.
        """
        if unknown := [name for name in views.names if name not in self.given]:
            raise InputError(
                f"The model has no view named {unknown[0]!r}. Its views are: "
                f"{', '.join(self.names)}."
            )
        return _encode(views, self.encoders)

    def apply(self, views: Views) -> Features:
        """The rows, encoded and scaled."""
        matrices, present = self.encode(views)
        pairs = zip(self.scalers, matrices, strict=True)
        return Features(tuple(scaler.apply(matrix) for scaler, matrix in pairs), present)

    def impute(self, views: Views, wanted: Collection[str]) -> dict[str, pd.DataFrame]:
        """The `wanted` views over all rows, with absent rows and blank cells filled in."""
        indices = [index for index, name in enumerate(self.names) if name in wanted]
        estimates = self.imputer.complete(*self.encode(views), indices)
        encoders = (self.encoders[index] for index in indices)
        return {
            encoder.view: fill_blanks(encoder, views.table(encoder.view), estimate)
            for encoder, estimate in zip(encoders, estimates, strict=True)
        }


def fit_preparation(views: Views, fit_scaler: ScalerFitter) -> tuple[Preparation, Features]:
    """Fit each view's encoder and scaler, leaving out the views that carry nothing."""
    encoders, left_out = _fit_encoders(views)
    matrices, present = _encode(views, encoders)
    with single_threaded() if max(x.size for x in matrices) <= _REPEATABLE_CELLS else nullcontext():
        pairs = zip(matrices, encoders, strict=True)
        scalers = tuple(fit_scaler(x, encoder, len(encoders) == 1) for x, encoder in pairs)
        scaled = tuple(scaler.apply(x) for scaler, x in zip(scalers, matrices, strict=True))
        samples, sample_present = subsample(matrices, present, _SUMMARISED_ROWS)
        imputer = fit_imputer(samples, sample_present, matrices)
    references = tuple(map(fit_reference, samples))
    preparation = Preparation(views.names, encoders, scalers, left_out, imputer, references)
    return preparation, Features(scaled, present)


def _fit_encoders(views: Views) -> tuple[tuple[ColumnEncoder, ...], dict[str, str]]:
    """The encoders of the views that can be used, and why each of the others cannot."""
    encoders, left_out, fewest = [], {}, fewest_rows(len(views))
    for name, has in zip(views.names, views.present.T, strict=True):
        if (n_rows := np.count_nonzero(has)) < fewest:
            left_out[name] = "it has under five rows" if n_rows else "it has no rows"
            continue
        table, ids = views.observed(name), views.ids[has]
        encoder = fit_encoder(name, table, ids, views.columns(name), fewest)
        if encoder.width:
            encoders.append(encoder)
        else:
            left_out[name] = "none of its columns both varies and can be used"
    if not encoders:
        reasons = "; ".join(f"{name}: {why}" for name, why in left_out.items())
        raise InputError(f"No view can be clustered, with n_samples={len(views)} ({reasons}).")
    return tuple(encoders), left_out


def _encode(views: Views, encoders: tuple[ColumnEncoder, ...]) -> tuple[list[Matrix], Bools]:
    views = _by_used_columns(views, encoders)
    present = _presence(views, [encoder.view for encoder in encoders])
    matrices = [
        encoder.encode(views.observed(encoder.view), views.ids[has], views.columns(encoder.view))
        if has.any()
        else np.empty((0, encoder.width), np.float32)
        for encoder, has in zip(encoders, present.T, strict=True)
    ]
    return matrices, present


def _by_used_columns(views: Views, encoders: tuple[ColumnEncoder, ...]) -> Views:
    """A row lacks a view if its only values there are in columns that are not used."""
    unused, given = {}, dict(zip(views.names, views.present.sum(axis=0), strict=True))
    for encoder in encoders:
        if given.get(encoder.view) and encoder.names is not None:
            columns = views.columns(encoder.view)
            indices = encoder.locate(len(columns), column_names(columns))
            # A value in a nearly constant column shows that the row was measured.
            rare = [name for name, why in encoder.left_out.items() if why == NEARLY_CONSTANT]
            unused[encoder.view] = ~(np.isin(np.arange(len(columns)), indices) | columns.isin(rare))
    return views.without(unused, drop=False)


def _presence(views: Views, names: list[str]) -> Bools:
    given = dict(zip(views.names, views.present.T, strict=True))
    present = np.column_stack([given.get(name, np.zeros(len(views), bool)) for name in names])
    empty = ~present.any(axis=1)
    if empty.any():
        row = int(empty.argmax())
        unused = [name for name, has in given.items() if has[row]]
        why = (
            f"it only has {listing(unused)}, which is left out"
            if unused
            else "they are all blank or NaN"
        )
        raise InputError(
            f"Row {views.ids[[row]].tolist()[0]!r} has no values in any usable view ({why}). "
            "Remove it, or give it a view."
        )
    return present
