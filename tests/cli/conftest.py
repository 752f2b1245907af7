from contextlib import chdir
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from fairviews.cli import main
from fairviews.report import Report


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def write_files(folder):
    """Three clear clusters in two tables that share 60 of 90 IDs, and a table about the rows."""
    rng = np.random.default_rng(0)
    truth, ids = np.arange(90) % 3, pd.Index([f"{n:03}" for n in range(90)], name="patient")
    rna, protein = (
        pd.DataFrame(8 * np.eye(3, width)[truth] + rng.normal(size=(90, width)), ids)
        .round(3)
        .add_prefix(prefix)
        for prefix, width in (("gene_", 4), ("protein_", 3))
    )
    rna["site"] = np.array(["arm", "leg", "ear"])[truth]
    sex = np.where(rng.random(90) < np.array([0.8, 0.5, 0.2])[truth], "F", "M")
    rna[:75].to_csv(folder / "rna.csv")
    protein[15:].sample(frac=1, random_state=0).to_csv(folder / "protein.csv")
    about = {"sex": sex, "age": rng.choice(["old", "young"], 90), "kind": truth}
    pd.DataFrame(about, ids).to_csv(folder / "about.csv")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds the example files."""
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)

    def run(line, *more):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def refused(run):
    """Run a command line that must be refused with one message, and give that message."""

    def refused(line, *more):
        outcome = run(line, *more)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.startswith("Error: ")
        assert outcome.err.count("\n") == 1
        return outcome.err

    return refused


@pytest.fixture
def no_page(monkeypatch):
    """Drawing the page is most of a small run's time, and has its own tests."""
    monkeypatch.setattr(Report, "write", lambda self, path: path.write_text("page"))


@pytest.fixture(scope="session")
def fair_run(tmp_path_factory):
    """The results of one whole run, with a sensitive column."""
    folder = tmp_path_factory.mktemp("fair")
    write_files(folder)
    line = "cluster rna.csv protein.csv --metadata about.csv --sensitive sex --labels kind -k 3"
    with chdir(folder), pytest.raises(SystemExit, match="0"):
        main([*line.split(), "-o", "out"])
    return folder / "out"
