"""What a screening study tested, and on how much data."""

import re
from collections.abc import Iterator

import numpy as np

from ...data.errors import listed
from ...inference.findings import Finding, evident, supported
from ...inference.results import Estimate, Fit
from ...inference.screening.attributes import curves_of, stages_of
from ...inference.screening.shapes import SCREEN_KINDS
from ...inference.screening.values import Result, draws_of, problem_of
from ...models.screening import Screening
from ..parts import Facts, Study
from ..regressions import with_settled_sizes
from ..standing import unbeaten
from .evidence import loose_parameters
from .figures import main_plot
from .findings import can_screen, findings, label_of

CAUSES = ("an attribute that the model lacks", "the way that options were shown")
WITHIN_CURVES = "curves include straight lines, and only curves can show a deal breaker"


def facts(study: Study) -> Facts:
    """Those of the best posterior if there is one, and otherwise of the best of the rest."""
    lead = _lead(study)
    result = study.results[lead]
    if getattr(result, "kind", None) == "prior":
        return Facts(
            lead,
            remarks=("Curves that no chooser could have call for other priors.",),
            description="This is what the priors expect, before any decision is seen.",
        )
    ranked = [] if study.comparison is None else list(study.comparison.index)
    plain = [name for name in ranked if not getattr(study.results[name], "is_changed", False)]
    twins = [name for name in plain if study.results[name].model == result.model]
    lines = [name for name in plain if _is_straightened(study.results[name].model, result.model)]
    remarks = list(_remarks(result))
    if set(lines) & set(unbeaten(study)):
        remarks.insert(0, "Straight lines describe these choices as well as curves do.")
    is_own = lead in ranked or not twins or getattr(result, "is_changed", False)
    return Facts(
        lead,
        with_settled_sizes(_worth_saying(findings(result)), result),
        _amount(result),
        main_plot(result),
        tuple(_untested(result)),
        CAUSES,
        tuple(remarks),
        ranked_as=None if is_own else twins[0],
        set_aside=dict.fromkeys(lines, WITHIN_CURVES),
    )


def _lead(study: Study) -> str:
    ranked = [] if study.comparison is None else list(map(str, study.comparison.index))
    kinds = {name: getattr(result, "kind", "estimate") for name, result in study.results.items()}
    order = ["posterior", "estimate", "prior"]
    return min([*ranked, *study.results], key=lambda name: order.index(kinds[name]))


def _worth_saying(tested: tuple[Finding, ...]) -> list[Finding]:
    """The findings, without the screens of attributes that have no clear effect at all."""
    clear = {one.subject for one in evident(tested)}
    return [one for one in tested if one.kind not in SCREEN_KINDS or one.subject in clear]


def _is_straightened(rival: Screening, model: Screening) -> bool:
    """Whether a rival is a model with splines, but with lines for them, as `x` or as `I(x)`."""
    lines = model.with_degree(1)
    ours, theirs = (
        [[re.sub(r"^I\((.*)\)$", r"\1", label) for label in own.labels] for own in one.formulas]
        for one in (lines, rival)
    )
    has_splines = any(formula.has_spline for formula in model.formulas)
    return has_splines and ours == theirs and rival.changed(stages=lines.stages) == lines


def _amount(result: Result) -> str:
    choices = f"{stages_of(result)[0].weights.sum():,.0f} choices"
    if result.data.chooser is None:
        return choices
    count = len(problem_of(result).choices.ids)
    return f"{choices} by {count:,} chooser{'s' * (count > 1)}"


def _untested(result: Result) -> Iterator[str]:
    curves = curves_of(result)
    if lines := [label_of(result, curve) for curve in curves if not can_screen(curve)]:
        yield f"a deal breaker in {listed(lines, most=4)}, which a straight line cannot show"
    if loose := [
        label_of(result, c) for c in curves if can_screen(c) and loose_parameters(result, c)
    ]:
        yield f"a deal breaker in {listed(loose, most=4)}, which has no finite estimate"
    if isinstance(result, Fit) and result.is_changed and result.model.classes > 1:
        yield "fewer classes, since a model that was changed in PyMC cannot be refitted"


def _remarks(result: Result) -> Iterator[str]:
    tested = findings(result)
    marked = list(zip(tested, supported(tested), strict=True))
    curved = {one.subject for one in tested if one.kind in SCREEN_KINDS}
    screened = any(one.kind in SCREEN_KINDS and (holds or one.limits) for one, holds in marked)
    if not screened and any(holds and one.subject in curved for one, holds in marked):
        yield "Where the model could show one, no deal breaker is evident."
    if result.model.chooser_intercepts:
        sds = draws_of(result)["chooser_sd"].median(["chain", "draw"]).to_numpy()
        factors = [
            f"{np.exp(2 * sd):,.1f} at {name}"
            for name, sd in zip(result.model.outcomes, sds, strict=True)
        ]
        yield (
            "The model lets choosers differ in pickiness. The odds that a lenient one passes an "
            f"option exceed a picky one's by a factor of {listed(factors)} (one SD from the "
            "average each)."
        )
    if not isinstance(result, Estimate) and result.is_changed:
        yield "The curves are those of the formulas, without what was added in PyMC."
