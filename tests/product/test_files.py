import json
import os
import signal
import stat
import zlib

import h5py
import pandas as pd
import pytest
import xarray as xr

import matechoice as mc
from matechoice.cli.app import main

from .processes import python
from .results import FOLDER

SAVED = FOLDER / "matching_fit.nc"


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "fit.nc").write_bytes(SAVED.read_bytes())
    return tmp_path / "fit.nc"


def edit(path, old, new, covering_up=True):
    with h5py.File(path, "r+") as file:
        assert old in file.attrs["result"]
        file.attrs["result"] = file.attrs["result"].replace(old, new)
        if covering_up:
            file.attrs["result_crc32"] = zlib.crc32(file.attrs["result"].encode())


@pytest.mark.parametrize("share", [0, 0.0001, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_called_truncated(copy, share):
    copy.write_bytes(copy.read_bytes()[: int(share * copy.stat().st_size)])
    with pytest.raises(mc.InputError, match="truncated"):
        mc.load(copy)


def test_a_foreign_file_is_called_foreign(tmp_path):
    (tmp_path / "table.nc").write_text("female,male\n1,2\n")
    with pytest.raises(mc.InputError, match="file of another kind"):
        mc.load(tmp_path / "table.nc")
    xr.Dataset({"rain": ("day", [1.0, 2.0])}).to_netcdf(tmp_path / "rain.nc", engine="h5netcdf")
    with pytest.raises(mc.InputError, match="from another program"):
        mc.load(tmp_path / "rain.nc")
    with pytest.raises(mc.InputError, match="Cannot open"):
        mc.load(tmp_path / "absent.nc")


def test_a_newer_file_is_called_newer(copy):
    with h5py.File(copy, "r+") as file:
        file.attrs["matechoice_format"] += 1
    with pytest.raises(mc.InputError, match="newer matechoice"):
        mc.load(copy)


def test_a_damaged_draw_is_an_error_and_not_another_number(copy):
    draws = mc.load(copy).draws["alpha"].to_numpy().tobytes()
    contents = bytearray(copy.read_bytes())
    contents[contents.index(draws) + 6] ^= 1
    copy.write_bytes(contents)
    with pytest.raises(mc.InputError, match="damaged"):
        mc.load(copy)


def test_a_damaged_description_is_an_error(copy):
    edit(copy, '"seed": 1', '"seed": 7', covering_up=False)
    with pytest.raises(mc.InputError, match="damaged"):
        mc.load(copy)


@pytest.mark.parametrize("kind", ["screening_estimate", "quality_fit"])
def test_a_formula_edited_to_call_code_is_refused_and_not_run(tmp_path, kind):
    path, marker = tmp_path / "edited.nc", tmp_path / "marker"
    path.write_bytes((FOLDER / f"{kind}.nc").read_bytes())
    edit(path, " ~ ", json.dumps(f" ~ I(open({str(marker)!r}, 'w').write('')) + ")[1:-1])
    with pytest.raises(mc.InputError, match=r"refused.*not allowed"):
        mc.load(path)
    assert not marker.exists()


def test_only_our_own_classes_are_rebuilt(copy):
    edit(copy, '"Matching"', '"Counter"')
    with pytest.raises(mc.InputError, match="'Counter', which matechoice does not write"):
        mc.load(copy)


def test_a_full_disk_or_a_kill_leaves_the_earlier_file_whole(copy):
    # Past the limit on a file's size, a write fails as on a full disk, or kills the process.
    code = """
import resource, signal, matechoice as mc
fit = mc.load("fit.nc")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    fit.save("fit.nc")
except OSError:
    import os
    print(os.listdir(), flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
fit.save("fit.nc")
"""
    ended = python(code, copy.parent, check=False, PYTHONDONTWRITEBYTECODE="1")
    assert ended.stdout.strip() == "['fit.nc']"
    assert ended.returncode == -signal.SIGXFSZ
    assert copy.read_bytes() == SAVED.read_bytes()


def test_a_private_file_stays_private_and_a_link_stays_a_link(copy):
    copy.chmod(0o600)
    link = copy.with_name("link.nc")
    link.symlink_to(copy)
    mc.load(copy).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(os.stat(copy).st_mode) == 0o600


@pytest.mark.parametrize(
    "command",
    [
        ["pairs", "--female-trait", "a", "--male-trait", "b"],
        ["screening", "--chooser", "a", "--stage", "b ~ 1"],
        ["couples", "--couple", "a", "--sex", "b", "--scale", "0", "10"],
        ["report"],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize(
    ("report", "message"),
    [("absent/a.html", "Cannot write"), (".", "is a folder"), ("table.csv", "would overwrite")],
)
def test_a_bad_output_path_is_refused_before_the_input_is_read(
    tmp_path, monkeypatch, capsys, command, report, message
):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"unusable": [1]}).to_csv("table.csv")
    with pytest.raises(SystemExit, match="2"):
        main([*command, "table.csv", "--report", report])
    assert message in capsys.readouterr().err
