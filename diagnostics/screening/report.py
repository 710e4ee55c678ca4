"""A screening study in words and tables."""

import re

import numpy as np
import pandas as pd

from ...data.errors import listed
from ...inference.results import Estimate, Fit
from ...inference.screening.marginal import effects
from ...inference.screening.predictions import class_profiles, membership
from ...inference.screening.shapes import curves, deal_breakers
from ...inference.screening.values import Result, draws_of, problem_of
from ...models.screening import Screening
from ...models.screening.priors import stated_priors
from ..compare import CLEAR_BIC
from ..parts import Answer, Section, Study
from ..priors import in_brief

# A screen is announced at this probability, and called possible from the second.
LIKELY, POSSIBLE = 0.9, 0.5
MOST_CLASSES_DESCRIBED = 6
NO_EFFECT = "no numeric attribute has a clear effect"


def answer(study: Study) -> Answer:
    """Which kinds of chooser there are, and what each screens on."""
    lead = _lead(study)
    result = study.results[lead]
    if getattr(result, "kind", None) == "prior":
        text = "Curves that no chooser could have, or a failed check, call for other priors."
        return Answer("This is what the priors expect, before any decision is seen.", (text,), lead)
    classes, table, strongest = result.model.classes, None, _strongest(result)
    kinds = "one kind of chooser" if classes == 1 else f"{classes} kinds of chooser"
    if isinstance(result, Fit):
        table = deal_breakers(result)
        headline = f"With {kinds}, {_screens_in_brief(table, classes)}."
    else:
        names = strongest["attribute"].mode()
        finding = f"{names[0]} has the widest effect" if len(names) else NO_EFFECT
        headline = f"With {kinds}, {finding}."
    shares = membership(result).to_numpy().mean(axis=0)
    paragraphs = [
        _describe(result, table, strongest, k, share)
        for k, share in enumerate(shares[:MOST_CLASSES_DESCRIBED], 1)
    ]
    if result.model.chooser_intercepts:
        sds = draws_of(result)["chooser_sd"].median(["chain", "draw"]).to_numpy()
        factors = [
            f"{np.exp(2 * sd):,.1f} at {name}"
            for name, sd in zip(result.model.outcomes, sds, strict=True)
        ]
        paragraphs.append(
            "Choosers also differ in pickiness. The odds that a lenient one passes an option "
            f"exceed a picky one's by a factor of {listed(factors)} (one SD from the average each)."
        )
    if _is_changed(result):
        paragraphs.append("The curves are those of the formulas, without what was added in PyMC.")
    if table is None:
        paragraphs.append(
            "This is a maximum-likelihood fit. To test for deal breakers, use sample."
        )
    better, standing = _standing(study, lead)
    if better:
        paragraphs.insert(0, f"For what it is worth, this is what it shows. {headline}")
        headline = f"Do not rely on this model: “{better}” fits clearly better."
    return Answer(headline, (*paragraphs, *standing), lead)


def sections(result: Result) -> list[Section]:
    """The tables of one result."""
    found, kind = [], getattr(result, "kind", None)
    if isinstance(result, Fit) and kind == "posterior" and len(table := deal_breakers(result)):
        # Levels of a category that are no screen would bury the rest. They are in the summary.
        table = table.loc[table["accept_from"].notna() | (table["probability"] >= 0.1)]
        text = (
            "A screen is a curve with a cliff or ramp of at least 3 logits (odds of 20 to 1) "
            "beside a gentle stretch; probability is the chance that the curve is one. Strength is "
            "its range in logits, and the accepted values lie within 3 logits of the best. A "
            "category is listed if it may be a screen."
        )
        found.append(Section("Deal breakers", text, table.reset_index(drop=True)))
    if kind != "prior" and not _is_changed(result) and len(table := effects(result, 0.95)):
        text = (
            "The change in the chance of passing a stage, with its 95% interval: for one unit of a "
            "number, or for a level in place of the reference. It sums all the terms that a column "
            "is in, and is averaged over the rows that reached the stage and over kinds of "
            "chooser. A curve that rises and then falls can average to nothing."
        )
        found.append(Section("Average effects", text, table))
    if result.model.classes > 1 and kind != "prior":
        profiles = class_profiles(result, result.model.predictors.columns)
        first, members = problem_of(result).choices.stages, membership(result).to_numpy()
        for name, rows in zip(result.model.outcomes, first, strict=True):
            passes, trials = (
                np.bincount(rows.chooser, x, len(members)) for x in (rows.passes, rows.trials)
            )
            profiles[f"pass rate at {name}"] = passes @ members / np.maximum(trials @ members, 1e-9)
        found.append(Section("Classes", "Choosers are weighted by their membership.", profiles))
    text = (
        "Coefficients are in logits per unit of the attribute. A spline's slopes are those of its "
        "segments from left to right, not changes of slope. A number in brackets at the end of a "
        "name is the class. Within an interaction, a coefficient holds where the other column is 0."
    )
    return [*found, Section("Parameters", text, result.summary())]


def record(result: Result) -> dict[str, str]:
    """The counts, the search and the priors."""
    problem = problem_of(result)
    lines = {"Choosers": f"{len(problem.choices.ids):,}"}
    for name, rows in zip(result.model.outcomes, problem.choices.stages, strict=True):
        lines[f"Stage {name}"] = f"{rows.passes.sum():,.0f} of {rows.trials.sum():,.0f} passed"
    if offset := problem.choices.tiles.offsets[0]:
        lines["Weights"] = f"read as rejections subsampled at 1 in {np.exp(offset):.4g}"
    if "starts" in result.details:
        lines["Search"] = "{starts_agreeing} of {starts} starts reached the best fit".format_map(
            result.details
        )
    if isinstance(result, Fit):
        alike: dict[str, list[str]] = {}
        for name, prior in stated_priors(problem).items():
            alike.setdefault(in_brief(prior), []).append(name)
        lines |= {f"Prior {prior}": listed(names, most=40) for prior, names in alike.items()}
    return lines


