"""Version 1's records of column encoders and the imputer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from fairviews.data.arrays import Bools, Features, Floats, Matrix, find_patterns
from fairviews.numerics.neighbours import squared_distances
from fairviews.preprocessing.columns import ColumnEncoder
from fairviews.preprocessing.columns.coding import ColumnCoding
from fairviews.preprocessing.preparation import Preparation
from fairviews.preprocessing.projection import Projection


@dataclass(frozen=True)
class RowImputer:
    """Version 1 kept training rows, and fitted a kernel ridge regression on them at first use."""

    projections: tuple[Projection, ...]
    anchors: Features

    def complete(self, matrices: list[Matrix], present: Bools, views: Sequence[int]) -> list[Any]:
        """As `Imputer.complete`."""
        observed = [p.standardise(x) for p, x in zip(self.projections, matrices, strict=True)]
        scores = (z @ p.axes for p, z in zip(self.projections, observed, strict=True))
        design = self._design(Features(tuple(scores), present))
        owner = np.repeat(np.arange(len(self._maps)), [len(own.offset) for own in self._maps])
        codes, patterns, _ = find_patterns(present)
        whole = []
        for view in views:
            z = Features(tuple(observed), present).padded(view)
            x = self._anchor_design[self.anchors.present[:, view]]
            gram, moment = x.T @ x, x.T @ self.anchors.matrices[view]
            for code in np.flatnonzero(~patterns[:, view]):
                rows, used = codes == code, np.flatnonzero(patterns[code, owner])
                ridged = gram[np.ix_(used, used)] + 0.5 * np.eye(len(used))
                weights = linalg.cho_solve(linalg.cho_factor(ridged), moment[used])
                z[rows] = design[rows][:, used] @ weights @ self.projections[view].axes.T
            whole.append(self.projections[view].restore(z))
        return whole

    @cached_property
    def _maps(self) -> list[_Nystroem]:
        rng = np.random.default_rng(0)
        return [_Nystroem(rows, rng) for rows in self.anchors.matrices]

    @cached_property
    def _anchor_design(self) -> Floats:
        return self._design(self.anchors).astype(float)

    def _design(self, scores: Features) -> Floats:
        parts = (own.apply(x) for own, x in zip(self._maps, scores.matrices, strict=True))
        mapped = Features(tuple(parts), scores.present)
        return np.hstack([mapped.padded(view) for view in range(len(self._maps))])


class _Nystroem:
    """Version 1's centred kernel features: 200 components on 500 of the rows."""

    def __init__(self, rows: Floats, rng: np.random.Generator) -> None:
        self.landmarks = rows[rng.permutation(len(rows))[:500]]
        distances = squared_distances(self.landmarks, self.landmarks)
        apart = distances[:200][distances[:200] > 1e-5 * distances[:200].max()]
        self.gamma = 1 / float(np.median(apart)) if len(apart) else 1.0
        values, vectors = np.linalg.eigh(np.exp(-self.gamma * distances))
        keep = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:200]
        self.weights = vectors[:, keep] / np.sqrt(values[keep])
        self.offset: Floats = np.zeros(len(keep))
        self.offset = self.apply(rows).mean(axis=0)

    def apply(self, rows: Floats) -> Floats:
        kernels = np.exp(-self.gamma * squared_distances(rows, self.landmarks))
        return kernels @ self.weights - self.offset


def _preparation(**fields: Any) -> Preparation:
    """The builder of the stages adds the imputer, which version 1 kept there."""
    fields["imputer"] = None
    return Preparation(**fields, references=())


BUILDERS: dict[str, Callable[..., object]] = {
    "Features": Features,
    "Imputer": RowImputer,
    "Preparation": _preparation,
    "ColumnEncoder": ColumnEncoder,
    "ColumnCoding": ColumnCoding,
}
