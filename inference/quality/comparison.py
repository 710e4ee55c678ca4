"""The paper's analysis of relationship quality: several outcomes, rival rules, and controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.couples import Couples
from ...data.errors import InputError, check_limit
from ...models.couples import PairingRule, Rules, named_rules
from ...models.formula import Formula
from ...models.quality import RelationshipQuality
from ..compiled import COMPILING
from ..couples.standing import standing
from ..effects import posterior_bands
from ..leave_one_out import leave_one_out
from ..pointwise import differences
from ..progress import progress_bar
from ..results import Fit, Result
from ..settings import Run, Sampling
from .columns import CONTROLS, DERIVED, prepared_with, restored_by, used_by
from .posterior import sample_with

MOST_FITS = 1000
NO_RULE = "no rule"
UNSPLIT = "it restores no couple or every couple, so there is nothing to compare"
EFFECT = ["effect", "lower", "upper"]


@dataclass(frozen=True, eq=False, repr=False)
class QualityComparison(Result):
    """How each outcome differs between the couples that a rule restores and the rest.

    Attributes:
        data: The sample.
        rule: The rule that restores most couples. The answer rests on it, since it is chosen
            without a look at the outcomes.
        effects: What `summary` returns.
        controlled: By outcome and control, that rule's `effect` with the control held constant.
        posteriors: That rule's fit for each outcome, without its data: see `fits`.
        seed: The seed, which repeats the result.
    """

    family: ClassVar[str] = "quality"

    data: Couples
    rule: str
    effects: pd.DataFrame
    controlled: pd.DataFrame
    posteriors: Mapping[str, Fit]
    seed: int

    def summary(self) -> pd.DataFrame:
        """By outcome and rule, the best predictor first.

        `effect` is the difference in SDs of the outcome, with its 95% interval. `elpd_diff` and
        `diff_se` compare the rules as predictors, by leaving out one couple at a time.
        """
        return self.effects.copy()

    @property
    def fits(self) -> dict[str, Fit]:
        """For each outcome, the fit on being restored by `rule`."""
        return {name: replace(fit, data=self.data) for name, fit in self.posteriors.items()}

    @property
    def rows(self) -> str:
        return self.data.rows

    @property
    def title(self) -> str:
        return "Restored couples against the rest, in SDs of each outcome"


@checked
def compare_quality(
    couples: Couples,
    outcomes: str | Sequence[str],
    rules: Rules = None,
    *,
    controls: str | Sequence[str] = CONTROLS,
    runs: int = 100,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> QualityComparison:
    """Fit `RelationshipQuality` for each outcome and rule, and compare the rules as predictors.

    Args:
        couples: The sample.
        outcomes: One column, or several.
        rules: As in `restore_couples`.
        controls: Columns or terms, each of which is added in turn to the model of the most
            accurate rule. By default, the paper's five measures of fulfilment and mate value.
        runs: How often a stochastic rule is run.
        seed: With the seed of `restore_couples`, the same couples are restored.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    rules, run = named_rules(rules), Run.of(seed, cores, progress)
    plan = checked_plan(couples, outcomes, rules, controls)
    models = {k: _model(plan.outcomes[0], "restored", rule, runs) for k, rule in rules.items()}
    restored = {name: restored_by(model, couples, run) for name, model in models.items()}
    return compare_restored(couples, plan, rules, restored, runs, run)


@dataclass(frozen=True, eq=False)
class Plan:
    """The outcomes, each control's term, and the derived columns that no rule decides."""

    outcomes: list[str]
    terms: dict[str, str]
    derived: dict[str, np.ndarray]


def checked_plan(
    couples: Couples,
    outcomes: str | Sequence[str],
    rules: Mapping[str, PairingRule],
    controls: str | Sequence[str],
) -> Plan:
    """What `compare_quality` will fit. Any mistake shows here, before the work begins."""
    outcomes, controls = _listed(outcomes), _listed(controls)
    if not outcomes:
        raise InputError("outcomes is empty. Name a column, such as satisfaction.")
    if NO_RULE in rules:
        raise InputError(f"{NO_RULE!r} names the model without one. Give your rule another name.")
    check_limit("models to fit", len(outcomes) * (1 + len(rules) + len(controls)), MOST_FITS)
    derived = {str(name): values.to_numpy() for name, values in standing(couples).items()}
    terms = {control: _term(control, couples) for control in controls}
    for outcome in outcomes:
        prepared_with(_model(outcome, "1"), couples, derived)
    for term in terms.values():
        prepared_with(_model(outcomes[0], term), couples, derived)
    return Plan(outcomes, terms, derived)


