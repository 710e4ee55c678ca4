"""The shared path from facts to claims and words, on facts that are written by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import matechoice as mc
from matechoice.diagnostics.advice import Advice, conflicts
from matechoice.diagnostics.checks import Check, Checks, Claims
from matechoice.diagnostics.conclusion import concluded
from matechoice.diagnostics.parts import Facts, Study
from matechoice.inference.findings import Finding, Refit, corrected
from matechoice.inference.survey import between_groups, extreme_rows

HEIGHT = Finding("effect", "height", 0.001, direction=1)
AGE = Finding("effect", "age", 0.001)


def answer(*findings, checks=(), bic=None, **facts):
    table = None if bic is None else pd.DataFrame({"bic": bic}).sort_values("bic")
    return concluded(Study({}, table, {"own": Checks(checks)}), Facts("own", findings, **facts))


def claimed(*findings, **options):
    return list(answer(*findings, **options).claims["subject"])


def test_claims_are_corrected_for_their_number():
    findings = [Finding("effect", str(p), p) for p in (0.04, 0.01, 0.03, 0.5)]
    assert corrected(findings) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert claimed(*findings) == ["0.01"] and claimed(findings[0]) == ["0.04"]
    assert claimed(Finding("effect", "best of two", 0.04, tries=2)) == []
    assert claimed(*(Finding("rule", str(p), probability=p) for p in (0.8, 0.95))) == ["0.95"]


def test_the_comparison_makes_no_claim_alone():
    assert claimed(Finding("effect", "age", 0.2), bic={"own": 0, "null": 50}) == []


def test_the_headline_agrees_with_the_table_or_says_why_not():
    beaten = answer(HEIGHT, bic={"own": 9, "curve": 0})
    assert beaten.withheld and beaten.claims.empty and "“curve” fits clearly" in beaten.headline
    close = answer(HEIGHT, bic={"own": 2, "curve": 0})
    assert not close.withheld and "“curve” above “own”, but not clearly" in repr(close)
    excused = answer(HEIGHT, bic={"own": 9, "curve": 0}, set_aside={"curve": "it is unsound"})
    assert not excused.withheld and "“curve” higher, but it is unsound" in repr(excused)


def test_a_check_withholds_only_what_it_undermines():
    failed = Check("bend", 0, False, "It bends.", undermines=(Claims("effect", "age"),))
    partly = answer(HEIGHT, AGE, checks=(failed,))
    assert list(partly.claims["subject"]) == ["height"] and "age" not in partly.headline
    assert partly.withheld and partly.doubts == (failed,)
    whole = answer(HEIGHT, checks=(failed,))
    assert (whole.withheld, whole.trust) == (False, "remarks") and "bends" not in repr(whole)
    assert answer(Finding("effect", "age", 0.5), checks=(failed,)).withheld


@pytest.mark.parametrize(
    ("p_value", "direction", "holds"), [(0.01, 1, True), (0.3, 1, False), (0.01, -1, False)]
)
def test_a_refit_withholds_what_it_loses_or_reverses(p_value, direction, holds):
    refit = Refit("site", (Finding("effect", "height", p_value, direction=direction),))
    checks = (Check("site", 0, False, refit=refit),)
    assert claimed(HEIGHT, AGE, checks=checks) == ["height"] * holds + ["age"]


def test_what_was_not_tested_is_not_called_absent():
    found = answer(Finding("effect", "age", 0.5), untested=("deal breakers",))
    assert "deal breaker" not in found.headline and "not ruled out: deal breakers" in repr(found)


def test_advice_does_not_ask_for_both_fewer_and_more_classes():
    fewer, more = (Advice("", mc.Matching(classes=k)) for k in (1, 3))
    assert conflicts(more, [fewer], mc.Matching(classes=2))
    assert not conflicts(fewer, [fewer], mc.Matching(classes=2))


def test_groups_are_compared_by_the_analysis_of_variance():
    rng = np.random.default_rng(1)
    values, codes = rng.normal(size=60), rng.integers(-1, 4, 60)
    expected = stats.f_oneway(*(values[codes == k] for k in range(4))).pvalue
    assert between_groups(values[:, None], codes) == pytest.approx(expected)
    assert between_groups(values[:, None], np.arange(60)) is None


@pytest.mark.parametrize("rows", [20, 400])
def test_normal_values_are_seldom_extreme(rows):
    """At 0.5%, more than six of 300 columns would hold one about one time in 1,000."""
    rng, codes = np.random.default_rng(1), np.arange(rows) % 2
    assert sum(extreme_rows(rng.normal(size=(rows, 1)), codes).any() for _ in range(300)) <= 6
