"""The kernel against finite differences, a plain likelihood, and the PyMC model."""

import numpy as np
import pytest
from scipy import stats

import matechoice as mc
from matechoice.inference.matching import log_likelihood, quantities
from matechoice.inference.matching.reported import variables_of
from matechoice.models.matching.density import Density
from matechoice.models.matching.layout import Layout

from . import plain
from .studies import CASES, OF_PAIRS, PLAIN, TRIALS, sample

pytestmark = pytest.mark.xdist_group("matching")

OWN_PRIORS = mc.Matching(
    alpha=mc.Prior("Normal", mu=0.1, sigma=0.3),
    delta=mc.Prior("StudentT", nu=4, mu=1, sigma=2),
    female_mean=mc.Prior("Uniform", lower=5, upper=15),
    male_mean=mc.Prior("LogNormal", mu=2, sigma=0.5),
    female_sd=mc.Prior("Gamma", alpha=2, beta=1),
    male_sd=mc.Prior("LogUniform", lower=0.1, upper=10),
)
ALL = CASES | {"own priors": (OWN_PRIORS, PLAIN)}


def points(density, count):
    return density.start + np.random.default_rng(0).normal(0, 0.1, (count, len(density.start)))


def named(density, point):
    layout = density.layout
    values = layout.in_user_units(density.values(point[None]))[0]
    return {scalar.label: value for scalar, value in zip(layout.scalars, values, strict=True)}


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize("case", ALL)
def test_the_gradient_is_that_of_the_density(case, prior):
    density = Density(Layout(*ALL[case]), prior=prior or ALL[case][0].pooling == "partial")
    steps = 1e-5 * np.eye(len(density.start))
    for point in points(density, 3):
        slopes = (density(point + steps)[0] - density(point - steps)[0]) / 2e-5
        np.testing.assert_allclose(density(point[None])[1][0], slopes, 1e-5, 1e-4, equal_nan=False)


@pytest.mark.parametrize("case", [case for case in OF_PAIRS if case != "partial"])
def test_the_maximum_and_its_parts_are_the_plain_likelihood(case):
    model, data = OF_PAIRS[case]
    estimate = mc.mle(model, data, progress=False)
    fixed = {s.label: s.given for s in Layout(model, data).scalars if s.given is not None}
    expected = plain.pointwise(model, data, fixed | estimate.estimates.dropna().to_dict())
    assert estimate.log_likelihood == pytest.approx(expected.sum(), abs=1e-6)
    np.testing.assert_allclose(mc.score(estimate, data), expected, atol=1e-7)


def test_each_draw_is_scored_by_the_plain_likelihood_in_any_block():
    model, data = OF_PAIRS["partial"]
    fit = sample(model, data, draws=5, chains=2)
    draw = quantities(fit).isel(chain=1, draw=2)
    assert variables_of(fit)["alpha"][7] == pytest.approx(draw["alpha"].to_numpy())
    values = {
        f"{name}[{', '.join(np.atleast_1d(at))}]": value
        for name in draw
        for at, value in draw[name].to_series().items()
    }
    block = log_likelihood(fit, data).block
    found = np.hstack([block(slice(first, first + 70)) for first in range(0, sum(data.sizes), 70)])
    np.testing.assert_allclose(found[7], plain.pointwise(model, data, values), atol=1e-7)


def test_trials_have_the_plain_likelihood():
    estimate = mc.mle(mc.Matching(), TRIALS)
    expected = plain.trials_log_likelihood(TRIALS, *estimate.estimates)
    assert estimate.log_likelihood == pytest.approx(expected)
    assert mc.score(estimate, TRIALS).sum() == pytest.approx(expected)


