"""The training loop that both methods share."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairviews._utils.errors import InputError
from fairviews._utils.progress import announce
from fairviews._utils.threads import n_threads, single_threaded
from fairviews.data.arrays import Features, Ints
from fairviews.neural.fitted import Network
from fairviews.neural.layers import to_numpy
from fairviews.neural.schedule import Epoch, Schedule

PRETRAINING = 20, 1e-2  # steps and learning rate
SETTLED_SHARE = 0.005  # training has settled if fewer of the rows than this change cluster…
SETTLED_STEPS = 10  # …over this many steps


class Learner(nn.Module):
    """A network together with its training rows."""

    name: str

    def __init__(
        self, features: Features, n_clusters: int, device: torch.device, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.features, self.n_rows, self.n_clusters = features, len(features), n_clusters
        self.device, self.rng = device, rng

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def spectral_partition(self) -> Ints:
        """A partition to pretrain on, with −1 for any rows that it leaves out."""
        raise NotImplementedError

    def start(self, partition: Ints | None, schedule: Schedule) -> None:
        """Prepare the weights for training: pretrain on `partition`, if there is one."""
        if partition is not None:
            pretrain(self, partition, schedule)

    def pretraining_loss(self, rows: Ints, labels: Tensor) -> Tensor:
        """The cross-entropy between each view's assignments of a batch and the given labels."""
        raise NotImplementedError

    def losses(self, rows: Ints, progress: float) -> tuple[dict[str, Tensor], Tensor]:
        """The weighted losses and the labels of a batch, `progress` of the way through."""
        raise NotImplementedError

    def freeze(self) -> Network:
        """The network as NumPy arrays, with the batch statistics of all the training rows."""
        raise NotImplementedError


def choose_device(name: str) -> torch.device:
    """The named device; for "auto", CUDA if there is one and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r}. Try 'auto' or 'cpu'.") from error


@contextmanager
def torch_threads() -> Iterator[None]:
    """Keep PyTorch within `n_jobs`, and NumPy's idle threads from spinning against it."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, n_threads()))
    try:
        with single_threaded("blas"):
            yield
    finally:
        torch.set_num_threads(before)


def pretrain(learner: Learner, partition: Ints, schedule: Schedule) -> None:
    """Teach the network a first partition. Rows with the label −1 are left out."""
    labelled = np.flatnonzero(partition >= 0)

    def loss() -> Tensor:
        rows = learner.rng.permutation(labelled)[: math.ceil(learner.n_rows / schedule.n_batches)]
        return learner.pretraining_loss(rows, learner.tensor(partition[rows]).long())

    descend(learner, loss, *PRETRAINING, task="Pretraining")


def descend(
    module: nn.Module,
    loss: Callable[[], Tensor],
    n_steps: int,
    learning_rate: float,
    task: str | None = None,
) -> None:
    """A few steps of Adam before the training proper."""
    optimiser = torch.optim.Adam(module.parameters(), learning_rate, fused=True)
    for step in range(n_steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        if task:
            announce(task, step + 1, n_steps)


def train(learner: Learner, schedule: Schedule) -> tuple[list[dict[str, float]], str]:
    """Minimise the sum of the learner's losses; return each epoch's losses and why it stopped.

    Ctrl-C ends training and keeps the weights.
    """
    optimiser = torch.optim.Adam(learner.parameters(), schedule.learning_rate, fused=True)
    task, history, reason = f"Training {learner.name}", [], "max_epochs"
    earlier: deque[Ints] = deque(maxlen=math.ceil(SETTLED_STEPS / schedule.n_batches))
    try:
        announce(task, 0, schedule.max_epochs)
        for number in range(1, schedule.max_epochs + 1):
            epoch = _run_epoch(learner, optimiser, schedule, number)
            history.append(epoch.losses)
            announce(task, number, schedule.max_epochs)
            if schedule.callback(epoch):
                reason = "callback"
                break
            comparable = schedule.settles and len(earlier) == earlier.maxlen
            if comparable and np.mean(epoch.labels != earlier[0]) < SETTLED_SHARE:
                reason = "settled"
                break
            earlier.append(epoch.labels)
    except KeyboardInterrupt:
        if not history:  # there is nothing to keep yet
            raise
        reason = "interrupted"
    return history, reason


def _run_epoch(
    learner: Learner, optimiser: torch.optim.Optimizer, schedule: Schedule, number: int
) -> Epoch:
    means: Counter[str] = Counter()
    labels = np.empty(learner.n_rows, np.intp)
    batches = np.array_split(learner.rng.permutation(len(labels)), schedule.n_batches)
    for batch, rows in enumerate(batches):
        progress = (number - 1 + batch / schedule.n_batches) / schedule.max_epochs
        losses, assigned = learner.losses(rows, progress)
        losses["total"] = torch.stack(list(losses.values())).sum()
        values = {name: loss.item() for name, loss in losses.items()}
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            raise FloatingPointError(
                f"{learner.name}'s {broken[0]} loss became {values[broken[0]]} in epoch {number}. "
                "Lower the learning rate or the weights of the losses."
            )
        if schedule.decays:
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * (1 - progress)
        optimiser.zero_grad()
        if losses["total"].requires_grad:
            losses["total"].backward()
            optimiser.step()
        labels[rows] = to_numpy(assigned)
        means.update({name: value / schedule.n_batches for name, value in values.items()})
    return Epoch(number, dict(means), labels)
