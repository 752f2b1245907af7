"""Where a few hundred rows lie: on a map, and beside one another in each view."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from fairviews.arrays import Bools, Floats

FEWEST_PAIRS = 45  # ten rows


def map_positions(embedding: Floats) -> Floats:
    """t-SNE, of shape (rows, 2).

    From principal components, a short run with little exaggeration keeps neighbours about as
    well as the usual long one.
    """
    plane = np.pad(embedding, ((0, 0), (0, max(2 - embedding.shape[1], 0))))
    if len(plane) < 4 or not np.ptp(plane, axis=0).any():
        return plane[:, :2]
    tsne = TSNE(
        perplexity=min(15, (len(plane) - 1) / 3),
        early_exaggeration=2,
        max_iter=260,
        angle=0.9,
        random_state=0,
    )
    return tsne.fit_transform(plane)


def cosines(observed: Floats, has: Bools) -> Floats:
    """Cosine similarity between centred rows; NaN where `has` says that either is absent."""
    similarity = np.full((len(has), len(has)), np.nan, np.float32)
    if has.any():
        unit = normalize(observed - observed.mean(axis=0))
        similarity[np.ix_(has, has)] = unit @ unit.T
    return similarity


def agreement(similarities: Mapping[str, Floats]) -> pd.DataFrame:
    """For two views, the correlation of their similarities over the pairs of rows in both."""
    pairs = np.triu_indices(len(next(iter(similarities.values()))), 1)
    table = pd.DataFrame({name: matrix[pairs] for name, matrix in similarities.items()})
    return table.corr(min_periods=FEWEST_PAIRS)
