"""The figures of docs/icmvc.md and docs/fimvc-da.md, in CPU seconds on one thread.

python -m benchmarks.neural {presets,step,rows,gain,noise,gamma} [--data FOLDER] [--paper-steps N]
"""

import argparse
import resource
import sys
from itertools import pairwise
from time import process_time
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from fairviews import FIMVCDA, ICMVC, Views, metrics
from fairviews.datasets import load_dataset, make_mask
from fairviews.neural import icmvc
from fairviews.neural.presets import ICMVC_PRESETS

PUBLISHED_CODE_WIDTHS = {"landuse21": 256, "scene15": 512}
PAPER_CONFIG, PAPER_SCHEDULE = ICMVC_PRESETS["paper"]


def timed_fit(views, n_clusters, **settings):
    """The model, the seconds of the whole fit, and the median seconds of an epoch."""
    stamps, start = [], process_time()
    settings |= {"callback": lambda _: stamps.append(process_time()), "device": "cpu"}
    model = ICMVC(n_clusters, random_state=0, **settings).fit(views)
    return model, process_time() - start, np.median(np.diff(stamps))


def published_sets(options):
    for name, width in PUBLISHED_CODE_WIDTHS.items():
        data = load_dataset(name, options.data)
        yield name, data, data.incomplete(0.3), {"preset": "paper", "code_width": width}


def presets(options):
    """ICMVC's presets and starts, on the same rows."""
    for name, data, views, paper in published_sets(options):
        slow, total, step = timed_fit(
            views, data.n_classes, max_epochs=options.paper_steps, **paper
        )
        total += step * (PAPER_SCHEDULE.steps - slow.n_epochs_)
        print(
            f"{name}, paper: {total:.0f} s for {PAPER_SCHEDULE.steps} steps; NMI "
            f"{100 * metrics.nmi(data.labels, slow.labels_):.1f} after the {slow.n_epochs_} run"
        )
        for init in "spectral", "random":
            fast, seconds, _ = timed_fit(views, data.n_classes, init=init)
            print(
                f"{name}, fast, {init}: {seconds:.1f} s, {total / seconds:.0f} times as fast; "
                f"NMI {100 * metrics.nmi(data.labels, fast.labels_):.1f}"
            )


def step(options):
    """A step of ICMVC's paper preset against its layers' dense products alone."""
    for name, data, views, paper in published_sets(options):
        code, hidden, k = paper["code_width"], [PAPER_CONFIG.hidden] * 3, data.n_classes
        inputs = [len(views.columns(view)) for view in views.names]
        joined = code * len(inputs)
        firsts = [(width, hidden[0]) for width in inputs]
        layers = [*pairwise([*hidden, code]), (code, code)] * len(inputs)
        layers += [*pairwise([joined] * 3 + [len(inputs)])]
        layers += [(code, code), (code, k)] * (len(inputs) + 1)
        bare = sum(products(len(views), *shape, True) for shape in layers)
        bare += sum(products(len(views), *shape, False) for shape in firsts)
        seconds = timed_fit(views, k, max_epochs=8, **paper)[2]
        print(f"{name}: step {seconds:.2f} s, products {bare:.2f} s, ratio {seconds / bare:.2f}")


def products(n_rows, n_in, n_out, input_gradient):
    """The seconds of one layer's products, forward and backward, into arrays that exist."""
    rows, weight, result = (
        torch.ones(shape) for shape in [(n_rows, n_in), (n_in, n_out), (n_rows, n_out)]
    )
    spare_rows, spare_weight = torch.zeros_like(rows), torch.zeros_like(weight)
    runs = []
    for _ in range(3):
        start = process_time()
        torch.mm(rows, weight, out=result)
        torch.mm(rows.T, result, out=spare_weight)
        if input_gradient:
            torch.mm(result, weight.T, out=spare_rows)
        runs.append(process_time() - start)
    return np.median(runs)


def rows(options):
    """ICMVC on ten blobs in two 64-column views, with 30% of the rows incomplete."""
    rng = np.random.default_rng(0)
    for n_rows in 25_000, 50_000, 100_000:
        truth = rng.integers(10, size=n_rows)
        centres = 0.6 * rng.standard_normal((2, 10, 64), np.float32)
        tables = [view[truth] + rng.standard_normal((n_rows, 64), np.float32) for view in centres]
        views = Views(tables, present=make_mask(n_rows, 2, 0.3, random_state=0).present)
        model, seconds, epoch = timed_fit(views, 10, max_epochs=2)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1e-9 if sys.platform == "darwin" else 1024e-9
        print(
            f"{n_rows:,} rows: epoch {epoch:.2f} s, fit of two epochs {seconds:.1f} s, "
            f"peak {peak:.2f} GB, ACC {100 * metrics.acc(truth, model.labels_):.1f}"
        )


def gain(options):
    """NMI of the spectral start, and after training with and without the neighbour loss."""
    means = []
    for name in "msrc", "landuse21", "scene15", "noisy_mnist":
        data, runs = load_dataset(name, options.data), []
        for seed in range(5):
            views = data.incomplete(0.18, seed)
            with patch.object(icmvc, "pretrain", wraps=icmvc.pretrain) as pretrain:
                fits = [
                    ICMVC(data.n_classes, neighbour_loss=used, random_state=seed).fit(views)
                    for used in (False, True)
                ]
            start = pretrain.call_args.args[1][fits[1]._input_order]
            partitions = start, fits[0].labels_, fits[1].labels_
            runs.append([100 * metrics.nmi(data.labels, labels) for labels in partitions])
        means.append(np.mean(runs, axis=0))
        print("{}: start {:.1f}, three losses {:.1f}, four {:.1f}".format(name, *means[-1]))
    print("mean: start {:.2f}, three losses {:.2f}, four {:.2f}".format(*np.mean(means, axis=0)))


def noise(options):
    """The attention on a view of pure noise beside one real view: means of three seeds."""
    for name in "msrc", "landuse21":
        data = load_dataset(name, options.data)
        real = data.views.observed(data.views.names[0])
        views = [real, np.random.default_rng(0).standard_normal((len(real), 50))]
        for init in "spectral", "random":
            models = (ICMVC(data.n_classes, init=init, random_state=seed) for seed in range(3))
            weight = np.mean([model.fit(views).view_weights_[1] for model in models])
            print(f"{name}, {init}: {weight:.3f}")


def gamma(options):
    """What FIMVC-DA's fairness loss does without the bound: means of five draws."""
    for name in "credit", "bank":
        data = load_dataset(name, options.data)
        for weight in 0, 1:
            runs = []
            for seed in range(5):
                model = FIMVCDA(data.n_classes, gamma=weight, min_balance=None, random_state=seed)
                model.fit(data.incomplete(0.5, seed), sensitive_features=data.groups)
                runs.append((model.blind_balance_, 100 * metrics.nmi(data.labels, model.labels_)))
            balances, scores = np.transpose(runs)
            print(
                f"{name}, γ = {weight}: relative balance {balances.mean():.3f} "
                f"({balances.min():.3f} to {balances.max():.3f}), NMI {scores.mean():.1f}"
            )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (presets, step, rows, gain, noise, gamma)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("--data", help="a folder with the data sets; otherwise they are downloaded")
    parser.add_argument("--paper-steps", type=int, default=PAPER_SCHEDULE.steps)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ICMVC(2, max_epochs=1).fit(np.random.default_rng(0).random((50, 3)))  # pays for the imports
        cases[arguments.case](arguments)
