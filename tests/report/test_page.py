import re
import shutil
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

from fairviews import MultiViewClustering, load
from fairviews.report.page import _in_units


def picture_text(html):
    """The text in the embedded pictures, which must be well-formed."""
    pictures = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", html)
    assert pictures
    return [text for svg in pictures for text in ElementTree.fromstring(b64decode(svg)).itertext()]


@pytest.fixture
def html(report, page):
    return page.read_text(encoding="utf-8")


def test_sections_come_in_order(html):
    order = ["finding", "clusters", "map", "data", "fairness", "evidence", "run"]
    assert re.findall(r'<section id="(\w+)"', html) == order
    assert "fairviews &lt;a.csv" in html
    assert "<dt>Seed</dt><dd><code>7<" in html
    assert "constant is left out" in html


def test_no_individual_is_named(html):
    everything = html + " ".join(picture_text(html))
    assert "2 empty rows are left out." in everything
    assert "person-" not in everything
    assert "secret" not in everything


def test_names_stay_text(html):
    assert not re.search("<script|<img src=x|<b>rich", html)
    assert "&lt;script&gt;alert(1)" in html
    assert {"$5 to $\\ten", "_<b>rich </b>", "_$\\x$ 表", "$a^$"} <= set(picture_text(html))


@pytest.mark.parametrize(
    ("mean", "others", "texts"),
    [
        (41.66, 38.12, ["41.7", "38.1"]),
        (2019.52, 2019.04, ["2,019.52", "2,019.04"]),
        (1.7012e9, 1.7034e9, ["1.7012e+09", "1.7034e+09"]),
        (4.444e-12, 0.0, ["4.44e-12", "0"]),
    ],
)
def test_means_have_enough_digits_to_differ(mean, others, texts):
    assert list(_in_units({"kind": "number", "mean": mean, "others": others}).values()) == texts


def test_page_loads_with_no_errors_and_no_requests(report, page):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    problems, requests = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        tab = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(event, lambda problem: problems.append(problem))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(page.as_uri())
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (1280, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
    assert problems == []
    assert requests == [page.as_uri()]


def test_loaded_model_reports_on_new_rows(model, people, tmp_path):
    model.save(tmp_path / "model.fairviews")
    new = people[np.arange(0, 30, 3)]  # one cluster only, and no row has the second view
    report = load(tmp_path / "model.fairviews").report(tmp_path / "new.html", new)
    assert sorted(cluster["rows"] for cluster in report.summary["clusters"])[-1] == 10
    assert "came without their groups" in (tmp_path / "new.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("n_rows", "k"), [(3, 3), (8, 1)])
def test_tiny_data_gets_a_page_without_its_groups(n_rows, k, tmp_path):
    X = np.arange(n_rows)[:, None] ** 2.0
    groups = np.array(["secret a", "secret b"])[np.arange(n_rows) % 2]
    model = MultiViewClustering(k, random_state=0).fit(X, sensitive_features=groups)
    model.report(tmp_path / "page.html", X, groups, labels=groups)
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f" in {n_rows} rows</h1>" in html
    assert "secret" not in html + " ".join(picture_text(html))


def test_neural_page_shows_training(people, tmp_path):
    pytest.importorskip("torch")
    from fairviews import ICMVC

    model = ICMVC(3, max_epochs=2, random_state=0).fit(people)
    report = model.report(tmp_path / "page.html", people)
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert 'alt="Training"' in html
    assert 'alt="Attention"' in html
    np.testing.assert_allclose(report.attention.sum(axis=1), 1, rtol=1e-4)
