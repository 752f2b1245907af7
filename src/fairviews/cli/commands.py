"""The commands and their options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairviews import __version__
from fairviews.cli.options import (
    Labels,
    ModelFile,
    OutFolder,
    Overwrite,
    Reading,
    Scheduler,
    Sensitive,
    option,
    reads_files,
)
from fairviews.experiments.studies import STUDIES

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print the user's data among the locals
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class Method(StrEnum):
    DEFAULT = "default"
    ICMVC = "icmvc"
    FIMVCDA = "fimvc-da"


class Preset(StrEnum):
    FAST = "fast"
    PAPER = "paper"


class Per(StrEnum):
    ROW = "row"
    CELL = "cell"


NeuralPreset = Annotated[
    Preset | None, option(help="The neural methods' network and schedule. [default: fast]")
]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairviews {__version__}")
        raise typer.Exit


@app.callback()
def fairviews(
    version: Annotated[
        bool, option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Cluster samples from several incomplete tables, fairly. Start with: fairviews demo"""


@app.command()
def demo(
    out: Annotated[
        Path | None,
        option("-o", "--out", metavar="DIR", help="[default: a new folder, fairviews-demo]"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cluster handwritten digits with views missing; no download."""
    from fairviews.cli.demo import run_demo

    run_demo(out, overwrite)


@app.command()
@reads_files
def cluster(
    context: typer.Context,
    reading: Reading,
    out: OutFolder,
    k: Annotated[
        str, option("-k", "--clusters", metavar="N|auto", help="The number of clusters.")
    ] = "auto",
    sensitive: Sensitive = None,
    min_balance: Annotated[
        float | None,
        option(
            metavar="X",
            help="Keep each group's share of each cluster within this ratio of its overall "
            "share; 0 sets no bound. [default: 0.95]",
        ),
    ] = None,
    audit_only: Annotated[
        bool, option("--audit-only", help="Measure the groups' balance, but fit without them.")
    ] = False,
    labels: Labels = None,
    view_weight: Annotated[
        list[str] | None,
        option(metavar="NAME=WEIGHT", help="Set a view's weight. Repeatable. [default: learned]"),
    ] = None,
    method: Annotated[Method, option(help="The neural two need PyTorch.")] = Method.DEFAULT,
    preset: NeuralPreset = None,
    device: Annotated[
        str | None, option(metavar="cpu|cuda", help="For the neural methods. [default: auto]")
    ] = None,
    seed: Annotated[int, option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Cluster the rows of some files.

    DIR gets clusters.csv, summary.json, model.fairviews and report.html.
    """
    from fairviews.cli.cluster import Job, build_model, run_cluster

    job = Job(reading, out, context.obj, sensitive or [], audit_only, labels, scheduler, overwrite)
    neural = {"preset": preset and preset.value, "device": device}
    run_cluster(job, build_model(job, method, k, min_balance, view_weight or [], neural, seed))


@app.command()
@reads_files
def predict(
    model: ModelFile,
    reading: Reading,
    out: Annotated[Path, option("-o", "--out", metavar="FILE.csv", help="The file to write.")],
    sensitive: Sensitive = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Label new rows with a saved model."""
    from fairviews.cli.new_rows import run_predict

    run_predict(model, reading, out, sensitive or [], scheduler, overwrite)


@app.command()
@reads_files
def impute(
    model: ModelFile,
    reading: Reading,
    out: OutFolder,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Fill in absent views and blank cells with a saved model.

    DIR gets one CSV file a view, in your columns and units.
    """
    from fairviews.cli.new_rows import run_impute

    run_impute(model, reading, out, scheduler, overwrite)


@app.command()
@reads_files
def inspect(reading: Reading, sensitive: Sensitive = None, labels: Labels = None) -> None:
    """Show how files are read and joined, without fitting."""
    from fairviews.cli.inspection import run_inspect

    run_inspect(reading, sensitive or [], labels)


@app.command()
def benchmark(
    out: OutFolder,
    study: Annotated[
        str | None,
        option(metavar="NAME", help=f"{', '.join(STUDIES)}. Other options override its choices."),
    ] = None,
    data: Annotated[
        list[str] | None,
        option(metavar="NAME|FILE", help="A data set, or a labelled .npz or .mat. Repeatable."),
    ] = None,
    folder: Annotated[
        Path | None, option(metavar="DIR", help="Take named sets from here, with no download.")
    ] = None,
    method: Annotated[
        list[str] | None,
        option(
            metavar="NAME[:KEY=VALUE,...]",
            help="default, icmvc, fimvc-da, best-view, concat, kmeans, nemo, eeimvc, opimc, or a "
            "class's import path. KEY=A/B tries both values. Repeatable.",
        ),
    ] = None,
    rate: Annotated[
        list[float] | None, option(metavar="X", help="A missing rate. Repeatable. [default: 0.3]")
    ] = None,
    per: Annotated[
        Per | None, option(help="A rate counts incomplete rows, or absent cells. [default: row]")
    ] = None,
    seeds: Annotated[int, option(metavar="N", min=1, help="Runs of each combination.")] = 5,
    preset: NeuralPreset = None,
) -> None:
    """Compare methods on labelled data, or repeat a paper's study.

    DIR gets a CSV file, a Markdown table and a plot. Run the same command again to resume.
    """
    from fairviews.cli.benchmark import choose_study, run_benchmark

    chosen = choose_study(study, sets=data, methods=method, rates=rate, per=per and per.value)
    run_benchmark(chosen, study or "results", folder, seeds, preset and preset.value, out)
