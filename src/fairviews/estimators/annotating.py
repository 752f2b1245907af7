"""Write results into AnnData and MuData objects, in each object's own order."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairviews._utils.errors import InputError
from fairviews.data.blocks import Blocks, stack
from fairviews.data.rows import Labelled
from fairviews.io.annotated import find_rows, is_annotated, modalities_of

KEY = "fairviews"


class AnnotateMixin:
    def annotate(
        self: Any, data: Any, sensitive_features: Any = None, *, batch: Any = None, key: str = KEY
    ) -> None:
        """Write each cell's cluster, confidence and embedding into `data`.

        They go to ``obs[key]``, a categorical, to ``obs[key + "_confidence"]`` and to
        ``obsm["X_" + key]``. The training cells get the fit's own labels, and others are predicted.

        Parameters
        ----------
        data : AnnData, MuData, or a dict of AnnData
            In a dict, each object gets the results of its own cells.
        sensitive_features, batch : optional
            As for `predict`. Columns of `obs` that the fit was given by name are found again.
        key : str, default="fairviews"

        Returns
        -------
        None

        Examples
        --------
        >>> import anndata, fairviews, numpy as np
        >>> rng = np.random.default_rng(0)
        >>> cells = anndata.AnnData(rng.normal(size=(90, 3)) + 9 * np.eye(3).repeat(30, axis=0))
        >>> fairviews.MultiViewClustering(3, random_state=0).fit(cells).annotate(cells)
        >>> cells.obs["fairviews"].value_counts().tolist()
        [30, 30, 30]
        """
        targets = list(
            filter(is_annotated, [data] if is_annotated(data) else modalities_of(data).values())
        )
        if not targets:
            raise InputError(
                "annotate writes into an AnnData or a MuData. For tables, use predict."
            )
        names = list(self.sensitive_names_)
        described = [*targets, *filter(is_annotated, modalities_of(data).values())]
        columns = {column for part in described for column in part.obs}
        if sensitive_features is None and names and columns.issuperset(names):
            sensitive_features = names
        results = list(self.label_blocks(data, sensitive_features, batch=batch))
        fitted = list(getattr(self, "results_", ()))
        if len(fitted) == len(results) and all(map(_are_same_cells, fitted, results, strict=True)):
            results = fitted  # only these keep the fairness bound exactly
        for target in targets:
            _write(target, results, self.n_clusters_, 0, key)


def embedding_table(block: Labelled) -> pd.DataFrame:
    """A block's embedding, indexed by ID, in the columns dim_1, dim_2 and so on."""
    names = [f"dim_{number + 1}" for number in range(block.embedding.shape[1])]
    return pd.DataFrame(block.embedding, block.ids, names)


def write_annotated(
    source: Path, target: Path, results: Blocks[Labelled], n_clusters: int, first: int = 0
) -> None:
    """Copy an `.h5ad` or `.h5mu` file, adding the results. Clusters are numbered from `first`."""
    from fairviews.io.readers.multimodal import open_annotated

    data = open_annotated(source)
    _write(data, list(results), n_clusters, first, KEY)
    with warnings.catch_warnings(action="ignore"):  # of the libraries' own coming changes
        data.write(target)


def _are_same_cells(fitted: Labelled, given: Labelled) -> bool:
    return bool(
        fitted.ids.equals(given.ids)
        and np.allclose(fitted.costs, given.costs, atol=1e-3)
        and ((given.groups < 0).all() or np.array_equal(fitted.groups, given.groups))
    )


def _write(data: Any, results: list[Labelled], n_clusters: int, first: int, key: str) -> None:
    """Cells without a result get blanks."""
    ids, labels, confidence, embedding = (
        stack([getattr(block, field) for block in results])
        for field in ("ids", "labels", "confidence", "embedding")
    )
    cells = pd.RangeIndex(data.n_obs) if ids.dtype.kind == "i" else data.obs_names
    rows = find_rows(cells, ids, "the results")
    has = rows >= 0
    # scanpy's plots take text categories, as its own clusterings write them.
    names = pd.Index([str(first + cluster) for cluster in range(n_clusters)], dtype=object)
    data.obs[key] = pd.Categorical.from_codes(np.where(has, labels[rows], -1), names)
    data.obs[f"{key}_confidence"] = np.where(has, confidence[rows], np.nan)
    data.obsm[f"X_{key}"] = np.where(has[:, None], embedding[rows], np.nan)
