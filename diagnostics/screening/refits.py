"""A log's unused grouping columns and extreme values, and the refits that settle them."""

from dataclasses import replace

import numpy as np

from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...inference.columns import columns_used
from ...inference.findings import Finding, Refit
from ...inference.screening.attributes import FittedStage, curves_of, stages_of
from ...inference.screening.estimate import maximize
from ...inference.screening.values import Result, problem_of
from ...inference.settings import Run
from ...models.screening import Screening
from ...models.variables import variables
from ..regressions import (
    absorbed,
    can_be_a_term,
    category_of,
    code_of,
    extreme_rows,
    formula_of,
    group_p_values,
    grouping_columns,
    least_by_column,
)
from .evidence import regressions
from .findings import findings, findings_with, subject_of

# A column of two labels, of which one has so many rows and all alike, follows from the outcome.
FEWEST_ALIKE = 20


def column_tests(result: Result) -> dict[str, float]:
    """For each unused grouping column, the p-value that no stage's residuals differ by it."""
    return least_by_column(
        (name, group_p_values(regressions(result)[stage.position], codes, stage.chooser))
        for stage in stages_of(result)
        for name, codes in _groups(result, stage).items()
    )


def allowing_for(result: Result, column: str) -> Refit:
    """The findings with a column as a term, at each stage whose rows it groups.

    An attribute that the column fixes, as an option's id fixes its height, cannot be in that model.
    It is tested with the groups as clusters. So is every attribute, if there are many groups.
    """
    model, formulas = result.model, list(result.model.stages)
    clusters, unsettled = {}, set[str]()
    for stage in stages_of(result):
        if (codes := _groups(result, stage).get(column)) is None:
            continue
        clusters[stage.position], design = codes + 1, stage.predictor.design
        lost = design.terms
        if can_be_a_term(codes, model.classes):
            lost = absorbed(design.terms, design.matrix(stage.frame), codes)
            kept = [code_of(term) for term in design.terms if term not in lost]
            formulas[stage.position] = formula_of(stage.name, [*kept, category_of(column)])
        unsettled |= {subject_of(c) for c in stage.curves if set(c.variable.terms) & set(lost)}
    wider, again = model.changed(stages=formulas), None
    if wider != model:
        again = _findings_of(wider.changed(priors={}), result.data, result.seed)
    if again is None:
        return Refit(column, findings_with(result, clusters))
    settled = {subject_of(curve) for curve in curves_of(result)} - unsettled
    found = [one for one in again if one.kind == "classes" or one.subject in settled]
    if unsettled:
        found += [one for one in findings_with(result, clusters) if one.subject in unsettled]
    return Refit(column, tuple(found), model=None if unsettled else wider)


def without_extremes(result: Result) -> list[Refit]:
    """One refit, without the rows in which any attribute is extreme."""
    found = extremes(result)
    if not found:
        return []
    log, rows = result.data, np.concatenate(list(found.values()))
    # The value is emptied, so that its row still counts at any stage that does not need it.
    emptied = {
        name: log.frame[name].mask(np.isin(np.arange(len(log)), own)) for name, own in found.items()
    }
    log = replace(log, frame=log.frame.assign(**emptied))
    again = _with_fewest_classes(result.model, log, result.seed)
    return [Refit(" or ".join(found), again, len(np.unique(rows)))]


def extremes(result: Result) -> dict[str, np.ndarray]:
    """The positions in the log of each attribute's extreme values, if it has any."""
    found: dict[str, np.ndarray] = {}
    for stage, rows in zip(stages_of(result), problem_of(result).choices.stages, strict=True):
        own = extreme_rows(variables(stage.predictor.design, stage.frame))
        for name, is_extreme in own.items():
            found[name] = np.union1d(found.get(name, rows.rows[:0]), rows.rows[is_extreme])
    return found


def _with_fewest_classes(model: Screening, log: ChoiceLog, seed: int) -> tuple[Finding, ...] | None:
    """Extreme values can buy a class of their own, so BIC chooses again among no more classes."""
    try:
        models = [model.changed(classes=count) for count in range(1, model.classes + 1)]
        best = min((maximize(one, log, Run(seed)) for one in models), key=lambda fit: fit.bic)
        lost = [Finding("classes", str(model.classes), 1.0)] * (best.model.classes < model.classes)
        return *findings(best), *lost
    except InputError:
        return None


def _findings_of(model: Screening, log: ChoiceLog, seed: int) -> tuple[Finding, ...] | None:
    try:
        return findings(maximize(model, log, Run(seed)))
    except InputError:
        return None


def _groups(result: Result, stage: FittedStage) -> dict[str, np.ndarray]:
    """The groups of a stage's rows, by each column that is no plain consequence of its outcome."""
    log, rows = result.data, problem_of(result).choices.stages[stage.position]
    used = [*columns_used(result, log), *filter(None, [log.chooser, log.trials, log.weights])]
    spare = log.frame.drop(columns=used).iloc[rows.rows]
    found = {}
    for name, codes in grouping_columns(spare, rows.chooser, stage.frame).items():
        passes, trials = (np.bincount(codes + 1, x) for x in (rows.passes, rows.trials))
        is_alike = (trials >= FEWEST_ALIKE) & ((passes == 0) | (passes == trials))
        if np.count_nonzero(trials) > 2 or not is_alike.any():
            found[name] = codes
    return found
