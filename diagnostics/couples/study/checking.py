"""Whether to trust a comparison of rules, or one rule's approximate posterior."""

import math

import pandas as pd

from ....data.errors import listed
from ....inference.couples.study.neighbours import COVERAGE_LEVEL
from ....inference.couples.study.results import LEAST_FIT_P, ProofOfConcept, RuleComparison
from ....inference.results import Fit
from ....models.couples.market import UNCERTAIN, Market
from ...checks import Check, Statistic, predictive_checks

HIGHEST_CALIBRATION_ERROR = 0.05
HIGHEST_MONTE_CARLO_ERROR = 0.15
LEAST_FAMILIARITY = 0.005


def checks(result: RuleComparison | ProofOfConcept | Fit, seed: int) -> list[Check]:
    """Everything here was simulated when the result was made, so the seed plays no part."""
    if isinstance(result, RuleComparison):
        return _comparison_checks(result)
    return _fit_checks(result) if isinstance(result, Fit) else []


def statistics(fit: Fit) -> list[Statistic]:
    """Each summary of the couples, beside its values in the simulated studies most like them."""
    observed = fit.idata["observed_data"]["summaries"]
    replicated = fit.idata["posterior_predictive"]["summaries"]
    advice = f"The rule does not reproduce this. {_remedy(fit.model.market)}"
    return [
        Statistic(name, value, replicated.sel(summary=name).to_numpy().ravel(), advice)
        for name, value in observed.to_series().rename(str).to_dict().items()
    ]


def misses(fit: Fit) -> pd.Series:
    """The summaries that a rule fails to reproduce, worst first, in SDs of its simulations."""
    found = statistics(fit)
    gaps = {
        statistic.name: (statistic.observed - statistic.replicated.mean())
        / max(statistic.replicated.std(), 1e-3)
        for statistic, verdict in zip(found, predictive_checks(found), strict=True)
        if not verdict.ok
    }
    return pd.Series(gaps, dtype=float).sort_values(key=abs, ascending=False)


def _comparison_checks(result: RuleComparison) -> list[Check]:
    fit_p = result.table["fit_p"].to_dict()
    advice = f"No rule could have made these couples. {_remedy(result.market)}"
    found = [Check("some rule fits (p)", max(fit_p.values()), result.adequate, advice)]
    if result.best is None:
        return found
    more = f"Compare again with simulations={4 * result.simulations}."
    of_best = fit_p[result.best]
    error = max(result.table["mc_error"])
    return [
        *found,
        Check(
            "the most probable rule fits (p)",
            of_best,
            of_best >= LEAST_FIT_P,
            f"The most probable rule is not one of those that fit. {_remedy(result.market)}",
        ),
        Check(
            "the classifier has seen studies like yours (p)",
            result.familiarity,
            result.familiarity >= LEAST_FAMILIARITY,
            "In their finer patterns your couples are unlike every simulated study, so the "
            "probabilities are extrapolated. Rely on fit_p, not on them.",
        ),
        Check(
            "calibration error",
            result.calibration_error,
            result.calibration_error <= HIGHEST_CALIBRATION_ERROR,
            f"On simulated studies, the probabilities were not right as often as they say. {more}",
        ),
        Check(
            "largest Monte Carlo error",
            error,
            error <= HIGHEST_MONTE_CARLO_ERROR,
            f"Another seed could give quite different probabilities. {more}",
        ),
    ]


def _fit_checks(fit: Fit) -> list[Check]:
    fit_p, coverage = fit.details["fit_p"], fit.details["coverage"]
    advice = f"The rule could not have made these couples. {_remedy(fit.model.market)}"
    found = [Check("the rule fits (p)", fit_p, fit_p >= LEAST_FIT_P, advice)]
    if coverage:
        worst = min(coverage, key=coverage.get)
        error = math.sqrt(COVERAGE_LEVEL * (1 - COVERAGE_LEVEL) / fit.details["pools"])
        found.append(
            Check(
                f"lowest coverage of {COVERAGE_LEVEL:.0%} intervals",
                coverage[worst],
                coverage[worst] >= COVERAGE_LEVEL - max(0.05, 3 * error),
                f"On simulated studies, the intervals for {worst} were too narrow. Compare again "
                f"with simulations={4 * fit.details['simulations']}.",
            )
        )
    return [*found, *predictive_checks(statistics(fit))]


def _remedy(market: Market) -> str:
    fixed = [name for name in UNCERTAIN if name not in market.priors]
    if fixed:
        return f"The market's {listed(fixed)} had no prior: try Market.uncertain(), or other rules."
    return "Try wider priors in the market, or rules that value, screen or choose in other ways."
