"""What studies of couples and of relationship quality claim, withhold and advise."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

import matechoice as mc
from matechoice.data.declared import decoded, with_codes
from matechoice.diagnostics.regressions import is_extreme
from matechoice.inference.couples import restoration
from matechoice.inference.wald import Regression
from matechoice.simulators.couples.study.population import Sex

from .surveys import read, survey

pytestmark = pytest.mark.xdist_group("couples")

QUIET = {"cores": 1, "progress": False}
RUN = {"seed": 1, "chains": 2, "tune": 200, "draws": 1500, **QUIET}
# A rate fails only if a binomial test at this level rejects its bound.
LEVEL = 0.005


def people(seed, couples=150):
    rng, frame = np.random.default_rng(seed + 1000), survey(couples, seed=seed)
    frame["x"], frame["w"] = rng.normal(size=(2, 2 * couples))
    frame["area"] = np.repeat(rng.choice(list("pqrst"), couples), 2)
    return frame, rng


def concluded(formula, frame):
    model = mc.RelationshipQuality(formula, standardize=False)
    return mc.conclude(mc.analyze(read(frame), model, **RUN), **QUIET)


def subjects(answer):
    return set(answer.claims["subject"])


def test_nothing_is_claimed_of_noise_and_a_real_effect_is():
    false, true, studies = 0, 0, 15
    # A test of x at a third of 0.05 has a power of 0.9. A couple's sum and gap vary by 1.98 and 1.
    slope = (norm.isf(0.05 / 6) + norm.isf(0.1)) / np.sqrt(150 * (1 / 1.98 + 1))
    for seed in range(studies):
        frame = people(seed)[0]
        false += len(concluded("happy ~ x + w + area", frame).claims) > 0
        frame["happy"] += slope * frame["x"]
        true += "x" in subjects(concluded("happy ~ x + w + area", frame))
    assert binom.sf(false - 1, studies, 0.08) > LEVEL and binom.cdf(true, studies, 0.8) > LEVEL


def test_an_unused_area_is_named_and_settled(tmp_path):
    frame = people(0)[0]
    level = frame["area"].map(dict(zip("pqrst", range(5), strict=True)))
    frame["x"] += 2 * level
    frame["happy"] += level + 0.5 * frame["w"]
    fit = mc.sample(mc.RelationshipQuality("happy ~ x + w"), read(frame), **RUN)
    answer = mc.conclude(fit, **QUIET)
    assert subjects(answer) == {"w"} and answer.withheld and "area" in repr(answer)
    assert "happy ~ x + w + C(area)" in [advice.model.formula for advice in answer.advice]
    assert repr(mc.conclude(mc.load(fit.save(tmp_path / "f.nc")), **QUIET)) == repr(answer)


@pytest.mark.parametrize("column", ["x", "happy"])
def test_a_missing_value_code_is_settled_by_a_refit(column):
    frame = people(1)[0]
    frame["happy"] += 0.5 * frame["x"]
    frame.loc[[5, 50], column] = 999
    answer = concluded("happy ~ x", frame)
    assert f"2 extreme values of {column}" in repr(answer) and not answer.advice
    assert "happy is associated with x" in answer.headline


def test_a_missing_bend_undermines_what_goes_with_it():
    frame, rng = people(2)
    frame["w"] = frame["x"] ** 2 + 3 * rng.normal(size=len(frame))
    frame["happy"] += frame["x"] + 0.7 * frame["x"] ** 2
    answer = concluded("happy ~ x + w", frame)
    assert subjects(answer) == {"x"} and answer.withheld
    [advice] = answer.advice
    assert subjects(concluded(advice.model.formula, frame)) == {"x"}


@pytest.mark.parametrize("seed", range(4))
def test_all_advice_can_be_followed(seed):
    frame, rng = people(seed)
    frame["happy"] += frame["x"] + seed % 2 * frame["x"] ** 2 + 2 * (frame["sex"] == "F")
    frame["happy"] += rng.integers(2) * 2 * (frame["area"] == "p")
    couples = read(frame.rename(columns={"area": "my area"}))
    terms = rng.choice(["x + restored", "x * w", "I(x / 2) + fulfilment"])
    model = mc.RelationshipQuality(f"happy ~ {terms}", "gale_shapley")
    answer = mc.conclude(mc.sample(model, couples, **RUN | {"draws": 50}), **QUIET)
    assert any(advice.model for advice in answer.advice)
    for advice in answer.advice:
        again = mc.sample(*advice.apply(model, couples), **RUN | advice.sampling)
        assert again.model != model or again.n_draws != 100 or "target_accept" in advice.sampling


def test_a_misspelt_label_is_refused():
    with pytest.raises(mc.InputError, match="no fitted row has 'typo' in area"):
        concluded('happy ~ I((area == "p") | (area == "typo"))', people(0)[0])


def test_analyze_runs_each_rule_once_and_gives_what_the_verbs_do(monkeypatch):
    couples, rules, ran = read(survey(40)), ["random", "gale_shapley", "resource_allocation"], []
    count = restoration.count_restored
    for module in ("couples.restoration", "quality.columns"):
        name = f"matechoice.inference.{module}.count_restored"
        monkeypatch.setattr(name, lambda *given: ran.append(given[-1]) or count(*given))
    options = {"market": mc.Market(size=20, markets=5), "simulations": 200, "seed": 1, **QUIET}
    results = mc.analyze(couples, rules=rules, outcomes="happy", **options)
    assert ran == rules and list(results) == ["accuracy", "quality", "probabilities"]
    alone = mc.compare_quality(couples, "happy", rules, seed=1, **QUIET)
    pd.testing.assert_frame_equal(results["quality"].summary(), alone.summary())
    accuracies = (results[name].summary()["accuracy"] for name in ("accuracy", "probabilities"))
    assert next(accuracies).to_dict() == next(accuracies).to_dict()


def test_accuracy_claims_no_rule_and_a_site_is_named():
    frame = people(3, 60)[0]
    plain = mc.conclude(mc.analyze(read(frame), probabilities=False, runs=5, seed=1, **QUIET))
    assert plain.claims.empty and "area" not in repr(plain) and plain.amount == "60 couples"
    frame.loc[frame["area"] == "p", "self_t0"] /= 3
    split = mc.conclude(mc.analyze(read(frame), probabilities=False, runs=5, seed=1, **QUIET))
    assert "differ by area" in repr(split)


def test_simulated_people_keep_the_codes_of_their_labels():
    frame = survey(30)
    frame["smokes"] = with_codes(np.arange(60) // 2 % 2, ["never", "daily"], [1, 5], ordered=True)
    sex = Sex.like(read(frame).women, (0, 10), ["smokes"])
    table = sex.people(sex.copula.scores(200, np.random.default_rng(0)))[1].table
    assert set(zip(table["smokes"], decoded(table["smokes"]), strict=True)) == {
        ("never", 1),
        ("daily", 5),
    }


def test_the_design_effect_is_that_of_the_plain_sandwich():
    rng, groups = np.random.default_rng(0), np.arange(400) // 10
    matrix = np.column_stack([np.ones(400), rng.normal(size=40)[groups], rng.normal(size=400)])
    residuals, variances = rng.normal(size=40)[groups], rng.uniform(0.5, 1, 400)
    bread = np.linalg.inv(matrix.T @ np.diag(variances) @ matrix)
    scores = np.array([residuals[groups == g] @ matrix[groups == g] for g in range(40)])
    expected = (bread @ scores.T @ scores @ bread)[1, 1] / bread[1, 1] * 40 / 38
    found = Regression(matrix, residuals, variances).design_effect(np.array([1]), groups)
    assert found.factor == pytest.approx(expected)


def test_only_values_beyond_a_gap_are_extreme():
    rng = np.random.default_rng(0)
    for values in (rng.normal(size=5000), rng.exponential(size=5000), rng.random(5000) < 0.01):
        assert not is_extreme(values.astype(float)).any()
    values = np.append(rng.integers(1, 8, 200), [99, 99, -99])
    assert np.flatnonzero(is_extreme(values)).tolist() == [200, 201, 202]
