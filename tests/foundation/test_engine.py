"""The engine against conjugate answers and PyMC's own density."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from matechoice import Prior
from matechoice.inference.engine import Density, Posed, prior_draws
from matechoice.inference.newton import Newton
from matechoice.inference.sampler import sample_density
from matechoice.inference.settings import Sampling
from matechoice.inference.summaries import mixing

NESTED = Prior("Normal", mu=0, sigma=Prior("LogUniform", lower=0.5, upper=4))


def means(prior, data):
    import pymc as pm

    from matechoice.models.graph import Graph

    with pm.Model() as model:
        mean = prior.variable("mean", shape=data["y"].shape)
        pm.Deterministic("twice", 2 * mean)
        pm.Potential("likelihood", -((data["y"] - mean) ** 2) / 2)
    return Graph(model, {"mean": lambda z: data["y"] + 0.7 * z})


def posed(y, held=None):
    held = np.full(len(y), np.nan) if held is None else np.array(held)
    return Posed(means, NESTED, {"y": np.array(y, dtype=float)}, {"mean": held})


@pytest.mark.parametrize("y", [[3.0], [1.0, -2.0, 4.0, 0.5]])
def test_one_compiled_hierarchy_gives_the_posterior_of_any_data(y):
    draws, statistics = sample_density(Density(posed(y)), Sampling(1).with_defaults())
    sigma = np.geomspace(0.5, 4, 4001)
    weights = stats.norm.pdf(np.array(y)[:, None], 0, np.hypot(1, sigma)).prod(axis=0)
    expected = y[0] * np.average(sigma**2 / (1 + sigma**2), weights=weights)
    for found, truth in [
        (draws["mean"][..., 0], expected),
        (draws["mean_sigma"], np.average(sigma, weights=weights)),
    ]:
        error = found.std() / np.sqrt(mixing(found[None], "mean")[0][0])
        assert found.mean() == pytest.approx(truth, abs=4 * error)
    np.testing.assert_allclose(draws["twice"], 2 * draws["mean"])
    assert not statistics["diverging"].any()


def test_a_held_entry_has_its_value_and_no_prior():
    whole, rest = Density(posed([1, 50, 2], [np.nan, 50, np.nan])), Density(posed([1, 2]))
    point = np.array([0.3, -0.2, 0.9])
    assert whole(point)[0] == pytest.approx(rest(point)[0])
    np.testing.assert_allclose(whole(point)[1], rest(point)[1])
    assert whole.values(point[None])["mean"][0, 1] == 50


def test_prior_draws_share_a_nested_parameter():
    draws = prior_draws(posed([0, 0, 0], [np.nan, np.nan, 7]), 1500, np.random.default_rng(0))
    assert stats.kstest(draws["mean_sigma"], stats.loguniform(0.5, 4).cdf).pvalue > 1e-3
    scores = draws["mean"][:, :2] / draws["mean_sigma"][:, None]
    assert stats.kstest(scores.ravel(), "norm").pvalue > 1e-3
    assert (draws["twice"][:, 2] == 14).all()


def test_a_later_process_needs_no_pymc():
    point = np.array([0.1, 0.2])
    expected = float(Density(posed([3]))(point)[0])
    code = f"""
import sys, types
module = sys.modules[{__name__!r}] = types.ModuleType({__name__!r})
module.__file__ = {__file__!r}
from matechoice import Prior
Prior._check_with_pymc = lambda self: None
exec(open(module.__file__).read(), vars(module))
value = module.Density(module.posed([3]))(module.np.array([0.1, 0.2]))[0]
print(float(value), "pymc" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.split() == [str(expected), "False"]


def test_newton_solves_each_problem_within_the_bounds():
    centres = np.array([[1.0, 2.0], [-3.0, 0.5], [0.2, -40.0]])

    def function(points, problems):
        gaps = points - centres[problems]
        return -np.sqrt(1 + gaps**2).sum(axis=1), -gaps / np.sqrt(1 + gaps**2)

    lower, upper = np.array([0.0, -np.inf]), np.full(2, np.inf)
    modes = Newton(function).maximise(np.ones((3, 2)), lower, upper)
    np.testing.assert_allclose(modes.points, centres.clip(lower), atol=1e-5)
    assert modes.converged.all()
