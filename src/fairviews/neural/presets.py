"""The sizes and weights that make each preset."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pace:
    """How long and how fast a preset trains, unless the user says otherwise."""

    steps: int  # rounded up to whole epochs
    learning_rate: float
    whole_rows: int  # up to here, a step takes every row
    batch_rows: int  # beyond it
    settles: bool = False  # stop once the labels stop changing?


@dataclass(frozen=True)
class GraphDesign:
    """ICMVC's network and objective."""

    hidden: int
    code: int
    block_rows: int  # rows that the instance loss compares with one another
    instance_weight: float | None  # None sums over the blocks, so the weight grows with the rows
    instance_loss: bool = True
    cluster_loss: bool = True
    guidance_loss: bool = True


@dataclass(frozen=True)
class AutoencoderDesign:
    """FIMVC-DA's network and objective."""

    hidden: int
    code: int | None  # None: one unit for each cluster
    temperature: float
    normalised: bool  # put the losses on one scale, and bring the fairness loss in late?
    normed_code: bool = False  # batch norm before the softmax; in a long code it isolates outliers
    alpha: float = 1.0
    beta: float = 10.0
    gamma: float = 1.0
    reconstruction_loss: bool = True


ICMVC_PRESETS = {
    "fast": (GraphDesign(64, 32, 64, 4.0), Pace(50, 1e-3, 20_000, 1024, settles=True)),
    "paper": (GraphDesign(1024, 128, 256, None), Pace(500, 1e-3, 10_000, 512)),
}
FIMVCDA_PRESETS = {
    "fast": (AutoencoderDesign(64, None, 1.0, True, normed_code=True), Pace(200, 3e-3, 512, 512)),
    "paper": (AutoencoderDesign(200, 200, 1.0, False), Pace(500, 1e-4, 512, 512)),
}
