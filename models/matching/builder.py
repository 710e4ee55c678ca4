"""Declaring a graph's variables with the axes, priors and fixed values that its structure has."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pymc as pm

from ..graph import Tensor, pt
from ..priors import REAL, Prior, Support
from .algebra import Matrices, Scalars
from .structure import Structure


class Part(NamedTuple):
    """A free variable that is the whole of a parameter, or one `trait` of it."""

    variable: Tensor
    trait: int | None
    prior: Prior | None

    def of(self, value: Tensor) -> Tensor:
        """This part of a value that has every trait."""
        return value if self.trait is None or not value.ndim else value[..., self.trait]


class Builder:
    """The state of a graph while it is built.

    Attributes:
        data: The inputs, as tensors.
        values: The parameters declared so far.
        parts: The free variables behind each of them.
    """

    def __init__(self, structure: Structure, data: Mapping[str, Any]) -> None:
        self.structure = structure
        self.data = {name: pt.as_tensor(value) for name, value in data.items()}
        self.algebra = (Matrices if structure.has_traits else Scalars)(pt)
        self.values: dict[str, Tensor] = {}
        self.parts: dict[str, list[Part]] = {}
        self.groups = ("group",) * structure.has_groups
        self.units = ("group",) * structure.has_units
        self.cells = ("latent_class",) if structure.has_classes else self.groups
        self.traits = ("trait",) * structure.has_traits

    def free(
        self,
        name: str,
        like: Tensor,
        dims: tuple[str, ...],
        default: Callable[..., Tensor],
        *arguments: Tensor,
        support: Support = REAL,
        given_as: str = "",
    ) -> Tensor:
        """A parameter shaped `like` a tensor: as given, or else `default(name, *arguments)`."""
        givens, parts, columns = self.structure.given_for(given_as or name), [], []
        is_split = len(givens) > 1
        for trait, given in enumerate(givens):
            part = Part(None, trait if is_split else None, given)
            label = f"{name}_{trait + 1}" if is_split else name
            options = self._options(part.of(like), dims[: len(dims) - is_split])
            if given is None:
                column = default(label, *(part.of(pt.as_tensor(x)) for x in arguments), **options)
            elif isinstance(given, Prior):
                column = given.variable(label, support, **options)
            else:
                columns.append(pt.full_like(part.of(like), given))
                continue
            parts.append(part._replace(variable=column))
            columns.append(column)
        self.parts[name] = parts
        if is_split or not parts:
            return self.derived(name, pt.stack(columns, -1) if is_split else columns[0], dims)
        self.values[name] = columns[0]
        return columns[0]

    def derived(self, name: str, value: Tensor, dims: tuple[str, ...]) -> Tensor:
        dims = self._options(value, dims)["dims"]
        self.values[name] = pm.Deterministic(name, value, dims=dims)
        return self.values[name]

    def is_transformed(self, variable: Tensor) -> bool:
        """Whether a free variable has bounds."""
        return pm.modelcontext(None).rvs_to_transforms[variable] is not None

    def per_cell(self, by_unit: Tensor) -> Tensor:
        """The value of each cell's unit."""
        return by_unit[self.data["unit"]] if self.structure.has_units else by_unit

    def total(self, by_cell: Tensor) -> Tensor:
        """The sum over each unit's cells."""
        if self.structure.has_units:
            return pt.zeros_like(self.data["u_sd"])[self.data["unit"]].inc(by_cell)
        return by_cell.sum(axis=0) if by_cell.ndim > len(self.traits) else by_cell

    def average(self, by_cell: Tensor) -> Tensor:
        """The mean over each unit's cells."""
        if self.structure.has_units:
            return self.total(by_cell) / self.data["unit_size"]
        return by_cell.mean(axis=0) if by_cell.ndim > len(self.traits) else by_cell

    def judged(self, female: Tensor, male: Tensor, power: int = 1) -> Tensor:
        """u from the two sexes' traits; with a `power` of 2, its variance from theirs."""
        return (
            self.data["female_weight"] ** power * female + self.data["male_weight"] ** power * male
        )

    def _options(self, like: Tensor, dims: tuple[str, ...]) -> dict[str, Any]:
        is_labelled = self.structure.purpose == "build" and dims
        return {"shape": tuple(like.shape), "dims": dims if is_labelled else None}
