"""Scripts as users run them: interrupted, spawned, installed read-only, and short of memory."""

import os
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

import matechoice as mc

from .processes import python, start

ROOT = Path(mc.__file__).parent
LAYERS = ["data", "models", "simulators", "inference", "diagnostics", "cli"]
SETUP = """
import matechoice as mc
def pairs(seed):
    return mc.simulate_pairs(alpha=0.5, pairs=50, singles=50, seed=seed)
def couples(count):
    return mc.Couples.from_long(
        mc.simulate_survey(count, seed=1), couple="couple", sex="sex", scale=(0, 10)
    )
site = mc.simulate_site(60, 6000, classes=2, seed=1)
screening = mc.Screening("browse ~ spline(age_gap)", classes=2)
"""
# With the larger `n`, each would run for far longer than the test waits.
LONG_CALLS = [
    ("mc.sample(mc.Matching(classes=3), pairs(1), draws=n, cores=2)", 4, 100_000),
    ("mc.sample(screening, site, draws=n, tune=10, cores=2)", 4, 100_000),
    ("mc.recovery(pairs, mc.Matching(), truth={'alpha': 1}, replicates=n, cores=2)", 2, 1_000_000),
    ("mc.restore_couples(couples(n), [mc.AspirationThreshold()], runs=5 * n, cores=2)", 10, 2000),
    (
        "mc.compare_rules(couples(30), ['random', 'gale_shapley'], simulations=n, cores=2)",
        200,
        200_000,
    ),
]


def survivors(group):
    def is_alive(process):
        try:
            return os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE
        except (ProcessLookupError, psutil.NoSuchProcess):
            return False

    return list(filter(is_alive, psutil.process_iter()))


@pytest.mark.parametrize(("call", "few", "many"), LONG_CALLS, ids=[c[0][3:20] for c in LONG_CALLS])
def test_ctrl_c_stops_a_long_call_and_leaves_no_worker(tmp_path, call, few, many):
    code = f"""{SETUP}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
for n in ({few}, {many}):
    {call}
    print("done", n, flush=True)
"""
    process = start(code, tmp_path)
    try:
        assert process.stdout.readline() == f"done {few}\n"
        time.sleep(3)
        os.killpg(process.pid, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=120)
        assert "KeyboardInterrupt" in stderr
        assert stdout == ""
        deadline = time.monotonic() + 30
        while survivors(process.pid) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not survivors(process.pid)
    finally:
        for survivor in survivors(process.pid):
            survivor.kill()


def test_a_silent_script_gives_the_same_answers_in_spawned_processes(tmp_path):
    code = """
import multiprocessing
import matechoice as mc

def simulate(seed):
    return mc.simulate_pairs(alpha=0.5, pairs=50, singles=50, seed=seed)

def fit(data):
    return mc.sample(mc.Matching(), data, seed=1, progress=False)

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    here = fit(simulate(1))
    with multiprocessing.Pool(1) as pool:
        print(pool.apply(fit, [simulate(1)]).summary().equals(here.summary()))
    options = {"truth": {"alpha": 0.5}, "replicates": 6, "seed": 1, "progress": False}
    one, two = (mc.recovery(simulate, mc.Matching(), cores=n, **options) for n in (1, 2))
    print(one.equals(two))
"""
    ended = python(code, tmp_path)
    assert (ended.stdout.split(), ended.stderr) == (["True", "True"], "")


def read_only_installation(folder):
    package = folder / "site" / "matechoice"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, package / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ROOT.glob("__init__.py*"):
        shutil.copy(file, package)
    # Permissions do not bind root, but no one can write into a cache folder that is a file.
    for folder in [package, *filter(Path.is_dir, list(package.rglob("*")))]:
        (folder / "__pycache__").touch()
    return package


