"""Each check fires on the fault that it is for, and its advice names the model to try."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import matechoice as mc
from matechoice.inference import newton

from .studies import HIDDEN, OPPOSITE, PLAIN, sample, simulate, together

pytestmark = pytest.mark.xdist_group("matching")

large = partial(simulate, pairs=400, singles=400)
trials = partial(mc.simulate_trials, gamma=0.8, trials=1500, seed=1)

MATCHED, DIRECTED = large(alpha=0.3, delta=3), large(mc.Directional(slope=0.6))
NARROWED = large(mc.FixedOptimum("male", alpha=1, optimum=10))
SKEWED = mc.MatedPairs.from_arrays(np.exp(PLAIN.female), np.exp(PLAIN.male / 2))
SLIP = replace(PLAIN, single_males=np.append(PLAIN.single_males[1:], [[999.0]], axis=0))


def in_two_groups(first, second):
    joined = {
        name: np.concatenate([getattr(t, name) for t in (first, second)])
        for name in ("female", "male", "mated")
    }
    return replace(
        first, **joined, groups=("a", "b"), group=np.repeat([0, 1], 1500), ids=np.arange(3000)
    )


FAULTS = [
    ("test of fit", mc.Matching(), DIRECTED, "Directional()"),
    ("mean difference within pairs", mc.Matching(delta=0), MATCHED, "delta free"),
    ("spread of differences within pairs", mc.Matching(alpha=0), MATCHED, "alpha and delta"),
    ("correlation within pairs", mc.Matching(alpha=0), MATCHED, "Try Matching()"),
    ("correlation within pairs", mc.Matching(), OPPOSITE, "disassortative=True"),
    ("mean of paired less single females", mc.Matching(), DIRECTED, "Directional()"),
    ("mean of paired less single males", mc.Matching(alpha=0), DIRECTED, "Directional()"),
    ("spread of paired against single females", mc.Matching(), NARROWED, "FixedOptimum()"),
    ("spread of paired against single males", mc.Directional(), MATCHED, "Matching()"),
    ("skew of females", mc.Matching(), SKEWED, "logarithm"),
    ("skew of males", mc.Matching(), SKEWED, "logarithm"),
    ("a second mode", mc.Matching(), HIDDEN, "classes=2"),
    ("most extreme measurement", mc.Matching(), SLIP, "999"),
    (
        "separation of classes",
        mc.Matching(classes=2),
        large(alpha=0, shifts=[0, 1.5], hidden=True),
        "overlap",
    ),
    ("size of the smallest class", mc.Matching(classes=2), SLIP, "outliers"),
    (
        "differences among groups in correlation",
        mc.Matching(),
        together(large(alpha=0), large(alpha=1, delta=1)),
        "partial",
    ),
    (
        "differences among groups in who pairs",
        mc.Matching(),
        together(MATCHED, large(alpha=0.3, delta=-1)),
        "partial",
    ),
    ("share that mated", mc.Matching(gamma=0.2), trials(alpha=0.1), "Matching()"),
    *(
        (
            f"{feature} {name} in matings",
            mc.Matching(alpha=0),
            trials(alpha=0.5, delta=1),
            "Matching()",
        )
        for feature in ("mean", "spread of")
        for name in ("female trait", "male trait", "difference")
    ),
    (
        "differences among groups in best difference",
        mc.Matching(),
        in_two_groups(trials(alpha=0.3, delta=1), trials(alpha=0.3, delta=-1)),
        "partial",
    ),
    (
        "differences among groups in strength",
        mc.Matching(),
        in_two_groups(trials(alpha=0.05), trials(alpha=1)),
        "partial",
    ),
]


@pytest.mark.parametrize(
    ("name", "model", "data", "advice"), FAULTS, ids=lambda x: x if isinstance(x, str) else ""
)
def test_a_check_fires(name, model, data, advice):
    failed = mc.check(mc.mle(model, data, progress=False), progress=False).failed
    [check] = [check for check in failed if check.name.startswith(name)]
    assert advice in check.advice


def test_the_checks_of_convergence_fire(monkeypatch):
    data = simulate(alpha=3, pairs=6, singles=0)
    fit = sample(mc.Matching(), data, draws=50, tune=30, target_accept=0.2)
    assert not mc.check(fit).summary().ok.iloc[:3].any()
    estimate = mc.mle(mc.Matching(classes=2), HIDDEN, progress=False)
    lone = replace(estimate, details=estimate.details | {"starts_agreeing": 1})
    assert [check.name for check in mc.check(lone).failed] == ["starts that agree"]
    monkeypatch.setattr(newton, "MOST_STEPS", 1)
    assert mc.check(mc.mle(mc.Matching(), PLAIN)).failed[0].name == "search converged"


def test_a_right_model_seldom_fails():
    """At the promised rate of 10%, 40 studies give more than 11 alarms one time in 2,500."""
    studies = [simulate(alpha=0.2, pairs=30, singles=20, seed=seed) for seed in range(40)]
    assert sum(not mc.check(sample(mc.Matching(), data)).ok for data in studies) <= 11
