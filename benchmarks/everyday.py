"""The default method on ordinary labelled data: beside k-means and Leiden, or less one stage.

    python -m benchmarks.everyday {peers,ablation,rare} FOLDER [--sets NAME,...] [--rate X]

A set is NAME.npz, as for `fairviews benchmark`, where the label -1 is unknown. Or it is NAME.csv
with the column `label`, beside NAME.json, which has `views` (each view's columns) and
`categorical`. Leiden needs `pip install leidenalg`. The figures are ARI in percent.
"""

import argparse
import json
from contextlib import ExitStack
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neighbors import kneighbors_graph

from fairviews import MultiViewClustering, metrics
from fairviews.datasets import make_mask
from fairviews.fusion import proposals


def ones(values, *_):
    return np.ones(len(values))


def without(kind):
    """Another proposal stands in for this one, so that the first is still the simplest."""
    stand_in = proposals.by_graph if kind == "by_diffusion" else proposals.by_diffusion
    return {f"fusion.proposals.{kind}": stand_in}


ABLATIONS = {
    "Nothing": {},
    "k-means on the plain rows": without("by_means"),
    "The spectral cut": without("by_graph"),
    "k-means on the diffused rows": without("by_diffusion"),
    "The merges": without("by_merges"),
    "The mixtures": {"fusion.mixtures._ROUNDS": 0},
    "The merit: equal votes": {"fusion.search.merits_for_k": lambda _, found: ones(found)},
    "The shared space": {"fusion.representation._SHARED": 0},
    "The views' own edges": {"fusion.representation._OWN_EDGES": 0},
    "Both whitenings": {
        "numerics.whitening._MOST_POWER": 0,
        "fusion.representation.whiten_within": lambda points, _: points,
    },
}


def load(folder, name, rate):
    """The views, of which a share `rate` of the rows lacks some, and the classes."""
    if (folder / f"{name}.npz").exists():
        data = np.load(folder / f"{name}.npz")
        views = [pd.DataFrame(data[key]) for key in sorted(data) if key.startswith("view_")]
        truth = data["labels"]
    else:
        layout = json.loads((folder / f"{name}.json").read_text())
        kinds = dict.fromkeys(layout["categorical"], "category")
        table = pd.read_csv(folder / f"{name}.csv", dtype=kinds)
        views = [table[columns] for columns in layout["views"].values()]
        truth = pd.factorize(table["label"])[0]
    if rate and all(view.notna().any(axis=1).all() for view in views):
        present = make_mask(len(truth), len(views), rate, random_state=0).present
        views = [x.where(pd.Series(has), axis=0) for x, has in zip(views, present.T, strict=True)]
    return views, truth


def ours(views, k="auto"):
    return MultiViewClustering(k, random_state=0, n_jobs=1).fit(views).labels_


def components(views):
    """What an analyst would cluster: one-hot and standardised columns, filled by their means."""
    table = pd.get_dummies(pd.concat(views, axis=1, ignore_index=True), dtype=float).astype(float)
    scales = table.std().where(table.nunique() > 2, 1)
    scores = ((table - table.mean()) / scales).fillna(0).to_numpy()
    return PCA(min(50, *scores.shape), random_state=0).fit_transform(scores)


def kmeans(points, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(points)


def kmeans_by_silhouette(points):
    found = (kmeans(points, k) for k in range(2, 16))
    return max(found, key=lambda x: silhouette_score(points, x, sample_size=2000, random_state=0))


def leiden(points):
    """Modularity at resolution 1, on the graph of 15 neighbours."""
    import igraph
    import leidenalg

    edges = np.transpose(kneighbors_graph(points, 15).nonzero()).tolist()
    graph = igraph.Graph(len(points), edges).simplify()
    found = leidenalg.find_partition(graph, leidenalg.ModularityVertexPartition, seed=0)
    return np.array(found.membership)


def ari(truth, labels):
    return 100 * metrics.ari(truth[truth >= 0], labels[truth >= 0])


def peers(views, truth):
    points, k = components(views), truth.max() + 1
    found = {
        "fairviews": ours(views),
        "k-means, k by silhouette": kmeans_by_silhouette(points),
        "Leiden": leiden(points),
        "fairviews, k given": ours(views, k),
        "k-means, k given": kmeans(points, k),
    }
    return {method: ari(truth, labels) for method, labels in found.items()}


def rare(views, truth):
    """For each class its best F1 with a cluster, and the mean of those."""
    found = {
        "fairviews": ours(views),
        "fairviews, k given": ours(views, truth.max() + 1),
        "Leiden": leiden(components(views)),
    }
    tables = {name: contingency_matrix(truth, labels) for name, labels in found.items()}
    return {
        name: 100 * (2 * x / (x.sum(axis=0) + x.sum(axis=1)[:, None])).max(axis=1).mean()
        for name, x in tables.items()
    }


def ablation(views, truth):
    """With k given."""
    scores = {}
    for name, changes in ABLATIONS.items():
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(f"fairviews.{target}", value))
            scores[name] = ari(truth, ours(views, truth.max() + 1))
    return scores


def measure(case, folder, name, rate):
    return case(*load(folder, name, rate))


if __name__ == "__main__":
    cases = {case.__name__: case for case in (peers, ablation, rare)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", type=lambda text: text.split(","))
    parser.add_argument("--rate", type=float, default=0)
    options = parser.parse_args()
    names = options.sets or sorted({path.stem for path in options.folder.iterdir()})
    jobs = [(cases[options.case], options.folder, name, options.rate) for name in names]
    with Pool() as pool:
        table = pd.DataFrame(pool.starmap(measure, jobs, chunksize=1), names)
    table.loc["mean"] = table.mean()
    print(table.round(1).to_csv(sep="|"))
