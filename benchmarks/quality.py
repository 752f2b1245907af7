"""The default method's confidence, choice of k and imputation, on a folder of labelled sets.

python -m benchmarks.quality {confidence,count,imputation} FOLDER [--sets NAME,...]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from fairviews import MultiViewClustering
from fairviews.datasets import load_dataset

RATE = 0.3


def confidence(data):
    """Percent errors in the more and the less confident half, and the mean confidence."""
    model = MultiViewClustering(data.n_classes, random_state=0).fit(data.incomplete(RATE))
    truth = np.unique(data.labels, return_inverse=True)[1]
    matched = linear_sum_assignment(contingency_matrix(truth, model.labels_), maximize=True)[1]
    wrong = matched[truth] != model.labels_
    less, more = np.array_split(wrong[model.confidence_.argsort()], 2)
    return 100 * more.mean(), 100 * less.mean(), 100 * model.confidence_.mean()


def count(data):
    """The number of classes, and the k chosen with each of three seeds."""
    fits = (MultiViewClustering(random_state=s).fit(data.incomplete(RATE, s)) for s in range(3))
    return data.n_classes, *(model.n_clusters_ for model in fits)


def imputation(data):
    """Percent less squared error than column means, on standardised columns, for five masks."""
    gains = []
    for seed in range(5):
        views = data.incomplete(RATE, seed)
        filled = MultiViewClustering(data.n_classes, random_state=seed).fit(views).impute(views)
        ratios = []
        for name, has in zip(views.names, views.present.T, strict=True):
            whole = np.asarray(data.views.observed(name), float)
            spreads = whole.std(axis=0)
            ours, means = (
                np.square((guess - whole[~has])[:, spreads > 0] / spreads[spreads > 0]).sum()
                for guess in (filled[name].to_numpy()[~has], whole[has].mean(axis=0))
            )
            ratios.append(ours / means)
        gains.append(100 * (1 - np.mean(ratios)))
    return gains


if __name__ == "__main__":
    cases = {case.__name__: case for case in (confidence, count, imputation)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", type=lambda text: text.split(","))
    options = parser.parse_args()
    print(cases[options.case].__doc__)
    rows = []
    for name in options.sets or sorted(path.stem for path in options.folder.glob("*.npz")):
        rows.append(cases[options.case](load_dataset(name, options.folder)))
        print(f"{name:14}", *(f"{value:6.1f}" for value in rows[-1]), flush=True)
    print(f"{'mean':14}", *(f"{value:6.1f}" for value in np.mean(rows, axis=0)))
