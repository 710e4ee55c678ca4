"""The facts of a study of pairs or trials."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scipy.special import expit

from ...data.errors import InputError, listed
from ...data.matching import MatedPairs
from ...inference.findings import LEVEL, Finding, evident
from ...inference.matching.hypotheses import random_mating
from ...inference.matching.rivals import applies, maximum, name_of, other_rules, shared
from ...models.matching import Matching
from ..checks import Check
from ..compare import LEAST_GAP
from ..parts import Facts, Study
from ..standing import clearly_beats, unbeaten
from ..wording import quoted
from .checking import OF_PREFERENCE
from .evidence import evidence, is_random, preferences
from .words import amount, description, strongest_allowed

# The first rule's part of the tests' level. The others, which were not asked for, share the rest.
FIRST_SHARE = 0.7
CAUSES = {
    True: ("partners who grow alike", "differences among places, years and observers"),
    False: ("individuals who were tried several times", "a trait that goes along with this one"),
}
UNSOUND = "classes that overlap or are tiny fail their own check, and may be no more than skew"
UNNEEDED = "further classes are not clearly needed"
REJECTED = "the test, which is more sensitive, rejects random mating"
UNCONFIRMED = "the test does not confirm it"


def facts(study: Study) -> Facts:
    results, table = study.results, study.comparison
    lone = min(results, key=lambda name: getattr(results[name], "kind", "") == "prior")
    ranked = [lone] if table is None else list(table.index)
    plain = [name for name in ranked if not getattr(results[name], "is_changed", False)]
    if getattr(results[ranked[0]], "kind", "") == "prior":
        text = "This is the prior: the model has not yet learned from the data."
        return _about(study, Facts(lone, description=text))
    if not plain or clearly_beats(study, ranked[0], plain[0]):
        text = "A model that was changed in PyMC cannot be refitted, so it makes no claim."
        untested = "whether mating departs from random", "what extreme values or unused columns do"
        return _about(study, Facts(ranked[0], description=text, untested=untested))
    peers, set_aside = _peers(study, plain)
    rules = [name for name in results if name in peers and not is_random(results[name])]
    randoms = [name for name in peers if name not in rules]
    if not rules:
        text = f"{results[peers[0]].model!r} was fitted, and no preference was put to the test."
        return _about(study, Facts(peers[0], description=text, set_aside=set_aside))
    weights = _weights(study, rules)
    passing = [name for name in rules if _p_value(results[name]) * weights[name] < LEVEL]
    tested = _best_rule(study, passing) if passing else rules[0]
    lead = tested if passing or not randoms else randoms[0]
    for name in peers:
        if name != lead and name not in passing and clearly_beats(study, name, lead):
            set_aside[name] = REJECTED if name in randoms else UNCONFIRMED
    findings = _findings(results[tested], weights[tested], bool(passing))
    findings += _classes(results[lead], results[tested])
    known = Facts(
        lead,
        tuple(findings),
        untested=tuple(_untested(study, results[lead])),
        causes=CAUSES[isinstance(results[lead].data, MatedPairs)],
        remarks=tuple(_remarks(study, lead, passing, findings)),
        set_aside=set_aside,
        checks=tuple(_overlapping(study, lead, set_aside)) if passing else (),
    )
    return _about(study, known)


def _about(study: Study, known: Facts) -> Facts:
    """The facts, with the amount of data and the main figure."""
    result = study.results[known.lead]
    figure = "checks" if is_random(result) else "mating"
    if isinstance(result.data, MatedPairs) and isinstance(result.model, Matching):
        figure = "pairs"
    return replace(known, amount=amount(result.data), figure=figure)


def _peers(study: Study, ranked: list[str]) -> tuple[list[str], dict[str, str]]:
    """The rows with just as many classes as the data need, and why the others do not count."""
    if study.comparison is None:
        return ranked, {}
    classes = {name: study.results[name].model.classes for name in ranked}
    unsound = [
        name
        for name in ranked
        if classes[name] > min(classes.values())
        and any(one.bears_on(Finding("classes", "")) for one in _own_failures(study, name))
    ]
    skipped = [name for name in study.comparison.index if name not in ranked or name in unsound]
    needed = min(classes[name] for name in unbeaten(study, skipped))
    set_aside = {name: UNNEEDED for name in ranked if classes[name] > needed}
    peers = [name for name in ranked if classes[name] == needed and name not in unsound]
    return peers, set_aside | dict.fromkeys(unsound, UNSOUND)


def _own_failures(study: Study, name: str) -> list[Check]:
    """The failed checks that are of the classes themselves, and not of all that is claimed."""
    return [one for one in study.checks[name].failed if any(x.kind for x in one.undermines)]


def _weights(study: Study, rules: list[str]) -> dict[str, float]:
    """What each rule's p-value is multiplied by, since the best of several has had luck."""
    first = study.results[rules[0]]
    if len(rules) == 1:
        return {rules[0]: 1.0}
    # Rules that their maximum ruled out were tried too.
    others = len(other_rules(first.model, first.data)) + bool(first.data.groups)
    rest = max(others, len(rules) - 1) / (1 - FIRST_SHARE)
    return dict.fromkeys(rules, rest) | {rules[0]: 1 / FIRST_SHARE}


