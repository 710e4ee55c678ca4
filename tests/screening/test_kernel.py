import numpy as np
import pytest
from numba import njit
from pytensor.compile.mode import Mode

import matechoice as mc
from benchmarks.screening.plain import plain_gradient
from matechoice.inference.screening.knots import splines_of
from matechoice.inference.screening.regression import whitening
from matechoice.models.screening import lanes
from matechoice.models.screening.attributes import ramps
from matechoice.models.screening.likelihood import Likelihood
from matechoice.models.screening.priors import flat_priors

from .plain import chooser_scores, options, problem_for, read

FORMULAS = [
    "spline(x) + w + kind",
    "spline(w, knots=3) + z:x",
    "spline(x, at=[4.5]) + poly(w, 2) + z",
]


def random_case(seed, intercepts=False, longest=3000, size=1.0):
    """One to three stages, one to six classes, and choosers with from one row to `longest`."""
    rng = np.random.default_rng(seed)
    stages, classes = 1 + seed % 3, 1 + seed % 6 if seed % 2 else 6 - seed % 6
    table = options(12, [1, 1, 2, 15, 16, 17, 33, 5, 40, 64, 100, longest], seed)
    keywords = [{}, {"trials": "n"}, {"weights": "weight"}][seed // 2 % 3]
    table["n"] = passes = rng.integers(1, 6, len(table)) if "trials" in keywords else 1
    table["weight"] = rng.uniform(0.2, 3, len(table))
    for s in range(stages):
        table[f"y{s}"] = passes = rng.binomial(passes, np.where(table["id"] == 8, 0, 0.7))
    model = mc.Screening(
        *(f"y{s} ~ {FORMULAS[(s + seed // 3) % 3]}" for s in range(stages)),
        classes=classes,
        class_predictors="age" if classes > 2 else None,
        chooser_intercepts=intercepts,
    )
    log = read(table.sample(frac=1, random_state=seed), **keywords)
    problem = problem_for(model, log)
    theta, limits = rng.normal(0, size, problem.size), flat_priors(problem, 1)
    for spline in splines_of(problem, limits):
        theta[spline.knots] = np.sort(rng.uniform(*spline.span, spline.n_knots))
    problem.sds(theta)[:] = rng.choice([0.05, 1.0, 4.0], problem.n_sds)
    return problem, log, theta.clip(limits.low, limits.high)


def value_and_gradient(likelihood, theta):
    gradient = np.zeros(len(theta))
    return likelihood.value(theta, gradient), gradient


@pytest.mark.parametrize("seed", range(6))
def test_the_kernel_agrees_with_plain_pytensor_at_mild_and_extreme_logits(seed):
    problem, log, _ = random_case(seed)
    plain = plain_gradient(problem, log, mode=Mode("py", None))
    for size in (0.05, 1, 300):
        theta = random_case(seed, size=size)[2]
        value, gradient = value_and_gradient(Likelihood(problem), theta)
        expected, slope = plain(theta)
        assert value == pytest.approx(expected, rel=1e-11)
        np.testing.assert_allclose(gradient, slope, atol=1e-8 * np.abs(slope).max())


@pytest.mark.parametrize("seed", range(6))
def test_choosers_intercepts_are_integrated_as_on_a_fine_grid(seed):
    problem, log, theta = random_case(seed, intercepts=True, longest=120, size=0.5)
    theta[-problem.n_sds :] = theta[-problem.n_sds :].clip(
        max=2.5
    )  # The grid must resolve the peak.
    exact, quick = Likelihood(problem), Likelihood(problem, exact=False)
    _, gradient = value_and_gradient(exact, theta)
    quick.value(theta)
    np.testing.assert_allclose(exact.scores, chooser_scores(problem, log, theta), atol=1e-6)
    np.testing.assert_allclose(quick.scores, exact.scores, atol=1e-3)
    direction = np.random.default_rng(seed).normal(size=len(theta)) * 1e-6
    change = exact.value(theta + direction) - exact.value(theta - direction)
    assert change == pytest.approx(2 * gradient @ direction, rel=1e-4)


@pytest.mark.parametrize("intercepts", [False, True])
def test_float32_is_within_its_rounding_of_float64(intercepts):
    problem, _, theta = random_case(1, intercepts, longest=70_000, size=0.3)
    exact, quick = Likelihood(problem), Likelihood(problem, exact=False)
    assert quick.tiles.dense.dtype == np.float32
    (value, gradient), (rounded, slope) = (value_and_gradient(x, theta) for x in (exact, quick))
    assert rounded == pytest.approx(value, rel=3e-7)
    np.testing.assert_allclose(slope, gradient, atol=1e-4 * np.abs(gradient).max())


@pytest.mark.parametrize(("seed", "intercepts"), [(2, False), (3, True), (4, True), (5, False)])
def test_the_curvature_is_the_derivative_of_the_gradient(seed, intercepts):
    problem, _, theta = random_case(seed, intercepts, longest=60, size=0.1)
    likelihood = Likelihood(problem)
    likelihood.value(theta)
    curvature = likelihood.curvature(theta)
    still = problem.each_class(problem.layout.kinds != "knot", True)
    step = np.random.default_rng(seed).normal(size=len(theta)) * still * 1e-5
    change = np.subtract(*(value_and_gradient(likelihood, theta + d * step)[1] for d in (-1, 1)))
    expected = 2 * (curvature.known - curvature.lost) @ step
    np.testing.assert_allclose(change[still], expected[still], atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_log_are_exact_to_rounding_even_under_fast_math(dtype):
    @njit(fastmath=True)
    def both(values):
        lanes.store(values, 0, lanes.exp(lanes.load(values, 0)))
        lanes.store(values, 1, lanes.log(lanes.load(values, 1)))

    values = np.array([-np.geomspace(1e-3, 50, 16), np.geomspace(1e-30, 1e30, 16)], dtype)
    expected = np.exp(values[0].astype(float)), np.log(values[1].astype(float))
    both(values)
    np.testing.assert_allclose(values, expected, rtol=50 * np.finfo(dtype).eps)


def test_one_class_and_stage_can_be_recomputed_alone():
    problem, _, theta = random_case(1)
    likelihood, moved = Likelihood(problem), theta.copy()
    problem.rules(moved)[1, problem.layout.blocks[2, 0]] += 0.3
    likelihood.value(theta)
    assert likelihood.value(moved, changed=(1, 1)) == Likelihood(problem).value(moved)


def test_the_users_units_round_trip():
    problem, _, theta = random_case(5)
    rules = problem.rules(theta)
    np.testing.assert_allclose(
        problem.layout.from_user(problem.layout.to_user(rules)), rules, atol=1e-10
    )


def test_a_splines_whitening_is_that_of_a_weighted_regression():
    problem, _, theta = random_case(3, longest=200)
    spline, rng = splines_of(problem, flat_priors(problem, 1e6))[0], np.random.default_rng(0)
    weights, y = rng.uniform(1, 5, len(spline.grid)), rng.normal(size=len(spline.grid))
    sums = spline.sums(np.array([weights, weights * y]))
    best, forward, inverse, levels = whitening(sums, spline.prior, theta[spline.knots])
    columns = ramps(spline.grid, theta[spline.knots])
    np.testing.assert_allclose(levels, np.average(columns, 0, weights), atol=1e-9)
    precision = (columns - levels).T * weights @ (columns - levels)
    np.testing.assert_allclose(precision @ best, (columns - levels).T @ (weights * y), atol=1e-5)
    np.testing.assert_allclose(forward.T @ precision @ forward, np.eye(len(best)), atol=1e-5)
    np.testing.assert_allclose(forward @ inverse, np.eye(len(best)), atol=1e-9)


@pytest.mark.parametrize(("seed", "intercepts"), [(1, True), (2, False), (5, False)])
def test_offsets_add_to_the_logits_and_have_a_gradient(seed, intercepts):
    problem, log, theta = random_case(seed, intercepts, longest=60, size=0.3)
    problem.sds(theta)[:] = 1.0
    offsets, direction = np.random.default_rng(seed).normal(
        size=(2, len(problem.model.stages), len(log))
    )

    def evaluated(offsets):
        likelihood = Likelihood(problem)
        likelihood.set_offsets(offsets)
        return value_and_gradient(likelihood, theta)[0], likelihood

    likelihood = evaluated(offsets)[1]
    expected = chooser_scores(problem, log, theta, offsets)
    np.testing.assert_allclose(likelihood.scores, expected, atol=1e-6)
    change = evaluated(offsets + 1e-5 * direction)[0] - evaluated(offsets - 1e-5 * direction)[0]
    parts = zip(direction, problem.choices.stages, problem.choices.slots, strict=True)
    slope = sum(own[rows.rows] @ likelihood.by_offset[slots] for own, rows, slots in parts)
    assert change == pytest.approx(2e-5 * slope, rel=1e-5)
