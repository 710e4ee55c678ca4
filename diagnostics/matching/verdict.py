"""What a study of pairs or trials found, in plain words."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from ...data.errors import InputError, listed
from ...data.matching import MatedPairs
from ...inference.likelihood_ratio import likelihood_ratio
from ...inference.matching.hypotheses import random_mating
from ...inference.matching.maximum import maximize
from ...inference.matching.rivals import one_sided_rivals
from ...inference.results import Estimate
from ...inference.settings import Run
from ...models.matching import Directional, Matching, Preference
from ...models.matching.prepare import is_negative
from ..compare import CLEAR_BIC, compare
from ..parts import Answer, Study
from .checks import OVERLAP
from .words import description, finding

LEVEL = 0.05
# A gap in elpd counts if it passes both this and twice its standard error.
LEAST_GAP = 2.0


def answer(study: Study) -> Answer:
    results = study.results
    ranked, close = _contest(study)
    if getattr(results[close[0]], "kind", "") == "prior":
        return Answer(
            "This is the prior: the model has not yet learned from the data.", (), close[0]
        )
    rules = [name for name in close if not is_random(results[name])]
    randoms = [name for name in close if name not in rules]
    is_beaten = not randoms and any(is_random(results[name]) for name in ranked)
    p_value = evidence(results[rules[0]]) if rules else None
    tried = {_kind(results[name].model) for name in ranked if not is_random(results[name])}
    p_value = p_value and min(p_value * len(tried), 1)  # The best of several rules has had luck.
    is_found = bool(rules) and (is_beaten or (p_value is not None and p_value < LEVEL))
    if is_found:
        # Of rules that tie, the user's first is described. One that trails random mating is out.
        rules = list(takewhile(rules.__contains__, close)) or rules[:1]
        lead = next(name for name in results if name in rules)
    else:
        lead = (randoms or rules)[0]
    result, traits = results[lead], listed(results[lead].data.traits, most=3)
    failed, paragraphs = study.checks[lead].failed, []
    if is_found:
        alike = [name for name in rules if _kind(results[name].model) != _kind(result.model)]
        alike += _untried_rivals(study, result)
        chosen = chosen_traits(result)
        traits = listed(chosen, most=3) or traits
        headline = finding(result, traits, bool(alike), bool(randoms))
        if any(check.name.startswith("a second mode") for check in failed):
            headline = f"Mating is not random by {traits}, but hidden subpopulations may be why."
        elif not alike and any(check.name.startswith("test of fit") for check in failed):
            headline = f"Mating is not random by {traits}, but no rule tried describes it well."
        paragraphs.append(" ".join(description(result, chosen)))
        if alike:
            paragraphs.append(
                f"These other rules do about as well, or better: {listed(map(repr, alike))}."
            )
    elif p_value is not None or any(
        not is_random(results[name]) for name in ranked if name not in close
    ):
        within = ", once hidden subpopulations are allowed for" * (result.model.classes > 1)
        headline = f"These data show no clear preference by {traits}{within}."
        paragraphs.append(
            "That does not prove random mating: a weak preference takes a large sample to find."
        )
    else:
        headline = f"{result.model!r} was fitted, and no preference was put to the test."
    tests = " ".join(_tests(p_value, len(tried), is_beaten, is_found and bool(randoms)))
    do_overlap = any(check.advice == OVERLAP for check in failed)
    caveats = " ".join(_caveats(study, lead, is_found, do_overlap))
    return Answer(headline, tuple(filter(None, [*paragraphs, tests, caveats])), lead)


def is_random(result: Any) -> bool:
    """Whether a result's model holds every preference at 0."""
    name = "slope" if isinstance(result.model, Directional) else "alpha"
    return all(result.model.given(name, trait) == 0 for trait in result.data.traits)


@lru_cache(maxsize=32)
def evidence(result: Any, trait: str | None = None) -> float | None:
    """The p-value of random mating, or of indifference to one trait. None if there is no test."""
    model, data, run = _unpooled(result.model), result.data, Run(result.seed)
    null, name = random_mating(model), "slope" if isinstance(model, Directional) else "alpha"
    if trait is not None:
        given = {other: model.given(name, other) for other in data.traits} | {trait: 0}
        null = replace(model, **{name: given})
    with suppress(InputError):
        full = result if isinstance(result, Estimate) else maximize(model, data, run)
        return likelihood_ratio(maximize(null, data, run), full).p_value
    return None


