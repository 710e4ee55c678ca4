"""Answers depend on the data, and not on names, units, origins or a far value."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit, log_expit

import matechoice as mc
from matechoice import InputError, Prior, Screening
from matechoice.inference.screening import support
from matechoice.inference.screening.graph_priors import priors_of
from matechoice.models.screening.far import far_values
from matechoice.models.screening.likelihood import Likelihood

from .plain import QUIET, SHORT, options, problem_for, read

BRIEF = SHORT | {"tune": 15, "draws": 10}


def decisions(seed, choosers=30):
    table, rng = options(choosers, 20, seed), np.random.default_rng(seed)
    x, w, z = (table[name] for name in "xwz")
    logits = 0.6 * np.minimum(x, 5) - 2 + w * (z - 0.3 * w) + rng.normal(size=choosers)[table["id"]]
    return table.assign(y=rng.binomial(1, expit(logits)), v=rng.normal(size=len(table)))


def newton(columns, y):
    """The estimates, standard errors and log-likelihood of a plain logistic regression."""
    matrix = np.column_stack([np.ones(len(y)), *columns])
    b = np.zeros(matrix.shape[1])
    for _ in range(60):
        p = expit(matrix @ b)
        information = matrix.T * (p * (1 - p)) @ matrix
        b += np.linalg.solve(information, matrix.T @ (y - p))
    return (
        b,
        np.diag(np.linalg.inv(information)) ** 0.5,
        log_expit((2 * y - 1) * (matrix @ b)).sum(),
    )


@pytest.mark.parametrize(
    ("outcome", "column"),
    [
        ("y", "income_share"),
        ("class", "intercept"),
        ("share", "chooser_sd"),
        ("chain", "x.knot1"),
        ("class.a", "x.slope2"),
        ("slope2", "intercept_at_means"),
        ("y[1]", "kind[b]"),
        ("y.knot", "x.knots"),
        ("a/b", "x.slope"),
    ],
)
def test_renaming_changes_only_labels(outcome, column):
    def results(outcome, column, levels):
        table = decisions(0, 12).rename(columns={"y": outcome, "v": column})
        log = read(table.assign(kind=table["kind"].map(levels)))
        formula = f"`{outcome}` ~ spline(x, knots=1) + kind + `{column}`"
        model = Screening(formula, chooser_intercepts=True)
        mixture = Screening(formula, classes=2, class_predictors="age")
        fit = mc.sample(mixture, log, **BRIEF | {"chains": 1})
        return mc.mle(model, log, **QUIET).summary(interval="wald"), fit.summary()

    if not PLAIN:
        PLAIN.extend(results("y", "v", {"a": "a", "b": "b", "c": "c"}))
    renamed = results(outcome, column, {"a": "[1]", "b": "b", "c": "share"})
    for before, after in zip(PLAIN, renamed, strict=True):
        assert after.index.is_unique
        np.testing.assert_allclose(after.select_dtypes("number"), before.select_dtypes("number"))


PLAIN = []


def test_a_column_with_one_of_our_names_has_its_own_support_prior_and_value():
    log = read(decisions(1).rename(columns={"v": "chooser_sd", "w": "income_share"}))
    priors = {"y.`chooser_sd`": Prior("Normal", mu=-3, sigma=1e-3)}
    model = Screening("y ~ chooser_sd + income_share", classes=2, chooser_intercepts=True)
    estimate = mc.mle(model, log, **QUIET)
    assert support(estimate, "share[1]") == (0, 1) and support(estimate, "y.chooser_sd")[0] == 0
    for name in ("y.`chooser_sd`[1]", "y.income_share[2]"):
        assert support(estimate, name) == (-np.inf, np.inf)
    model = model.changed(priors=priors).changed(classes=1)
    means = mc.sample(model, log, **BRIEF).summary()["mean"]
    assert means["y.`chooser_sd`"] == pytest.approx(-3, abs=0.01) and means["y.chooser_sd"] > 0
    assert mc.simulate_choices(model, log, parameters=means.to_dict(), seed=1).frame["y"].any()


@pytest.mark.parametrize(
    ("seed", "terms"),
    list(
        enumerate(
            [
                "x * w * z",
                "kind * w + z * kind",
                "w + I(w**2) + I(w**3) + x",
                "poly(w, 2, raw=True) * z + poly(x, 2)",
                "spline(x, knots=1) + z + x:z",
            ]
        )
    ),
)
def test_shifting_and_rescaling_columns_changes_no_prediction(seed, terms):
    table, rng = decisions(seed), np.random.default_rng(seed)
    moved = table.assign(
        **{name: (table[name] + rng.uniform(5, 30)) * 10 ** rng.uniform(-2, 2) for name in "xwz"}
    )
    model, logs = Screening(f"y ~ {terms}"), [read(table), read(moved)]
    before, after = (mc.mle(model, log, **QUIET).predict() for log in logs)
    np.testing.assert_allclose(after, before, atol=1e-4)

    # The posterior is the same function, if coefficients are matched by name.
    densities = []
    for log in logs:
        problem = problem_for(model, log)
        theta = np.random.default_rng(0).uniform(-0.3, 0.3, problem.size)
        theta = theta[np.argsort(np.argsort(problem.layout.names))]
        prior = priors_of(problem).exact.log_density(theta, np.empty(0))
        densities.append([prior, Likelihood(problem).value(theta)])
    np.testing.assert_allclose(*densities, rtol=1e-7)
    before, after = (mc.sample(model, log, **SHORT).predict() for log in logs)
    # A chance has a posterior SD of under 0.15, and each fit has over 100 effective draws.
    np.testing.assert_allclose(after, before, atol=4 * 0.15 * np.sqrt(2 / 100))


def prior_of_logits(model, table, stage):
    """The prior's scale matrix for the rows' logits, and its log density as a function of them."""
    problem = problem_for(model, read(table))
    layout, priors = problem.layout, priors_of(problem).exact
    start, _, end, _ = layout.blocks[stage + 1]
    # Of a t prior, the precision at zero is in proportion to that of its scale.
    covariance = np.linalg.inv(priors.precision(np.zeros(problem.size))[start:end, start:end])
    written = layout.to_user(np.eye(layout.width))[start:end, start:end]
    sources = layout.table["source"].to_numpy()[start:end] + 1
    matrix = np.column_stack([np.ones(len(table)), layout.designs[stage + 1].matrix(table)])
    logits = matrix[:, sources] @ written.T

    def log_density(wanted):
        theta = np.zeros(problem.size)
        theta[start:end] = np.linalg.lstsq(logits, wanted)[0]
        return priors.log_density(theta, np.empty(0))

    return logits @ covariance @ logits.T, log_density


@pytest.mark.parametrize(
    ("terms", "stage"),
    [
        ("kind", 0),
        ("kind * w + z * kind", 0),
        ("kind * town * w", 0),
        ("w + kind:w + town", 0),
        ("town + kind:town", 0),
        ("poly(w, 2) * town", 0),
        ("town * age", -1),
    ],
)
def test_the_prior_of_the_logits_is_the_same_for_any_reference_level(terms, stage):
    table, rng = decisions(2), np.random.default_rng(2)
    table["town"] = rng.permutation(np.repeat(list("pqrs"), [4, 5, 8, 13]))[table["id"]]
    renamed = table.replace({"kind": {"a": "z"}, "town": {"p": "y", "q": "x"}})
    model = Screening(f"y ~ {terms}")
    if stage < 0:
        model = Screening("y ~ x", classes=2, class_predictors=terms)
    (before, density), (after, other) = (prior_of_logits(model, t, stage) for t in (table, renamed))
    np.testing.assert_allclose(after, before, atol=1e-8 * before.max())
    for logits in rng.normal(0, 5, (3, len(table))):
        assert other(logits) == pytest.approx(density(logits))


def test_every_two_levels_differ_by_the_same_prior_unless_the_user_gives_one():
    table = decisions(3).assign(kind=np.repeat(list("abcd"), [30, 70, 200, 300]))

    def drawn(priors):
        fit = mc.sample_prior(Screening("y ~ kind", priors=priors), read(table), seed=1, **QUIET)
        return [0, *fit.draws["coefficient"].to_numpy()[0, :, 0, 2:].T]

    for one, other in combinations(drawn({}), 2):
        assert stats.kstest(one - other, stats.norm(0, 3).cdf).pvalue > 1e-3
    _, b, c, d = drawn({"y.kind[c]": Prior("Uniform", lower=1, upper=2)})
    assert stats.kstest(c, stats.uniform(1, 1).cdf).pvalue > 1e-3
    assert stats.kstest(d - b, stats.norm(0, 3).cdf).pvalue > 1e-3


def test_the_prior_of_a_category_has_the_gradient_of_its_density():
    model = Screening("y ~ kind * w", classes=2, chooser_intercepts=True)
    problem = problem_for(model, read(decisions(4)))
    priors, gradient = priors_of(problem).exact, np.zeros(problem.size)
    theta = np.random.default_rng(4).uniform(0.1, 2, problem.size)
    priors.log_density(theta, gradient)
    expected = approx_fprime(theta, priors.log_density, 1e-7, np.empty(0))
    np.testing.assert_allclose(gradient, expected, atol=1e-5)


@pytest.fixture(scope="module")
def born():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"id": np.arange(3000) // 30, "born": rng.integers(1965, 2000, 3000)})
    table["smokes"] = rng.integers(0, 2, 3000)
    return table.assign(y=rng.binomial(1, expit(0.05 * table["smokes"] * (table["born"] - 1982))))


def test_an_uncentred_interaction_has_newtons_answer(born):
    model, (y, smokes, year) = (
        Screening("y ~ smokes * born"),
        born[["y", "smokes", "born"]].to_numpy().T,
    )
    b, se, maximum = newton([smokes, year, smokes * year], y)
    estimate = mc.mle(model, read(born), **QUIET)
    np.testing.assert_allclose(estimate.summary()[["estimate", "se"]].T, [b, se], rtol=1e-3)
    for n, name in enumerate(estimate.estimates.index):
        # With so many rows, the profile is nearly Wald's.
        ends = (np.array(estimate.interval(name, interval="profile")) - b[n]) / se[n]
        np.testing.assert_allclose(ends, [-1.96, 1.96], atol=0.05)
    assert estimate.log_likelihood == pytest.approx(maximum)
    summary = mc.sample(model, read(born), **SHORT).summary()
    assert (abs(summary["mean"] - b) < 4 * se / np.sqrt(summary["ess_bulk"])).all()


def test_a_users_prior_is_for_the_coefficient_as_written(born):
    model = Screening("y ~ smokes * born", priors={"y.smokes": Prior("Normal", mu=3, sigma=0.1)})
    prior = mc.sample_prior(model, read(born), draws=300, seed=1, **QUIET).draws["coefficient"]
    drawn = prior.sel(term="y.smokes").to_numpy().ravel()
    assert stats.kstest(drawn, stats.norm(3, 0.1).cdf).pvalue > 1e-3
    summary = mc.sample(model, read(born), **SHORT).summary()
    assert summary.loc["y.smokes", "mean"] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(
    "far",
    [
        [999_999],
        [999_999] * 90,
        np.geomspace(1e4, 1e5, 250),
        np.geomspace(1e6, 1e7, 250),
        np.geomspace(1e11, 1e12, 250),
        np.geomspace(1e6, 1e7, 450),
        np.geomspace(1e9, 1e10, 450),
        np.geomspace(100, 1e7, 450),
    ],
)
def test_far_values_are_not_taken_for_separation(far):
    rng = np.random.default_rng(6)
    km = np.append(rng.exponential(20, 600 - len(far)), far)
    y = rng.binomial(1, expit(1 - 0.05 * km))
    b, se, _ = newton([km], y)
    log = read({"id": np.arange(600) // 20, "km": km, "y": y})
    summary = mc.mle(Screening("y ~ km"), log, **QUIET).summary()
    np.testing.assert_allclose(summary[["estimate", "se"]].T, [b, se], rtol=0.02)
    if min(far) >= 1e4:  # Values that trail off with no gap do set the default prior's scale.
        means = mc.sample(Screening("y ~ km"), log, **SHORT).summary()["mean"]
        assert (abs(means - b) < se / 2).all()


def test_a_far_code_beside_its_own_dummy_does_not_narrow_the_prior():
    rng = np.random.default_rng(7)
    unknown = (np.arange(600) % 10 == 0).astype(int)
    km = np.where(unknown, 9999, rng.exponential(20, 600))
    y = rng.binomial(1, expit(1 - 0.05 * km) * (1 - unknown))
    b, se, _ = newton([km[unknown == 0]], y[unknown == 0])
    log = read({"id": np.arange(600) // 20, "km": km, "unknown": unknown, "y": y})
    layout = problem_for(Screening("y ~ km + unknown"), log).layout
    assert layout.table.set_index("name").at["y.km", "scale"] < 2 * km[unknown == 0].std()
    means = mc.sample(Screening("y ~ km + unknown"), log, **SHORT).summary()["mean"]
    assert (abs(means[["y.intercept", "y.km"]] - b) < se / 2).all()


def test_a_far_code_that_its_own_dummy_absorbs_leaves_the_slope_its_error():
    rng = np.random.default_rng(7)
    is_known = np.arange(600) % 10 > 0
    km = np.where(is_known, rng.exponential(20, 600), 999_999)
    y = rng.binomial(1, np.where(is_known, expit(1 - 0.05 * km), 0.4))
    b, se, _ = newton([km[is_known]], y[is_known])
    log = read({"id": np.arange(600) // 20, "km": km, "unknown": 1 - is_known, "y": y})
    summary = mc.mle(Screening("y ~ km + unknown"), log, **QUIET).summary()
    np.testing.assert_allclose(summary[["estimate", "se"]].iloc[:2].T, [b, se], rtol=0.02)


def test_ordinary_columns_have_no_far_values():
    rng = np.random.default_rng(0)
    for x in (
        [0, 1, 100],
        10.0 ** np.arange(4),
        *rng.normal(size=(200, 30)),
        rng.random(9999) ** 3,
    ):
        assert not far_values(np.array(x)).any()
    # A difference of decimals has several floats for one value, which are no cluster.
    tenths = np.arange(600) % 97 / 10
    table = decisions(0).assign(gap=(tenths + np.where(np.arange(600) % 3, 0.3, 64)) - tenths)
    assert far_values(table["gap"].to_numpy()).any()
    layout = problem_for(Screening("y ~ gap"), read(table)).layout
    assert layout.table["scale"].iloc[-1] == pytest.approx(table["gap"].std(ddof=0))


def test_a_knots_interval_holds_a_second_peak_and_its_slopes_get_none(monkeypatch):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 800).round(1)
    y = rng.binomial(1, expit(-1 + np.minimum(x, 2) - np.maximum(x - 8, 0)))
    grid = np.arange(1, 9.01, 0.05)
    profile = np.array([newton([x, np.maximum(x - knot, 0)], y)[2] for knot in grid])
    kept = grid[profile > profile.max() - 1.92]
    assert np.diff(kept).max() > 1
    # As on a log so large that knots usually get Wald's interval.
    monkeypatch.setattr("matechoice.inference.screening.estimate.PROFILE_WORK", 0)
    log = read({"id": np.arange(800) // 20, "x": x, "y": y})
    summary = mc.mle(Screening("y ~ spline(x, knots=1)"), log, **QUIET).summary()
    ends = summary.loc["y.x.knot1", ["lower", "upper"]].astype(float)
    np.testing.assert_allclose(ends, kept[[0, -1]], atol=0.05)
    assert summary.filter(like="slope", axis=0)["lower"].isna().all()


def test_an_option_of_the_wrong_type_is_refused():
    with pytest.raises(InputError, match="chooser_intercepts must be True or False"):
        Screening("y ~ x", chooser_intercepts="no")
