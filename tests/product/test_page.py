"""A report is fit to share, and to read on a laptop or a phone."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver

import matechoice as mc
from matechoice.diagnostics.grids import MOST_COLUMNS, grids

from .results import ID, LABELS, RUN
from .test_saved_results import each_file

PLAIN = ("trials_estimate", "quality_fit", "rule_fit")
LAPTOP, SMALL_LAPTOP, PHONE = (1280, 800), (1100, 800), (360, 740)
FLAGS = (
    "headless",
    "disable-gpu",
    "no-first-run",
    "disable-dev-shm-usage",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
)
pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium's driver is not installed")
    options, is_root = webdriver.ChromeOptions(), os.name == "posix" and os.geteuid() == 0
    for flag in (*FLAGS, *["no-sandbox"] * is_root):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")

    def report_of(path):
        page = folder / f"{path.parent.name}-{path.stem}.html"
        return page if page.exists() else mc.report(mc.load(path), page, progress=False)

    return report_of


def show(browser, page, screen):
    """Open a page, with everything unfolded."""
    size = {"width": screen[0], "height": screen[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get(page.as_uri())
    browser.execute_script("document.querySelectorAll('details').forEach(one => one.open = true)")


def each(browser, selector, expression):
    script = f"return [...document.querySelectorAll(arguments[0])].map(one => {expression})"
    return browser.execute_script(script, selector)


def bottoms(browser, selector):
    return each(browser, selector, "one.getBoundingClientRect().bottom")


@each_file
def test_a_report_names_no_individual_and_keeps_labels_as_text(path, report_of):
    page = re.sub(r"base64,[^\"]+", "", report_of(path).read_text(encoding="utf-8"))
    assert ID not in page
    assert LABELS[0] not in page
    assert path.stem in PLAIN or "&lt;img src=x" in page


@each_file
def test_a_browser_shows_a_report_with_no_error_and_no_request(path, report_of, browser):
    page = report_of(path)
    browser.get_log("performance")
    show(browser, page, LAPTOP)
    events = [json.loads(line["message"])["message"] for line in browser.get_log("performance")]
    sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = {event["request"]["url"] for event in sent}
    assert {url for url in urls if not url.startswith("data:")} == {page.as_uri()}
    assert browser.get_log("browser") == []
    assert min(each(browser, "img", "one.naturalWidth")) > 500
    assert not [
        text for text in each(browser, "th", "one.textContent") if re.search("[a-z]_[a-z]", text)
    ]


@each_file
def test_every_report_fits_its_screen(path, report_of, browser):
    page = report_of(path)
    for screen in (LAPTOP, SMALL_LAPTOP):
        show(browser, page, screen)
        opening = bottoms(browser, "h1, .verdict strong, .answer img")
        assert len(opening) == 3 and max(opening) < screen[1]
        assert max(each(browser, ".scroll", "one.scrollWidth - one.clientWidth")) == 0
    show(browser, page, PHONE)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE[0]
    assert max(bottoms(browser, "h1, .verdict strong")) < PHONE[1]


def test_the_first_screen_holds_the_answer_its_size_the_data_and_the_trust(browser, tmp_path):
    rng = np.random.default_rng(1)
    female, male = rng.normal(20, 1, 80) + rng.normal(0, 1, (2, 80))
    table = {"female_bill": female, "male_bill": male}
    pairs = mc.MatedPairs.from_wide(table, female_trait="female_bill", male_trait="male_bill")
    models = {"matching": mc.Matching(), "random": mc.Matching(alpha=0)}
    results = {name: mc.mle(model, pairs, **RUN) for name, model in models.items()}
    answer = mc.conclude(results, progress=False)
    show(browser, mc.report(results, tmp_path / "report.html", progress=False), LAPTOP)
    for selector, words in {
        "h1": answer.headline,
        ".size": "95% interval",
        ".amount": "80 pairs",
        ".verdict": answer.trust_text,
        ".answer figure": "",
    }.items():
        [text], [bottom] = each(browser, selector, "one.innerText"), bottoms(browser, selector)
        assert words in text and bottom < LAPTOP[1]
    [technical] = bottoms(browser, ".technical")
    assert technical > max(bottoms(browser, ".answer"))
    assert "BIC" in each(browser, ".technical ~ .scroll th", "one.textContent")


def test_headings_are_plain_and_the_frame_keeps_its_own():
    table = pd.DataFrame({"elpd_diff": [-1.0, 0], "lower": [-2, np.nan], "upper": [np.inf, np.nan]})
    [grid] = grids(table.assign(my_column="a"))
    assert {column.heading: column.cells for column in grid.columns} == {
        "gap from the best": ["−1", "0"],
        "95% interval": ["−2 to ∞", "–"],
        "my_column": ["a", "a"],
    }
    assert list(table) == ["elpd_diff", "lower", "upper"]


def test_a_note_is_not_repeated_and_a_blank_column_is_left_out():
    [grid] = grids(pd.DataFrame({"level": "", "note": ["fixed", "fixed", "", "", "fixed"]}))
    assert [column.cells for column in grid.columns] == [["fixed", "as above", "", "", "fixed"]]


@pytest.mark.parametrize("width", [1, MOST_COLUMNS, MOST_COLUMNS + 1, 40])
def test_a_wide_table_is_split_and_loses_no_column(width):
    table = pd.DataFrame(np.arange(width)[None], pd.Index(["row"], name="rule"))
    parts = grids(table)
    assert all(len(part.columns) <= MOST_COLUMNS for part in parts)
    assert all(part.labels[0].cells == ["row"] for part in parts)
    assert [c.cells[0] for part in parts for c in part.columns] == list(map(str, range(width)))
