"""What a screening result puts to the test: each attribute's effect, its screens, and classes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import chdtrc

from ...data.errors import listed
from ...inference.findings import LEAST_PROBABILITY, LEVEL, Finding, Size, supported
from ...inference.profiles import z_score
from ...inference.results import Estimate, Fit
from ...inference.screening.attributes import Curve, curves_of
from ...inference.screening.marginal import is_identified
from ...inference.screening.shapes import SCREEN_KINDS, curve_values, screens_of
from ...inference.screening.values import Result, problem_of
from ...inference.wald import DesignEffect
from .evidence import (
    Uncertainty,
    design_effect,
    judged_values,
    loose_parameters,
    refit,
    statistics,
    testable,
)

# A screen that is not claimed is called possible from this probability.
POSSIBLE = 0.5
# A curve has a peak if it falls, on both sides, by this share of its range.
PEAK = 0.25
MOST_CLASSES_DESCRIBED = 6
LARGEST_LOGIT = 50

_findings: WeakKeyDictionary[Any, tuple[Finding, ...]] = WeakKeyDictionary()


def findings(result: Result) -> tuple[Finding, ...]:
    """All that a result tests: screens, the classes, and then the effects, the clearest first."""
    if result not in _findings:
        _findings[result] = findings_with(result, {})
    return _findings[result]


def findings_with(result: Result, clusters: Mapping[int, np.ndarray]) -> tuple[Finding, ...]:
    """As `findings`, where the rows of some stages, by position, come in these clusters."""
    classes, result = _classes(result)
    own, tested = Uncertainty(result), testable(result)
    theirs = own if tested is result else Uncertainty(tested)
    pairs = zip(curves_of(result), curves_of(tested), strict=True)
    effects = [(curve, _effect(own, curve, theirs, twin, clusters)) for curve, twin in pairs]
    effects.sort(key=lambda pair: (pair[1].p_value or 0) * pair[1].tries)
    tests = [*classes, *(finding for _, finding in effects)]
    is_clear = dict(zip((one.key for one in tests), supported(tests), strict=True))
    screens = [
        one
        for curve, effect in effects
        if can_screen(curve)
        for one in _screens(own, curve, is_clear[effect.key])
    ]
    return (*screens, *tests)


def subject_of(curve: Curve) -> str:
    return f"{curve.stage.name}.{curve.attribute.name}"


def can_screen(curve: Curve) -> bool:
    """Whether an attribute's terms allow a screen. A straight line has no cliff."""
    if curve.attribute.is_category:
        return True
    terms = curve.variable.terms
    return any(t.knots or t.kind == "polynomial" for t in terms) or not _is_straight(curve)


def _is_straight(curve: Curve) -> bool:
    values = curve_values(curve.attribute)
    rows = np.zeros(len(values), dtype=int)
    columns = np.hstack(curve.variable.columns_at(rows, values))
    line = np.linalg.qr(np.vander(values - values.mean(), 2))[0]
    return bool(np.allclose(line @ (line.T @ columns), columns, atol=1e-8 * np.abs(columns).max()))


def label_of(result: Result, curve: Curve, name: str = "") -> str:
    return (name or curve.attribute.name) + f" at {curve.stage.name}" * (
        len(result.model.stages) > 1
    )


def _effect(
    own: Uncertainty,
    curve: Curve,
    tested: Uncertainty,
    twin: Curve,
    clusters: Mapping[int, np.ndarray],
) -> Finding:
    """An attribute's effect, tested on its `twin`, whose knots may be fixed."""
    result, stage, inflations = own.result, curve.stage, [DesignEffect()]
    if not getattr(result, "is_changed", False) and np.bincount(stage.chooser).max() > 1:
        # Choosers may differ in ways that the model lacks.
        inflations.append(design_effect(result, curve, stage.chooser).if_evident())
    if stage.position in clusters:
        inflations.append(design_effect(result, curve, clusters[stage.position]))
    inflation = max(inflations, key=lambda one: one.widening)
    p_values = [inflation.p_value(*one) for one in statistics(tested, twin)]
    size, direction = _size(own, curve, inflation)
    return Finding(
        "effect",
        subject_of(curve),
        min(p_values),
        size=size,
        direction=direction,
        tries=len(p_values),
        label=label_of(result, curve),
        clause="choices are associated with {}",
        details=tuple(_shapes(own, curve)),
    )


