"""The shared numerical parts, each against a library or a closed form."""

import numpy as np
import pytest
import xarray as xr
from arviz_stats import loo, summary
from scipy import special, stats

from benchmarks.calibration import fractional_rank, rank_test
from matechoice.diagnostics.checks import Statistic, predictive_checks
from matechoice.diagnostics.compare import _stacking
from matechoice.inference.leave_one_out import _importance_sample
from matechoice.inference.likelihood_ratio import LikelihoodRatio
from matechoice.inference.profiles import Profiler, profile_interval, wald_interval
from matechoice.inference.summaries import summarize
from matechoice.inference.trees import as_dataset, as_tree


@pytest.mark.parametrize("n", [8, 300, 30_000])
def test_leave_one_out_is_arvizs(n):
    rng = np.random.default_rng(n)
    observed = rng.normal(size=n)
    mean = rng.normal(observed.mean(), n**-0.5, size=(4, 500))
    values = stats.norm.logpdf(observed[:40], mean[..., None])
    tree = as_tree({}, {}, posterior={"mean": mean}, log_likelihood={"y": values})
    expected = loo(tree, pointwise=True, reff=1.0).elpd_i
    # Smoothing moves each value by less than its Monte Carlo error.
    error = values.std(axis=(0, 1)) / np.sqrt(2000)
    assert np.all(abs(_importance_sample(values.reshape(2000, -1))[0] - expected) < error)


def test_leave_one_out_flags_a_heavy_tail_and_takes_a_constant():
    values = np.column_stack([-np.random.default_rng(0).exponential(2, 4000), np.full(4000, -1.5)])
    elpd, shape = _importance_sample(values)
    assert shape[0] > 0.7
    assert (elpd[1], shape[1]) == (-1.5, 0)


@pytest.mark.parametrize("unit", [1, 1e-18])
def test_the_summary_is_arvizs_in_any_units(unit):
    draws = np.random.default_rng(0).normal(size=(4, 300, 2)).cumsum(axis=1)
    dataset = as_dataset({"alpha": draws}, {"alpha": ["group"]}, {"group": ["oak", "pine"]})
    expected = summary(xr.DataTree.from_dict({"posterior": dataset}), round_to="none")
    ours = summarize(dataset * unit)
    assert list(ours.index) == ["alpha[oak]", "alpha[pine]"]
    np.testing.assert_allclose(ours[["mean", "sd"]] / unit, expected[["mean", "sd"]], rtol=1e-3)
    np.testing.assert_allclose(
        ours[["ess_bulk", "r_hat"]], expected[["ess_bulk", "r_hat"]].round({"ess_bulk": 0})
    )


def test_stacking_finds_the_mixture_that_made_the_data():
    rng = np.random.default_rng(0)
    observed = rng.normal(np.where(rng.random(5000) < 0.3, 0, 8))
    weights = _stacking(stats.norm.logpdf(observed, np.array([[0], [8], [30]])))
    np.testing.assert_allclose(weights, [0.3, 0.7, 0], atol=4 * np.sqrt(0.21 / 5000))


def test_profile_intervals():
    poisson = Profiler(lambda rate: stats.poisson.logpmf(3, rate), low=0)
    limits = profile_interval(poisson, 3, 3**0.5, poisson.log_likelihood_at(3), 0.95)
    drops = [2 * (poisson.log_likelihood_at(3) - poisson.log_likelihood_at(x)) for x in limits]
    np.testing.assert_allclose(drops, stats.chi2.ppf(0.95, 1), rtol=1e-3)
    flat = Profiler(lambda value: -(np.tanh(value - 1) ** 2), low=0)
    assert profile_interval(flat, 1, np.nan, 0, 0.95) == (0, np.inf)


def test_a_wald_interval_for_a_share_is_normal_in_logits():
    expected = special.expit(special.logit(0.04) + np.array([-1, 1]) * 1.959964 * 0.05 / 0.0384)
    np.testing.assert_allclose(wald_interval(0.04, 0.05, 0.95, is_share=True), expected, rtol=1e-6)


def test_a_mixture_of_chi_squares():
    assert LikelihoodRatio.of(2.7055, {0: 0.5, 1: 0.5}).p_value == pytest.approx(0.05, abs=1e-5)
    assert LikelihoodRatio.of(0, {0: 0.5, 1: 0.5}).p_value == 1


@pytest.mark.parametrize("count", [5, 100])
def test_predictive_checks_rarely_cry_wolf_and_can_fire_however_many_they_are(count):
    rng = np.random.default_rng(count)

    def passes(shift):
        shifts = [shift] + [0] * (count - 1)
        statistics = [Statistic("s", rng.normal(s), rng.normal(size=500), "") for s in shifts]
        return all(check.ok for check in predictive_checks(statistics))

    studies = 200
    alarms = 1 - np.mean([passes(0) for _ in range(studies)])
    assert alarms <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / studies)
    assert not passes(9)


def test_the_rank_test_passes_uniform_ranks_and_fails_a_narrow_posterior():
    rng = np.random.default_rng(0)

    def share_passing(sd, studies):
        def ranks():
            return [fractional_rank(rng.normal(0, sd, 20), rng.normal(), rng) for _ in range(300)]

        return np.mean([rank_test({"x": ranks()})["ok"].all() for _ in range(studies)])

    assert share_passing(1, 300) == pytest.approx(0.95, abs=3 * np.sqrt(0.05 * 0.95 / 300))
    assert share_passing(0.5, 10) == 0
