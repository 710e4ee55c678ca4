"""The names of a model's parameters. They are labels: nothing is read from their spelling.

Ours come first. A column whose parameter would have a name that is taken is put in back quotes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..design import Design, Term
from .spec import Screening


@dataclass(frozen=True, eq=False)
class Names:
    """The names of a class's parameters, and of their priors.

    Attributes:
        intercepts: One for each design.
        terms: Each term's coefficients and knots.
        priors: For each of those, the name under which it takes a prior.
        groups: For a spline's slopes and knots, the name under which they take one together.
    """

    intercepts: list[str]
    terms: dict[Term, tuple[list[str], list[str]]]
    priors: dict[str, str]
    groups: dict[str, str]


def name_parameters(model: Screening, designs: Sequence[Design]) -> Names:
    """The names, given the design of the class shares and then that of each stage."""
    intercepts = [f"{prefix}.intercept" for prefix in model.prefixes]
    priors = {name: f"{name}_at_means" for name in intercepts}
    taken, terms, groups = {*intercepts, *model.sd_names}, {}, {}
    owned = [(p, term) for p, d in zip(model.prefixes, designs, strict=True) for term in d.terms]
    for prefix, term in owned:
        if term.knots:
            slopes = [f".slope{n + 1}" for n in range(term.knots + 1)]
            knots = [f".knot{n + 1}" for n in range(term.knots)]
            stem = claim(taken, prefix, term.attribute, slopes + knots)
            terms[term] = [stem + end for end in slopes], [stem + end for end in knots]
            for names, group in zip(terms[term], (".slope", ".knot"), strict=True):
                groups |= dict.fromkeys(names, stem + group)
                priors |= {name: name for name in names}
    taken_priors = {*taken, *priors.values(), *groups.values()}
    for prefix, term in owned:
        if not term.knots:
            terms[term] = [claim(taken, prefix, column) for column in term.names], []
            for name, column in zip(terms[term][0], term.names, strict=True):
                priors[name] = claim(taken_priors, prefix, column)
    return Names(intercepts, terms, priors, groups)


def claim(taken: set[str], prefix: str, column: str, endings: Sequence[str] = ("",)) -> str:
    """The name `prefix.column`, quoted until it is free with each ending. Adds to `taken`."""
    while any(f"{prefix}.{column}{ending}" in taken for ending in endings):
        column = f"`{column}`"
    taken.update(f"{prefix}.{column}{ending}" for ending in endings)
    return f"{prefix}.{column}"
