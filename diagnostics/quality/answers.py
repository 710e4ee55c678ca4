"""What a study of relationship quality found, in plain words."""

from typing import Any

from ...data.errors import listed
from ...inference.quality import QualityComparison
from ...inference.quality.comparison import NO_RULE
from ...inference.results import Fit
from ..couples.words import spoken
from ..parts import Answer, Study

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
    return Answer(headline, (*paragraphs, NOT_CAUSAL), name)


def _of_fit(fit: Fit) -> tuple[str, list[str]]:
    model, table = fit.model, fit.summary().loc[:, ["mean", "lower", "upper"]]
    unit = " SD" if model.standardize else ""
    terms = [str(name) for name in list(fit.draws.data_vars)[1:-2]]
    restored = next((term for term in terms if term.casefold() == "restored"), None)
    others = [term for term in terms if term != restored]
    clear = [
        f"{term} ({_interval(table.loc[term], unit)})"
        for term in others
        if _direction(*table.loc[term])
    ]
    paragraphs = []
    if clear:
        paragraphs.append(f"For each unit of a term, {model.outcome} changes with {listed(clear)}.")
    # Within an interaction, the coefficient is the difference where the other term is zero.
    if restored is None or any(restored in term.split(":") for term in others):
        clear = [term for term in terms if _direction(*table.loc[term])]
        found = f"changes with {listed(clear, most=4)}" if clear else "follows no term clearly"
        return f"The outcome {model.outcome} {found}.", paragraphs
    given = f", given {listed(others, most=4)}" if others else ""
    headline = _headline(model.rule.name, {model.outcome: _direction(*table.loc[restored])}, given)
    size = f"The difference from other couples is {_interval(table.loc[restored], unit)}."
    return headline, [size, *paragraphs]


def _of_comparison(result: QualityComparison) -> tuple[str, tuple[str, ...]]:
    directions, paragraphs = {}, []
    explained = dict[str, list[str]]()
    for outcome in result.posteriors:
        table: Any = result.effects.loc[outcome]
        effect = table.loc[result.rule, ["effect", "lower", "upper"]].astype(float)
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
        first = ranked.index[0]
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
    *first, last = ("the model with no rule" if name == NO_RULE else str(name) for name in names)
    return f"{', '.join(first)} or {last}" if first else last


def _direction(mean: float, lower: float, upper: float) -> str:
    return "higher" if lower > 0 else "lower" if upper < 0 else ""


def _interval(row: Any, unit: str) -> str:
    mean, lower, upper = row
    return f"{mean:+.2g}{unit}, 95% interval {lower:.2g} to {upper:.2g}".replace("-", "−")
