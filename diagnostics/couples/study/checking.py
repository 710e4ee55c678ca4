"""Whether to trust a comparison of rules, or one rule's approximate posterior."""

import math

import pandas as pd

from ....data.errors import listed
from ....inference.couples.study.neighbours import COVERAGE_LEVEL
from ....inference.couples.study.results import LEAST_FIT_P, ProofOfConcept, RuleComparison
from ....inference.couples.study.simulations import MOST_STUDIES
from ....inference.results import Fit
from ....models.couples.market import UNCERTAIN, Market
from ...advice import Advice
from ...checks import Check, Statistic, predictive_checks

HIGHEST_CALIBRATION_ERROR = 0.05
HIGHEST_MONTE_CARLO_ERROR = 0.15
LEAST_FAMILIARITY = 0.005
MISSED = "The rule does not reproduce this."
OTHER_RULES = "Rules that value, screen or choose in other ways, or a wider market, may fit."


def checks(result: RuleComparison | ProofOfConcept | Fit, seed: int) -> list[Check]:
    """Everything here was simulated when the result was made, so the seed plays no part."""
    if isinstance(result, RuleComparison):
        return _comparison_checks(result)
    return _fit_checks(result) if isinstance(result, Fit) else []


def statistics(fit: Fit) -> list[Statistic]:
    """Each summary of the couples, beside its values in the simulated studies most like them."""
    observed = fit.idata["observed_data"]["summaries"]
    replicated = fit.idata["posterior_predictive"]["summaries"]
    return [
        Statistic(name, value, replicated.sel(summary=name).to_numpy().ravel(), MISSED)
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
    fit_p, wider = result.table["fit_p"].to_dict(), _wider(result.market)
    meaning = f"No rule could have made these couples. {OTHER_RULES}"
    fits = Check(
        "some rule fits (p)", max(fit_p.values()), result.adequate, meaning, remedies=wider
    )
    if result.best is None:
        return [fits]
    more = _more(result.simulations, len(fit_p))
    of_top = fit_p[result.table["probability"].idxmax()]
    error = max(result.table["mc_error"])
    return [
        fits,
        Check(
            "the most probable rule fits (p)",
            of_top,
            of_top >= LEAST_FIT_P,
            f"The most probable rule is not one of those that fit. {OTHER_RULES}",
            remedies=wider,
        ),
        Check(
            "the classifier has seen studies like yours (p)",
            result.familiarity,
            result.familiarity >= LEAST_FAMILIARITY,
            "In their finer patterns your couples are unlike every simulated study, so the "
            "probabilities are extrapolated. Rely only on which rules fit.",
            remedies=wider,
        ),
        Check(
            "calibration error",
            result.calibration_error,
            result.calibration_error <= HIGHEST_CALIBRATION_ERROR,
            "On simulated studies, the probabilities were not right as often as they say.",
            remedies=more,
        ),
        Check(
            "largest Monte Carlo error",
            error,
            error <= HIGHEST_MONTE_CARLO_ERROR,
            "Another seed could give quite different probabilities.",
            remedies=more,
        ),
    ]


def _fit_checks(fit: Fit) -> list[Check]:
    fit_p, coverage = fit.details["fit_p"], fit.details["coverage"]
    meaning = f"The rule could not have made these couples. {OTHER_RULES}"
    wider = _wider(fit.model.market)
    found = [Check("the rule fits (p)", fit_p, fit_p >= LEAST_FIT_P, meaning, remedies=wider)]
    if coverage:
        worst = min(coverage, key=coverage.get)
        error = math.sqrt(COVERAGE_LEVEL * (1 - COVERAGE_LEVEL) / fit.details["pools"])
        found.append(
            Check(
                f"lowest coverage of {COVERAGE_LEVEL:.0%} intervals",
                coverage[worst],
                coverage[worst] >= COVERAGE_LEVEL - max(0.05, 3 * error),
                f"On simulated studies, the intervals for {worst} were too narrow.",
                remedies=_more(fit.details["simulations"], 1),
            )
        )
    return [*found, *predictive_checks(statistics(fit))]


def _wider(market: Market) -> tuple[Advice, ...]:
    """Priors for the parts of a market that have none."""
    fixed = [name for name in UNCERTAIN if name not in market.priors]
    purpose = f"To let the market's {listed(fixed)} vary"
    return (Advice(purpose, sampling={"market": Market.uncertain(**market.priors)}),) * bool(fixed)


def _more(simulations: int, rules: int) -> tuple[Advice, ...]:
    more = min(4 * simulations, MOST_STUDIES // rules)
    return (Advice("For more simulations", sampling={"simulations": more}),) * (more > simulations)
