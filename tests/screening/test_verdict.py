"""What a screening study claims, withholds and advises."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, norm

import matechoice as mc
from matechoice import InputError, Screening
from matechoice.diagnostics.screening.findings import findings
from matechoice.inference.findings import supported

from .logs import by_group, claims, concluded, decided, offers
from .plain import QUIET, SHORT

# A rate fails only if a binomial test at this level rejects its bound.
LEVEL = 0.005


def found(model, log):
    """What would be claimed if every check passed, which is quicker to repeat."""
    tested = findings(mc.mle(model, log, **QUIET))
    return {one.key for one, holds in zip(tested, supported(tested), strict=True) if holds}


def test_nothing_is_claimed_of_noise_and_a_real_effect_is():
    model, false, true, studies = Screening("yes ~ spline(height) + w + z"), 0, 0, 50
    # A test of w at a third of 0.05 has a power of 0.9. Each of 600 rows tells a quarter.
    slope = 1.03 * (norm.isf(0.05 / 6) + norm.isf(0.1)) / np.sqrt(600 / 4)
    for seed in range(studies):
        frame, rng = offers(seed, 60, 10)
        false += bool(found(model, decided(frame, 0, rng)))
        true += ("effect", "yes.w") in found(model, decided(frame, slope * frame["w"], rng))
    assert binom.sf(false - 1, studies, 0.08) > LEVEL and binom.cdf(true, studies, 0.8) > LEVEL


def test_a_needless_class_makes_no_effect_up():
    model, false, studies = Screening("yes ~ w + z", classes=2), 0, 16
    for seed in range(studies):
        frame, rng = offers(seed, 60, 10)
        false += bool(found(model, decided(frame, 0, rng)))
    assert binom.sf(false - 1, studies, 0.08) > LEVEL


def test_choosers_who_differ_do_not_make_an_effect():
    false, studies = 0, 40
    for seed in range(studies):
        frame, rng = offers(seed, 60, 30)
        frame["age"] = by_group(rng, frame["id"], 5)
        logits = by_group(rng, frame["id"], 1.5) + by_group(rng, frame["id"], 1) * frame["w"]
        false += bool(found(Screening("yes ~ age + w"), decided(frame, logits, rng)))
    assert binom.sf(false - 1, studies, 0.08) > LEVEL


def test_a_screen_is_claimed_by_a_curve_and_not_ruled_out_by_a_line():
    frame, rng = offers(0, 100, 40)
    log = decided(frame, 1 + 0.6 * np.minimum(frame["height"] - 170, 0), rng)
    model = Screening("yes ~ spline(height, knots=1) + w")
    for result in (mc.mle(model, log, **QUIET), mc.sample(model, log, **SHORT | {"draws": 500})):
        answer = mc.conclude(result, **QUIET)
        assert claims(answer) == {("effect", "yes.height"), ("deal breaker", "yes.height")}
        assert answer.amount == "4,000 choices by 100 choosers" and answer.figure == "curves"
    line = concluded("yes ~ height", log)
    assert "not ruled out: a deal breaker in height" in line.paragraphs[-1]
    assert "no deal breaker" not in repr(line)
    assert Screening("yes ~ spline(height)") in [advice.model for advice in line.advice]


def test_a_line_that_misses_a_peak_does_not_show_that_there_is_no_effect():
    frame, rng = offers(1)
    frame["w"] = np.tile([-2, -1, 0, 1, 2], len(frame) // 5)
    answer = concluded("yes ~ w", decided(frame, 1 - frame["w"] ** 2 / 2, rng))
    assert answer.withheld and answer.claims.empty and "in doubt" in answer.headline


def test_a_level_that_never_passes_has_an_effect_only_if_it_is_common():
    frame, rng = offers(2)
    for rows, expected in [(2, set()), (200, {("effect", "yes.z")})]:
        frame["z"] = (np.arange(len(frame)) % (len(frame) // rows) == 0).astype(int)
        assert claims(concluded("yes ~ z", decided(frame, -1 - 50 * frame["z"], rng))) == expected


def test_the_size_is_the_odds_ratio():
    frame, rng = offers(3)
    log = decided(frame, frame["z"] - 1, rng)
    odds = log.frame.groupby("z")["yes"].mean().map(lambda p: p / (1 - p))
    error = np.sqrt((1 / log.frame.groupby(["z", "yes"]).size()).sum())
    row = concluded("yes ~ z", log).claims.loc[0, ["estimate", "lower", "upper"]]
    expected = odds[1] / odds[0] * np.exp(np.array([0, -1.96, 1.96]) * error)
    np.testing.assert_allclose(row.astype(float), expected, rtol=1e-3)


def test_straight_lines_do_as_well_only_if_the_table_says_so():
    frame, rng = offers(4)
    for bend, is_as_good in [(0, True), (2, False)]:
        log = decided(frame, frame["w"] - bend * np.maximum(frame["w"], 0), rng)
        formulas = ["yes ~ spline(w, at=1.5)", "yes ~ spline(w, at=0)", "yes ~ w"]
        results = {text: mc.mle(Screening(text), log, **QUIET) for text in formulas}
        results["fit"] = mc.sample(Screening(formulas[0]), log, **SHORT)
        answer = mc.conclude(results, **QUIET)
        assert ("Straight lines describe" in repr(answer)) == is_as_good
        assert answer.headline.startswith("Do not rely") != is_as_good


def test_classes_that_fail_their_check_are_withheld_and_the_effect_is_not():
    frame, rng = offers(5)
    log = decided(frame, frame["w"] + by_group(rng, frame["id"], 1.5), rng)
    answer = concluded("yes ~ w", log, classes=2)
    assert claims(answer) == {("effect", "yes.w")} and answer.withheld
    assert answer.advice[0].model == Screening("yes ~ w", chooser_intercepts=True)
    kinds = decided(frame, frame["w"] * np.where(frame["id"] < 60, 1, -1), rng)
    assert claims(concluded("yes ~ w", kinds, classes=2)) == {("effect", "yes.w"), ("classes", "2")}


def test_an_unused_site_is_named_and_settled(tmp_path):
    frame, rng = offers(6)
    level = frame["site"].map({"a": -1.5, "b": -0.5, "c": 0.5, "d": 1.5})
    frame["height"] += 3 * level
    log = decided(frame, level + 0.5 * frame["w"], rng)
    estimate = mc.mle(Screening("yes ~ height + w"), log, **QUIET)
    answer = mc.conclude(estimate, **QUIET)
    assert claims(answer) == {("effect", "yes.w")} and answer.withheld
    assert Screening("yes ~ height + w + C(site)") in [advice.model for advice in answer.advice]
    assert repr(mc.conclude(mc.load(estimate.save(tmp_path / "e.nc")), **QUIET)) == repr(answer)


def test_an_options_id_settles_the_attributes_that_it_fixes():
    false, true, studies = 0, 0, 12
    for seed in range(studies):
        frame, rng = offers(seed, 60, 30)
        frame["face"] = np.tile(np.arange(30), 60) + 500
        frame["height"], frame["w"] = (by_group(rng, frame["face"], 1) for _ in range(2))
        log = decided(frame, by_group(rng, frame["face"], 1) + 1.2 * frame["w"], rng)
        answer = concluded("yes ~ height + w", log)
        assert "differ by face" in repr(answer)
        false += ("effect", "yes.height") in claims(answer)
        true += ("effect", "yes.w") in claims(answer)
    assert binom.sf(false - 1, studies, 0.08) > LEVEL and binom.cdf(true, studies, 0.8) > LEVEL


def test_measurements_and_consequences_are_no_groups():
    frame, rng = offers(7)
    log = decided(frame, (frame["height"] - 175) / 7 + frame["w"], rng)
    wrote = np.where(log.frame["yes"] * rng.integers(0, 2, len(frame)), "wrote", "did not")
    log = mc.ChoiceLog.from_table(log.frame.assign(then=wrote), chooser="id")
    checks = mc.check(mc.mle(Screening("yes ~ w"), log, **QUIET), **QUIET)
    assert checks.ok and "unused grouping columns (p)" in checks.summary().index


@pytest.mark.parametrize("passing", [0, 3])
def test_a_missing_value_code_is_settled_by_a_refit_and_not_by_a_spline(passing):
    frame, rng = offers(8, 100, 40)
    logits, is_coded = 0.1 * (frame["height"] - 175), np.arange(len(frame)) % 200 == 0
    frame.loc[is_coded, "height"] = 999
    answer = concluded("yes ~ height", decided(frame, logits + passing * is_coded, rng))
    assert "20 extreme values of height" in repr(answer) and not answer.advice
    low, high = np.quantile(frame["height"], [0.05, 0.95])
    ratio = float(answer.sizes[0].split(": ")[1].split()[0])
    # The slope's error is 0.005.
    assert np.log(ratio) / (high - low) == pytest.approx(0.1, abs=0.02)


def test_all_advice_can_be_followed():
    assert sum(map(follow_advice, range(8))) >= 8


def follow_advice(seed):
    """Fit a model to choices with faults drawn at random, and count the advice followed."""
    frame, rng = offers(seed, 40, 25)
    faults = rng.random(5) < 0.5
    logits = (
        faults[0] * by_group(rng, frame["id"], 1.5)
        + faults[1] * by_group(rng, frame["id"], 1.5) * frame["w"]
        + faults[2] * by_group(rng, frame["site"], 1.5)
        - faults[3] * frame["w"] ** 2
        + faults[4] * (1 - abs(frame["height"] - 175) / 4)
    )
    log = decided(frame.rename(columns={"site": "my site"}), logits, rng)
    terms = rng.choice(["w + I(height - 170)", "w * z + height", "poly(w, 2) + log(height)"])
    prior = {"yes.w": mc.Prior("Normal", mu=0, sigma=1)} if terms.startswith("w") else {}
    model = Screening(f"yes ~ {terms}", classes=1 + seed % 2, priors=prior)
    results = {"own": mc.mle(model, log, **QUIET)}
    results["more"] = mc.mle(model.changed(classes=model.classes + 1), log, **QUIET)
    answer = mc.conclude(results, **QUIET)
    lead = results[answer.lead]
    ways = set()
    for advice in answer.advice:
        assert advice.model not in [result.model for result in results.values()]
        again = mc.mle(*advice.apply(lead.model, log), **QUIET | advice.sampling)
        ways.add(np.sign(again.model.classes - lead.model.classes))
    assert not {-1, 1} <= ways
    return len(answer.advice)


def test_analyze_searches_only_what_is_left_open():
    frame, rng = offers(9, 40)
    log, model = decided(frame, frame["w"], rng), Screening("yes ~ spline(w, at=0)")
    rivals = ["2 classes", "2 classes, chooser intercepts", "2 classes, straight lines"]
    given = mc.analyze(log, model.changed(classes=2), chooser_intercepts=False, **SHORT)
    assert list(given) == ["posterior of 2 classes", *rivals]
    searched = mc.analyze(log, model, **SHORT)
    assert next(iter(searched)) == "posterior of 1 class" and "2 classes" in searched
    with pytest.raises(InputError, match="needs a model"):
        mc.analyze(log)


def test_a_misspelt_label_is_refused():
    frame, rng = offers(10, 40)
    log = decided(frame, 0, rng)
    model = Screening('yes ~ I((site == "a") | (site == "typo"))')
    with pytest.raises(InputError, match="no fitted row has 'typo' in site"):
        mc.analyze(log, model, **QUIET)
    estimate = mc.mle(Screening('yes ~ I((site == "a") | (site == "b"))'), log, **QUIET)
    assert estimate.predict(frame.query("site == 'c'"))["yes"].notna().all()


def test_a_changed_fit_has_no_members(fit):
    changed = replace(fit, added=())
    for verb in (mc.membership, lambda result: mc.class_profiles(result, "age")):
        with pytest.raises(InputError, match="what you added"):
            verb(changed)
