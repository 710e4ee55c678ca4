"""What a comparison of rules claims, withholds and advises."""

from dataclasses import replace

import numpy as np
import pytest

import matechoice as mc
from matechoice.diagnostics.couples.study.facts import nearest
from matechoice.inference.couples.study import classifier
from matechoice.inference.couples.study.comparison import checked_comparison

from .conftest import SMALL

pytestmark = pytest.mark.xdist_group("rules_comparison")

QUIET = {"cores": 1, "progress": False}


def with_table(comparison, **columns):
    return replace(comparison, table=comparison.table.assign(**columns))


def test_a_probable_rule_that_fits_is_claimed_and_random_pairing_is_not(comparison):
    sure = with_table(comparison, probability=[0.01, 0.01, 0.03, 0.95])
    answer = mc.conclude(sure, **QUIET)
    assert answer.claims[["kind", "subject"]].values.tolist() == [["rule", "resource_allocation"]]
    assert (answer.amount, answer.figure) == ("100 couples", "rules")
    chance = with_table(comparison, probability=[0.97, 0.01, 0.01, 0.01], fit_p=0.5)
    answer = mc.conclude(chance, **QUIET)
    assert answer.claims.empty and "no clear sign of choice" in answer.headline
    unsure = mc.conclude(replace(sure, calibration_error=0.2), **QUIET)
    assert unsure.claims.empty and unsure.withheld


def test_the_best_rule_is_one_that_fits(comparison):
    result = with_table(comparison, probability=[0, 0.01, 0.04, 0.95], fit_p=[0, 0.5, 0.3, 0.001])
    answer = mc.conclude(result, **QUIET)
    assert result.best == "gale_shapley" and answer.claims.empty and answer.withheld
    assert answer.headline.startswith("No rule is a safe choice")


def test_rules_that_miss_alike_are_nearest_in_order_of_fit(comparison):
    fit = comparison.fits["resource_allocation"]
    fits = {str(p): replace(fit, details=fit.details | {"fit_p": p}) for p in (0.001, 0.015, 0.01)}
    assert [name for name, _ in nearest(replace(comparison, fits=fits))] == ["0.015", "0.01"]


def test_all_advice_can_be_followed(made_by_allocation):
    rules, market = ["random", "gale_shapley"], mc.Market.uncertain(**SMALL, drift=0)
    options = {"market": market, "simulations": 200, "seed": 1, **QUIET}
    result = mc.compare_rules(made_by_allocation, rules, **options)
    table = result.table.assign(fit_p=0.5, probability=0.5, mc_error=0.3)
    advice = mc.conclude(replace(result, table=table, familiarity=0.0), **QUIET).advice
    assert [list(one.sampling) for one in advice] == [["market"], ["simulations"]]
    for one in advice:
        _, market, count = checked_comparison(
            made_by_allocation, rules, **{"market": None, "simulations": None} | one.sampling
        )
        assert market.priors["drift"] and count > 200


def test_the_monte_carlo_error_is_that_of_fresh_runs():
    rng, runs, folds = np.random.default_rng(0), 20_000, classifier.FOLDS
    parts = rng.normal(size=(folds, runs))
    members = ((parts.sum(axis=0) - parts) / (folds - 1)).repeat(classifier.RESTARTS, axis=0)

    def stated_over_actual(members):
        return np.sqrt((classifier.monte_carlo_error(members) ** 2).mean() / members.mean(0).var())

    assert stated_over_actual(members) == pytest.approx(1, abs=0.03)
    # The noise of training averages out, though the plain jackknife would multiply it.
    noisy = members + rng.normal(0, 0.2, members.shape)
    assert stated_over_actual(noisy) == pytest.approx(1, abs=0.03)
    # Where it swamps the rest, the error is overstated, since no variance is put below zero.
    assert stated_over_actual(members + rng.normal(size=members.shape)) > 1
