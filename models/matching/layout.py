"""A model's parameters: their names, their units, and their places among the kernel's values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from ...data.matching import MatingTrials
from ...data.matching.measured import SEXES
from ..priors import Prior
from .prepare import Data, judged, prepare
from .specs import Directional, Preference, is_fixed


@dataclass(eq=False, slots=True)
class Scalar:
    """One parameter. In the user's units, it is `shift + scale * value`.

    Attributes:
        name: Its variable, such as "alpha".
        at: Its label in each of that variable's dimensions.
        slots: Where the kernel holds it. Latent classes that share it have a slot each.
        given: The number or prior that the model gives it, if any.
        row: Its cell, or its row of the preferences.
        trait: Its trait.
        role: What it is, whatever the sex or the level: "mean", "alpha", "offset", "spread"...
    """

    name: str
    at: dict[str, Any]
    slots: Sequence[int]
    given: Any = None
    row: int = 0
    trait: int = 0
    shift: float = 0.0
    scale: float = 1.0
    label: str = field(init=False)
    role: str = field(init=False)
    sex: int = field(init=False)

    def __post_init__(self) -> None:
        name, word = self.name, self.name.removesuffix("_typical").rpartition("_")[2]
        self.label = f"{name}[{', '.join(map(str, self.at.values()))}]" if self.at else name
        self.role = "offset" if word in ("delta", "optimum", "slope") else word
        self.sex = int(name.startswith("male"))


class Layout:
    """A model on its data. The kernel works in standard units: (trait − centre) / unit.

    They come from the data, unless they are to be `like` another layout's.

    Attributes:
        cells: The number of groups or latent classes.
        units: The number of distinct preferences.
        mean: The [group, sex, trait] means of the individuals measured, in standard units.
        sd: Their SDs.
        variance: The [group, trait] variance of u, were they paired at random.
        judged: The moments of u in pairs, in standard units.
        slots: For each block of the kernel's values, an array of their positions.
    """

    def __init__(self, model: Preference, data: Data, like: "Layout | None" = None) -> None:
        prepare(model, data)
        self.model, self.data, self.sample = model, data, data.sample
        self.is_trials, self.is_partial = isinstance(data, MatingTrials), model.pooling == "partial"
        self.traits, self.cells = len(data.traits), max(data.n_groups, model.classes)
        self.units = 1 if model.pooling == "shared" else data.n_groups
        self.weights = np.array(model.weights)
        sexes, groups = self.sample.sexes, data.n_groups
        mean = np.array([sex.mean for sex in sexes]).swapaxes(0, 1)
        variance = np.array([sex.squares / sex.count[:, None] for sex in sexes]).swapaxes(0, 1)
        self.centre, self.unit = (
            mean.sum(0) / groups,
            np.sqrt(self.weights**2 @ variance.sum(0) / groups),
        )
        if like is not None:
            self.centre, self.unit = like.centre, like.unit
        self.mean, self.sd = (mean - self.centre) / self.unit, np.sqrt(variance) / self.unit
        self.variance = self.weights**2 @ self.sd**2
        self.origin = self.weights @ self.centre
        u = judged(model, self.sample.pairs)
        self.judged = u._replace(
            mean=(u.mean - self.origin) / self.unit,
            scatter=u.scatter / self.unit / self.unit[:, None],
        )
        population = self.cells, 2, self.traits
        shapes = {"preference": (self.units + 2, self.traits, 2), "mean": population}
        shapes |= {"sd": population, "correlation": (*population, self.traits)}
        shapes |= {"share": (2, model.classes), "gamma": (self.cells,)}
        self.slots: dict[str, np.ndarray] = {}
        self.size = 0
        for name, shape in shapes.items():
            start, self.size = self.size, self.size + math.prod(shape)
            self.slots[name] = np.arange(start, self.size).reshape(shape)
        self.scalars = [
            *self._preferences(),
            *(self._trials() if self.is_trials else self._populations()),
        ]

    @property
    def change_of_units(self) -> float:
        """What the log-likelihood gains from standard units."""
        individuals = 0 if self.is_trials else sum(sex.count.sum() for sex in self.sample.sexes)
        return float(individuals * np.log(self.unit).sum())

    def groups_of(self, row: int) -> slice:
        """The groups to which a row of the preferences applies."""
        return slice(None) if self.units == 1 or row >= self.units else slice(row, row + 1)

    def is_leading(self, scalar: Scalar) -> bool:
        """Whether an α or an offset has a prior of its own, and is not drawn from a typical one."""
        return not self.is_partial or scalar.row == self.units

    def is_indifferent(self, trait: int) -> bool:
        """Whether α is fixed at 0, so that no offset applies."""
        return self.model.given("alpha", self.data.traits[trait]) == 0

    def is_blind(self, scalar: Scalar) -> bool:
        """Whether nothing tells an offset from a difference between the populations' means."""
        name = self.data.traits[scalar.trait]
        groups = slice(None) if self.is_partial else self.groups_of(scalar.row)
        if self.is_trials or is_fixed(scalar.given):
            return False
        return not any(
            weight
            and (singles.count[groups].any() or is_fixed(self.model.given(f"{sex}_mean", name)))
            for sex, singles, weight in zip(SEXES, self.sample.singles, self.weights, strict=True)
        )

    def default_prior(self, scalar: Scalar) -> Prior:
        """The default prior of a mean, an SD, a spread or γ, in the user's units."""
        if scalar.role == "gamma":
            return Prior("Uniform", lower=0, upper=1)
        if scalar.role == "spread":
            return Prior("HalfNormal", sigma=0.5 if scalar.name == "alpha_spread" else scalar.scale)
        at = min(scalar.row, len(self.sd) - 1), scalar.sex, scalar.trait
        mean, sd = scalar.shift + scalar.scale * self.mean[at], scalar.scale * self.sd[at]
        if scalar.role == "sd":
            return Prior("LogNormal", mu=math.log(sd), sigma=1)
        return Prior("Normal", mu=mean, sigma=sd * (10 if self.model.classes == 1 else 2))

    @cached_property
    def variables(self) -> dict[str, list[Scalar]]:
        """The scalars of each variable, with the last dimension changing fastest."""
        found: dict[str, list[Scalar]] = {}
        for scalar in self.scalars:
            found.setdefault(scalar.name, []).append(scalar)
        return found

    def coords(self, name: str) -> dict[str, list[Any]]:
        """The labels along each dimension of a variable."""
        scalars = self.variables[name]
        return {dim: list(dict.fromkeys(s.at[dim] for s in scalars)) for dim in scalars[0].at}

    def in_user_units(self, values: np.ndarray) -> np.ndarray:
        """The kernel's [draw, value] as [draw, scalar]."""
        slots, shift, scale = zip(
            *((s.slots[0], s.shift, s.scale) for s in self.scalars), strict=True
        )
        return values[:, slots] * scale + shift

    def by_variable(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """A [..., scalar] array as an array for each variable."""
        arrays, start = {}, 0
        for name, scalars in self.variables.items():
            shape = *table.shape[:-1], *map(len, self.coords(name).values())
            arrays[name] = table[..., start : start + len(scalars)].reshape(shape)
            start += len(scalars)
        return arrays

    def _each_trait(self, at: dict[str, Any]) -> Iterator[tuple[int, str, dict[str, Any]]]:
        for trait, name in enumerate(self.data.traits):
            yield trait, name, at | {"trait": name} if self.traits > 1 else at

    def _preferences(self) -> Iterator[Scalar]:
        model, slots = self.model, self.slots["preference"].tolist()
        is_slope, groups = isinstance(model, Directional), [{"group": g} for g in self.data.groups]
        levels = {"": list(enumerate([{}] if model.pooling == "shared" else groups))}
        if self.is_partial:
            levels |= {"_typical": [(self.units, {})], "_spread": [(self.units + 1, {})]}
        is_random = all(map(self.is_indifferent, range(self.traits)))
        for level, rows in levels.items():
            for column, stem in enumerate(("alpha", model.offset)):
                if (is_random and column) or (is_slope and not column):
                    continue
                for row, labels in rows:
                    for trait, name, at in self._each_trait(labels):
                        given, unit = model.given(stem, name), float(self.unit[trait])
                        shift = float(self.origin[trait]) if column and not is_slope else 0.0
                        scale = 1 / unit if is_slope else unit if column else unit**-2
                        if column and self.is_indifferent(trait):
                            given = 0.0
                        if level == "_spread":
                            given = 0.0 if is_fixed(given) else model.given(stem + level, name)
                            shift, scale = 0.0, unit if column else 1.0
                        place = [slots[row][trait][column]]
                        yield Scalar(stem + level, at, place, given, row, trait, shift, scale)

    def _trials(self) -> Iterator[Scalar]:
        for cell, at in enumerate([{"group": group} for group in self.data.groups] or [{}]):
            yield Scalar(
                "gamma", at, [self.slots["gamma"][cell]], self.model.given("gamma", ""), cell
            )

    def _populations(self) -> Iterator[Scalar]:
        data, classes = self.data, self.model.classes
        groups = [{"group": group} for group in data.groups] or [{}]
        cells = [{"latent_class": k + 1} for k in range(classes)] if classes > 1 else groups
        for role, rows in (("mean", cells), ("sd", groups)):
            slots = self.slots[role].transpose(1, 2, 0).tolist()
            for s, sex in enumerate(SEXES):
                for row, labels in enumerate(rows):
                    for trait, name, at in self._each_trait(labels):
                        place = slots[s][trait][row : row + 1 if len(rows) > 1 else None]
                        shift = float(self.centre[s, trait]) if role == "mean" else 0.0
                        given = self.model.given(f"{sex}_{role}", name)
                        yield Scalar(
                            f"{sex}_{role}",
                            at,
                            place,
                            given,
                            row,
                            trait,
                            shift,
                            float(self.unit[trait]),
                        )
        for s, sex in enumerate(SEXES):
            for row, labels in enumerate(groups):
                for i, j in combinations(range(self.traits), 2):
                    place = self.slots["correlation"][
                        row : row + 1 if len(groups) > 1 else None, s, j, i
                    ]
                    at = labels | {"traits": f"{data.traits[i]} & {data.traits[j]}"}
                    yield Scalar(f"{sex}_correlation", at, place.tolist(), None, row)
        has_singles = any(singles.count.any() for singles in self.sample.singles)
        for kind, name in enumerate(
            ["pair_share", "single_share"][: (classes > 1) * (1 + has_singles)]
        ):
            for row, at in enumerate(cells):
                yield Scalar(name, at, [self.slots["share"][kind, row]], None, row)
