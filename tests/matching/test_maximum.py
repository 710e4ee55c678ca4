import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import matechoice as mc
from matechoice.inference.matching.bootstrap import MOST_REPLICATES, maxima, simulate_samples
from matechoice.inference.matching.likelihood import joined
from matechoice.inference.matching.maximum import maximize_all
from matechoice.inference.matching.reported import parameters_of
from matechoice.models.matching.layout import Layout
from matechoice.simulators.matching import draw_pairs

from . import plain
from .studies import ALONE, GROUPS, HIDDEN, OPPOSITE, PLAIN, TRAITS, TRIALS, simulate

pytestmark = pytest.mark.xdist_group("matching")

NAMES = {"mu_x": "female_mean", "mu_y": "male_mean", "sigma_x": "female_sd", "sigma_y": "male_sd"}
CUT = stats.chi2.ppf(0.95, 1)


def labelled(values, group=""):
    found = {}
    for key, value in values.items():
        is_group = isinstance(value, dict)
        found |= labelled(value, f"[{key}]") if is_group else {NAMES.get(key, key) + group: value}
    return found


@pytest.mark.parametrize(
    "case",
    [f"jay_{name}" for name in ("oak", "pine", "pooled", "shared")]
    + [f"penguin_bill_{name}" for name in ("pooled", "adelie", "chinstrap", "gentoo")],
)
def test_the_reference_values(shared, jays, penguins, case):
    expected = json.loads((shared / "pairs" / "references.json").read_text())["cases"][case]
    name = case.rpartition("_")[2]
    if case.startswith("penguin"):
        data = penguins(name.title().replace("Pooled", ""))
    else:
        data = jays(group=None if name == "pooled" else "habitat")
        if name in data.groups:
            data = data.subset([codes == data.groups.index(name) for codes in data.codes])
            data = replace(data, groups=())
    full, null = mc.mle(mc.Matching(), data), mc.mle(mc.Matching(alpha=0), data)
    assert full.log_likelihood == pytest.approx(expected["loglik"], abs=1e-4)
    assert mc.likelihood_ratio(null, full).statistic == pytest.approx(expected["lrt"], abs=1e-4)
    comparisons = [(full, expected)]
    if "means_if_delta_is_zero" in expected:
        assert full.summary().loc[["delta", "male_mean"], "estimate"].isna().all()
        comparisons.append((mc.mle(mc.Matching(delta=0), data), expected["means_if_delta_is_zero"]))
    for estimate, values in comparisons:
        for label, value in labelled(values["estimate"]).items():
            assert estimate.estimates[label] == pytest.approx(value, abs=1e-4)
        for label, se in labelled(values["se"]).items():
            assert se is None or estimate.se[label] == pytest.approx(se, rel=0.01)


def test_the_pooled_jays_fail_the_test_of_fit(jays):
    test = mc.goodness_of_fit(mc.mle(mc.Matching(), jays()))
    assert test.statistic == pytest.approx(13.5, abs=0.05) and test.null_distribution == {3: 1}


