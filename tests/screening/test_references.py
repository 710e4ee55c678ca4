"""Real data against fits made in R, and the faults that users of similar tools have reported."""

import json

import numpy as np
import pandas as pd
import pytest

import matechoice as mc

from .plain import QUIET, SHORT

LINEAR = "dec ~ attr + age_diff + samerace"
WOMEN = {
    "a_linear": mc.Screening(LINEAR),
    "b_fixed_knots": mc.Screening("dec ~ spline(attr, at=[4.5, 7.5]) + age_diff + samerace"),
    "c_two_class": mc.Screening(LINEAR, classes=2),
    "c_three_class": mc.Screening(LINEAR, classes=3),
    "d_one_free_knot_wide": mc.Screening("dec ~ attr + spline(age_diff, knots=1) + samerace"),
    "d_two_free_knots_wide": mc.Screening("dec ~ attr + spline(age_diff) + samerace"),
    "attr_one_free_knot": mc.Screening("dec ~ spline(attr, knots=1) + age_diff + samerace"),
    "random_intercept": mc.Screening(LINEAR, chooser_intercepts=True),
}
TRIALS = {
    "betablocker": ("center", "death ~ treated"),
    "mehta": ("site", "response ~ control"),
    "tribolium": ("batch", "remaining ~ species"),
}


@pytest.fixture(scope="module")
def references(shared):
    return json.loads((shared / "screening/references.json").read_text())


@pytest.fixture(scope="module")
def table(shared):
    everyone = pd.read_csv(shared / "screening/speed_dating.csv")
    return everyone.query("gender == 0").assign(age_diff=lambda t: t["age_o"] - t["age"])


@pytest.fixture(scope="module")
def women(table):
    return mc.ChoiceLog.from_table(table, chooser="iid")


def trial(shared, name, classes):
    log = mc.ChoiceLog.from_table(shared / f"screening/{name}.csv", chooser=TRIALS[name][0])
    return mc.Screening(TRIALS[name][1], classes=classes), log


@pytest.mark.parametrize("case", WOMEN)
def test_speed_dating_reaches_the_references(women, references, case):
    reference = references["speed_dating_women"][case]
    for seed in (0, 1):
        estimate = mc.mle(WOMEN[case], women, seed=seed, **QUIET)
        assert estimate.log_likelihood == pytest.approx(reference["loglik"], abs=0.01)
    assert (estimate.n_parameters, len(estimate.dropped)) == (reference["n_params"], 183)


@pytest.mark.parametrize("name", TRIALS)
def test_mixtures_reach_the_references_with_finite_memberships(shared, references, name):
    for classes, case in enumerate(["one_class", "two_class", "three_class"], 1):
        if case in references[name]:
            estimate = mc.mle(*trial(shared, name, classes), **QUIET)
            assert estimate.log_likelihood == pytest.approx(
                references[name][case]["loglik"], abs=0.01
            )
            np.testing.assert_allclose(mc.membership(estimate).sum(axis=1), 1)


def test_no_seed_stops_at_a_local_maximum(shared):
    model, log = trial(shared, "tribolium", 2)
    for seed in range(10):
        estimate = mc.mle(model, log, seed=seed, **QUIET)
        assert estimate.log_likelihood == pytest.approx(-881.8739, abs=0.01)
    assert "lead over the next best fit" in [
        c.name for c in mc.check(estimate, progress=False).failed
    ]


def test_row_order_and_the_type_of_id_change_nothing(table):
    shuffled = table.sample(frac=1, random_state=0).assign(iid=lambda t: "w" + t["iid"].astype(str))
    estimate = mc.mle(
        WOMEN["c_two_class"], mc.ChoiceLog.from_table(shuffled, chooser="iid"), **QUIET
    )
    assert estimate.log_likelihood == pytest.approx(-1937.3948, abs=0.001)
    assert "w1" in mc.membership(estimate).index


def test_a_separated_class_is_named_and_its_posterior_is_proper(shared):
    model, log = trial(shared, "mehta", 3)
    estimate = mc.mle(model, log, **QUIET)
    row = estimate.summary().loc["response.control[3]"]
    assert row[["estimate", "lower"]].isna().all() and "class 3" in row["note"]
    assert np.isfinite(estimate.summary().loc["response.control[1]", "se"])
    failed = [check.name for check in mc.check(estimate, progress=False).failed]
    assert "parameters with no finite estimate" in failed
    assert mc.sample(model, log, **SHORT).summary()[["lower", "upper"]].abs().max().max() < 20


def test_classes_of_equal_size_are_aligned(women):
    summary = mc.sample(WOMEN["c_two_class"], women, **SHORT | {"chains": 4}).summary()
    intercepts = summary.loc[["dec.intercept[1]", "dec.intercept[2]"]]
    np.testing.assert_allclose(sorted(intercepts["mean"]), [-8.1, -4.0], atol=0.3)
    assert (intercepts["sd"] < 0.7).all() and summary["r_hat"].max() < 1.05


def test_a_knot_has_an_interval(shared, references):
    log = mc.ChoiceLog.from_table(shared / "screening/down.csv", chooser=None, trials="births")
    estimate = mc.mle(mc.Screening("cases ~ spline(age, knots=1)"), log, **QUIET)
    assert estimate.log_likelihood == pytest.approx(
        references["down"]["one_free_knot"]["loglik"], abs=1e-3
    )
    np.testing.assert_allclose(
        estimate.summary().loc["cases.age.knot1"], [31.08, 0.724, 29.5, 33.4], atol=0.06
    )
    assert mc.mle(mc.Screening("cases ~ age"), log, **QUIET).log_likelihood == pytest.approx(
        -3685.7868, abs=1e-3
    )


def test_knots_on_a_straight_curve_are_not_located(women):
    summary = mc.mle(WOMEN["d_two_free_knots_wide"], women, **QUIET).summary()
    assert summary.filter(like="knot", axis=0)["note"].str.contains("do not locate").all()
    assert summary.filter(like="slope", axis=0)["lower"].isna().all()


def test_slopes_are_slopes_and_errors_agree_with_r(women, references):
    summary = mc.mle(WOMEN["b_fixed_knots"], women, **QUIET).summary()
    slopes = summary.filter(like="attr.slope", axis=0)
    np.testing.assert_allclose(slopes["estimate"], [0.340, 0.687, 0.533], atol=1e-3)
    errors = references["speed_dating_women"]["b_fixed_knots"]["se"]
    assert summary.loc["dec.intercept", "se"] == pytest.approx(errors["intercept"], rel=1e-3)


def test_pickiness_beats_three_classes(women):
    names = ["c_three_class", "random_intercept"]
    estimates = {name: mc.mle(WOMEN[name], women, **QUIET) for name in names}
    assert mc.compare(estimates).index[0] == "random_intercept"
    assert estimates[names[1]].estimates["dec.chooser_sd"] == pytest.approx(1.7765, abs=1e-3)
    advice = " ".join(c.advice for c in mc.check(estimates[names[0]], progress=False).failed)
    assert "chooser_intercepts=True" in advice


def test_two_classes_with_free_knots_converge_by_default(women):
    model = mc.Screening("dec ~ spline(attr) + spline(age_diff) + samerace", classes=2)
    checks = mc.check(mc.sample(model, women, seed=0, **QUIET), progress=False).summary()
    assert checks.loc[
        ["largest R-hat", "smallest effective sample size", "divergences"], "ok"
    ].all()
