"""The compiled graph against a plain likelihood, and against the model that `build` gives."""

import numpy as np
import pytest

import matechoice as mc
from matechoice.inference.engine import Density
from matechoice.inference.matching import log_likelihood, quantities
from matechoice.inference.matching.likelihood import Likelihood
from matechoice.inference.matching.posing import pose
from matechoice.inference.matching.posterior import _draws
from matechoice.inference.matching.reported import variables_of
from matechoice.models.matching.layout import Layout

from . import plain
from .studies import CASES, GROUPED_TRAITS, OF_PAIRS, PLAIN, TRIALS, sample

pytestmark = pytest.mark.xdist_group("matching")

OWN_PRIORS = mc.Matching(
    alpha=mc.Prior("Normal", mu=0.1, sigma=0.3),
    delta=mc.Prior("StudentT", nu=4, mu=1, sigma=mc.Prior("HalfNormal", sigma=2)),
    female_mean=mc.Prior("Uniform", lower=5, upper=15),
    male_mean=mc.Prior("StudentT", nu=3, mu=0, sigma=2.5),
    female_sd=mc.Prior("Gamma", alpha=2, beta=1),
    male_sd=mc.Prior("LogUniform", lower=0.1, upper=10),
)
ALL = CASES | {"own priors": (OWN_PRIORS, PLAIN)}


@pytest.mark.parametrize("case", [case for case in OF_PAIRS if case != "partial"])
def test_the_maximum_and_its_parts_are_the_plain_likelihood(case):
    model, data = OF_PAIRS[case]
    estimate = mc.mle(model, data, progress=False)
    fixed = {k: s.given for k, s in Layout(model, data).scalars.items() if s.given is not None}
    expected = plain.pointwise(model, data, fixed | estimate.estimates.dropna().to_dict())
    assert estimate.log_likelihood == pytest.approx(expected.sum(), abs=1e-6)
    np.testing.assert_allclose(mc.score(estimate, data), expected, atol=1e-7)


def test_each_draw_is_scored_by_the_plain_likelihood_in_any_block():
    model, data = OF_PAIRS["separate"]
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


def test_points_side_by_side_are_scored_as_each_is_alone():
    likelihood = Likelihood(Layout(mc.Matching(pooling="separate"), GROUPED_TRAITS))
    points = likelihood.starts + np.random.default_rng(0).normal(0, 0.03, (5, likelihood.size))
    together = likelihood(points, np.zeros(5, dtype=int))
    for point, value, gradient in zip(points, *together, strict=True):
        alone = likelihood(point[None], np.zeros(1, dtype=int))
        assert value == pytest.approx(alone[0][0])
        np.testing.assert_allclose(gradient, alone[1][0], atol=1e-9)


@pytest.mark.parametrize("case", ALL)
def test_sample_and_build_have_one_posterior(case):
    """The two log densities differ by the log Jacobian of their coordinates, and a constant."""
    from pymc.model.transform.conditioning import remove_value_transforms

    layout = Layout(*ALL[case])
    posed, model = pose(layout, "posterior"), remove_value_transforms(mc.build(*ALL[case]))
    density, log_density = Density(posed), model.compile_logp(mode="FAST_COMPILE")
    steps, gaps = 1e-5 * np.eye(density.size), []
    for point in np.random.default_rng(0).normal(0, 0.1, (3, density.size)):
        points = np.vstack([point, point + steps, point - steps])
        if layout.model.classes > 1:  # Far enough apart that the steps keep their order.
            points[:, density.positions["female_measured_mean"][1]] += 1
        draws = _draws(layout, posed, {k: x[None] for k, x in density.values(points).items()})
        assert set(draws) == {x.name for x in (*model.free_RVs, *model.deterministics)}
        free = {variable.name: draws[variable.name].values[0] for variable in model.free_RVs}
        above, below = np.split(
            np.hstack([x[1:].reshape(len(x) - 1, -1) for x in free.values()]), 2
        )
        log_jacobian = np.linalg.slogdet((above - below) / 2e-5)[1]
        values, gradients = zip(*map(density, points), strict=True)
        gaps.append(values[0] - log_density({k: x[0] for k, x in free.items()}) - log_jacobian)
        slopes = np.subtract(*np.split(np.array(values[1:]), 2)) / 2e-5
        np.testing.assert_allclose(gradients[0], slopes, 1e-5, 1e-4, equal_nan=False)
    assert np.ptp(gaps) < 1e-5


def test_a_prior_far_from_the_data_gives_way_to_them():
    far = mc.MatedPairs.from_arrays(*(3800 + 400 * x for x in (PLAIN.female, PLAIN.male)))
    model = mc.Matching(delta=0, female_mean=mc.Prior("StudentT", nu=3, mu=0, sigma=2.5))
    row = sample(mc.Matching(delta=0), far).summary().loc["female_mean"]
    found = sample(model, far).summary().loc["female_mean", "mean"]
    # So far out, the prior's log density falls by 4 for each doubling: a slight pull.
    assert found == pytest.approx(row["mean"], abs=0.25 * row["sd"])
