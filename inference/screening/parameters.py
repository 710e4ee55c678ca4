"""What each line of a summary is: its role, its range, and its place in theta."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ...models.priors import REAL, UNIT, Support
from ...models.screening.likelihood import Problem
from ...models.screening.priors import LARGEST_SD
from ..results import Estimate
from .values import label, problem_of

_known: WeakKeyDictionary[Estimate, dict[str, "Parameter"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Parameter:
    """One line of a summary.

    Attributes:
        role: "share", "sd", or one of `Layout.kinds`.
        support: The least and greatest value that it can take, in the user's units.
        position: Its position in theta. A share has none.
        latent_class: The number of its class, if there are several and it belongs to one.
    """

    role: str
    support: Support
    position: int | None
    latent_class: int | None = None


def parameters_of(problem: Problem) -> dict[str, Parameter]:
    """The parameters, by their labels."""
    layout, parameters = problem.layout, {}
    spans = {j: spline.knot_span for spline in layout.splines for j in spline.knots}
    for k in range(problem.classes):
        number = k + 1 if problem.classes > 1 else None
        parameters[label(problem, "share", k)] = Parameter("share", UNIT, None, number)
        for j, (name, kind) in enumerate(zip(layout.names, layout.kinds, strict=True)):
            own = Parameter(kind, spans.get(j, REAL), k * layout.width + j, number)
            parameters[label(problem, name, k)] = own
    for position, name in enumerate(problem.model.sd_names, problem.size - problem.n_sds):
        parameters[name] = Parameter("sd", (0.0, LARGEST_SD), position)
    return parameters


def support(estimate: Estimate, name: str) -> Support:
    """The range of one of an estimate's parameters."""
    if estimate not in _known:
        _known[estimate] = parameters_of(problem_of(estimate))
    parameter = _known[estimate].get(name)
    return REAL if parameter is None else parameter.support
