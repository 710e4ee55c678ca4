"""What each way of missing the decisions means, what it undermines, and what to try."""

from dataclasses import dataclass, replace
from typing import Any

from scipy.special import chdtrc

from ...data.errors import InputError
from ...data.table import Table
from ...inference.findings import evident
from ...inference.screening.attributes import Curve, FittedStage, stages_of
from ...inference.screening.shapes import SCREEN_KINDS
from ...inference.screening.values import Result
from ...models.expressions import columns_of, source
from ..advice import Advice
from ..checks import EVERY_CLAIM, Check, Claims
from ..regressions import is_swayed, with_curve
from .evidence import Uncertainty, statistics
from .findings import findings, subject_of
from .refits import extremes

CLASSES = (Claims("classes"),)
BEYOND_DOUBT = 1e-9
EXTREMES = "Extreme values may be the cause."


@dataclass(frozen=True)
class Feature:
    """A feature of one stage's decisions, and the curve that it is about, if any."""

    stage: FittedStage
    kind: str
    curve: Curve | None = None

    @property
    def name(self) -> str:
        return (
            f"{self.stage.name}: {self.kind}{f' {self.curve.variable.name}' if self.curve else ''}"
        )


def advised(purpose: str, result: Result, **changes: Any) -> tuple[Advice, ...]:
    """Advice to change a result's model, unless that would pass one of its limits."""
    try:
        return (Advice(purpose, result.model.changed(**changes)),)
    except InputError:
        return ()


def explained(check: Check, feature: Feature, result: Result) -> Check:
    """A failed predictive check, with its meaning, the claims at stake and its remedies."""
    model, name = result.model, feature.stage.name
    if (
        feature.kind in ("pass rate", "pass rates by class")
        or getattr(result, "kind", "") == "prior"
    ):
        meaning = f"The model does not reproduce how often options pass {name}. Check its priors."
        return replace(check, meaning=meaning, undermines=EVERY_CLAIM)
    if feature.curve is not None:
        return _of_curve(check, feature.curve, result)
    if feature.kind == "calibration":
        meaning = f"Predicted chances at {name} are off. A curve or an interaction may be missing."
        # A wrong shape can pass for classes.
        return replace(check, meaning=meaning, undermines=CLASSES)
    # The tests of effects allow for choosers who differ, but not in a model changed in PyMC.
    undermines = EVERY_CLAIM if getattr(result, "is_changed", False) else CLASSES
    remedies = advised("To allow for more kinds of chooser", result, classes=model.classes + 1)
    meaning = f"Choosers weigh the attributes at {name} in more ways than the model allows."
    if feature.kind != "differences in taste":
        meaning = f"Pass rates at {name} vary between choosers unlike the model's."
        if not model.chooser_intercepts:
            meaning = f"Choosers differ in pickiness at {name} unlike the model's."
            remedies = advised("To allow for pickiness", result, chooser_intercepts=True)
    if extremes(result) and is_swayed(findings(result), result):
        meaning, remedies = f"{meaning} {EXTREMES}", ()
    return replace(check, meaning=meaning, undermines=undermines, remedies=remedies)


def screens_in(curve: Curve) -> tuple[Claims, ...]:
    return tuple(Claims(kind, subject_of(curve)) for kind in SCREEN_KINDS)


def _of_curve(check: Check, curve: Curve, result: Result) -> Check:
    variable, stage, subject = curve.variable, curve.stage, subject_of(curve)
    meaning = f"The curve of {variable.name} misses the data at {stage.name}."
    undermines = screens_in(curve)
    if extremes(result).keys() & map(Table(stage.frame).find, columns_of(variable.node)):
        return replace(check, meaning=f"{meaning} {EXTREMES}", undermines=undermines)
    if not _has_effect(result, curve):
        # A curve of the wrong shape can miss an effect, but cannot make one up.
        undermines += (Claims("effect", subject),)
    knots = max(term.knots for term in variable.terms)
    spline = f"spline({source(variable.node)}{f', knots={knots + 1}' if knots else ''})"
    formulas = [
        with_curve(own.name, own.predictor.design.terms, variable, spline) if own is stage else text
        for own, text in zip(stages_of(result), result.model.stages, strict=True)
    ]
    # Priors go by the names of parameters, and those of this attribute change.
    stem = f"{result.model.prefixes[stage.position + 1]}.{variable.name}"
    priors = {
        name: prior
        for name, prior in result.model.priors.items()
        if name != stem and not name.startswith(f"{stem}.")
    }
    remedies = advised(f"To let {variable.name} bend", result, stages=formulas, priors=priors)
    return replace(check, meaning=meaning, undermines=undermines, remedies=remedies)


def _has_effect(result: Result, curve: Curve) -> bool:
    # The full test may need refits, which a plain effect can be spared.
    if any(chdtrc(rank, x) < BEYOND_DOUBT for x, rank in statistics(Uncertainty(result), curve)):
        return True
    return any(one.key == ("effect", subject_of(curve)) for one in evident(findings(result)))
