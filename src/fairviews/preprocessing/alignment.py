"""Align batches: a fitted stage that removes the shifts which each batch adds to the features.

Each view is aligned on its own, so a batch may lack any of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviews._utils.threads import each
from fairviews.data.arrays import FEWEST_ROWS, Bools, Features, Floats, Ints
from fairviews.data.records import record
from fairviews.preprocessing.registration import (
    MOST_ROWS,
    Centroids,
    Correction,
    register,
    register_all,
)

FEWEST_NEW_ROWS = 20  # a new batch of fewer rows does not show which of its rows are of what type

# For each view: a correction, "constant" or None. A view that is constant in a batch, as when zeros
# stand in for a modality that was not measured, counts as absent there. None means too few rows.
type Corrections = tuple[Correction | str | None, ...]
CONSTANT = "constant"


@record("view_alignment")
@dataclass(frozen=True)
class ViewAlignment:
    """A view's reference, and the principal axes of its aligned rows."""

    reference: Centroids | None  # None if no batch could be one
    centre: Floats
    axes: Floats


@record("alignment")
@dataclass(frozen=True)
class Alignment:
    """The corrections of the batches of the fit, and what a new batch is aligned to."""

    columns: tuple[str, ...]  # that named the batches in the fit; empty for an array
    corrections: dict[str, Corrections]
    views: tuple[ViewAlignment, ...]
    had_small_batches: bool  # too small to be corrected, or even named

    def apply(
        self, features: Features, batches: pd.Categorical, new: Mapping[str, Corrections]
    ) -> Features:
        """The aligned rows. `new` adds to the fit's corrections."""
        return self.rotate(_correct(features, batches, {**self.corrections, **new}))

    def rotate(self, features: Features) -> Features:
        """Corrected rows as centred principal components, which is what the methods expect."""
        pairs = zip(features.matrices, self.views, strict=True)
        return Features(tuple((x - v.centre) @ v.axes for x, v in pairs), features.present)

    def lacks(self, batch: str, has_view: Bools) -> bool:
        """Whether `batch` has no correction for one of the marked views."""
        known = self.corrections.get(batch)
        return known is None or any(known[view] is None for view in np.flatnonzero(has_view))

    def extend(self, features: Features, batches: pd.Categorical) -> dict[str, Corrections]:
        """The corrections of `batches`, with those that the fit lacks worked out from the rows."""
        from fairviews._utils.threads import single_threaded

        unknown = (None,) * len(self.views)
        found = {name: list(self.corrections.get(name, unknown)) for name in batches.categories}
        for view, fitted in enumerate(self.views):
            for name, rows in _split(features, batches, view).items():
                if found[name][view] is None and fitted.reference is not None:
                    is_absent = _is_constant(rows) and len(self.views) > 1
                    with single_threaded():
                        found[name][view] = (
                            CONSTANT if is_absent else register(rows, fitted.reference)
                        )
        return {name: tuple(own) for name, own in found.items()}


def fit_alignment(
    features: Features, batches: pd.Categorical, columns: tuple[str, ...]
) -> tuple[Alignment, Features]:
    """Fit the alignment, and return it with the aligned rows. The rows are in a random order."""
    from fairviews._utils.threads import single_threaded

    parts = [_split(features, batches, view) for view in range(len(features.matrices))]
    with single_threaded():
        fitted = each(_fit_view, parts, [len(parts) > 1] * len(parts))
    sizes = batches.value_counts()
    names = sizes.index[sizes >= FEWEST_ROWS]
    corrections = {name: tuple(own.get(name) for own, _ in fitted) for name in names}
    corrected = _correct(features, batches, corrections)
    views = tuple(
        ViewAlignment(reference, *_principal_axes(matrix, float(before.var(axis=0).max())))
        for (_, reference), matrix, before in zip(
            fitted, corrected.matrices, features.matrices, strict=True
        )
    )
    alignment = Alignment(columns, corrections, views, len(names) < len(sizes))
    return alignment, alignment.rotate(corrected)


def _fit_view(
    parts: dict[str, Floats], has_others: bool
) -> tuple[Mapping[str, Correction | str], Centroids | None]:
    varying = {name: rows for name, rows in parts.items() if not _is_constant(rows)}
    used = varying if varying and has_others else parts
    corrections, reference = register_all(used) if used else ({}, None)
    return {**dict.fromkeys(parts, CONSTANT), **corrections}, reference


def _is_constant(rows: Floats) -> bool:
    return bool(np.ptp(rows, axis=0).max() <= 1e-5 * np.abs(rows[0]).max())


def _members(batches: pd.Categorical) -> dict[str, Ints]:
    """Each batch's rows, in order."""
    ends = np.bincount(batches.codes, minlength=len(batches.categories)).cumsum()
    members = np.split(batches.codes.argsort(kind="stable"), ends[:-1])
    return dict(zip(batches.categories, members, strict=True))


def _split(features: Features, batches: pd.Categorical, view: int) -> dict[str, Floats]:
    """The first rows of each batch that has enough in `view`."""
    members = _members(batches[features.present[:, view]]).items()
    matrix = features.matrices[view]
    return {name: matrix[own[:MOST_ROWS]] for name, own in members if len(own) >= FEWEST_ROWS}


def _correct(
    features: Features, batches: pd.Categorical, corrections: Mapping[str, Corrections]
) -> Features:
    matrices, present = [matrix.copy() for matrix in features.matrices], features.present.copy()
    for view, (matrix, has) in enumerate(zip(matrices, features.present.T, strict=True)):
        for name, rows in _members(batches[has]).items():
            correction = corrections[name][view] if name in corrections else None
            if isinstance(correction, Correction):
                matrix[rows] = correction.apply(matrix[rows])
            elif correction == CONSTANT:
                present[np.flatnonzero(has)[rows], view] = False
    emptied = ~present.any(axis=1)
    present[emptied] = features.present[emptied]
    kept = zip(matrices, present.T, features.present.T, strict=True)
    return Features(tuple(x if now[had].all() else x[now[had]] for x, now, had in kept), present)


def _principal_axes(rows: Floats, largest_before: float) -> tuple[Floats, Floats]:
    centre = rows.mean(axis=0, dtype=float).astype(np.float32)
    centred = rows - centre
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(rows))
    # Where there was only the batch, rounding errors are left, and they still follow the batch.
    axes = (axes * (variances > 1e-8 * largest_before))[:, ::-1]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return centre, (axes * signs).astype(np.float32)
