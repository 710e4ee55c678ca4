"""What a comparison of rules put to the test, and what else it shows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....data.errors import listed
from ....inference.couples.study.results import LEAST_FIT_P, ProofOfConcept, RuleComparison
from ....inference.findings import Finding
from ....inference.results import Fit
from ....models.couples import RandomPairing
from ...parts import Facts, Study
from ..words import amount_of, spoken
from .checking import misses, statistics

LIKELY = 0.6
IN_THE_RUNNING = 0.1
CAUSES = ("a rule that was not tried", "changes after pairing that the market leaves out")

AFTERMATH = {
    "drift": "ideals moved {} of the way to the partner's traits after pairing",
    "halo": "{} of the gap between partners' traits closed",
    "chance": "{} of couples formed by chance",
}


def facts(study: Study) -> Facts:
    """Those of a study's comparison, or else of its first result that is described here."""
    for name, result in study.results.items():
        if isinstance(result, RuleComparison):
            return _of_comparison(name, result)
    for kind, describe in ((Fit, _fitted), (ProofOfConcept, _proved)):
        for name, result in study.results.items():
            if isinstance(result, kind):
                of: Any = result
                description, *remarks = filter(None, describe(of))
                amount = amount_of(of.data) if kind is Fit else ""
                return Facts(name, (), amount, remarks=tuple(remarks), description=description)
    raise ValueError("The study holds no result of a simulated comparison.")


def _of_comparison(name: str, result: RuleComparison) -> Facts:
    description, *remarks = filter(None, _compared(result))
    found = Facts(name, (), amount_of(result.data), remarks=tuple(remarks), description=description)
    if result.best is None or len(result.table) == 1:
        return found
    has_null = any(_is_random(fit) for fit in result.fits.values())
    untested = () if has_null else ("random pairing, which was not among the rules",)
    findings = tuple(_findings(result))
    return replace(found, findings=findings, figure="rules", untested=untested, causes=CAUSES)


def _findings(result: RuleComparison) -> Iterator[Finding]:
    """Each rule that fits the couples, but for random pairing."""
    for name, row in (
        result.table.sort_values("probability", ascending=False).to_dict("index").items()
    ):
        rule, probability = str(name), float(row["probability"])
        if row["fit_p"] >= LEAST_FIT_P and not _is_random(result.fits[rule]):
            label = f"{spoken(rule)} ({_percent(probability)})"
            yield Finding("rule", rule, probability=probability, label=label)


def _is_random(fit: Fit) -> bool:
    return isinstance(fit.model.rule, RandomPairing) and fit.model.rule.screen is None


def _compared(result: RuleComparison) -> list[str]:
    """What to say first if no rule is claimed, and then what holds either way."""
    table: Any = result.table
    best = result.best
    if best is None:
        return [
            "None of these pairing rules could have made your couples.",
            *(
                f"{spoken(rule, opens=True)} is among the nearest. {_missed(fit)}"
                for rule, fit in nearest(result)
            ),
            "No rule is named as the winner, since the least wrong of them may still be far off. "
            "That holds for their ranking by accuracy too.",
        ]
    if len(table) == 1:
        first, *rest = _fitted(result.fits[best])
        return [first, "It was the only rule, so its probability of 1 says nothing.", *rest]
    shares = table["probability"].sort_values(ascending=False)
    running = [
        f"{spoken(str(r))} ({_percent(p)})" for r, p in shares.items() if p >= IN_THE_RUNNING
    ]
    if shares.index[0] != best:
        first = "No rule is a safe choice: the most probable one does not fit your couples."
    elif shares[best] >= LIKELY and _is_random(result.fits[best]):
        first = f"Your couples show no clear sign of choice: they look most like {running[0]}."
    elif shares[best] >= LIKELY:
        first = f"Your couples do not single out a rule, but lean toward {running[0]}."
    else:
        first = f"Your couples do not single out a rule{': ' * bool(running)}{listed(running)}."
    failing = [spoken(rule) for rule in table.index[table["fit_p"] < LEAST_FIT_P]]
    hits = result.confusion.to_numpy().diagonal().mean()
    accurate = str(table["accuracy"].idxmax())
    return [
        first,
        "A percentage is the probability that a rule made the couples, if one of these did. In "
        f"simulated studies of this size, the true rule came first {hits:.0%} of the time."
        + (f" Your couples do not fit {listed(failing)}." if failing else ""),
        f"The rule that restores most couples is {spoken(accurate)} "
        f"({table.at[accurate, 'accuracy']:.0%})."
        + (
            " Restoring couples is not the same as having made them: a rule can score well on "
            "couples that another one formed, above all if ratings changed after pairing."
            if accurate != best
            else ""
        ),
        _aftermath(result.fits[best], f"Under {spoken(best)}"),
    ]


def nearest(result: RuleComparison) -> list[tuple[str, Fit]]:
    """The two rules that miss by least. Of those that miss alike, the better fit comes first."""
    return sorted(
        result.fits.items(),
        key=lambda item: ((misses(item[1]) ** 2).sum(), -item[1].details["fit_p"]),
    )[:2]


def _missed(fit: Fit) -> str:
    found = {statistic.name: statistic for statistic in statistics(fit)}
    worst = [
        f"the {name} ({found[name].observed:.2g} in your couples, about "
        f"{found[name].replicated.mean():.2g} in its own)"
        for name in map(str, misses(fit).index[:2])
    ]
    if not worst:
        return "It can give each summary of your couples, but not all of them together."
    return f"It misses {listed(worst)}."


def _fitted(fit: Fit) -> list[str]:
    rule = repr(fit.model.rule).partition("(")[0]
    if fit.details["fit_p"] < LEAST_FIT_P:
        return [f"{rule} could not have made your couples.", _missed(fit)]
    return [
        f"{rule} could have made your couples.",
        "Other rules may do so too. The estimates are approximate, and assume this rule.",
        _aftermath(fit, "Under it"),
    ]


def _aftermath(fit: Fit, opening: str) -> str:
    table = fit.summary().dropna(subset="mean")
    parts = [
        phrase.format("{:.0%} to {:.0%}".format(*table.loc[name, ["lower", "upper"]]))
        for name, phrase in AFTERMATH.items()
        if name in table.index and name not in fit.notes
    ]
    return f"{opening}, {listed(parts)} (95% intervals)." if parts else ""


def _proved(result: ProofOfConcept) -> list[str]:
    wins = result.summary().iloc[:, -1]
    found = [spoken(rule) for rule in wins.index[wins >= 0.8]]
    missed = [f"{spoken(str(rule))} ({share:.0%})" for rule, share in wins[wins < 0.8].items()]
    return [
        f"With {wins.name:,} simulated couples, restoring them finds the true rule in "
        f"{len(found)} of {len(wins)} worlds.",
        f"The true rule scores best in at least 80% of samples for {listed(found)}." * bool(found),
        f"It does so less often for {listed(missed)}." * bool(missed),
    ]


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