def _p_value(result: Any) -> float:
    p_value = evidence(result.model, result.data, result.seed)
    return 1.0 if p_value is None else p_value


def _best_rule(study: Study, rules: list[str]) -> str:
    """Of the rules that no other clearly beats, the first that passes its checks."""
    close = [name for name in rules if not any(clearly_beats(study, x, name) for x in rules)]
    probes = [Finding("preference", trait) for trait in study.results[rules[0]].data.traits]

    def is_doubted(name: str) -> bool:
        own = [check for check in study.checks[name].failed if check.refit is None]
        return any(check.bears_on(probe) for check in own for probe in probes)

    return min(close, key=is_doubted)


def _findings(result: Any, weight: float, is_found: bool) -> list[Finding]:
    found = []
    for one in preferences(result):
        at, p_value = result.data.traits.index(one.subject), one.p_value or 0.0
        if not is_found:  # No one trait is claimed unless random mating is rejected.
            p_value = max(p_value, _p_value(result))
        details, limits = tuple(description(result, at)), tuple(strongest_allowed(result, at))
        found.append(replace(one, p_value=p_value, tries=weight, details=details, limits=limits))
    return found


def _classes(lead: Any, tested: Any) -> list[Finding]:
    """The finding of the lead's classes, with BIC's probability against one class fewer."""
    if (count := lead.model.classes) == 1:
        return []
    models = shared(tested.model), random_mating(tested.model)
    fewer, own = (
        min(maximum(replace(model, classes=k), lead.data, lead.seed).bic for model in models)
        for k in (count - 1, count)
    )
    clause = "the sample behaves as {} subpopulations that mate among themselves"
    return [Finding("classes", str(count), None, float(expit((fewer - own) / 2)), clause=clause)]


def _overlapping(study: Study, lead: str, set_aside: dict[str, str]) -> Iterator[Check]:
    """Classes too unclear to be claimed still cast doubt, if they explain a preference away."""
    own = study.results[lead]
    for name in set_aside:
        classes = study.results[name].model.classes
        if classes > own.model.classes and clearly_beats(study, name, lead):
            p_value = evidence(replace(own.model, classes=classes), own.data, own.seed)
            if p_value is not None:
                meaning = "Hidden subpopulations, though none is distinct, could explain it away."
                name = "preference within classes (p)"
                yield Check(name, p_value, p_value < LEVEL, meaning, undermines=OF_PREFERENCE)
            return


def _remarks(study: Study, lead: str, passing: list[str], findings: list[Finding]) -> Iterator[str]:
    result = study.results[lead]
    model, data = shared(result.model), result.data
    if passing:
        close = []
        with suppress(InputError):
            own = maximum(model, data, result.seed).log_likelihood
            for rule in other_rules(model, data) if model == result.model else []:
                if maximum(rule, data, result.seed).log_likelihood > own - LEAST_GAP:
                    close.append(name_of(rule, model))
        if close:
            yield f"The data cannot settle the rule: {quoted(close)} would do as well, or better."
        if not any(one.kind == "preference" for one in evident(findings)):
            yield f"Mating is not random by {listed(data.traits)} together, but no one stands out."
    elif model.classes > 1:
        p_value = evidence(Matching(), data, result.seed)
        if p_value is not None and p_value < LEVEL:
            yield "Taken as one population, the sample would seem to show matching."


def _untested(study: Study, result: Any) -> Iterator[str]:
    data = result.data
    if not isinstance(data, MatedPairs):
        return
    if not all(data.sizes):
        yield "rules in which everyone wants the same partner, which need singles of the chosen sex"
    if result.model.pooling == "partial" and not applies(shared(result.model, "separate"), data):
        yield "a preference in only some groups, since some are too small to test"