def chosen_traits(result: Any) -> list[str]:
    """Of several traits, those that matter when the rest are allowed for."""
    traits = result.data.traits
    tests = {trait: evidence(result, trait) for trait in traits if len(traits) > 1}
    return [trait for trait, p in tests.items() if p is not None and p * len(traits) < LEVEL]


def _contest(study: Study) -> tuple[list[str], list[str]]:
    """The results with just as many classes as the data need, best first; and the unbeaten."""
    results, table = study.results, study.comparison
    if table is None:
        first = [min(results, key=lambda name: getattr(results[name], "kind", "") == "prior")]
        return first, first
    leaders = list(takewhile(_unbeaten(table).__contains__, table.index))
    classes = min(results[name].model.classes for name in leaders)
    ranked = [name for name in table.index if results[name].model.classes == classes]
    if ranked[0] != leaders[0]:  # The gaps and their errors must be from the best of these.
        table = compare({name: results[name] for name in ranked}, progress=False)
    return ranked, [name for name in _unbeaten(table) if name in ranked]


def _unbeaten(table: Any) -> list[str]:
    if "elpd" in table:
        return list(table.index[-table.elpd_diff <= np.maximum(2 * table.diff_se, LEAST_GAP)])
    return list(table.index[table.bic - table.bic.min() <= CLEAR_BIC])


def _untried_rivals(study: Study, result: Any) -> list[str]:
    """The rules that the user left out, and whose maximum likelihood is about as high or higher."""
    run, model, found = Run(result.seed), _unpooled(result.model), []
    tried = {_kind(other.model) for other in study.results.values()}
    for name, rival in one_sided_rivals(model).items():
        with suppress(InputError):  # Where the data do not allow it.
            if _kind(rival) not in tried:
                theirs, ours = (
                    maximize(m, result.data, run).log_likelihood for m in (rival, model)
                )
                found += [name] * (theirs > ours - LEAST_GAP)
    return found


def _unpooled(model: Any) -> Any:
    """A model that has a maximum: one preference for all groups, in place of partial pooling."""
    if model.pooling != "partial":
        return model
    return replace(model, pooling="shared", alpha_spread=None, delta_spread=None)


def _kind(model: Preference) -> tuple[Any, ...]:
    return type(model), model.weights, is_negative(model)


def _tests(p_value: float | None, tried: int, is_beaten: bool, is_weak: bool) -> Iterator[str]:
    if is_beaten:
        yield "Random mating predicts the data clearly worse."
    elif p_value is not None:
        size = f"p = {p_value:.2g}" if p_value >= 1e-4 else "p < 0.0001"
        yet = ", yet it does not predict the data clearly worse" if is_weak else ""
        allowing = f", allowing for the {tried} rules tried" * (tried > 1)
        yield f"A test of random mating gives {size}{allowing}{yet}."


def _caveats(study: Study, lead: str, is_found: bool, do_overlap: bool) -> Iterator[str]:
    results, model = study.results, study.results[lead].model
    best = lead if study.comparison is None else str(study.comparison.index[0])
    if model.classes > 1:
        doubt = ", though these may be no more than skew or outliers" * do_overlap
        yield (
            f"The sample behaves as {model.classes} subpopulations that mate among "
            f"themselves{doubt}."
        )
        for name, result in results.items():
            p_value = evidence(result) if result.model == Matching() and not is_found else None
            if p_value is not None and p_value < LEVEL:
                yield f"Taken as one population ({name!r}), it would seem to show matching."
                break
    elif is_found and results[best].model.classes > 1:
        yield f"Hidden subpopulations ({best!r}) predict as well, and may be part of the cause."
    data = results[lead].data
    if is_found and isinstance(data, MatedPairs) and not all(data.sizes):
        yield "Rules in which everyone wants the same partner need singles of the chosen sex."
