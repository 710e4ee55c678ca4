"""What users saved with a release opens whole, on any Python."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import matechoice as mc
from matechoice.cli.app import main

from .results import FOLDER, KINDS

RELEASED = sorted(Path(__file__).parent.glob("format_*/*.nc"))
each_file = pytest.mark.parametrize("path", RELEASED, ids=lambda p: f"{p.parent.name}/{p.stem}")


def test_the_current_format_has_a_file_of_each_kind():
    assert {path.stem for path in FOLDER.glob("*.nc")} == set(KINDS)


@each_file
def test_the_summary_is_the_one_that_was_saved_and_survives_saving_again(path, tmp_path):
    result = mc.load(mc.load(path).save(tmp_path / "again.nc"))
    expected = pd.read_csv(path.with_suffix(".csv"))
    found = pd.read_csv(io.StringIO(result.summary().to_csv()))
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-4)
    assert "<img" not in result._repr_html_()


def test_the_command_reports_on_a_mix_of_families(tmp_path, capsys):
    files = [str(FOLDER / f"{kind}.nc") for kind in ("trials_estimate", "restoration")]
    with pytest.raises(SystemExit, match="0"):
        main(["report", *files, "--report", str(tmp_path / "mix.html"), "--json", "--no-progress"])
    printed = capsys.readouterr()
    leads = [study["lead"] for study in json.loads(printed.out)["studies"]]
    assert (leads, printed.err) == (["trials_estimate", "restoration"], "")
    assert "Part 2" in (tmp_path / "mix.html").read_text(encoding="utf-8")
