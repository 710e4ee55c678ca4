import numpy as np
import pytest
from scipy import stats

import matechoice as mc
from benchmarks.calibration import rank_test
from benchmarks.matching import calibration
from benchmarks.matching.baselines import by_hand, log_prior_of_means, negative_log_likelihood
from benchmarks.matching.designs import field_study
from matechoice.inference.matching import quantities
from matechoice.inference.summaries import mixing

from .studies import ALONE, CASES, HIDDEN, PLAIN, sample, simulate, together

pytestmark = pytest.mark.xdist_group("matching")

CONVERGENCE = ["largest R-hat", "smallest effective sample size", "divergences"]
HARD = {
    "pairs alone": (mc.Matching(), ALONE),
    "ten pairs": (mc.Matching(), simulate(alpha=1, pairs=10, singles=10)),
    "ten pairs alone": (mc.Matching(), simulate(alpha=1, pairs=10, singles=0)),
    "no preference": (mc.Matching(), simulate(alpha=0)),
    "very many pairs": (mc.Matching(), simulate(alpha=3, pairs=100_000)),
}


@pytest.mark.parametrize("case", CASES | HARD)
def test_the_posterior_converges(case):
    model, data = (CASES | HARD)[case]
    table = mc.check(sample(model, data), progress=False).summary()
    assert table.loc[CONVERGENCE, "ok"].all()


def test_the_posterior_is_that_of_the_row_by_row_likelihood():
    """Importance sampling, from a t distribution, of a plain likelihood times a plain prior."""
    fit = sample(mc.Matching(), PLAIN, draws=4000)
    table = fit.summary().drop("strength")
    draws = np.column_stack([fit.draws[name].to_numpy().ravel() for name in table.index])
    ess = mixing(draws.T.reshape(6, 4, -1), "mean")[0]
    # δ has a long tail where α is small, which a proposal reaches only on the scale of log α.
    draws[:, 0] = np.log(draws[:, 0])
    proposal = stats.multivariate_t(draws.mean(axis=0), 1.5 * np.cov(draws.T), df=3, seed=1)
    points = proposal.rvs(40_000)
    points = points[(points[:, 4:] > 0).all(axis=1) & (abs(points[:, 0]) < 30)]
    proposed = proposal.logpdf(points) - points[:, 0]
    points[:, 0] = np.exp(points[:, 0])
    alpha, delta, *means, female_sd, male_sd = points.T
    variance = female_sd**2 + male_sd**2
    log_weights = np.log(variance / (1 + alpha * variance) ** 2) - proposed
    log_weights += by_hand(delta, means[0] - means[1], 2 * variance**0.5)
    arrays = PLAIN.female, PLAIN.male, PLAIN.single_females, PLAIN.single_males
    everyone, sds = [np.append(arrays[s], arrays[s + 2]) for s in (0, 1)], (female_sd, male_sd)
    log_weights += log_prior_of_means(alpha, delta, means, sds, PLAIN.female, everyone)
    for sd, values in zip(sds, everyone, strict=True):
        log_weights += stats.lognorm.logpdf(sd, 1, scale=values.std())
    log_weights -= [negative_log_likelihood(point, by_hand, *arrays) for point in points]
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    expected = weights @ points
    error = np.sqrt(table.sd**2 / ess + weights**2 @ (points - expected) ** 2)
    assert (abs(table["mean"] - expected) < 4 * error).all()
    assert (error < 0.05 * table.sd).all()


def test_calibration_passes_and_a_planted_fault_fails():
    variant = calibration.VARIANTS["directional"]
    assert rank_test(calibration.ranks(*variant, 100)[0], false_alarms=0.01).ok.all()
    with calibration.counting_twice():
        ranks = np.array([list(row.values()) for row in calibration.ranks(*variant, 100)[0]])
    assert stats.binomtest(int((abs(ranks - 0.5) > 0.45).sum()), ranks.size, 0.1).pvalue < 1e-4


def test_one_seed_gives_one_answer_in_any_units_on_any_cores():
    first, second = (sample(mc.Matching(), PLAIN, cores=cores) for cores in (1, 2))
    assert first.draws.equals(second.draws)
    arrays = PLAIN.female, PLAIN.male, PLAIN.single_females, PLAIN.single_males
    microns = sample(mc.Matching(), mc.MatedPairs.from_arrays(*(1000 * x for x in arrays)))
    before, after = first.summary().loc["alpha"], microns.summary().loc["alpha"]
    assert after["mean"] * 1e6 == pytest.approx(
        before["mean"], abs=4 * before.sd * (2 / before.ess_bulk) ** 0.5
    )


def test_what_the_data_cannot_say_is_not_a_number():
    table = sample(mc.Matching(), ALONE).summary()
    assert list(table.index[table["mean"].isna()]) == ["delta", "female_mean", "male_mean"]
    assert sample(mc.Matching(delta=1), ALONE).summary()["mean"].notna().all()
    mixed = sample(mc.Matching(pooling="separate"), together(PLAIN, ALONE)).summary()
    assert list(mixed.index[mixed["mean"].isna()]) == ["delta[b]", "female_mean[b]", "male_mean[b]"]
    own = sample(mc.Matching(delta=mc.Prior("Normal", mu=1, sigma=0.1)), ALONE).summary()
    assert "prior" in own.loc["delta", "note"] and own.loc["delta", "sd"] == pytest.approx(
        0.1, rel=0.1
    )
    assert "prior" in sample(mc.Matching(), simulate(alpha=0, pairs=5000, singles=5)).notes["delta"]


