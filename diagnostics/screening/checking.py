"""Whether to trust a screening result."""

import math

import numpy as np

from ...data.errors import listed
from ...inference.results import Estimate, Fit
from ...inference.screening.attributes import curves_of
from ...inference.screening.predictions import has_members, membership
from ...inference.screening.search import one_class_log_likelihood
from ...inference.screening.shapes import SCREEN_KINDS
from ...inference.screening.values import Result, identified, label, problem_of
from ...models.screening.likelihood import Problem
from ...models.screening.priors import flat_priors
from ..advice import Advice
from ..checks import Check, Claims, convergence_checks, predictive_checks
from .evidence import loose_parameters
from .misfits import advised, explained, screens_in
from .predictive import replication

FEWEST_CHOOSERS = 3
LEAST_SEPARATION = 0.25
# A maximum this many nats below the best is a rival answer.
CLOSE_RIVAL = 2.0
# What rests on the classes. That an attribute matters to somebody does not.
BY_CLASS = tuple(Claims(kind) for kind in ("classes", *SCREEN_KINDS))


def checks(result: Result, seed: int) -> list[Check]:
    """Convergence, the search, the classes, and whether the model reproduces the decisions."""
    problem = problem_of(result)
    if isinstance(result, Fit):
        found = convergence_checks(result, identified(problem, result.draws))
    else:
        found = [_finite_check(result, problem)]
    if has_members(result):
        found += [
            _pickiness_check(result, problem),
            *_class_checks(result),
            *_search_checks(result),
        ]
    statistics = replication(result, seed).statistics
    features = {f"{feature.name} (p)": feature for feature in statistics}
    return found + [
        check if check.ok else explained(check, features[check.name], result)
        for check in predictive_checks(list(statistics.values()))
    ]


def _finite_check(estimate: Estimate, problem: Problem) -> Check:
    # A knot with no place is no fault: the curve is straight there.
    knots = np.array(problem.layout.names)[problem.layout.kinds == "knot"].tolist()
    harmless = {label(problem, name, k) for name in knots for k in range(problem.classes)}
    loose = [name for name in estimate.unidentified if name not in harmless]
    meaning = f"{listed(loose, most=4)}: {estimate.unidentified[loose[0]]}" if loose else ""
    curves = [curve for curve in curves_of(estimate) if loose_parameters(estimate, curve)]
    undermines = tuple(claims for curve in curves for claims in screens_in(curve))
    name = "parameters with no finite estimate"
    return Check(name, len(loose), not loose, meaning, undermines=undermines)


def _search_checks(result: Result) -> list[Check]:
    starts, agreeing, lead = (
        result.details[name] for name in ("starts", "starts_agreeing", "lead_over_rival")
    )
    found = [
        Check(
            "starts that reached the best fit",
            agreeing,
            agreeing > 1,
            f"Only one of {starts} starts reached the best fit, so a better one may exist.",
            undermines=BY_CLASS,
            remedies=(Advice("To search again", sampling={"seed": result.seed + 1}),),
        )
    ]
    if isinstance(result, Estimate):
        rival = (
            "Another way to sort the choosers into classes fits almost as well. A posterior weighs "
            "both."
        )
        name = "lead over the next best fit"
        found.append(Check(name, lead, lead >= CLOSE_RIVAL, rival, undermines=BY_CLASS))
    return found


def _class_checks(result: Result) -> list[Check]:
    members = membership(result).to_numpy()
    sizes, shares = members.sum(axis=0), members.mean(axis=0)
    # The share of the variance in who belongs to a class that the decisions explain.
    separation = members.var(axis=0) / np.maximum(shares * (1 - shares), 1e-12)
    fewer = advised("For fewer classes", result, classes=len(sizes) - 1)
    return [
        Check(
            "choosers in the smallest class",
            sizes.min(),
            sizes.min() >= FEWEST_CHOOSERS,
            f"Class {sizes.argmin() + 1} holds almost nobody.",
            undermines=BY_CLASS,
            remedies=fewer,
        ),
        Check(
            "separation of the least distinct class",
            separation.min(),
            float(separation.min()) >= LEAST_SEPARATION,
            f"The data hardly say who is in class {separation.argmin() + 1}: it may be the twin "
            "of another.",
            undermines=BY_CLASS,
            remedies=fewer,
        ),
    ]


def _pickiness_check(result: Result, problem: Problem) -> Check:
    """Whether the classes are worth their parameters, against choosers who only differ in level."""
    rival = Problem(problem.model.changed(classes=1, chooser_intercepts=True), problem.choices)
    own = (
        result.log_likelihood if isinstance(result, Estimate) else result.details["log_likelihood"]
    )
    extra = (problem.classes - 1) * len(problem.layout.shown) + problem.n_sds - rival.n_sds
    cost = extra * math.log(len(problem.choices.ids)) / 2
    gain = own - one_class_log_likelihood(rival, flat_priors(rival, 30)) - cost
    return Check(
        "gain of the classes over pickiness alone",
        gain,
        gain > 0,
        "One class of choosers who differ only in pickiness explains the data as well, so these "
        "classes need not be different rules.",
        undermines=BY_CLASS,
        remedies=(Advice("For one rule, with pickiness", rival.model),),
    )
