import numpy as np
import pytest
from scipy import stats

from matechoice import InputError, Prior
from matechoice.models.priors import check_priors

CASES = [
    (Prior("Gamma", alpha=2, beta=4), stats.gamma(2, scale=0.25)),
    (Prior("Uniform", lower=1, upper=3), stats.uniform(1, 2)),
    (Prior("LogUniform", lower=5, upper=400), stats.loguniform(5, 400)),
    (Prior("Normal", mu=1, sigma=3), stats.norm(1, 3)),
    (Prior("LogNormal", mu=1, sigma=0.5), stats.lognorm(0.5, scale=np.e)),
    (Prior("HalfNormal", sigma=3), stats.halfnorm(0, 3)),
]


@pytest.mark.parametrize(("prior", "law"), CASES)
def test_draws_and_densities_are_scipys(prior, law):
    draws = prior.draw(2000, np.random.default_rng(0))
    assert stats.kstest(draws, law.cdf).pvalue > 1e-3
    np.testing.assert_array_equal(draws, prior.draw(2000, np.random.default_rng(0)))
    density = prior.log_density(draws[:5]).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(density, law.logpdf(draws[:5]), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("Gama", {}, "Did you mean 'Gamma'"),
        ("Gamma", {"alfa": 1, "beta": 1}, "Did you mean 'alpha'"),
        ("Gamma", {"alpha": -1, "beta": 1}, "not a proper"),
        ("Normal", {"mu": 0, "sigma": "1"}, "must be a number"),
        ("Uniform", {"lower": 2, "upper": 1}, "not a proper"),
        ("LogUniform", {"lower": 0, "upper": 1}, "0 < lower"),
        ("Flat", {}, "not a proper"),
    ],
)
def test_a_bad_prior_is_refused_when_it_is_written(name, parameters, message):
    with pytest.raises(InputError, match=message):
        Prior(name, **parameters)


def test_parameters_must_be_named():
    with pytest.raises(InputError, match="Name each parameter"):
        Prior("Normal", 0, 1)


def test_a_prior_prints_as_it_is_written():
    prior = Prior("TruncatedNormal", mu=0, sigma=np.float64(1.5), lower=0)
    assert repr(prior) == 'Prior("TruncatedNormal", mu=0, sigma=1.5, lower=0)'
    assert len({prior, Prior("TruncatedNormal", lower=0, sigma=1.5, mu=0)}) == 1


def test_a_misspelt_name_in_priors_is_refused():
    with pytest.raises(InputError, match="Did you mean 'slope'"):
        check_priors({"slop": CASES[0][0]}, ["slope", "intercept"])
