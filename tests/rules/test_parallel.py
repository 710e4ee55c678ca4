import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from matechoice import InputError
from matechoice.inference.checkpoints import Checkpoint, fingerprint
from matechoice.inference.parallel import run_tasks
from matechoice.inference.settings import Run


def draws(seed):
    return np.random.default_rng(seed).random(3)


def counted(calls, stop_at=None):
    def task(seed):
        if seed == stop_at:
            raise KeyboardInterrupt
        calls.append(seed)
        return draws(seed)

    return task


def test_an_interrupted_run_resumes_and_a_longer_one_extends_it(tmp_path):
    kept, calls = Checkpoint.open(tmp_path / "new" / "folder", "data"), []
    with pytest.raises(KeyboardInterrupt):
        run_tasks(counted(calls, stop_at=3), range(5), Run(0), "", kept)
    run_tasks(counted(calls), range(5), Run(0), "", kept)
    results = run_tasks(counted(calls), range(7), Run(0), "", kept)
    assert calls == list(range(7))
    np.testing.assert_array_equal(results, [draws(seed) for seed in range(7)])


def test_results_for_another_key_are_not_reused(tmp_path):
    calls = []
    for key in ("these data", "other data", "these data"):
        run_tasks(counted(calls), [0], Run(0), "", Checkpoint.open(tmp_path, key))
    assert calls == [0, 0]


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "objects"])
def test_a_damaged_file_is_made_again(tmp_path, damage):
    kept = Checkpoint.open(tmp_path)
    run_tasks(draws, [1], Run(0), "", kept)
    [path] = tmp_path.iterdir()
    whole = path.read_bytes()
    if damage == "objects":
        np.savez(path, result=np.array([{}], dtype=object))
    else:
        flipped = whole.replace(draws(1).tobytes(), draws(2).tobytes())
        path.write_bytes({"empty": b"", "cut": whole[:200], "flipped": flipped}[damage])
    np.testing.assert_array_equal(run_tasks(draws, [1], Run(0), "", kept), [draws(1)])


def test_a_checkpoint_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="as a checkpoint"):
        Checkpoint.open(tmp_path / "file")


SCRIPT = """
import numpy as np
LIMIT = 1
def helper(x):
    return x + 2
def make(weight):
    def rule(x, power=3):
        return [helper(v) * weight for v in np.abs(x) if v > LIMIT] * power + [4]
    return rule
rule = make(5)
"""


def defined(script):
    names = {"__name__": "script"}
    exec(script, names)
    return names["rule"]


@pytest.mark.parametrize("number", "12345")
def test_editing_a_function_or_what_it_uses_changes_its_fingerprint(number):
    assert fingerprint(defined(SCRIPT)) == fingerprint(defined("# A remark.\n" + SCRIPT))
    assert fingerprint(defined(SCRIPT)) != fingerprint(defined(SCRIPT.replace(number, "9")))


def test_partials_and_callable_objects_count_by_their_values():
    class Scaled:
        def __init__(self, by):
            self.by = by

        def __call__(self, x):
            return self.by * x

    for make in (Scaled, lambda by: Scaled(by).__call__, lambda by: partial(np.multiply, by)):
        assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(3))


@pytest.mark.xdist_group("rules_workers")
def test_a_task_that_always_kills_its_worker_is_given_up():
    with pytest.raises(BrokenExecutor):
        run_tasks(os._exit, [1, 1], Run(0, cores=2), "")


WAITING = """
import os, sys, time
from pathlib import Path
from matechoice.inference.parallel import run_tasks
from matechoice.inference.settings import Run

def wait(folder):
    (Path(folder) / str(os.getpid())).touch()
    time.sleep(600)

try:
    run_tasks(wait, [sys.argv[1]] * 8, Run(0, cores=2), "")
except KeyboardInterrupt:
    print("stopped", flush=True)
    input()  # Stay alive, as a notebook does.
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_no_worker(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A test runner in the background ignores Ctrl-C, and its children would too.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + WAITING
    process = subprocess.Popen([sys.executable, "-c", script, tmp_path], text=True, **pipes)
    try:
        while len(workers := list(Path(tmp_path).iterdir())) < 2:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "stopped\n"
        for worker in workers:
            with pytest.raises(ProcessLookupError):
                os.kill(int(worker.name), 0)
        assert process.communicate("\n")[1] == ""
    finally:
        process.kill()
