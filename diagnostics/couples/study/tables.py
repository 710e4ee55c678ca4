"""The tables and the record of a comparison of rules."""

from collections.abc import Mapping

import pandas as pd

from ....inference.couples.study.results import LEAST_FIT_P, ProofOfConcept, RuleComparison
from ....inference.results import Fit
from ...parts import Section
from ..words import sample_record, spoken
from .checking import misses, statistics

APPROXIMATE = (
    "An approximate posterior with 95% intervals, from the simulated studies most like yours. "
    "Coverage is how often 90% intervals held the truth in held-out simulations."
)


def sections(result: RuleComparison | ProofOfConcept | Fit) -> list[Section]:
    if isinstance(result, Fit):
        return [_parameters(result, "Parameters")]
    if isinstance(result, RuleComparison):
        return _comparison_sections(result)
    largest = int(result.scores["couples"].max())
    return [
        Section("How often the true rule scores best", "By number of couples.", result.summary()),
        Section(
            f"Which rule scores best, with {largest:,} couples",
            "A stochastic rule is scored by its best-likely accuracy.",
            result.confusion(largest).rename(index=spoken, columns=spoken),
        ),
    ]


def record(result: RuleComparison | ProofOfConcept | Fit) -> dict[str, str]:
    if isinstance(result, Fit):
        simulations = f"{result.n_draws:,} kept of {result.details['simulations']:,}"
        return {"Simulations": simulations, "Market": _parts(result.model.market.parts)}
    entries = {"Market": _parts(result.market.parts)}
    if isinstance(result, ProofOfConcept):
        samples = result.scores.sizes["sample"]
        return entries | {"Samples of each size": f"{samples:,}", "Runs": f"{result.runs:,}"}
    entries |= {f"Rule {name}": repr(fit.model.rule) for name, fit in result.fits.items()}
    return (
        sample_record(result.data)
        | entries
        | {"Simulated studies per rule": f"{result.simulations:,}"}
    )


def _comparison_sections(result: RuleComparison) -> list[Section]:
    table = result.summary().round(3).dropna(axis="columns", how="all")
    ranks = result.table["best_likely"].rank(ascending=False, method="min").astype(int)
    found = [
        Section(
            "The rules",
            f"A rule fits if its fit (p) is at least {LEAST_FIT_P}: that is the share of its own "
            "simulated studies which are as unusual as yours. Accuracy is the share of your "
            "couples that it restores. The last column orders the rules as Conroy-Beam does, by "
            "best-likely accuracy.",
            table.assign(paper_rank=ranks).rename(index=spoken),
        ),
        _missed(result),
    ]
    if result.best is not None:
        if len(result.sensitivity):
            text = (
                "The probabilities if one prior is cut to its lowest or highest third. Share is "
                "how probable that third is, given your couples: a third if they say nothing "
                "about it. Rows that they all but rule out are blank."
            )
            table = result.sensitivity.round(2).rename(columns=spoken)
            found.append(Section("How the verdict moves with the market's priors", text, table))
        title = f"Parameters, under {spoken(result.best)}"
        found.append(_parameters(result.fits[result.best], title))
    return found


def _missed(result: RuleComparison) -> Section:
    gaps = pd.DataFrame({spoken(name): misses(fit) for name, fit in result.fits.items()})
    title = "What each rule misses"
    if gaps.empty:
        return Section(title, "No rule misses any one summary of your couples.")
    observed = pd.Series({s.name: s.observed for s in statistics(next(iter(result.fits.values())))})
    observed = observed.loc[observed.index.isin(gaps.index)].round(3).rename("your couples")
    return Section(
        title,
        "How far your couples lie above or below the rule's simulated studies that are most like "
        "them, in SDs. A dash means that the rule reproduces that summary.",
        pd.concat([observed, gaps.round(1)], axis="columns").rename_axis("summary"),
    )


def _parameters(fit: Fit, title: str) -> Section:
    if not fit.details["coverage"]:
        return Section(title, "Every parameter of the rule and the market was fixed.")
    table = fit.summary().drop(columns=["ess_bulk", "r_hat"])
    table.insert(4, "coverage", pd.Series(fit.details["coverage"]).round(2))
    return Section(title, APPROXIMATE, table)


def _parts(parts: Mapping[str, object]) -> str:
    return "; ".join(f"{name}: {part!r}" for name, part in parts.items())
