"""The commands check every option first, honour it, and replace nothing of another kind."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import matechoice as mc
from matechoice.cli import app
from matechoice.diagnostics.report import report  # Before the home folder is moved.
from matechoice.inference import progress

from .processes import python
from .results import FOLDER

SAVED = (FOLDER / "trials_estimate.nc").read_bytes()
PAIRS = "pairs pairs.csv --female-trait she --male-trait he"
SCREENING = "screening log.csv --chooser user --stage browse~age_gap"
COUPLES = "couples survey.csv --couple couple --sex sex --scale 0 10"
QUICK = "--draws 30 --tune 30 --chains 2 --cores 1 --seed 1"


@pytest.fixture(scope="module")
def tables():
    pairs = mc.simulate_pairs(alpha=0.5, pairs=30, seed=1)
    log = mc.simulate_site(20, 1000, classes=2, seed=1)
    return {
        "pairs.csv": pd.DataFrame({"she": pairs.female[:, 0], "he": pairs.male[:, 0]}),
        "log.csv": log.frame.rename(columns={log.chooser: "user"}),
        "survey.csv": mc.simulate_survey(20, seed=1).assign(email="a@example.org"),
    }


@pytest.fixture
def home(tmp_path, monkeypatch, tables):
    """The home folder, which is also the current one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, table in tables.items():
        table.to_csv(name, index=False)
    Path("fits").mkdir()
    for name in "ab":
        Path(f"fits/{name}.nc").write_bytes(SAVED)
    return tmp_path


@pytest.fixture
def run(home, capsys):
    def run(line):
        with pytest.raises(SystemExit) as ended:
            app.main([*line.split(), "--no-progress"])
        printed = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=printed.out, err=printed.err)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report --report fits/a.nc fits/b.nc", "would overwrite 'fits/a.nc'"),
        ("report fits/a.nc --report link.html", "would overwrite"),
        ("report fits/a.nc --report page.html", "not a matechoice report"),
        ("report fits/a.nc --cores 0", "cores"),
        (f"{PAIRS} --report ~/pairs.csv", "would overwrite"),
        (f"{PAIRS} --report survey.csv", "would overwrite"),
        (f"{PAIRS} --report new/matching.nc --save new", "pass for a saved result"),
        (f"{PAIRS} --report new --save new", "its own"),
        (f"{PAIRS} --save pairs.csv", "Cannot write"),
        (f"{PAIRS} --save ~/no/such", "Cannot write"),
        (f"{PAIRS} --draws 2", "draws"),
        (f"{PAIRS} --draws 2400000", "Lower --draws"),
        (f"{PAIRS} --target-accept 95", "target_accept"),
        (f"{PAIRS} --keep nosuch --save new", "nosuch"),
        (f"{PAIRS} --classes 0", "classes"),
        (f"{SCREENING} --classes 0", "classes"),
        (f"{SCREENING} --chains 0", "chains"),
        (f"{SCREENING} --keep age_gap", "needs --save"),
        (f"{SCREENING} --keep nosuch --save new", "nosuch"),
        (f"{COUPLES} --simulations 100", "simulations"),
        (f"{COUPLES} --checkpoint survey.csv", "as a checkpoint"),
        (f"{COUPLES} --outcome nosuch", "nosuch"),
        (f"{COUPLES} --outcome satisfaction --control nosuch", "nosuch"),
        (f"{COUPLES} --keep nosuch --save new", "nosuch"),
        (f"{COUPLES} --rule gale", "gale"),
        (f"{COUPLES} --runs 0", "runs"),
        (f"{COUPLES} --cores 0", "cores"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(home, run, monkeypatch, line, message):
    Path("link.html").symlink_to("fits/b.nc")
    Path("page.html").write_text("<!doctype html><title>My birds</title>")
    before = contents(home)
    started = SimpleNamespace(acquire=lambda **_: pytest.fail("work was started"))
    monkeypatch.setattr(progress, "_showing", started)
    ended = run(line)
    assert (ended.code, message in ended.err) == (2, True), ended.err
    assert contents(home) == before


def test_python_replaces_only_a_file_of_the_kind_that_it_writes(home):
    fit = mc.load("~/fits/a.nc")
    assert report(fit, "~/page.html", progress=False) == home / "page.html"
    pd.Series([1.0], name="rain").to_xarray().to_netcdf("rain.nc", engine="h5netcdf")
    Path("link.nc").symlink_to("pairs.csv")
    os.mkfifo("pipe")
    before = contents(home)
    for path in ("~/pairs.csv", "link.nc", "rain.nc", "pipe"):
        for write in (fit.save, lambda path: report(fit, path)):
            with pytest.raises(mc.InputError, match="would overwrite"):
                write(path)
    with pytest.raises(mc.InputError, match="not a whole saved result"):
        fit.save("page.html")
    with pytest.raises(mc.InputError, match="not a matechoice report"):
        report(fit, "fits/a.nc")
    assert contents(home) == before
    Path("reserved").touch()
    assert mc.load(fit.save("reserved")).seed == mc.load(fit.save("~/fits/b.nc")).seed


def test_saving_spares_other_files_and_says_what_it_replaced(home, run):
    Path("fits/accuracy.nc").write_text("my notes")
    line = f"{COUPLES} --rule gale_shapley --save=~/fits --keep years_together"
    assert "Replaced" not in run(line).out
    [replaced] = [line for line in run(line).out.splitlines() if line.startswith("Replaced")]
    assert "accuracy_.nc" in replaced and "survey-report.html" in replaced
    assert Path("fits/accuracy.nc").read_text() == "my notes"
    columns = mc.load("fits/accuracy_.nc").data.to_frame().columns
    assert "years_together" in columns and "email" not in columns


@pytest.mark.parametrize("line", [PAIRS, SCREENING])
def test_one_class_means_one(run, line):
    ended = run(f"{line} {QUICK} --classes 1 --json --save new --report new/page.html")
    assert {mc.load(path).model.classes for path in json.loads(ended.out)["saved"].values()} == {1}


def test_on_windows_a_pattern_of_columns_is_no_pattern_of_files(home, monkeypatch):
    given = {}
    monkeypatch.setattr(app, "app", lambda arguments, **options: given.update(options))
    app.main([])
    assert given["windows_expand_args"] is False


def test_a_pattern_of_files_is_expanded_where_the_shell_left_it(run):
    [study] = json.loads(run("report fits/*.nc --json").out)["studies"]
    assert list(study["results"]) == ["a", "b"]


def test_output_that_is_redirected_as_cp1252_loses_no_letter(home):
    Path("fits/a.nc").rename("χ−α.nc")
    code = "from matechoice.cli.app import main; main(['report', 'χ−α.nc', '--no-progress'])"
    assert "χ−α: Maximum" in python(code, home, PYTHONIOENCODING="cp1252").stdout
