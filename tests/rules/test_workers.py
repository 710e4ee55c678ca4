"""One seed gives one answer, wherever the simulations run and whatever befalls them."""

import os
import signal
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.inference.couples.study import simulations

pytestmark = pytest.mark.xdist_group("rules_workers")

MARKET = mc.Market(size=10, markets=5, drift=mc.Prior("Uniform", lower=0, upper=0.5))


def fatal_once(flag=None):
    """A rule that kills the first worker to run it. It is a closure, so that it travels whole."""
    parent = os.getpid()

    def best_first(female_values, male_values, allowed, rng):
        if flag and os.getpid() != parent:
            try:
                Path(flag).touch(exist_ok=False)
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            except FileExistsError:
                pass
        partners = np.empty(len(female_values), int)
        partners[female_values[:, 0].argsort()] = male_values[:, 0].argsort()
        return partners

    return mc.Rule(best_first)


@pytest.fixture(scope="module")
def couples():
    return mc.simulate_couples("gale_shapley", couples=20, market=MARKET, seed=1)


@pytest.fixture(scope="module")
def compare(couples):
    def call(own=None, data=couples, **options):
        options = {"market": MARKET, "simulations": 200, "seed": 1, "cores": 1} | options
        rules = [mc.GaleShapley(), own or fatal_once()]
        return mc.compare_rules(data, rules, progress=False, **options)

    return call


@pytest.fixture(scope="module")
def alone(compare):
    return compare()


@pytest.fixture
def batches(monkeypatch):
    """The batches that are simulated, not read. Setting `stop` interrupts after that many."""

    class Batches(list):
        stop = None

    def counted(design, task):
        if len(made) == made.stop:
            raise KeyboardInterrupt
        made.append(task)
        return original(design, task)

    made, original = Batches(), simulations._batch
    monkeypatch.setattr(simulations, "_batch", counted)
    return made


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.summary(), second.summary(), check_exact=True)
    pd.testing.assert_frame_equal(first.confusion, second.confusion, check_exact=True)
    assert all(fit.idata.identical(second.fits[name].idata) for name, fit in first.fits.items())


def test_two_workers_agree_with_one_though_one_is_killed(compare, alone, tmp_path):
    assert_same(alone, compare(fatal_once(tmp_path / "killed"), cores=2))
    assert (tmp_path / "killed").exists()


def test_a_cluster_agrees_too_though_a_worker_is_killed(compare, alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=str(tmp_path),
    )
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        assert_same(alone, compare(fatal_once(tmp_path / "killed")))
    assert (tmp_path / "killed").exists()


def test_an_interrupted_run_resumes_and_extends(compare, alone, batches, tmp_path):
    batches.stop = 3
    with pytest.raises(KeyboardInterrupt):
        compare(checkpoint=tmp_path)
    batches.stop = None
    assert_same(alone, compare(checkpoint=tmp_path))
    assert len(batches) == 4
    assert compare(checkpoint=tmp_path, simulations=300).simulations == 300
    assert len(batches) == 6


def test_a_checkpoint_serves_only_the_call_that_made_it(compare, batches, tmp_path):
    first = compare(checkpoint=tmp_path, seed=None)
    batches.stop = len(batches)
    assert compare(checkpoint=tmp_path, seed=None).seed == first.seed
    usual = fatal_once().function

    def best_first(*arguments):
        return usual(*arguments)[::-1]

    changes = [
        {"seed": first.seed + 1},
        {"market": mc.Market(size=10, markets=5, drift=mc.Prior("Uniform", lower=0, upper=0.4))},
        {"data": mc.simulate_couples("gale_shapley", couples=20, market=MARKET, seed=2)},
        {"own": mc.Rule(best_first)},
        {"own": mc.Rule(usual, version=2)},
    ]
    for change in changes:
        with pytest.raises(KeyboardInterrupt):
            compare(checkpoint=tmp_path, **{"seed": first.seed} | change)
