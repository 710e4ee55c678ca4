"""Whether to trust a screening result."""

import math

import numpy as np

from ...data.errors import listed
from ...inference.results import Estimate, Fit
from ...inference.screening.predictions import membership
from ...inference.screening.search import one_class_height
from ...inference.screening.values import Result, identified, label, problem_of
from ...models.screening.likelihood import Problem
from ...models.screening.priors import flat_priors
from ..checks import Check, convergence_checks, predictive_checks
from .predictive import replication

FEWEST_CHOOSERS = 3
LEAST_SEPARATION = 0.25
# A maximum this many nats below the best is a rival answer.
CLOSE_RIVAL = 2.0


def checks(result: Result, seed: int) -> list[Check]:
    """Convergence, the search, the classes, and whether the model reproduces the decisions."""
    problem, found = problem_of(result), []
    if isinstance(result, Fit):
        found += convergence_checks(result, identified(problem, result.draws))
    else:
        # A knot with no place is no fault: the curve is straight there.
        knots = np.array(problem.layout.names)[problem.layout.kinds == "knot"].tolist()
        harmless = {label(problem, name, k) for name in knots for k in range(problem.classes)}
        loose = [name for name in result.unidentified if name not in harmless]
        advice = f"{listed(loose, most=4)}: {result.unidentified[loose[0]]}" if loose else ""
        found.append(Check("parameters with no finite estimate", len(loose), not loose, advice))
    if problem.classes > 1 and getattr(result, "kind", None) != "prior":
        classes = _class_checks(result)
        # The search, and the rival's, are of the model before any change in PyMC.
        if not getattr(result, "is_changed", False):
            classes = [*_search_checks(result), *classes, _pickiness_check(result, problem)]
        found += classes
    return found + predictive_checks(replication(result, seed).statistics)


def _search_checks(result: Result) -> list[Check]:
    starts, agreeing, lead = (
        result.details[name] for name in ("starts", "starts_agreeing", "lead_over_rival")
    )
    once = (
        f"Only one of {starts} starts reached the best fit, so a better one may exist. Fit again "
        "with another seed=, or with fewer classes."
    )
    rival = (
        "Another way to sort the choosers into classes fits almost as well. Use sample, which "
        "weighs both, or fewer classes."
    )
    found = [Check("starts that reached the best fit", agreeing, agreeing > 1, once)]
    if isinstance(result, Estimate):
        found.append(Check("lead over the next best fit", lead, lead >= CLOSE_RIVAL, rival))
    return found


def _class_checks(result: Result) -> list[Check]:
    members = membership(result).to_numpy()
    sizes, shares = members.sum(axis=0), members.mean(axis=0)
    # The share of the variance in who belongs to a class that the decisions explain.
    separation = members.var(axis=0) / np.maximum(shares * (1 - shares), 1e-12)
    fewer = f"Try classes={len(sizes) - 1}."
    return [
        Check(
            "choosers in the smallest class",
            sizes.min(),
            sizes.min() >= FEWEST_CHOOSERS,
            f"Class {sizes.argmin() + 1} holds almost nobody. {fewer}",
        ),
        Check(
            "separation of the least distinct class",
            separation.min(),
            float(separation.min()) >= LEAST_SEPARATION,
            f"The data hardly say who is in class {separation.argmin() + 1}: it may be the twin "
            f"of another. {fewer}",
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
    gain = own - one_class_height(rival, flat_priors(rival, 30)) - cost
    advice = (
        "One class of choosers who differ only in pickiness explains the data as well, so these "
        "classes need not be different rules. Try classes=1 with chooser_intercepts=True."
    )
    return Check("gain of the classes over pickiness alone", gain, gain > 0, advice)
