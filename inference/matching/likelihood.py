"""The graph's log-likelihood at many points, for one data set or for many of one design."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.matching.measured import SEXES
from ...data.matching.moments import Moments, Sample
from ...models.matching.inputs import OF_ALL_GROUPS, ROUGH_GAMMA
from ...models.matching.layout import Layout, Scalar
from ...models.matching.specs import is_fixed
from ..engine import Density
from ..newton import Modes, Newton
from .posing import pose, reported
from .search import Surface

# A search that takes an SD this far past the sample's is on its way to infinity.
WIDEST_SD = 300.0
NARROWEST_SD = 1e-5
LEAST_GAMMA = 1e-9
# Where a disassortative search starts, as αV.
ROUGH_NEGATIVE = -0.02
# Entries of covariance matrices in one call, which then stay in the processor's cache.
BLOCK_SIZE = 20_000


def joined(samples: Sequence[Sample]) -> Sample:
    """Several data sets, as one after another's groups."""
    kinds = zip(*((sample.pairs, *sample.singles) for sample in samples), strict=True)
    return Sample.of(*(Moments(*map(np.concatenate, zip(*kind, strict=True))) for kind in kinds))


class Likelihood:
    """A `newton.Function`. A free δ is searched as the slope 2αδ, so that it can be infinite.

    Args:
        layout: The model on its data.
        profiled: A parameter that must have a coordinate all its own.
        sample: In place of the data, several data sets, as one after another's groups.

    Attributes:
        positions: For each free variable, the [row, trait] place of its coordinates, or -1.
        starts: A rough [data set, coordinate] estimate.
        surface: The first data set's start, and the bounds.
    """

    def __init__(
        self,
        layout: Layout,
        profiled: Scalar | None = None,
        sample: Sample | None = None,
        progress: bool = False,
    ) -> None:
        self.layout, posed = layout, pose(layout, "likelihood", sample)
        self.structure: Any = posed.structure
        self.count = len(posed.data["unit"]) // layout.data.n_groups
        self.data = dict(posed.data)
        self._posed, self._densities = replace(posed, data=self.data), {}
        self._choose_free(profiled)
        density, places = self._density(np.zeros(1, dtype=int), progress)
        self.size = places.shape[1]
        self.positions = {name: self._by_row(x, 1)[0] for name, x in density.positions.items()}
        self.starts, unbounded = np.zeros((self.count, self.size)), np.full(self.size, np.inf)
        self.surface = Surface(self, self.starts[0], -unbounded, unbounded, self.positions)
        self._set_starts_and_bounds()

    def __call__(self, points: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = np.empty(len(points)), np.empty(points.shape)
        for rows, density, places, flat in self._blocks(points, problems):
            terms, gradient = density(flat)
            values[rows], gradients[rows] = terms.reshape(len(places), -1).sum(1), gradient[places]
        return values, gradients

    def maximise_each(self) -> Modes:
        """The mode of each data set."""
        return Newton(self).maximise(self.starts, self.surface.lower, self.surface.upper)

    def values(self, points: np.ndarray, problems: np.ndarray) -> dict[str, np.ndarray]:
        """The [point, ...] value of each variable, and of the `slope`."""
        blocks = self._blocks(points, problems)
        parts = [density.values(flat[None]) for _, density, _, flat in blocks]
        values = {name: np.concatenate([x[name] for x in parts], axis=None) for name in parts[0]}
        found = reported(self.layout, self.structure, values)
        if self.layout.model.offset in found and "slope" in values:
            found["slope"] = values["slope"].reshape(found[self.layout.model.offset].shape)
        return found

    def position(self, scalar: Scalar) -> int:
        """The place of a parameter's own coordinate, or -1. αV shares α's."""
        role = scalar.variable.role
        name = "alpha" if role == "strength" else self.structure.free_name(scalar.variable)
        return int(self.positions[name][scalar.row, scalar.trait]) if name in self.positions else -1

    def is_slope(self, offset: Scalar) -> bool:
        """Whether an offset is searched as a slope."""
        return "slope" in self.positions and self.positions["slope"][offset.row, offset.trait] >= 0

    def _by_row(self, array: np.ndarray, count: int) -> np.ndarray:
        """A view as [data set, row, trait]."""
        has_columns = self.layout.traits > 1 and array.ndim > self.structure.has_groups
        return array.reshape(count, -1, array.shape[-1] if has_columns else 1)

    def _choose_free(self, profiled: Scalar | None) -> None:
        layout, held = self.layout, self._posed.held
        for scalar in layout.with_role("offset") * (not layout.is_trials):
            if is_fixed(scalar.given) or (profiled and scalar.label == profiled.label):
                continue
            at = np.s_[:, scalar.row, scalar.trait]
            rough = self._by_row(self.data["rough_offset"], self.count)[at]
            self._by_row(held["delta"], self.count)[at] = rough
            if not layout.is_blind(scalar):  # Where it is, every value fits equally well.
                self._by_row(held["slope"], self.count)[at] = np.nan
        for weights in (held[name] for name in ("pair_weight", "single_weight") if name in held):
            weights[0] = 1.0  # Only their ratios count.
        trait = profiled.trait if profiled and profiled.variable.role == "strength" else -1
        self.data["is_relative"] = (np.arange(layout.traits) == trait).squeeze()
        if profiled and profiled.variable.role == "mean":
            pull = self.data[f"{SEXES[profiled.variable.sex or 0]}_pull"]
            self._by_row(pull, self.count)[:, profiled.row, profiled.trait] = 0.0

    def _set_starts_and_bounds(self) -> None:
        starts, (_, _, lower, upper, _), places = self.starts, self.surface, self.surface.places
        alphas, sds, gammas = places("alpha"), places("female_sd", "male_sd"), places("gamma")
        if self.data["is_negative"]:
            starts[:, alphas], upper[alphas] = ROUGH_NEGATIVE, 0.0
        else:
            rough = self._by_row(self.data["rough_alpha"] * self.data["u_sd"] ** 2, self.count)
            starts[:, alphas], lower[alphas] = rough[:, self.positions["alpha"] >= 0], 0.0
        lower[sds], upper[sds] = math.log(NARROWEST_SD), math.log(WIDEST_SD)
        starts[:, gammas], lower[gammas], upper[gammas] = ROUGH_GAMMA, LEAST_GAMMA, 1.0

    def _blocks(self, points: np.ndarray, problems: np.ndarray) -> Iterator[tuple[Any, ...]]:
        entries = self.layout.data.n_groups * self.layout.traits**2
        step = max(BLOCK_SIZE // entries, 1) if self.layout.has_sums else 1
        for first in range(0, len(points), step):
            rows = slice(first, first + step)
            density, places = self._density(problems[rows])
            flat = np.empty(density.size)
            flat[places] = points[rows]
            yield rows, density, places, flat

    def _density(self, problems: np.ndarray, progress: bool = False) -> tuple[Density, np.ndarray]:
        """The density of these data sets side by side, and the places of each one's coordinates."""
        key = len(problems) if self.count == 1 else problems.tobytes()
        if key not in self._densities:
            if len(self._densities) > 4:
                self._densities.clear()
            density = Density(self._side_by_side(problems), False, progress)
            places = np.hstack([x.reshape(len(problems), -1) for x in density.positions.values()])
            self._densities[key] = density, places[:, places[0] >= 0]
        return self._densities[key]

    def _side_by_side(self, problems: np.ndarray) -> Any:
        if self.count == len(problems) == 1:
            return self._posed

        def taken(arrays: Any) -> dict[str, Any]:
            return {
                name: x
                if name in OF_ALL_GROUPS
                else x.reshape(self.count, -1)[problems].reshape(-1, *x.shape[1:])
                for name, x in arrays.items()
            }

        data = taken(self.data)
        data["unit"] = np.arange(len(data["unit"])) // int(data["unit_size"])
        return replace(self._posed, data=data, held=taken(self._posed.held))