def _is_changed(result: Result) -> bool:
    return isinstance(result, Fit) and result.is_changed


def _is_straightened(rival: Screening, model: Screening) -> bool:
    """Whether a rival is the model with lines for its splines, written as `x` or as `I(x)`."""
    lines = model.with_degree(1)
    ours, theirs = (
        [[re.sub(r"^I\((.*)\)$", r"\1", label) for label in own.labels] for own in one.formulas]
        for one in (lines, rival)
    )
    return ours == theirs and rival.changed(stages=lines.stages) == lines


def _lead(study: Study) -> str:
    """The best posterior if there is one, and otherwise the best of the rest."""
    ranked = [] if study.comparison is None else list(map(str, study.comparison.index))
    kinds = {name: getattr(result, "kind", "estimate") for name, result in study.results.items()}
    order = ["posterior", "estimate", "prior"]
    return min([*ranked, *study.results], key=lambda name: order.index(kinds[name]))


def _screens_in_brief(table: pd.DataFrame, classes: int) -> str:
    screens = table.loc[table["probability"] >= LIKELY]
    if screens.empty:
        unsure = not table.query(f"probability >= {POSSIBLE}").empty
        return "no deal breaker is " + ("certain" if unsure else "evident")
    counts = screens.groupby("attribute")["latent_class"].nunique().sort_values(ascending=False)
    names = [
        str(name) if classes == 1 else f"{name} ({'all' if n == classes else f'{n} of them'})"
        for name, n in counts.items()
    ]
    return f"there is clear screening on {listed(names, most=3)}"


def _strongest(result: Result) -> pd.DataFrame:
    """For each class and stage, the numeric attribute with the widest range, and its direction."""
    rows = []
    for _, curve in (
        curves(result)
        .dropna(subset="effect")
        .groupby(["latent_class", "stage", "attribute"], sort=False)
    ):
        effect, value = curve["effect"].to_numpy(), curve["value"].to_numpy()
        # A curve with no band has not been shown to be flat.
        is_clear = not curve.query("not (lower <= 0 <= upper)").empty
        peak = effect.max() - max(effect[0], effect[-1]) > 0.25 * np.ptp(effect)
        trend = "higher is better" if effect[-1] > effect[0] else "lower is better"
        best = f"best near {value[effect.argmax()]:.3g}" if peak else trend
        rows += [(*curve.iloc[0, :3], np.ptp(effect), best)] * is_clear
    table = pd.DataFrame(
        rows, columns=pd.Index(["latent_class", "stage", "attribute", "range", "best"])
    )
    return table.loc[table.groupby(["latent_class", "stage"], sort=False)["range"].idxmax()]


def _describe(
    result: Result, table: pd.DataFrame | None, strongest: pd.DataFrame, k: int, share: float
) -> str:
    parts = []
    for stage in result.model.outcomes:
        own = f"latent_class == {k} and stage == @stage"
        rows = (
            []
            if table is None
            else table.query(f"{own} and probability >= {POSSIBLE}").to_dict("records")
        )
        phrases = [_screen_in_words(row) for row in rows] or [
            f"the numeric attribute that counts most is {row['attribute']} ({row['best']})"
            for row in strongest.query(own).to_dict("records")
        ]
        parts.append(f"At {stage}, {listed(phrases, most=4) or NO_EFFECT}.")
    who = f"Class {k} ({share:.0%} of choosers). " if result.model.classes > 1 else ""
    return who + " ".join(parts)


def _screen_in_words(row: dict) -> str:
    kind = row["kind"] if row["kind"].startswith("deal") else "screen"
    text = f"{row['attribute']} {'is' if row['probability'] >= LIKELY else 'may be'} a {kind}"
    if np.isnan(row["accept_from"]):
        return text
    verb = "favoured" if kind == "deal maker" else "accepted"
    return f"{text} ({verb} from {row['accept_from']:.3g} to {row['accept_to']:.3g})"


def _standing(study: Study, lead: str) -> tuple[str | None, list[str]]:
    """The rival that clearly beats the lead's model, if any; or else how that model fared."""
    table = study.comparison
    if table is None:
        return None, []
    model = study.results[lead].model
    alike = [name for name, one in study.results.items() if one.model == model]
    alike = [name for name in alike if not _is_changed(study.results[name])]
    own = [str(name) for name in table.index if name in (alike if lead in alike else [lead])]
    if not own:
        return None, []
    best, others, remarks = str(table.index[0]), table.drop(index=own), []
    if isinstance(study.results[best], Estimate):
        gaps = others["bic"] - table.loc[own[0], "bic"]
        # Splines contain straight lines, so losing to those does not make their answer wrong.
        lines = [n for n in gaps.index if _is_straightened(study.results[n].model, model)]
        if lines and gaps[lines[0]] <= CLEAR_BIC:
            remarks.append("Straight lines describe these choices as well as curves do.")
            gaps, others = gaps.drop(lines), others.drop(index=lines)
        better, close = gaps.index[gaps < -CLEAR_BIC], gaps.index[gaps.abs() <= CLEAR_BIC]
    else:
        better, close = [], others.query("-elpd_diff < 2 * diff_se").index
    if len(better) or others.empty:
        return str(better[0]) if len(better) else None, remarks
    if len(close):
        rivals = listed(f"“{name}”" for name in close)
        return None, [*remarks, f"The data do not separate this model from {rivals}."]
    return None, [*remarks, "The model is clearly better than its other rivals."]
