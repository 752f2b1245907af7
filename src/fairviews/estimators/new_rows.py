"""New rows on their way into a fitted model, and what a user should know about them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairviews.data.notes import Note, listing, merge_notes
from fairviews.data.rows import Labelled, Rows
from fairviews.preprocessing.drift import DriftWarning, Tally
from fairviews.preprocessing.matching import as_model_views
from fairviews.preprocessing.preparation import Preparation

_CHECKED_ROWS = 1000  # of each view in a block: enough to see any drift that matters


class MissingColumnsWarning(UserWarning):
    """New rows lack some columns that the model uses, and are labelled without them."""


@dataclass(frozen=True)
class Review:
    """How some new rows compare with the training rows. The reviews of blocks add up."""

    input_notes: list[str] = field(default_factory=list)  # the same in every block
    row_notes: list[str] = field(default_factory=list)
    lacking: dict[str, list[str]] = field(default_factory=dict)  # view: columns
    tallies: dict[str, Tally] = field(default_factory=dict)  # by view

    def __add__(self, other: Review) -> Review:
        both = self.tallies.keys() & other.tallies.keys()
        summed = {view: self.tallies[view] + other.tallies[view] for view in both}
        return Review(
            list(dict.fromkeys([*self.input_notes, *other.input_notes])),
            merge_notes([*self.row_notes, *other.row_notes]),
            self.lacking | other.lacking,
            self.tallies | other.tallies | summed,
        )

    @property
    def notes(self) -> list[str]:
        """How the rows were read and matched, and which of their categories are unseen."""
        return [*self.input_notes, *self.row_notes]

    def warnings(self, preparation: Preparation) -> list[Warning]:
        """Whatever may make the rows' clusters wrong."""
        found: list[Warning] = [
            MissingColumnsWarning(
                Note(
                    "{view} lacks {count:column} that the model uses, taken as blank: {names}.",
                    view=view,
                    count=len(names),
                    names=listing(names),
                )
            )
            for view, names in self.lacking.items()
        ]
        if drifted := self._drifted(preparation):
            named = "; ".join(f"{view}: {listing(names)}" for view, names in drifted.items())
            message = (
                f"The new rows differ from the training rows in these columns ({named}). Check "
                "their units and codes. If the rows really have changed, refit the model."
            )
            found.append(DriftWarning(message, drifted))
        return found

    def _drifted(self, preparation: Preparation) -> dict[str, list[str]]:
        drifted = {}
        for encoder, reference in zip(preparation.encoders, preparation.references, strict=False):
            if encoder.view in self.tallies:
                columns = reference.drifted(self.tallies[encoder.view], len(self.tallies))
                names = dict.fromkeys(encoder.features[column].column for column in columns)
                lacking = set(self.lacking.get(encoder.view, ()))
                drifted[encoder.view] = [name for name in names if name not in lacking]
        return {view: names for view, names in drifted.items() if names}


@dataclass(frozen=True, kw_only=True)
class Reviewed(Labelled):
    """A block of new rows' results, with their review."""

    review: Review


def matched(rows: Rows, preparation: Preparation) -> Rows:
    """The rows with their tables under the names of the model's views."""
    return replace(rows, views=as_model_views(rows.views, preparation))


def label_and_review(rows: Rows, stages: Any) -> Reviewed:
    """Label a block of new rows with a model's `Stages`."""
    return Reviewed(**vars(stages.label(rows)), review=review(rows, stages.preparation))


def review(rows: Rows, preparation: Preparation) -> Review:
    """Compare a block of rows with the training rows."""
    views, notes, lacking, tallies = rows.views, [], {}, {}
    # Batches differ by definition, and are aligned.
    references = preparation.references if rows.batch is None else ()
    for number, encoder in enumerate(preparation.encoders):
        if encoder.view not in views.names:
            continue
        table: Any = views.observed(encoder.view)
        if not (n_rows := table.shape[0]):
            continue
        columns = views.columns(encoder.view)
        notes += encoder.unseen(table)
        if names := encoder.lacking(columns):
            lacking[encoder.view] = names
        if references:
            ids = views.ids[views.present[:, views.names.index(encoder.view)]]
            if n_rows > _CHECKED_ROWS:
                some = np.random.default_rng(0).choice(n_rows, _CHECKED_ROWS, replace=False)
                table, ids = getattr(table, "iloc", table)[some], ids[some]
            matrix = encoder.encode(table, ids, columns)
            tallies[encoder.view] = references[number].tally(matrix, n_rows / len(ids))
    return Review(views.notes, notes, lacking, tallies)


def warn_about(reviews: Iterable[Review], preparation: Preparation, stacklevel: int = 4) -> None:
    """Warn the caller of the estimator's method about the rows of all blocks together."""
    for warning in sum(reviews, Review()).warnings(preparation):
        warnings.warn(warning, stacklevel=stacklevel)
