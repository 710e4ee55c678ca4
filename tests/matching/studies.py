"""Simulated studies that several test files share."""

from dataclasses import replace
from functools import partial

import numpy as np

import matechoice as mc

sample = partial(mc.sample, seed=1, cores=1, progress=False)
simulate = partial(
    mc.simulate_pairs, means=(10, 9), sds=(1, 1.5), pairs=80, singles=(50, 40), seed=1
)

PLAIN = simulate(alpha=0.2, delta=1.5)
ALONE = simulate(alpha=0.2, delta=1.5, singles=0)
OPPOSITE = simulate(alpha=-0.08, delta=1)
GROUPS = simulate(alpha=0.2, delta=1.5, shifts=[0, 2, 5])
TRAITS = simulate(alpha=[0.2, 0.1], delta=[1.5, 0], correlation=0.5)
GROUPED_TRAITS = simulate(alpha=[0.2, 0.1], delta=[1.5, 0], correlation=0.5, shifts=[0, 2])
HIDDEN = simulate(alpha=0.2, delta=1.5, shifts=[0, 6], hidden=True)
HIDDEN_TRAITS = simulate(alpha=[0.2, 0.1], correlation=0.3, shifts=[0, 5], hidden=True, pairs=50)
TRIALS = mc.simulate_trials(alpha=0.3, delta=0.5, gamma=0.7, trials=400, seed=1)
GROUPED_TRIALS = replace(TRIALS, groups=("a", "b"), group=np.arange(400) % 2)

# A case of each branch of the likelihood.
OF_PAIRS = {
    "matching": (mc.Matching(), PLAIN),
    "random": (mc.Matching(alpha=0), PLAIN),
    "strict, pairs alone": (mc.Matching(delta=0), ALONE),
    "disassortative": (mc.Matching(disassortative=True), OPPOSITE),
    "directional": (mc.Directional("male"), GROUPS),
    "optimum": (mc.FixedOptimum(), TRAITS),
    "separate": (mc.Matching(pooling="separate"), GROUPED_TRAITS),
    "partial": (mc.Matching(pooling="partial"), GROUPS),
    "by trait": (mc.Matching(alpha={"trait 2": 0}, male_sd={"trait 1": 1.5}), TRAITS),
    "classes": (mc.Matching(classes=2), HIDDEN_TRAITS),
}
OF_TRIALS = {
    "trials": (mc.Matching(), TRIALS),
    "trials, partial": (mc.Matching(pooling="partial"), GROUPED_TRIALS),
}
CASES = OF_PAIRS | OF_TRIALS


def together(*studies):
    """Studies of one trait as the groups of one."""
    parts = [[np.hstack(part) for part in study.parts] for study in studies]
    pairs, females, males = map(np.vstack, zip(*parts, strict=True))
    sizes = np.array([study.sizes for study in studies]).T
    return replace(
        mc.MatedPairs.from_arrays(*pairs.T, females, males),
        groups=tuple("abcdefgh"[: len(studies)]),
        codes=tuple(np.repeat(np.arange(len(studies)), size) for size in sizes),
    )
