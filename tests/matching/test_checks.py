"""Each check fires on the fault that it is for, and its advice can be followed."""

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
STAGED = trials(alpha=0.5, delta=1)
SLIP = replace(PLAIN, single_males=np.append(PLAIN.single_males[1:], [[999.0]], axis=0))


def in_two_groups(first, second):
    joined = {
        name: np.concatenate([getattr(t, name) for t in (first, second)])
        for name in ("female", "male", "mated")
    }
    return replace(
        first, **joined, groups=("a", "b"), group=np.repeat([0, 1], 1500), ids=np.arange(3000)
    )


LEFT_SKEWED = mc.MatedPairs.from_arrays(*(1e6 - x for x in (SKEWED.female, SKEWED.male)))
OVERLAPPING = large(alpha=0, shifts=[0, 1.5], hidden=True)
MATCHING, RANDOM, TWO = mc.Matching(), mc.Matching(alpha=0), mc.Matching(classes=2)
PARTIAL = mc.Matching(pooling="partial")

# The check, the model and the data that fail it, and the model or the logarithms advised.
FAULTS = [
    ("test of fit", MATCHING, DIRECTED, mc.Directional()),
    ("mean difference within pairs", mc.Matching(delta=0), MATCHED, MATCHING),
    ("spread of differences within pairs", RANDOM, MATCHED, MATCHING),
    ("correlation within pairs", RANDOM, MATCHED, MATCHING),
    ("correlation within pairs", MATCHING, OPPOSITE, mc.Matching(disassortative=True)),
    ("mean of paired less single females", MATCHING, DIRECTED, mc.Directional()),
    ("mean of paired less single males", RANDOM, DIRECTED, mc.Directional()),
    ("spread of paired against single females", MATCHING, NARROWED, mc.FixedOptimum("male")),
    ("spread of paired against single males", mc.Directional(), MATCHED, MATCHING),
    ("skew of females", MATCHING, SKEWED, ("trait",)),
    ("skew of males", MATCHING, SKEWED, ("trait",)),
    ("skew of females", MATCHING, LEFT_SKEWED, None),
    ("skew of males", MATCHING, SLIP, None),
    ("a second mode", MATCHING, HIDDEN, TWO),
    ("a second mode", MATCHING, together(HIDDEN, HIDDEN), None),
    ("extreme values of trait", MATCHING, SLIP, None),
    ("separation of classes", TWO, OVERLAPPING, MATCHING),
    ("size of the smallest class", TWO, SLIP, MATCHING),
    (
        "differences among groups in correlation",
        MATCHING,
        together(large(alpha=0), large(alpha=1, delta=1)),
        PARTIAL,
    ),
    (
        "differences among groups in who pairs",
        MATCHING,
        together(MATCHED, large(alpha=0.3, delta=-1)),
        PARTIAL,
    ),
    ("share that mated", mc.Matching(gamma=0.2), trials(alpha=0.1), MATCHING),
    *(
        (f"{feature} {name} in matings", RANDOM, STAGED, MATCHING)
        for feature in ("mean", "spread of")
        for name in ("female trait", "male trait", "difference")
    ),
    (
        "differences among groups in best difference",
        MATCHING,
        in_two_groups(trials(alpha=0.3, delta=1), trials(alpha=0.3, delta=-1)),
        PARTIAL,
    ),
    (
        "differences among groups in strength",
        MATCHING,
        in_two_groups(trials(alpha=0.05), trials(alpha=1)),
        PARTIAL,
    ),
]


@pytest.mark.parametrize(
    ("name", "model", "data", "wanted"), FAULTS, ids=lambda x: x if isinstance(x, str) else ""
)
def test_a_check_fires_and_all_advice_can_be_followed(name, model, data, wanted):
    failed = mc.check(mc.mle(model, data, progress=False), progress=False).failed
    [check] = [check for check in failed if check.name.startswith(name)]
    assert [one.model or one.logarithms for one in check.remedies] == [wanted] * bool(wanted)
    follow([one for check in failed for one in check.remedies], model, data)


def follow(advice, model, data):
    for one in {str(one): one for one in advice}.values():
        changed = one.apply(model, data)
        assert changed != (model, data) or one.sampling
        if one.sampling or changed[0].pooling == "partial":
            assert sample(*changed, **{"draws": 20, "tune": 20} | dict(one.sampling)).n_draws
        else:
            assert np.isfinite(mc.mle(*changed, progress=False).log_likelihood)


@pytest.mark.parametrize("seed", range(12))
def test_advice_on_any_awkward_study_is_never_refused_and_never_at_odds(seed):
    rng = np.random.default_rng(seed)
    data = simulate(
        alpha=rng.choice([-0.1, 0, 0.5]),
        pairs=int(rng.choice([12, 150])),
        singles=int(rng.choice([0, 60])),
        shifts=[0, rng.choice([1.5, 6])],
        hidden=bool(rng.integers(2)),
        seed=seed,
    )
    bend = [np.exp, lambda x: -np.exp(x), np.copy][seed % 3]
    arrays = ("female", "male", "single_females", "single_males")
    data = replace(data, **{name: bend(getattr(data, name) / 3) for name in arrays})
    for model in (MATCHING, RANDOM, *[TWO] * (not data.groups)):
        failed = mc.check(mc.mle(model, data, progress=False), progress=False).failed
        advice = [one for check in failed for one in check.remedies]
        follow(advice, model, data)
        assert len({one.model.classes for one in advice if one.model} - {model.classes}) <= 1


def test_the_checks_of_convergence_fire(monkeypatch):
    data = simulate(alpha=3, pairs=6, singles=0)
    fit = sample(mc.Matching(), data, draws=50, tune=30, target_accept=0.2)
    failed = mc.check(fit).items[:3]
    assert all(not check.ok and check.remedies for check in failed)
    follow([one for check in failed for one in check.remedies], fit.model, data)
    estimate = mc.mle(mc.Matching(classes=2), HIDDEN, progress=False)
    lone = replace(estimate, details=estimate.details | {"starts_agreeing": 1})
    assert [check.name for check in mc.check(lone).failed] == ["starts that agree"]
    monkeypatch.setattr(newton, "MOST_STEPS", 1)
    assert mc.check(mc.mle(mc.Matching(), PLAIN)).failed[0].name == "search converged"


def test_a_right_model_seldom_fails():
    """At the promised rate of 10%, 40 studies give more than 11 alarms one time in 2,500."""
    studies = [simulate(alpha=0.2, pairs=30, singles=20, seed=seed) for seed in range(40)]
    assert sum(not mc.check(sample(mc.Matching(), data)).ok for data in studies) <= 11