@pytest.mark.parametrize(
    ("alpha", "delta", "last_digit", "printed"),
    [
        (0.41, 0.41, 0.01, (-0.097, 0.92)),
        (0.16, 1.39, 0.01, (0.58, 2.20)),
        (0.58, 0.57, 0.01, (0.14, 1.00)),
        (0.0048, 6.07, 0.0001, (1.38, 10.76)),
        (0.0027, -14.15, 0.0001, (-20.40, -7.9)),
    ],
)
def test_the_papers_tolerance_intervals_follow_from_its_tables(alpha, delta, last_digit, printed):
    found = mc.tolerance(mc.mle(mc.Matching(alpha, delta), PLAIN)).iloc[0]
    rounding = 0.01 + found["half_width"] * last_digit / alpha / 4
    assert (found["from"], found["to"]) == pytest.approx(printed, abs=rounding)


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e3, 0), (1, 1e7)])
def test_units_do_not_matter(scale, shift):
    arrays = PLAIN.female, PLAIN.male, PLAIN.single_females, PLAIN.single_males
    moved = mc.MatedPairs.from_arrays(*(x * scale + shift for x in arrays))
    before, after = (mc.mle(mc.Matching(), data).summary() for data in (PLAIN, moved))
    for name, power in {"alpha": -2, "delta": 1, "strength": 0, "male_sd": 1}.items():
        np.testing.assert_allclose(after.loc[name], before.loc[name] * scale**power, rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_no_other_optimiser_climbs_higher(seed):
    rng = np.random.default_rng(seed)
    sds, singles = rng.lognormal(0, 1, 2), rng.choice([0, 3, 30], 2)
    alpha = rng.choice([0, 0.3, 10]) / (sds**2).sum()
    data = mc.simulate_pairs(
        alpha=alpha, delta=rng.normal(), sds=sds, pairs=12, singles=singles, seed=seed
    )
    from benchmarks.matching.baselines import by_hand, negative_log_likelihood

    arguments = by_hand, data.female, data.male, data.single_females, data.single_males
    bounds = [(0, None), *[(None, None)] * 3, *[(1e-3, None)] * 2]
    other = optimize.minimize(
        negative_log_likelihood, [alpha + 0.01, 0, 0, 0, *sds], arguments, bounds=bounds
    )
    estimate = mc.mle(mc.Matching(), data)
    assert estimate.details["converged"] and estimate.log_likelihood > -other.fun - 1e-4


@pytest.mark.parametrize(
    ("model", "data", "name"),
    [
        *((mc.Matching(), PLAIN, name) for name in ("alpha", "delta", "female_mean", "male_sd")),
        (mc.Matching(), ALONE, "alpha"),
        (mc.Matching(), GROUPS, "delta"),
        (mc.Matching(classes=2), HIDDEN, "alpha"),
        (mc.Directional(), PLAIN, "slope"),
        (mc.Matching(), TRIALS, "gamma"),
    ],
)
def test_a_profile_interval_ends_where_fixing_the_parameter_is_rejected(model, data, name):
    estimate = mc.mle(model, data, progress=False)
    for limit in estimate.interval(name):
        held = mc.mle(replace(model, **{name: limit}), data, progress=False)
        assert 2 * (estimate.log_likelihood - held.log_likelihood) == pytest.approx(CUT, abs=1e-3)


def test_the_profile_of_strength_and_of_a_separate_group():
    known = mc.mle(mc.Matching(female_sd=1, male_sd=2), PLAIN)
    assert known.interval("strength") == pytest.approx(
        np.multiply(known.interval("alpha"), 5), rel=1e-4
    )
    separate = mc.mle(mc.Matching(pooling="separate"), GROUPS)
    alone = mc.mle(mc.Matching(), GROUPS.subset([codes == 1 for codes in GROUPS.codes]))
    assert separate.interval("delta[2]") == pytest.approx(alone.interval("delta"), rel=1e-4)
    gap = mc.contrast(separate, "2", "3").loc["alpha"]
    assert gap.estimate == pytest.approx(alone.estimates["alpha"] - separate.estimates["alpha[3]"])
    assert gap.se == pytest.approx(np.hypot(alone.se["alpha"], separate.se["alpha[3]"]), rel=1e-4)


def test_with_no_preference_delta_is_undefined():
    estimate = mc.mle(mc.Matching(), OPPOSITE)
    table = estimate.summary()
    assert table.loc["alpha", "estimate"] == 0 == table.loc["alpha", "lower"]
    assert np.isnan(table.loc["delta", "estimate"]) and "undefined" in table.loc["delta", "note"]
    assert mc.score(estimate, OPPOSITE).sum() == pytest.approx(estimate.log_likelihood)
    assert mc.mle(mc.Matching(disassortative=True), OPPOSITE).interval("alpha")[1] < 0


def test_pairs_too_alike_for_their_spreads_have_no_finite_maximum():
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    estimate = mc.mle(mc.Matching(), mc.MatedPairs.from_arrays(x, 2 * x + noise))
    table = estimate.summary()
    assert table.loc[["male_sd", "strength"], "note"].str.contains("no finite maximum").all()
    assert not mc.check(estimate).summary().loc["maximum is finite", "ok"]


@pytest.mark.parametrize(
    ("null", "full", "data", "distribution"),
    [
        (mc.Matching(alpha=0), mc.Matching(), PLAIN, {1: 0.5, 2: 0.5}),
        (mc.Matching(alpha=0), mc.Matching(), ALONE, {0: 0.5, 1: 0.5}),
        (mc.Matching(alpha=0), mc.Matching(), TRIALS, {1: 0.5, 2: 0.5}),
        (mc.Matching(alpha=0), mc.Matching(), TRAITS, {2: 0.25, 3: 0.5, 4: 0.25}),
        (mc.Matching(alpha={"trait 1": 0}), mc.Matching(), TRAITS, {1: 0.5, 2: 0.5}),
        (mc.Matching(delta=0), mc.Matching(), PLAIN, {1: 1}),
        (mc.Matching(), mc.Matching(pooling="separate"), GROUPS, {4: 1}),
        (mc.Matching(alpha=0), mc.Directional(), PLAIN, {1: 1}),
        (mc.Directional(), mc.FixedOptimum(), PLAIN, {0: 0.5, 1: 0.5}),
        (mc.Directional(), mc.Matching(), PLAIN, None),
        (mc.Matching(delta=0, alpha=1), mc.Matching(delta=1), PLAIN, None),
        (mc.Matching(delta=0), mc.Matching(), ALONE, None),
        (mc.Matching(), mc.Matching(classes=2), HIDDEN, None),
    ],
)
def test_the_null_distribution(null, full, data, distribution):
    estimates = [mc.mle(model, data, progress=False) for model in (null, full)]
    if distribution is None:
        with pytest.raises(mc.InputError, match="Use compare"):
            mc.likelihood_ratio(*estimates)
    else:
        assert mc.likelihood_ratio(*estimates).null_distribution == distribution


def test_a_small_sample_gets_the_p_value_of_the_exact_test_of_correlation():
    for seed in range(10):
        data = mc.simulate_pairs(alpha=0.3, pairs=12, seed=seed)
        null, full = (mc.mle(mc.Matching(alpha), data) for alpha in (0, None))
        exact = stats.pearsonr(data.female[:, 0], data.male[:, 0], alternative="greater")
        if exact.statistic > 0 and "strength" not in full.unidentified:
            test = mc.likelihood_ratio(null, full)
            assert test.p_value == pytest.approx(
                stats.chi2.sf(test.statistic * test.correction, 1) / 2
            )
            # It rests on a mean of ratios whose variance is 5 times their squared mean.
            needed = stats.chi2.isf(2 * exact.pvalue, 1) / test.statistic
            assert test.correction == pytest.approx(needed, rel=3 * (5 / MOST_REPLICATES) ** 0.5)
            assert test.correction < 1


def test_simulated_moments_are_those_of_simulated_rows():
    data = simulate(alpha=[0.2, 0.1], correlation=0.5, pairs=9, singles=(2, 0))
    truth, rng = parameters_of(mc.mle(mc.Matching(), data)), np.random.default_rng(0)
    samples = simulate_samples(truth, data.sample, np.zeros(1, dtype=int), 2000, rng)
    rows = draw_pairs(truth.thinned(2000), data.codes, rng)
    for moments, values in zip((samples.pairs, samples.singles[0]), rows, strict=False):
        centred = values - values.mean(axis=1, keepdims=True)
        for ours, theirs in [
            (moments.mean[:, -1], values.mean(axis=1)[:, -1]),
            (moments.scatter[:, 0, -1], (centred[..., 0] * centred[..., -1]).sum(axis=1)),
            (moments.scatter[:, -1, -1], (centred[..., -1] ** 2).sum(axis=1)),
        ]:
            assert stats.ks_2samp(ours, theirs).pvalue > 1e-3


@pytest.mark.parametrize("pooling", ["shared", "separate"])
def test_data_sets_side_by_side_reach_the_maximum_of_each(pooling):
    model = mc.Matching(pooling=pooling)
    studies = [simulate(alpha=0.2, pairs=12, singles=6, shifts=[0, 3], seed=n) for n in range(6)]
    found = maxima(Layout(model, studies[0]), joined([study.sample for study in studies]))
    alone = [mc.mle(model, study) for study in studies]
    np.testing.assert_allclose(found, [estimate.log_likelihood for estimate in alone])
    for ours, theirs in zip(maximize_all(model, studies, range(6)), alone, strict=True):
        pd.testing.assert_frame_equal(ours.summary(), theirs.summary(), rtol=1e-3)


def test_small_groups_get_no_interval_from_the_maximum():
    estimate = mc.mle(mc.Matching(), simulate(alpha=0.25, pairs=10, singles=0, shifts=range(20)))
    row = estimate.summary().loc["alpha"]
    assert row[["se", "lower", "upper"]].isna().all() and "too small" in row["note"]
    assert not mc.check(estimate).ok


def test_arguments_are_taken_as_they_are_meant():
    with pytest.raises(mc.InputError, match=r"level is a confidence level, such as 0\.95"):
        mc.power(alpha=0.1, pairs=20, level=0.05)
    data = mc.simulate_pairs(mc.Matching(0, female_mean=23, male_sd=4), pairs=400, seed=1)
    assert data.female.mean() == pytest.approx(23, abs=4 / 400**0.5)
    assert data.male.std() == pytest.approx(4, abs=4 * 4 / 800**0.5)
    with pytest.raises(mc.InputError, match="means= says otherwise"):
        mc.simulate_pairs(mc.Matching(0, female_mean=23), means=(1, 2), pairs=10)
    # Two traits have 14 moments in pairs and 5 in each sex's singles, and this model 12 parameters.
    one_fixed = mc.mle(mc.Matching(alpha={"trait 2": 0}), TRAITS)
    assert mc.goodness_of_fit(one_fixed).null_distribution == {24 - 12: 1.0}


def test_trials_agree_with_a_direct_optimisation_and_recover_the_truth():
    data = mc.simulate_trials(alpha=0.3, delta=0.5, gamma=0.7, trials=5000, seed=2)
    estimate = mc.mle(mc.Matching(), data)
    direct = optimize.minimize(
        lambda point: -plain.trials_log_likelihood(data, *point),
        [0.2, 0, 0.5],
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-9},
    )
    np.testing.assert_allclose(estimate.estimates, direct.x, atol=1e-5)
    assert (abs(estimate.estimates - [0.3, 0.5, 0.7]) < 4 * estimate.se).all()
    assert estimate.predict().probability.mean() == pytest.approx(data.mated.mean(), abs=0.01)