def compare_restored(
    couples: Couples,
    plan: Plan,
    rules: Mapping[str, PairingRule],
    restored: Mapping[str, np.ndarray],
    runs: int,
    run: Run,
) -> QualityComparison:
    """As `compare_quality`, given each rule's column of who is `restored`."""
    outcomes, terms, derived = plan.outcomes, plan.terms, plan.derived
    total = len(outcomes) * (1 + len(rules) + len(terms))
    splitting = [name for name in rules if np.ptp(restored[name]) > 0]
    if not splitting:
        raise InputError(
            "Each rule restores either no couple or every couple, so restored couples cannot be "
            "compared with others."
        )
    best = max(splitting, key=lambda name: restored[name].sum())

    def fit(outcome: str, right: str, name: str = best) -> Fit:
        model = _model(outcome, right, rules[name], runs)
        columns = used_by(model, derived | {"restored": restored[name]})
        advance()
        return sample_with(model, couples, columns, Sampling(run.seed, run.cores))

    effects, controlled, posteriors = {}, [], {}
    with progress_bar(f"Fitting {total} models. {COMPILING}", total, run.progress) as advance:
        for outcome in outcomes:
            fits = {name: fit(outcome, "restored", name) for name in splitting}
            table = _ranked(fits | {NO_RULE: fit(outcome, "1")}, run)
            effects[outcome] = table.reindex([*table.index, *(k for k in rules if k not in fits)])
            posteriors[outcome] = replace(fits[best], data=None)
            for control, term in terms.items():
                controlled.append([outcome, control, *_effect(fit(outcome, f"restored + {term}"))])
    table = pd.concat(effects, names=["outcome", "rule"])
    counts = {name: column.sum() / 2 for name, column in restored.items()}
    table.insert(0, "restored", [counts.get(name, np.nan) for _, name in table.index])
    table["reliable"] = table["reliable"].ne(False)
    if len(splitting) < len(rules):
        table["note"] = np.where(table["elpd_diff"].isna(), UNSPLIT, "")
    controlled = pd.DataFrame(controlled, columns=pd.Index(["outcome", "control", *EFFECT]))
    controlled = controlled.set_index(["outcome", "control"]).astype(float)
    return QualityComparison(couples, best, table, controlled, posteriors, run.seed)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _model(outcome: str, right: str, rule: Any = "random", runs: int = 1) -> RelationshipQuality:
    left = outcome if outcome.isidentifier() else f"`{outcome}`"
    return RelationshipQuality(f"{left} ~ {right}", rule, runs=runs)


def _term(control: str, couples: Couples) -> str:
    """A control as part of a formula. A column's name needs no back quotes here."""
    is_column = control in (*DERIVED, *couples.women.frame(couples.questionnaire).columns)
    return f"`{control}`" if is_column else Formula(f"~ {control}").text.removeprefix("~ ")


def _effect(fit: Fit) -> list[float]:
    if "restored" not in fit.details["derived"]:
        return [np.nan] * 3
    return posterior_bands(fit.draws["restored"].to_numpy().reshape(-1, 1), 0.95).ravel().tolist()


def _ranked(fits: Mapping[str, Fit], run: Run) -> pd.DataFrame:
    pointwise, reliable = zip(*(leave_one_out(fit, run) for fit in fits.values()), strict=True)
    table = pd.DataFrame(map(_effect, fits.values()), pd.Index(list(fits)), pd.Index(EFFECT))
    scores = differences(np.array(pointwise)) | {"reliable": list(reliable)}
    table = table.assign(**scores).drop(columns="elpd")
    return table.sort_values("elpd_diff", ascending=False, kind="stable")