def pymc_point(layout, values):
    """The PyMC model's variables, from the values of the scalars."""
    point = layout.by_variable(np.array(list(values.values())))
    traits, model = layout.traits, layout.model
    for sex in ("female", "male")[: 2 * (traits == 2)]:
        r = point[f"{sex}_correlation"].reshape(-1, 1)
        point[f"{sex}_correlation_row_1"] = r / np.sqrt(1 - r**2)
    sds = layout.sd * layout.unit
    if not layout.is_trials:
        sds = np.stack([point[f"{sex}_sd"].reshape(-1, traits) for sex in ("female", "male")], 1)
    variance = layout.weights**2 @ sds**2
    variance = variance if model.pooling == "separate" else variance.mean(axis=0)
    for name in {"alpha", "alpha_typical"} & set(point):
        strength = (point[name] * variance).squeeze()
        point[f"{name}_quantile"] = np.where(strength < 0, -2 * strength, strength / (1 + strength))
    if layout.is_partial:
        point["alpha_score"] = (
            np.log(point["alpha"] / point["alpha_typical"]) / point["alpha_spread"]
        )
        point["delta_score"] = (point["delta"] - point["delta_typical"]) / point["delta_spread"]
    if isinstance(model.alpha if hasattr(model, "alpha") else None, dict):
        point |= {"alpha_1_quantile": point["alpha_quantile"][0], "delta_1": point["delta"][0]}
        point["male_sd_2"] = point["male_sd"][1]
    if model is OWN_PRIORS:
        point["log_male_sd"] = np.log(point["male_sd"])
    return point


@pytest.mark.parametrize("case", ALL)
def test_sample_and_build_have_one_posterior(case):
    """The two log densities differ by the log Jacobian of their coordinates, and a constant."""
    from pymc.model.transform.conditioning import remove_value_transforms

    layout = Layout(*ALL[case])
    density, model = Density(layout), remove_value_transforms(mc.build(*ALL[case]))
    log_density = model.compile_logp(mode="FAST_COMPILE")

    def variables(point):
        found = pymc_point(layout, named(density, point))
        return {variable.name: found[variable.name] for variable in model.free_RVs}

    def flat(point):
        parts = variables(point).items()
        return np.concatenate([x[1:] if "share" in name else x for name, x in parts], axis=None)

    gaps = []
    for point in points(density, 4):
        jacobian = [(flat(point + step) - flat(point - step)) for step in 1e-5 * np.eye(len(point))]
        theirs = log_density(variables(point)) + np.linalg.slogdet(jacobian)[1]
        gaps.append(density(point[None])[0][0] - theirs)
    assert np.ptp(gaps) < 1e-5


def test_the_built_model_has_a_gradient_in_numba_and_can_be_extended():
    import pymc as pm

    with mc.build(mc.Matching(alpha=0, male_mean=9, female_sd=1, male_sd=1.5), PLAIN) as model:
        pm.Normal("elsewhere", model["female_mean"], 0.5, observed=11.0)
    females = np.append(PLAIN.female, PLAIN.single_females)
    expected = (females - 10).sum() + (females.mean() - 10) / (100 * females.var()) + 4
    assert model.compile_dlogp(mode="NUMBA")({"female_mean": 10.0}) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (mc.Prior("Gamma", alpha=0.5, beta=3), stats.gamma(0.5, scale=1 / 3)),
        (mc.Prior("HalfCauchy", beta=0.2), stats.halfcauchy(scale=0.2)),
        (mc.Prior("Beta", alpha=2, beta=5), stats.beta(2, 5)),
        (mc.Prior("Laplace", mu=0.2, b=0.1), stats.laplace(0.2, 0.1)),
        (mc.Prior("Pareto", alpha=2, m=0.05), stats.pareto(2, scale=0.05)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_tabulated_prior_is_the_distribution_that_it_names(prior, reference):
    fixed = {"delta": 1, "female_mean": 10, "male_mean": 9, "female_sd": 1, "male_sd": 1.5}
    layout = Layout(mc.Matching(alpha=prior, **fixed), PLAIN)
    posterior, likelihood = Density(layout), Density(layout, prior=False)
    alphas = reference.ppf(np.linspace(0.07, 0.9999, 60))
    standard = alphas * layout.unit**2

    def at(density, values):
        return np.array([[density.coordinate(0, value)] for value in values])

    jacobian = (
        2e-6
        * alphas
        / (at(posterior, standard * 1.000001) - at(posterior, standard * 0.999999))[:, 0]
    )
    found = posterior(at(posterior, standard))[0] - likelihood(at(likelihood, standard))[0]
    # A cubic cannot follow a kink: there the error is up to the nodes' spacing, 0.0035 SDs.
    error = 0.0035 if prior.name == "Laplace" else 1e-5
    assert np.ptp(found - np.log(jacobian) - reference.logpdf(alphas)) < error