def _size(own: Uncertainty, curve: Curve, inflation: DesignEffect) -> tuple[Size | None, int]:
    """The clearest odds ratio between two values, and the sign of a straight line's slope."""
    result, attribute, values = own.result, curve.attribute, judged_values(curve)
    effects = curve.effect(values, own.user)
    if loose_parameters(result, curve) or np.isnan(effects).any():
        return None, 0
    pairs = [(0, n) for n in range(1, len(values))]
    if not attribute.is_category:
        pairs = [(0, len(values) - 1), *combinations(range(len(values)), 2)]
    before, after = np.transpose(pairs)
    gaps, errors = own.moments(effects[..., after] - effects[..., before])
    reach = z_score(0.95) * errors * inflation.widening
    # Where none is clear, the first of the largest class stands for them all.
    k, n = np.unravel_index(np.fmax(np.abs(gaps) - reach, 0).argmax(), gaps.shape)
    if isinstance(result, Estimate) and not is_identified(result, curve.stage, curve.variable):
        reach = reach * np.nan
    names = curve.variable.levels or [f"{value:.4g}" for value in values]
    where = f", in class {k + 1}" * (result.model.classes > 1)
    measure = (
        f"odds of passing “{curve.stage.name}” when {attribute.name} is {names[after[n]]} and not "
        f"{names[before[n]]}{where}"
    )
    ratios = np.exp((gaps[k, n] + np.array([0, -1, 1]) * reach[k, n]).clip(None, LARGEST_LOGIT))
    # Only a single coefficient has a sign that every refit would give the same meaning.
    is_single = result.model.classes == len(curve.stage.parameters(curve.variable)) == 1
    ratio, lower, upper = ratios.tolist()
    return Size(measure, ratio, lower, upper, " times"), int(np.sign(gaps[0, 0])) * is_single


def _shapes(own: Uncertainty, curve: Curve) -> Iterator[str]:
    """Which way a number's curve runs, in the classes where that is clear."""
    classes, attribute = own.result.model.classes, curve.attribute
    if attribute.is_category or (classes == 1 and not can_screen(curve)):
        return
    values, ways = curve_values(attribute), dict[str, list[str]]()
    effects, errors = own.moments(curve.effect(values, own.user))
    for k, (effect, error) in enumerate(
        zip(effects[:MOST_CLASSES_DESCRIBED], errors, strict=False)
    ):
        if not (np.abs(effect) > z_score(0.95) * error + 1e-9).any():
            continue
        way = "higher is better" if effect[-1] > effect[0] else "lower is better"
        if effect.max() - max(effect[0], effect[-1]) > PEAK * np.ptp(effect):
            way = f"the best is near {values[effect.argmax()]:.3g}"
        elif min(effect[0], effect[-1]) - effect.min() > PEAK * np.ptp(effect):
            way = f"the worst is near {values[effect.argmin()]:.3g}"
        ways.setdefault(way, []).append(str(k + 1))
    parts = [way + f" in class {listed(ks)}" * (classes > 1) for way, ks in ways.items()]
    if parts:
        yield f"For {label_of(own.result, curve)}, {'; '.join(parts)}."


def _screens(own: Uncertainty, curve: Curve, has_effect: bool) -> Iterator[Finding]:
    """A finding for each kind of screen. None is possible without a clear effect."""
    result, rows = own.result, []
    if has_effect:
        if loose_parameters(result, curve):
            return
        rows = screens_of(result, curve, own.draws)
    whose = "some choosers" if result.model.classes > 1 else "choosers"
    for kind in SCREEN_KINDS:
        mine = [row for row in rows if row["kind"] == kind]
        likely = [row for row in mine if row["probability"] >= LEAST_PROBABILITY]
        probability = max((float(row["probability"]) for row in mine), default=0.0)
        name = label_of(result, curve, listed(dict.fromkeys(row["attribute"] for row in likely)))
        finding = Finding(
            kind,
            subject_of(curve),
            probability=probability,
            label=name,
            clause=f"{whose} treat {{}} as a {kind}",
            details=tuple(_accepted(result, row) for row in likely),
        )
        possible = f"There may be a {kind} in {name}, but the data leave it open."
        yield replace(finding, limits=(possible,)) if probability >= POSSIBLE else finding


def _accepted(result: Result, row: Mapping[str, Any]) -> str:
    who = f"Class {row['latent_class']}" if result.model.classes > 1 else "The typical chooser"
    is_maker = row["kind"] == "deal maker"
    if "accept_from" not in row:
        return f"{who} {'favours' if is_maker else 'rejects'} {row['attribute']} at {row['stage']}."
    return (
        f"{who} {'favours' if is_maker else 'accepts'} {row['attribute']} from "
        f"{row['accept_from']:.3g} to {row['accept_to']:.3g} at {row['stage']}."
    )


def _classes(result: Result) -> tuple[list[Finding], Result]:
    """The test of the classes against one fewer, and the result with no class that fails it.

    A needless class gathers choosers whose noise looks alike, and so makes effects up.
    """
    count = result.model.classes
    if count == 1 or getattr(result, "is_changed", False):
        return [], result
    fewer = refit(result, result.model.changed(classes=count - 1))
    height = result.details["log_likelihood"] if isinstance(result, Fit) else result.log_likelihood
    # The likelihood ratio is no χ². Wolfe's approximation doubles the degrees of freedom.
    df = 2 * len(problem_of(result).layout.shown)
    p_value = float(chdtrc(df, max(2 * (height - fewer.log_likelihood), 0)))
    shares = listed(f"{share:.0%}" for share in Uncertainty(result).shares)
    finding = Finding(
        "classes",
        str(count),
        p_value,
        label=f"{count} kinds",
        clause="there are {} of chooser",
        details=(f"The classes hold {shares} of the choosers.",),
    )
    return [finding], result if p_value < LEVEL else _classes(fewer)[1]
