"""Which graph a model needs. All else, such as the rule and what is fixed, reaches it as data."""

from dataclasses import dataclass
from typing import Any, Literal

from ...data.matching.measured import SEXES
from ..priors import Prior
from .layout import Layout, Variable

Purpose = Literal["build", "posterior", "likelihood"]


@dataclass(frozen=True)
class Structure:
    """The shape of a graph.

    Attributes:
        purpose: `build` observes each row. The others take sums, and differ in their coordinates.
        has_groups: Whether what belongs to a group has an axis for groups.
        has_units: Whether α and δ have an axis, to which each group points.
        traits: Their number. One trait has no axis.
        offset: The name of δ, or of the optimum.
        given: By name, what stands in place of a default prior: for all traits, or for each.
    """

    purpose: Purpose
    is_trials: bool
    is_partial: bool
    has_classes: bool
    has_groups: bool
    has_units: bool
    traits: int
    offset: str
    given: tuple[tuple[str, tuple[Any, ...]], ...]

    @property
    def has_traits(self) -> bool:
        return self.traits > 1

    def has(self, name: str) -> bool:
        """Of α, the offset and the slope. A compiled graph has all, and holds some of them at 0."""
        if self.purpose == "build":
            return name in dict(self.given)
        return name != "slope" or not (self.is_trials or self.is_partial)

    def given_for(self, name: str) -> tuple[Any, ...]:
        return dict(self.given).get(name, (None,))

    def mean_name(self, sex: str) -> str:
        """The free variable behind a mean. The default prior is for the mean of those measured."""
        return f"{sex}_measured_mean" if None in self.given_for(f"{sex}_mean") else f"{sex}_mean"

    def pools_sds(self, sex: str) -> bool:
        """Whether the groups' SDs have a common distribution."""
        is_default = None in self.given_for(f"{sex}_sd")
        return is_default and self.has_groups and self.purpose != "likelihood"

    def name_of(self, variable: Variable) -> str:
        """A variable's name in the graph."""
        return self.offset if variable.role == "offset" and not variable.parent else variable.name

    def free_name(self, variable: Variable) -> str:
        """The name of the free variable that sets it."""
        if variable.role == "mean":
            return self.mean_name(SEXES[variable.sex or 0])
        return self.name_of(variable)


def structure_of(layout: Layout, purpose: Purpose) -> Structure:
    """The structure of a model. To be compiled, it is as general as it can be at little cost."""
    model, is_exact = layout.model, purpose == "build"
    given = {
        name: v.given if len(set(v.given)) > 1 else v.given[:1]
        for name, v in layout.variables.items()
        if purpose != "likelihood" and v.role != "strength"
        if is_exact or len(set(v.given)) > 1 or isinstance(v.given[0], Prior)
    }
    has_groups = bool(layout.data.groups)
    if layout.has_sums and not is_exact:
        # A likelihood takes many points or data sets at once, as if they were further groups.
        has_groups |= layout.traits > 1 or purpose == "likelihood"
    return Structure(
        purpose,
        layout.is_trials,
        layout.is_partial,
        model.classes > 1,
        has_groups,
        has_groups and not layout.is_partial and not (is_exact and model.pooling == "shared"),
        layout.traits,
        "optimum" if "optimum" in given else "delta",
        tuple(given.items()),
    )
