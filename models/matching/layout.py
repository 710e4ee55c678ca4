"""A model's parameters on its data: their names, roles, supports and dimensions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, Literal, NamedTuple

import numpy as np

from ...data.matching import MatingTrials
from ...data.matching.measured import SEXES
from ..priors import POSITIVE, REAL, UNIT, Support
from .prepare import Data, prepare
from .specs import Directional, Preference, is_fixed

Role = Literal[
    "alpha", "offset", "slope", "spread", "strength", "mean", "sd", "correlation", "share", "gamma"
]
# Where a prior is cut, and a profile ends. A disassortative α is the negative of its range here.
SUPPORTS: dict[Role, Support] = {
    "alpha": POSITIVE,
    "offset": REAL,
    "slope": REAL,
    "spread": POSITIVE,
    "strength": POSITIVE,
    "mean": REAL,
    "sd": POSITIVE,
    "correlation": (-1.0, 1.0),
    "share": UNIT,
    "gamma": UNIT,
}


class Scalar(NamedTuple):
    """One entry of a variable. Its `row` is its group or class, and `given` what the model says."""

    label: str
    variable: "Variable"
    row: int
    trait: int
    given: Any


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter.

    Attributes:
        name: Such as "alpha".
        role: What it is, whatever the sex or the rule.
        rows: The labels of its groups or classes, by the dimension's name; empty if it has none.
        columns: The same for its traits.
        given: For each column, the number or prior that the model gives, or None.
        sex: 0 for females and 1 for males, if it is one sex's.
        parent: The role of the variable whose spread or typical value it is.
    """

    name: str
    role: Role
    rows: dict[str, list[Any]]
    columns: dict[str, list[Any]]
    given: tuple[Any, ...] = (None,)
    sex: int | None = None
    parent: Role | None = None

    @property
    def coords(self) -> dict[str, list[Any]]:
        return self.rows | self.columns

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))

    @property
    def is_fixed(self) -> bool:
        return all(map(is_fixed, self.given))

    @cached_property
    def scalars(self) -> list[Scalar]:
        """Its entries, with the trait changing fastest."""
        rows, columns = (list(product(*axis.values())) for axis in (self.rows, self.columns))
        return [
            Scalar(self._label(row + column), self, r, t, self.given[t % len(self.given)])
            for (r, row), (t, column) in product(enumerate(rows), enumerate(columns))
        ]

    def _label(self, at: tuple[Any, ...]) -> str:
        return f"{self.name}[{', '.join(map(str, at))}]" if at else self.name


class Layout:
    """A model on its data. A cell is a group or a latent class, and a unit has one preference.

    Attributes:
        has_sums: Whether the likelihood has sufficient statistics.
        variables: Every parameter by name, fixed or not.
        shown: Those that are not wholly fixed, as a summary lists them.
    """

    def __init__(self, model: Preference, data: Data) -> None:
        prepare(model, data)
        self.model, self.data = model, data
        self.is_trials, self.is_partial = isinstance(data, MatingTrials), model.pooling == "partial"
        self.traits, self.has_sums = len(data.traits), not self.is_trials and model.classes == 1
        self.units = 1 if model.pooling == "shared" else data.n_groups
        self._groups = {"group": list(data.groups)} if data.groups else {}
        self._traits = {"trait": list(data.traits)} if self.traits > 1 else {}
        self.variables = {v.name: v for v in (*self._preferences(), *self._populations())}
        self.shown = {name: v for name, v in self.variables.items() if not v.is_fixed}

    @cached_property
    def scalars(self) -> dict[str, Scalar]:
        """The entries of all variables, by their labels."""
        return {s.label: s for variable in self.variables.values() for s in variable.scalars}

    @cached_property
    def origin(self) -> np.ndarray:
        """The [group, trait] mean of u, were those who were measured paired at random."""
        return np.tensordot(self.model.weights, [sex.mean for sex in self.data.sample.sexes], 1)

    @cached_property
    def variance(self) -> np.ndarray:
        """Its variance."""
        variances = [sex.squares / sex.count[:, None] for sex in self.data.sample.sexes]
        return np.tensordot(np.square(self.model.weights), variances, 1)

    def groups_of(self, scalar: Scalar) -> slice:
        """The groups to which an entry applies."""
        return slice(scalar.row, scalar.row + 1) if "group" in scalar.variable.rows else slice(None)

    def with_role(self, *roles: Role) -> list[Scalar]:
        return [scalar for scalar in self.scalars.values() if scalar.variable.role in roles]

    def is_indifferent(self, trait: int) -> bool:
        """Whether α is fixed at 0, so that no offset applies."""
        return self.model.given("alpha", self.data.traits[trait]) == 0

    def is_blind(self, scalar: Scalar) -> bool:
        """Whether nothing tells an offset from a difference between the populations' means."""
        model, name = self.model, self.data.traits[scalar.trait]
        groups = slice(None) if self.is_partial else self.groups_of(scalar)
        if self.is_trials or is_fixed(scalar.given):
            return False
        sexes = zip(SEXES, self.data.sample.singles, model.weights, strict=True)
        return not any(
            weight and (singles.count[groups].any() or is_fixed(model.given(f"{sex}_mean", name)))
            for sex, singles, weight in sexes
        )

    def _given(self, name: str) -> tuple[Any, ...]:
        return tuple(self.model.given(name, trait) for trait in self.data.traits)

    def _preferences(self) -> Iterator[Variable]:
        model, rows = self.model, {} if self.model.pooling == "shared" else self._groups
        if isinstance(model, Directional):
            yield Variable("slope", "slope", rows, self._traits, self._given("slope"))
            return
        rule = [alpha := Variable("alpha", "alpha", rows, self._traits, self._given("alpha"))]
        if not all(map(self.is_indifferent, range(self.traits))):
            given = self._given(model.offset)
            given = tuple(0.0 if self.is_indifferent(t) else x for t, x in enumerate(given))
            rule.append(Variable(model.offset, "offset", rows, self._traits, given))
        yield from rule
        if self.is_partial:
            for own in rule:
                yield replace(own, name=f"{own.name}_typical", rows={}, parent=own.role)
            for own in rule:
                name = f"{own.name}_spread"
                both = zip(own.given, self._given(name), strict=True)
                given = tuple(0.0 if is_fixed(value) else spread for value, spread in both)
                yield Variable(name, "spread", {}, self._traits, given, parent=own.role)
        if not (self.is_trials or alpha.is_fixed):
            yield replace(alpha, name="strength", role="strength")

    def _populations(self) -> Iterator[Variable]:
        data, groups, classes = self.data, self._groups, self.model.classes
        if self.is_trials:
            yield Variable("gamma", "gamma", groups, {}, (self.model.given("gamma", ""),))
            return
        cells = {"latent_class": list(range(1, classes + 1))} if classes > 1 else groups
        roles: dict[Role, Any] = {"mean": cells, "sd": groups}
        for role, rows in roles.items():
            for s, sex in enumerate(SEXES):
                name = f"{sex}_{role}"
                yield Variable(name, role, rows, self._traits, self._given(name), s)
        if self.traits > 1:
            pairs = {"traits": [" & ".join(both) for both in combinations(data.traits, 2)]}
            for s, sex in enumerate(SEXES):
                yield Variable(f"{sex}_correlation", "correlation", groups, pairs, sex=s)
        if classes > 1:
            yield Variable("pair_share", "share", cells, {})
            if any(singles.count.any() for singles in data.sample.singles):
                yield Variable("single_share", "share", cells, {})
