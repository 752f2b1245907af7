"""The manual's examples run, its links resolve, and it names everything public."""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import fairviews
import fairviews.large
from fairviews.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: path.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", sorted(p for p in PAGES if blocks(p, "python")), ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    if page.name.startswith("example-"):
        (command,) = blocks(page, "sh")
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(command.replace("\\\n", ""))[1:])
        assert list(tmp_path.glob("*/report.html"))


@each_page
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", PAGES[page]):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_public_name_is_documented():
    modules = fairviews, fairviews.metrics, fairviews.plot, fairviews.datasets
    names = {name for module in modules for name in module.__all__}
    for kind in fairviews.MultiViewClustering, fairviews.ICMVC, fairviews.FIMVCDA:
        own = (base for base in kind.__mro__ if base.__module__.startswith("fairviews"))
        names |= {name for base in own for name in vars(base) if not name.startswith(("_", "set_"))}
        names |= set(kind().get_params())
    code = " ".join(re.findall(r"`+([^`]+)`+", "\n".join(PAGES.values())))
    assert names - set(re.findall(r"\w+", code)) == set()


def test_help_can_show_every_public_signature():
    """An annotation that names a late import would raise `NameError` here."""
    modules = fairviews, fairviews.metrics, fairviews.plot, fairviews.datasets, fairviews.large
    public = [getattr(module, name) for module in modules for name in module.__all__]
    for kind in filter(inspect.isclass, public.copy()):
        public += [member for name, member in inspect.getmembers(kind) if not name.startswith("_")]
    signatures = [inspect.signature(each) for each in filter(inspect.isfunction, public)]
    assert len(signatures) > 100
