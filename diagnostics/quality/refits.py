"""Fitting relationship quality, and refitting it to settle unused columns and extreme values."""

from dataclasses import replace

import numpy as np

from ...data.couples import Couples
from ...data.errors import InputError
from ...data.table import Table
from ...inference.columns import columns_used
from ...inference.findings import Finding, Refit
from ...inference.quality import QualityComparison
from ...inference.quality.columns import DERIVED, prepared_of, prepared_with
from ...inference.quality.marginal import variables_of
from ...inference.quality.posterior import sample, sample_with
from ...inference.results import Fit, Result
from ...inference.settings import Sampling
from ...inference.wald import Regression
from ...models.quality import RelationshipQuality
from ..couples.groups import groups_of
from ..regressions import (
    absorbed,
    can_be_a_term,
    category_of,
    code_of,
    extreme_rows,
    formula_of,
    group_p_values,
    is_extreme,
    least_by_column,
)
from .findings import as_results, centred, findings, fits_of, residuals


def analysis(model: RelationshipQuality, couples: Couples, sampling: Sampling) -> dict[str, Result]:
    """See `matechoice.analyze`. Each column is tested within the one fit, so it has no rivals."""
    return {"quality": sample(model, couples, sampling)}


def admit(model: RelationshipQuality, couples: Couples) -> None:
    """Refuse a model that this sample would, whichever couples its rule restores."""
    rng, count = np.random.default_rng(0), 2 * couples.n_couples
    prepared_with(model, couples, {name: 1 + rng.random(count) for name in DERIVED}).priors  # noqa: B018


def column_tests(result: Fit | QualityComparison) -> dict[str, float]:
    """For each unused grouping column, the p-value that no outcome's residuals differ by it."""
    tests = []
    for fit in fits_of(result):
        rows = prepared_of(fit).rows
        plain = Regression(centred(rows.matrix), residuals(fit), np.ones(len(rows.people)))
        groups = _groups(fit, result).items()
        tests += [(name, group_p_values(plain, codes, rows.couples)) for name, codes in groups]
    return least_by_column(tests)


def allowing_for(result: Fit | QualityComparison, column: str) -> Refit:
    """The findings with a column as a term. What it fixes is tested with its groups as clusters."""
    found, advised = [], None
    for fit in fits_of(result):
        if (codes := _groups(fit, result).get(column)) is None:
            continue
        prepared, again = prepared_of(fit), None
        terms = lost = prepared.design.terms
        if can_be_a_term(codes):
            lost = absorbed(terms, prepared.rows.matrix[:, 1:], codes)
            kept = [code_of(term) for term in terms if term not in lost]
            formula = formula_of(fit.model.outcome, [*kept, category_of(column)])
            wider = replace(fit.model, formula=formula)
            again = _findings_of(replace(wider, priors={}) if lost else wider, fit.data, fit)
            advised = wider if again is not None and not lost and fit is result else None
        settled = {one.name for one in variables_of(fit) if not set(one.terms) & set(lost)}
        refitted = {one.key: one for one in again or () if one.subject in settled}
        own = [refitted.get(one.key, one) for one in findings(fit, codes + 1)]
        found += as_results(own, fit, result)
    return Refit(column, tuple(found), model=advised)


def without_extremes(result: Fit | QualityComparison) -> list[Refit]:
    """One refit, without the people whose outcome or predictor is extreme."""
    fits = {fit: extremes(fit) for fit in fits_of(result)}
    names = dict.fromkeys(name for own in fits.values() for name in own)
    if not names:
        return []
    found: list[Finding] = []
    for fit, own in fits.items():
        again = findings(fit)
        if own:
            people = np.concatenate(list(own.values()))
            again = _findings_of(fit.model, _emptied(fit, people), fit) or []
        found += as_results(again, fit, result)
    people = np.concatenate([rows for own in fits.values() for rows in own.values()])
    return [Refit(" or ".join(names), tuple(found) or None, len(np.unique(people)))]


def extremes(fit: Fit) -> dict[str, np.ndarray]:
    """The positions of the people who are extreme in each column, if any are."""
    rows = prepared_of(fit).rows
    found = extreme_rows(variables_of(fit)) | {fit.model.outcome: is_extreme(rows.outcome)}
    return {name: rows.people[own] for name, own in found.items() if own.any()}


def _emptied(fit: Fit, people: np.ndarray) -> Couples:
    """The sample without some people's outcome. They stay in the market, as everyone's rivals."""
    couples, sides = fit.data, {}
    for first, sex in ((0, "women"), (fit.data.n_couples, "men")):
        side = getattr(couples, sex)
        frame = side.frame(couples.questionnaire)
        name = Table(frame).find(fit.model.outcome)
        own = people[(first <= people) & (people < first + couples.n_couples)] - first
        frame[name] = frame[name].mask(np.isin(np.arange(len(frame)), own))
        ideals, traits = np.hsplit(frame[couples.questionnaire.columns].to_numpy(), 2)
        table = frame.drop(columns=couples.questionnaire.columns)
        sides[sex] = replace(side, ideals=ideals, traits=traits, table=table)
    return replace(couples, **sides)


def _findings_of(model: RelationshipQuality, couples: Couples, fit: Fit) -> list[Finding] | None:
    try:
        return findings(sample_with(model, couples, fit.details["derived"], Sampling(fit.seed)))
    except InputError:
        return None


def _groups(fit: Fit, result: Fit | QualityComparison) -> dict[str, np.ndarray]:
    """The fitted people's groups. Sex is one, though the reader uses it too."""
    people = prepared_of(fit).rows.people
    used = [name for own in fits_of(result) for name in columns_used(own, own.data)]
    return groups_of(replace(fit.data, structure=fit.data.structure[:-1]), people, used)
