"""Models that cannot be made, or that the data cannot support."""

from dataclasses import replace

import numpy as np
import pytest

import matechoice as mc

from .studies import ALONE, GROUPS, PLAIN, TRAITS, TRIALS, sample, simulate, together

pytestmark = pytest.mark.xdist_group("matching")

arrays = mc.MatedPairs.from_arrays
X, Y = PLAIN.female, PLAIN.male


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": "strong"}, "alpha must be a number, a Prior"),
        ({"delta": np.nan}, "delta must be a finite number"),
        ({"male_sd": 0}, "male_sd must be above 0"),
        ({"gamma": 1.5}, "probability"),
        ({"pooling": "partail"}, "Did you mean 'partial'"),
        ({"classes": 13}, "limit is 12"),
        ({"classes": 2, "male_mean": 3}, "a mean cannot be fixed"),
        ({"disassortative": True, "alpha": 1}, "disassortative"),
        ({"alpha_spread": 1}, 'need pooling="partial"'),
    ],
)
def test_a_bad_specification(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.Matching(**options)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (mc.Matching(), arrays(X[:4], Y[:4]), "Too few pairs: 4, .* at least 5"),
        (mc.Matching(), arrays([], []), "Too few pairs: 0"),
        (mc.Matching(), arrays(X * 0 + 0.1, Y, traits="bill"), "'bill' is 0.1 for every female"),
        (mc.Matching(), arrays(X, X + 2), "same in every pair"),
        (
            mc.Matching(),
            arrays(X * [1, 2], Y * [1, 2]),
            "'trait 1' and 'trait 2' are exact functions",
        ),
        (mc.Matching(), together(PLAIN, arrays([1, 2], [3, 5])), "Too few females: 2 in group 'b'"),
        (mc.Matching(pooling="separate"), together(PLAIN, arrays(X[:4], Y[:4])), "4 in group 'b'"),
        (mc.Matching(pooling="separate"), PLAIN, "needs several groups"),
        (mc.Matching(classes=2), GROUPS, "cannot be combined with known groups"),
        (mc.Matching(disassortative=True), TRAITS, "one trait"),
        (mc.Matching(alpha={"trait 3": 0}), TRAITS, "cannot be 'trait 3'"),
        (mc.Matching(gamma=1), PLAIN, "needs MatingTrials"),
        (mc.Matching(alpha=-1, female_sd=1, male_sd=1), PLAIN, r"above −1/\(2V\)"),
        (mc.Directional(), ALONE, "needs single males"),
        (mc.FixedOptimum("male"), simulate(alpha=0, singles=(0, 9)), "needs single females"),
        (mc.Directional(), TRIALS, "Directional choice.* MatingTrials"),
        (mc.Matching(classes=2), TRIALS, "classes=.* MatingTrials"),
        (mc.Matching(male_sd=1), TRIALS, "mean or SD.* MatingTrials"),
        (mc.Matching(), replace(TRIALS, mated=np.ones(400, dtype=bool)), "Every trial"),
        (
            mc.Matching(),
            simulate(alpha=[0] * 20, shifts=range(7)),
            "parameters, and the limit is 3,000",
        ),
        (mc.Matching(), [1, 2], "data must be MatedPairs"),
    ],
)
@pytest.mark.parametrize("verb", [mc.mle, sample])
def test_a_model_that_the_data_cannot_support(verb, model, data, message):
    with pytest.raises(mc.InputError, match=message):
        verb(model, data)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (mc.Prior("Uniform", lower=-2, upper=-1), "no weight"),
        (mc.Prior("Poisson", mu=1), "discrete"),
    ],
)
def test_a_prior_that_alpha_cannot_have(prior, message):
    with pytest.raises(mc.InputError, match=message):
        sample(mc.Matching(alpha=prior), PLAIN)


def test_verbs_that_do_not_apply():
    estimate, alone, grouped = (mc.mle(mc.Matching(), data) for data in (PLAIN, ALONE, GROUPS))
    bill = mc.mle(mc.Matching(), arrays(X, Y, traits="bill"))
    assert bill.predict(arrays(X, Y, traits="Bill")).equals(bill.predict(arrays(X, Y)))
    for call, message in [
        (lambda: mc.mle(mc.Matching(pooling="partial"), GROUPS), "no maximum likelihood"),
        (lambda: sample(mc.Matching(), GROUPS, draws=2_000_000), "draws over all chains"),
        (lambda: mc.membership(estimate), "latent classes"),
        (lambda: mc.contrast(grouped, "1", "2"), "share one preference"),
        (lambda: mc.tolerance(mc.mle(mc.Directional(), PLAIN)), "no best partner"),
        (lambda: mc.tolerance(PLAIN), "result must be a Fit or an Estimate"),
        (lambda: mc.goodness_of_fit(alone), "Nothing is left to test"),
        (lambda: mc.score(alone, PLAIN), "cannot score singles"),
        (lambda: mc.score(estimate, TRIALS), "needs MatedPairs"),
        (lambda: mc.score(estimate, TRAITS), "must have the traits"),
        (lambda: bill.predict(arrays(X, Y, traits="tarsus")), "must have the traits 'bill'"),
        (lambda: grouped.predict(PLAIN), "both with group="),
        (lambda: grouped.predict(together(PLAIN)), "no group 'a'"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": None}, "Give alpha="),
        ({"alpha": -0.2}, r"above −1/\(2V\)"),
        ({"sds": (1, 0)}, "sds above 0"),
        ({"means": 3}, r"\(female, male\)"),
        ({"alpha": [1, 1], "delta": [1, 2, 3]}, "one number for each trait"),
        ({"alpha": [1, 1], "correlation": 1.2}, "not possible"),
        ({"pairs": 10**9}, "limit"),
        ({"singles": -1}, "whole number"),
        ({"alpha": None, "rule": mc.Directional()}, "as a number"),
    ],
)
def test_a_simulation_that_is_impossible(options, message):
    with pytest.raises(mc.InputError, match=message):
        simulate(**{"alpha": 1} | options)
