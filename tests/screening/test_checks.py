"""Every check passes on a right model, and fires on a wrong one."""

from dataclasses import replace

import pytest

import matechoice as mc
from matechoice import Prior, Screening

from .conftest import MODEL
from .plain import QUIET, SHORT, simulate

LINE = Screening("yes ~ x")


def failed(result):
    checks = mc.check(result, progress=False).failed
    return {check.name.removesuffix(" (p)"): check.advice for check in checks}


def test_a_right_model_passes(log, estimate):
    # With the shared fit's 400 draws, Monte Carlo error alone can take an R-hat past 1.01.
    fit = mc.sample(MODEL, log, tune=150, seed=1, **QUIET)
    assert not failed(fit) and not failed(estimate)


def test_poor_sampling_is_caught(log):
    hasty = mc.sample(MODEL, log, **SHORT | {"draws": 20, "tune": 30, "target_accept": 0.01})
    assert {"largest R-hat", "smallest effective sample size"} <= set(failed(hasty))
    hasty.idata["sample_stats"]["diverging"][0, 0] = True  # So few draws may have none.
    assert "divergences" in failed(hasty)


def test_a_missing_bend_is_caught():
    model = Screening("yes ~ spline(x, at=5)")
    log = simulate(model, {"yes.intercept": -4, "yes.x.slope1": 1, "yes.x.slope2": 0})
    found = failed(mc.mle(LINE, log, **QUIET))
    assert "spline(x)" in found["yes: by x"] and "yes: calibration" in found


def test_pickiness_is_caught_and_not_taken_for_classes():
    rules = {"yes.intercept": -3, "yes.x": 0.5, "yes.chooser_sd": 1.5}
    log = simulate(LINE.changed(chooser_intercepts=True), rules)
    assert {"yes: pickiness", "yes: spread of pass rates"} <= set(
        failed(mc.mle(LINE, log, **QUIET))
    )
    found = failed(mc.mle(LINE.changed(classes=2), log, **QUIET))
    assert "chooser_intercepts=True" in found["gain of the classes over pickiness alone"]


def test_a_missing_class_is_caught():
    rules = {"share": [0.5, 0.5], "yes.intercept": [-2, 2], "yes.x": [0.4, -0.4]}
    log = simulate(LINE.changed(classes=2), rules)
    found = failed(mc.mle(LINE.changed(chooser_intercepts=True), log, **QUIET))
    assert "classes=2" in found["yes: differences in taste"]


def test_too_many_classes_are_flagged_and_beaten():
    log = simulate(LINE, {"yes.intercept": -2, "yes.x": 0.4})
    four = LINE.changed(classes=4)
    assert "separation of the least distinct class" in failed(mc.sample(four, log, **SHORT))
    estimates = {model.classes: mc.mle(model, log, **QUIET) for model in (four, LINE)}
    assert "gain of the classes over pickiness alone" in failed(estimates[4])
    assert mc.compare(estimates).index[0] == 1


def test_a_class_of_one_with_no_finite_estimate_is_caught():
    log = simulate(LINE, {"yes.intercept": -1, "yes.x": 0.4}, choosers=30)
    log = replace(log, frame=log.frame.assign(yes=log.frame["yes"] * (log.frame["id"] != 0)))
    found = failed(mc.mle(LINE.changed(classes=2), log, **QUIET))
    assert "Class 2" in found["choosers in the smallest class"]
    assert "class 2" in found["parameters with no finite estimate"]


@pytest.mark.parametrize(
    ("details", "name"),
    [
        ({"starts_agreeing": 1}, "starts that reached the best fit"),
        ({"lead_over_rival": 0.5}, "lead over the next best fit"),
    ],
)
def test_a_doubtful_search_is_caught(estimate, details, name):
    assert name in failed(replace(estimate, details=estimate.details | details))


def test_a_prior_at_odds_with_the_data_is_caught(log):
    model = MODEL.changed(priors={"write.intercept_at_means": Prior("Normal", mu=3, sigma=0.01)})
    assert {"write: pass rate", "write: pass rates by class"} <= set(
        failed(mc.sample(model, log, **SHORT))
    )


def test_a_changed_fit_is_checked_on_its_stored_draws():
    bent = Screening("yes ~ spline(x, at=5)")
    log = simulate(bent, {"yes.intercept": -4, "yes.x.slope1": 1, "yes.x.slope2": 0})
    line, right = (mc.sample(model, log, **SHORT).with_predictive() for model in (LINE, bent))
    assert "yes: by x" in failed(replace(line, added=()))
    # As if the user had added the bend in PyMC.
    line.idata["posterior_predictive"] = right.idata["posterior_predictive"].to_dataset()
    assert not [name for name in failed(replace(line, added=())) if name.startswith("yes: ")]
