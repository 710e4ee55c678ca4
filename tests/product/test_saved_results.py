"""What users saved with a release opens whole, on any Python, and makes a report fit to share."""

import io
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from selenium import webdriver

import matechoice as mc
from matechoice.cli.app import main

from .results import FOLDER, ID, KINDS, LABELS

RELEASED = sorted(Path(__file__).parent.glob("format_*/*.nc"))
PLAIN = ("trials_estimate", "quality_fit")
each_file = pytest.mark.parametrize("path", RELEASED, ids=lambda p: f"{p.parent.name}/{p.stem}")
pytestmark = pytest.mark.xdist_group("saved results")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium's driver is not installed")
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
    ):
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


def test_the_current_format_has_a_file_of_each_kind():
    assert {path.stem for path in FOLDER.glob("*.nc")} == set(KINDS)


@each_file
def test_the_summary_is_the_one_that_was_saved_and_survives_saving_again(path, tmp_path):
    result = mc.load(mc.load(path).save(tmp_path / "again.nc"))
    expected = pd.read_csv(path.with_suffix(".csv"))
    found = pd.read_csv(io.StringIO(result.summary().to_csv()))
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-4)
    assert "<img" not in result._repr_html_()


@each_file
def test_a_report_names_no_individual_and_keeps_labels_as_text(path, report_of):
    page = re.sub(r"base64,[^\"]+", "", report_of(path).read_text(encoding="utf-8"))
    assert ID not in page
    assert LABELS[0] not in page
    assert path.stem in (*PLAIN, "rule_fit") or "&lt;img src=x" in page


@each_file
def test_a_browser_shows_a_report_with_no_error_and_no_request(path, report_of, browser):
    page = report_of(path).as_uri()
    for width, height in ((1280, 800), (360, 740)):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get_log("performance")
        browser.get(page)
        events = [json.loads(line["message"])["message"] for line in browser.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        urls = {event["request"]["url"] for event in sent}
        assert {url for url in urls if not url.startswith("data:")} == {page}
        assert browser.get_log("browser") == []
        measure = browser.execute_script
        assert measure("return Math.min(...[...document.images].map(i => i.naturalWidth))") > 500
        assert measure("return document.documentElement.scrollWidth") <= width
        opening = "[...document.querySelectorAll('.answer h1, .answer .verdict')].pop()"
        assert measure(f"return {opening}.getBoundingClientRect().bottom") < height


def test_the_command_reports_on_a_mix_of_families(tmp_path, capsys):
    files = [str(FOLDER / f"{kind}.nc") for kind in ("trials_estimate", "restoration")]
    with pytest.raises(SystemExit, match="0"):
        main(["report", *files, "--report", str(tmp_path / "mix.html"), "--json", "--no-progress"])
    printed = capsys.readouterr()
    leads = [study["lead"] for study in json.loads(printed.out)["studies"]]
    assert (leads, printed.err) == (["trials_estimate", "restoration"], "")
    assert "Part 2" in (tmp_path / "mix.html").read_text(encoding="utf-8")
