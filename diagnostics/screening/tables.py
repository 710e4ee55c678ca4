"""The tables and the record of a screening result."""

import numpy as np

from ...data.errors import listed
from ...inference.results import Fit
from ...inference.screening.marginal import effects
from ...inference.screening.predictions import class_profiles, has_members, membership
from ...inference.screening.shapes import deal_breakers
from ...inference.screening.values import Result, problem_of
from ...models.screening.priors import stated_priors
from ..parts import Section
from ..priors import in_brief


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
    if has_members(result):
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
    if isinstance(result, Fit) and result.has_known_priors:
        alike: dict[str, list[str]] = {}
        for name, prior in stated_priors(problem).items():
            alike.setdefault(in_brief(prior), []).append(name)
        lines |= {f"Prior {prior}": listed(names, most=40) for prior, names in alike.items()}
    return lines


def _is_changed(result: Result) -> bool:
    return isinstance(result, Fit) and result.is_changed