def test_the_prior_is_as_documented_and_can_be_checked():
    prior = mc.sample_prior(mc.Matching(), PLAIN, draws=5000, seed=1)
    d = {name: values.to_numpy().ravel() for name, values in quantities(prior).items()}
    gap = (d["delta"] - d["female_mean"] + d["male_mean"]) / np.hypot(d["female_sd"], d["male_sd"])
    assert stats.kstest(d["strength"] / (1 + d["strength"]), "uniform").pvalue > 1e-3
    assert stats.kstest(gap / 2, "norm").pvalue > 1e-3
    assert prior.idata["prior_predictive"]["female"].shape == (1, 5000, 1, 1) and mc.check(prior).ok
    wrong_units = mc.Matching(alpha=mc.Prior("LogNormal", mu=9, sigma=1))
    assert "prior" in mc.check(mc.sample_prior(wrong_units, PLAIN, seed=1)).failed[0].advice


def test_many_small_groups_do_not_inflate_the_preference():
    rng = np.random.default_rng(0)
    studies = [field_study(rng, 0.5, 20, 10, has_singles=False) for _ in range(12)]
    options = {"draws": 200, "tune": 100, "chains": 1, "target_accept": 0.8}
    medians = [sample(mc.Matching(), data, **options).draws["alpha"].median() for data in studies]
    assert np.mean(medians) == pytest.approx(0.25, abs=4 * stats.sem(medians))
    assert 4 * stats.sem(medians) < 0.1  # A prior on the populations' means gives 0.47.


def test_partial_pooling_lies_between_shared_and_separate():
    data = together(
        *(simulate(alpha=alpha, delta=1, seed=n) for n, alpha in enumerate([0.1, 0.3, 0.9]))
    )
    gaps = [
        mc.contrast(sample(mc.Matching(pooling=p), data), "c", "a").loc["alpha"]
        for p in ("partial", "separate")
    ]
    assert 0 < gaps[0]["mean"] < gaps[1]["mean"] and gaps[0]["p_positive"] > 0.99
    assert gaps[1]["mean"] == pytest.approx(0.8, abs=4 * gaps[1]["sd"])


def test_classes_are_found_in_order_and_remove_the_bias():
    fit = sample(mc.Matching(classes=2), HIDDEN)
    alpha, members = fit.summary().loc["alpha"], mc.membership(fit)
    assert alpha["mean"] == pytest.approx(0.2, abs=4 * alpha["sd"])
    assert (members.loc["pair"].idxmax(axis=1) == np.repeat([1, 2], 80)).mean() > 0.97
    np.testing.assert_allclose(members.sum(axis=1), 1)
    expected = fit.predict().loc["pair", "expected_male"].to_numpy()
    assert (
        np.corrcoef(expected, HIDDEN.male[:, 0])[0, 1]
        > np.corrcoef(HIDDEN.female.T, HIDDEN.male.T)[0, 1]
    )


def test_the_chosen_trait_is_told_from_one_that_goes_along():
    data = mc.simulate_pairs(alpha=[0.5, 0], correlation=0.7, pairs=500, singles=250, seed=1)
    assert np.corrcoef(data.female[:, 1], data.male[:, 1])[0, 1] > 0.1
    table = sample(mc.Matching(), data).summary()
    assert table.loc["strength[trait 2]", "upper"] < 0.3 < table.loc["strength[trait 1]", "lower"]


def test_the_pooled_jays(jays):
    fits = {
        "matching": sample(mc.Matching(), jays()),
        "random": sample(mc.Matching(alpha=0), jays()),
    }
    table, checks = mc.compare(fits), mc.check(fits["matching"]).summary()
    assert table.loc["random", "elpd_diff"] == pytest.approx(-5, abs=0.5)
    assert table.loc["random", "diff_se"] == pytest.approx(2.7, abs=0.2)
    assert checks.loc[CONVERGENCE, "ok"].all() and not checks.loc["test of fit (p)", "ok"]


def test_the_penguins_hide_their_species(penguins):
    fits = {k: sample(mc.Matching(classes=k), penguins()) for k in (1, 2)}
    assert "classes=2" in mc.check(fits[1]).summary().loc["a second mode (p)", "advice"]
    assert mc.compare(fits).eval("elpd_diff < -2 * diff_se")[1]
    assert fits[2].summary().loc["alpha", "mean"] < 0.041 / 4
    for species in ("Adelie", "Chinstrap", "Gentoo"):
        fits = {alpha: sample(mc.Matching(alpha), penguins(species)) for alpha in (0, None)}
        assert mc.compare({str(k): fit for k, fit in fits.items()}).eval(
            "elpd_diff >= -2 * diff_se"
        )["0"]