def test_recovery_finds_little_bias_and_honest_intervals():
    def study(seed):
        return simulate(alpha=0.2, delta=1.5, pairs=400, singles=400, seed=seed)

    options = {"truth": {"alpha": 0.2, "delta": 1.5}, "seed": 1, "cores": 1, "progress": False}
    table = mc.recovery(study, mc.Matching(), replicates=200, **options)
    assert (abs(table.bias) < 4 * table.bias_se).all()
    assert (abs(table.coverage - 0.95) < 4 * np.sqrt(0.95 * 0.05 / 200)).all()
    wrong = mc.recovery(
        study, mc.Matching(delta=-2), **options | {"truth": {"alpha": 0.2}}, replicates=20
    )
    assert wrong.coverage["alpha"] == 0


def test_a_large_sample_is_searched_in_part_and_fitted_whole():
    data = simulate(alpha=0.2, pairs=2000, singles=500, shifts=[0, 6], hidden=True)
    estimate = mc.mle(mc.Matching(classes=2), data, progress=False)
    assert estimate.log_likelihood == pytest.approx(mc.score(estimate, data).sum())
    assert abs(estimate.estimates["alpha"] - 0.2) < 4 * estimate.se["alpha"]


def test_twelve_classes_are_all_found():
    data = mc.simulate_pairs(alpha=0.25, pairs=15, shifts=range(0, 96, 8), hidden=True, seed=1)
    estimate = mc.mle(mc.Matching(classes=12), data, progress=False)
    assert (mc.membership(estimate).idxmax(axis=1) == np.repeat(range(1, 13), 15)).all()


@pytest.mark.parametrize("seed", range(4))
def test_names_and_units_change_only_labels_and_scales(seed):
    rng = np.random.default_rng(seed)
    data = simulate(alpha=0.3, delta=1, shifts=[0, 2], seed=seed)
    shift, scale = rng.uniform(-1e4, 1e4), 10 ** rng.uniform(-4, 4)
    names = "female", "male", "single_females", "single_males"
    other = replace(
        data,
        groups=tuple(rng.permutation(["alpha", "x_share", "delta]", "chain"])[:2].tolist()),
        columns=(("pair_share",), ("female_sd",)),
        **{name: (shift + getattr(data, name)) * scale for name in names},
    )
    before, after = (mc.mle(mc.Matching(pooling="separate"), x).summary() for x in (data, other))
    powers = np.repeat([-2, 1, 0, 1, 1, 1, 1], 2)[:, None]
    shifts = np.repeat([0, 0, 0, shift, shift, 0, 0], 2)[:, None]
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(after[columns] / scale**powers - shifts, before[columns], atol=1e-4)
