from functools import partial

import numpy as np
import pytest
from scipy import stats

import matechoice as mc

from . import plain

pytestmark = pytest.mark.xdist_group("matching")

WORLD = {"means": (1, 0), "sds": (1, 2)}


@pytest.mark.parametrize(
    ("rule", "accept"),
    [
        (mc.Matching(0.3, 2), partial(plain.acceptance, alpha=0.3, delta=2)),
        (mc.Matching(-0.005, 1), lambda x, y: np.exp(0.005 * (x - y - 1) ** 2 - 1)),
        (mc.Directional("male", slope=0.5), lambda x, y: np.exp(0.5 * (x - 6))),
        (mc.FixedOptimum(alpha=0.2, optimum=1), lambda x, y: np.exp(-0.2 * (y - 1) ** 2)),
    ],
)
def test_simulated_pairs_are_those_of_random_encounters(rule, accept):
    data = mc.simulate_pairs(rule, **WORLD, pairs=20_000, singles=(0, 20_000), seed=1)
    x, y = plain.pairs_by_rejection(np.random.default_rng(1), accept, 20_000, **WORLD)
    for a, b in ((1, 0), (0, 1), (1, -1), (1, 1)):
        assert stats.ks_2samp((a * data.female + b * data.male)[:, 0], a * x + b * y).pvalue > 1e-4
    assert stats.kstest(data.single_males[:, 0], stats.norm(0, 2).cdf).pvalue > 1e-4


def test_subpopulations_and_correlated_traits():
    options = {"alpha": [0, 0], "correlation": 0.6, "shifts": [0, 9], "pairs": 5000, "seed": 1}
    data, hidden = mc.simulate_pairs(**options), mc.simulate_pairs(**options, hidden=True)
    assert np.array_equal(data.female, hidden.female) and not hidden.groups
    second = data.male[data.codes[0] == 1]
    assert second.mean(axis=0) == pytest.approx([9, 9], abs=4 / 5000**0.5)
    assert np.corrcoef(second.T)[0, 1] == pytest.approx(0.6, abs=4 * 0.64 / 5000**0.5)


@pytest.mark.parametrize("alpha", [-0.05, 0.4])
def test_the_implied_correlation_and_the_expected_partner(alpha):
    data = mc.simulate_pairs(alpha=alpha, **WORLD, pairs=50_000, singles=5, seed=1)
    x, y = data.female[:, 0], data.male[:, 0]
    assert mc.implied_correlation(alpha, (1, 2)) == pytest.approx(
        np.corrcoef(x, y)[0, 1], abs=4 / 50_000**0.5
    )
    expected = mc.mle(mc.Matching(disassortative=alpha < 0), data).predict()
    np.testing.assert_allclose(
        expected.loc["pair", "expected_male"], np.polyval(np.polyfit(x, y, 1), x), atol=0.01
    )
    assert expected.loc["single male"].isna().all().to_dict() == {
        "expected_female": False,
        "expected_male": True,
    }


def test_planned_power_agrees_with_studies_simulated_by_rejection():
    options = {"alpha": 0.05, "delta": 2, "seed": 1, "cores": 1, "progress": False, **WORLD}
    plan = mc.power(pairs=[15, 40], singles=[30], replicates=400, **options)
    rng, rejected = np.random.default_rng(2), []
    for _ in range(400):
        pairs = plain.pairs_by_rejection(
            rng, partial(plain.acceptance, alpha=0.05, delta=2), 40, **WORLD
        )
        data = mc.MatedPairs.from_arrays(*pairs, rng.normal(1, 1, 30), rng.normal(0, 2, 30))
        null, full = mc.mle(mc.Matching(alpha=0), data), mc.mle(mc.Matching(), data)
        rejected.append(mc.likelihood_ratio(null, full).p_value < 0.05)
    small, large = plan.to_dict("records")
    assert large["power"] == pytest.approx(np.mean(rejected), abs=4 * 2**0.5 * large["power_se"])
    assert small["power"] < large["power"] and small["alpha_width"] > large["alpha_width"]
    with pytest.raises(mc.InputError, match="studies to simulate"):
        mc.power(pairs=20, replicates=10**7, **options)
