"""Whether one screening model is within another, and the distribution of their likelihood ratio."""

import math

from ...data.errors import InputError
from ...models.screening.attributes import Attribute
from ..results import Estimate
from .values import problem_of


def null_distribution(null: Estimate, full: Estimate) -> dict[int, float]:
    """χ², or a mixture where the full model adds SDs, which are zero at the edge of their range."""
    small, large = problem_of(null), problem_of(full)
    free = [{(s.stage, s.term.label) for s in p.layout.splines} for p in (small, large)]
    if small.classes != large.classes or free[0] != free[1]:
        raise InputError(
            "The likelihood ratio has no χ² distribution between models that differ in classes or "
            "free knots. Use compare, or compare_screenings."
        )
    wider = {(a.stage, a.name): a for a in large.layout.attributes}
    inside = {
        small.layout.names[j]
        for a in small.layout.attributes
        for j in (*a.slopes, *a.knots)
        if _is_within(a, wider.get((a.stage, a.name)))
    }
    plain = set(large.layout.names) - {
        large.layout.names[j] for a in wider.values() for j in a.slopes
    }
    added = large.n_sds - small.n_sds
    extra = full.n_parameters - null.n_parameters - added
    if set(small.layout.names) - inside - plain or added < 0 or added + extra == 0:
        raise InputError("The full model must contain the null one, and add to it. Use compare.")
    return {extra + n: math.comb(added, n) / 2**added for n in range(added + 1)}


def _is_within(small: Attribute, large: Attribute | None) -> bool:
    if large is None or small.term.kind == "linear":
        return large is not None
    if small.term.kind != large.term.kind:
        return large.term.kind == "category"
    return len(small.slopes) <= len(large.slopes) and {*(small.term.at or ())} <= {
        *(large.term.at or ())
    }
