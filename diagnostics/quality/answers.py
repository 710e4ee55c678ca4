"""What a study of relationship quality found, in plain words."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from ...data.errors import listed
from ...data.header import name_key
from ...inference.quality import QualityComparison
from ...inference.quality.comparison import EFFECT, NO_RULE
from ...inference.quality.marginal import effects_in_units, positions, variables_of
from ...inference.quality.prediction import parameters
from ...inference.results import Fit
from ...models.variables import Variable
from ..couples.words import spoken
from ..parts import Answer, Study

# With fewer draws, the covariance of a column's coefficients is too rough to test them together.
DRAWS_PER_COEFFICIENT = 5
NOT_CAUSAL = (
    "This is an association. Happier people may also describe their ideals, and their partner, "
    "so that the two agree."
)


def answer(study: Study) -> Answer:
    posteriors = [k for k, r in study.results.items() if getattr(r, "kind", "") != "prior"]
    names = posteriors or list(study.results)
    name = names[0] if study.comparison is None else str(study.comparison.index[0])
    result = study.results[name]
    if isinstance(result, QualityComparison):
        return Answer(*_of_comparison(result), name)
    if result.kind == "prior":
        headline = f"These are draws from the prior for {result.model.outcome}, not findings."
        return Answer(headline, ("They show what the model expects before it sees data.",), name)
    headline, paragraphs = _of_fit(result)
    if study.comparison is not None:
        paragraphs.insert(0, _ranking(study.comparison, f"{name} predicts"))
    if result.is_changed:
        paragraphs.append("These are the effects of the formula's terms, without what was added.")
    return Answer(headline, (*paragraphs, NOT_CAUSAL), name)


def _of_fit(fit: Fit) -> tuple[str, list[str]]:
    model, table, variables = fit.model, effects_in_units(fit), variables_of(fit)
    unit, restored = " SD" if model.standardize else "", None
    clear, sizes, mixed = [], [], []
    for variable in variables:
        rows = table.loc[table["attribute"] == variable.name].set_index("level")[EFFECT]
        if "restored" in fit.details["derived"] and name_key(variable.name) == "restored":
            restored = variable
        found = [
            f"{variable.name}{f'[{level}]' if level else ''} ({_interval(row, unit)})"
            for level, row in rows.iterrows()
            if _direction(*row)
        ]
        if (len(rows) == 1 and found) or _matters(fit, variable):
            clear.append(variable.name)
            sizes += [] if variable is restored else found
            mixed += [] if found or len(rows) > 1 else [variable.name]
    paragraphs = []
    if sizes:
        opening = "On average, for one unit of a number or against a category's reference,"
        paragraphs.append(f"{opening} {model.outcome} changes with {listed(sizes)}.")
    if mixed:
        paragraphs.append(
            f"The effect of {listed(mixed)} goes up for some people and down for others, and has "
            "no clear direction on average."
        )
    if restored is None:
        found = f"changes with {listed(clear, most=4)}" if clear else "follows no term clearly"
        return f"The outcome {model.outcome} {found}.", paragraphs
    others = [variable.name for variable in variables if variable is not restored]
    ending = " on average" * bool(restored.companions)
    ending += f", given {listed(others, most=4)}" if others else ""
    effect = table.loc[table["attribute"] == restored.name, EFFECT].iloc[0]
    headline = _headline(model.rule.name, {model.outcome: _direction(*effect)}, ending)
    return headline, [
        f"The difference from other couples is {_interval(effect, unit)}.",
        *paragraphs,
    ]


def _matters(fit: Fit, variable: Variable) -> bool:
    """Whether zero is outside the 95% ellipsoid of a column's several coefficients."""
    draws = parameters(fit)[:, positions(variable)]
    if not 1 < draws.shape[1] < len(draws) / DRAWS_PER_COEFFICIENT:
        return False
    scores = draws.mean(axis=0) / draws.std(axis=0)
    distance = scores @ np.linalg.lstsq(np.corrcoef(draws.T), scores, rcond=1e-15)[0]
    return chdtrc(len(scores), distance) < 0.05


def _of_comparison(result: QualityComparison) -> tuple[str, tuple[str, ...]]:
    directions, paragraphs = {}, []
    explained = dict[str, list[str]]()
    for outcome in result.posteriors:
        table: Any = result.effects.loc[outcome]
        effect = table.loc[result.rule, EFFECT].astype(float)
        directions[outcome] = direction = _direction(*effect)
        text = f"In {outcome}, the difference is {_interval(effect, ' SD')}. "
        if direction and len(result.controlled):
            controlled: Any = result.controlled.loc[outcome]
            lost = [k for k, row in controlled.iterrows() if _direction(*row) != direction]
            explained[outcome] = lost
            text += (
                f"It is no longer clear among people who are alike in {_either(lost)}. "
                if lost
                else "It remains with each control held constant. "
            )
        ranked = table.dropna(subset="elpd_diff").rename(index=spoken)
        first, ranked = ranked.index[0], ranked.rename(index={NO_RULE: "the model with no rule"})
        opening = (
            "Leaving the rules out predicts"
            if first == NO_RULE
            else f"As a predictor, {first} does"
        )
        paragraphs.append(text + _ranking(ranked, opening))
    weak = [outcome for outcome, lost in explained.items() if lost]
    caveat = ""
    if weak:
        which = (
            "that" if len(weak) == len(explained) else f"the difference in {listed(weak, most=4)}"
        )
        caveat = f", though a control may explain {which}"
    return _headline(result.rule, directions, caveat), (*paragraphs, NOT_CAUSAL)


def _headline(rule: str, directions: dict[str, str], ending: str) -> str:
    parts = [
        f"{way} in {listed(outcomes, most=4)}"
        for way in ("higher", "lower")
        if (outcomes := [name for name, direction in directions.items() if direction == way])
    ]
    found = f"are {', and '.join(parts)}"
    if not parts:
        found = f"do not clearly differ in {listed(directions, most=4)}"
    return f"Couples restored by {spoken(rule)} {found}{ending}."


def _ranking(table: Any, opening: str) -> str:
    rivals = table.iloc[1:]
    close = rivals.index[-rivals["elpd_diff"] <= 2 * rivals["diff_se"]]
    if not len(close):
        return f"{opening} clearly best."
    return f"{opening} best, but not clearly better than {_either(close)}."


def _either(names: Any) -> str:
    *first, last = map(str, names)
    return f"{', '.join(first)} or {last}" if first else last


def _direction(mean: float, lower: float, upper: float) -> str:
    return "higher" if lower > 0 else "lower" if upper < 0 else ""


def _interval(row: Any, unit: str) -> str:
    mean, lower, upper = row
    return f"{mean:+.2g}{unit}, 95% interval {lower:.2g} to {upper:.2g}".replace("-", "−")