def test_a_read_only_installation_and_home_need_no_settings(tmp_path, monkeypatch):
    package = read_only_installation(tmp_path)
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "PYTENSOR_FLAGS"):
        monkeypatch.delenv(name, raising=False)
    code = """
import numpy as np, matechoice as mc
table = {"couple": [1, 1, 2, 2], "sex": list("FMFM"), "ideal_a": range(4), "self_a": range(4)}
couples = mc.Couples.from_long(table, couple="couple", sex="sex", scale=(0, 3))
mc.pair_up(couples, mc.GaleShapley(), progress=False)
mc.Prior("Normal", mu=0, sigma=1).distribution(), mc.plot
print(mc.__file__)
"""
    places = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "temporary"}
    ended = python(code, tmp_path, PYTHONPATH=package.parent, **places)
    assert (ended.stdout.startswith(str(package)), ended.stderr) == (True, "")
    assert not list((tmp_path / "temporary").glob("matechoice-*"))


def test_two_processes_compile_at_once_from_a_read_only_installation(tmp_path):
    package = read_only_installation(tmp_path)
    code = """
import numpy as np, matechoice as mc
ratings = np.random.default_rng(1).uniform(0, 10, (2, 20))
table = {"couple": np.arange(20) // 2, "sex": ["F", "M"] * 10, "ideal_a": ratings[0]}
table["self_a"] = ratings[1]
couples = mc.Couples.from_long(table, couple="couple", sex="sex", scale=(0, 10))
print(mc.__file__, mc.pair_up(couples, mc.GaleShapley(), seed=1, progress=False))
"""
    places = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    both = [start(code, tmp_path, f"{name}.py", NUMBA_CACHE_DIR="", **places) for name in "ab"]
    printed = [process.communicate() for process in both]
    later = python(code, tmp_path, NUMBA_CACHE_DIR="", **places)
    assert printed == [(later.stdout, "")] * 2
    assert later.stdout.startswith(str(package))
    assert list((tmp_path / "cache").rglob("*.nbi"))


def test_jobs_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    calls = [
        "mc.simulate_pairs(alpha=1, pairs=10**10)",
        "mc.sample(mc.Matching(classes=10**6), few)",
        "mc.sample(mc.Matching(), few, draws=10**9)",
        "mc.sample(mc.Matching(), few, draws=2_400_000)",
        "mc.simulate_site(10, 10**10)",
        "mc.mle(mc.Screening('browse ~ age_gap', classes=10**6), site)",
        "mc.mle(mc.Screening('browse ~ ' + ' + '.join(['age_gap'] * 10**5)), site)",
        "mc.mle(mc.Screening('browse ~ ' + '*'.join(f'x{i}' for i in range(40))), site)",
        "mc.mle(mc.Screening('browse ~ C(age_gap):C(bmi_gap):C(height_gap)'), site)",
        "mc.mle(mc.Screening('browse ~ poly(age_gap, 10000000)'), site)",
        "mc.mle(mc.Screening('browse ~ spline(age_gap, knots=10000000)'), site)",
        "mc.restore_couples(mc.Couples.from_long(crowd, couple='c', sex='s', scale=(0, 1)))",
        "mc.simulate_couples(mc.GaleShapley(), couples=10**9)",
        "mc.simulate_couples(mc.GaleShapley(), couples=50, market=mc.Market(size=10**6))",
        "mc.compare_rules(couples(30), simulations=10**10)",
    ]
    code = f"""{SETUP}
import resource, numpy as np, psutil
few = pairs(1)
crowd = dict(c=np.arange(200_000) // 2, s=["F", "M"] * 100_000)
crowd["ideal_a"] = crowd["self_a"] = np.linspace(0, 1, 200_000)
couples(30), mc.compare_rules
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in {calls!r}:
    try:
        eval(call)
        print("accepted")
    except mc.InputError as error:
        print(error)
"""
    messages = python(code, tmp_path).stdout.splitlines()
    for call, message in zip(calls, messages, strict=True):
        assert any(word in message for word in ("limit", "at most", " to ")), call
        assert any(map(str.isdigit, message)), call
