"""One compiled density for any graph. A structure is compiled once, and then takes any data.

A family supplies `make(structure, data) -> Graph`. The `structure` is a small frozen value that
says which graph it is. `data` are arrays by name, which `make` receives as tensors of any size.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .compiled import Program, Traced, program

Arrays = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Posed:
    """A graph with its data.

    Attributes:
        make: A function at the top of a module. It should import PyMC itself, since it is not
            called when the compiled graph is on disk.
        structure: Its first argument, whose `repr` must tell it from any other.
        data: Arrays and numbers by name.
        held: For a free variable, an array of its shape: NaN where it is free, and its value where
            it is fixed. Every variable whose shape depends on the data must be here.
        has_fixed_columns: Whether only the first axis of each array may have any size. Matrices
            then compile much sooner, but once for each width.
    """

    make: Callable[[Any, Arrays], Any]
    structure: Hashable
    data: Arrays
    held: Arrays
    has_fixed_columns: bool = False

    @property
    def arrays(self) -> dict[tuple[str, str], np.ndarray]:
        """Fresh copies, since numba would compile again for a strided or a read-only array."""
        return {
            (kind, name): np.array(array, order="C")
            for kind, group in (("data", self.data), ("held", self.held))
            for name, array in group.items()
        }


class Density:
    """The log posterior and its gradient, as a function of the free coordinates.

    Without the prior, it gives each term of the log-likelihood, and the gradient of their sum.
    One instance serves one thread.

    Attributes:
        positions: For each free variable, the place of each of its coordinates in a point; or -1,
            where it is held.
        size: The number of coordinates in a point.
    """

    def __init__(self, posed: Posed, with_prior: bool = True, progress: bool = False) -> None:
        arrays = posed.arrays
        compiled = _program(_density, posed, arrays, progress, with_prior)
        shapes = {
            name: arrays["held", name].shape if name in posed.held else shape
            for name, shape in compiled.variables.items()
        }
        self._buffer = np.zeros(sum(map(math.prod, shapes.values())))
        places, first = np.full(len(self._buffer), -1), 0
        self.positions: dict[str, np.ndarray] = {}
        for name, shape in shapes.items():
            part = slice(first, first := first + math.prod(shape))
            arrays["coordinates", name] = self._buffer[part].reshape(shape)
            self.positions[name] = places[part].reshape(shape)
            self.positions[name][np.isnan(arrays.get(("held", name), np.nan))] = 0
        self._free = np.flatnonzero(places == 0)
        self.size = len(self._free)
        places[self._free] = range(self.size)
        self._call = partial(compiled.function, *(arrays[key] for key in compiled.inputs))
        self._names = compiled.outputs

    def __call__(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._buffer[self._free] = point
        outputs = self._call()
        return outputs[0], outputs[1][self._free]

    def values(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The [point, ...] values of the model's free and deterministic variables."""
        rows = []
        for point in points:
            self._buffer[self._free] = point
            rows.append(self._call()[2:])
        return dict(zip(self._names, map(np.array, zip(*rows, strict=True)), strict=True))


def prior_draws(posed: Posed, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The [draw, ...] values of the model's variables, drawn from the prior."""
    arrays = posed.arrays
    compiled = _program(_prior, posed, arrays, False)
    data = [arrays[key] for key in compiled.inputs if key[0] != "generator"]
    generators, rows = rng.spawn(len(compiled.inputs) - len(data)), []
    with np.errstate(all="ignore"):  # What is drawn for a fixed entry is never used.
        for _ in range(count):
            outputs = compiled.function(*generators, *data)
            generators = outputs[: len(generators)]
            rows.append(outputs[len(generators) :])
    return dict(zip(compiled.outputs, map(np.array, zip(*rows, strict=True)), strict=True))


def _program(
    trace: Callable[..., Any], posed: Posed, arrays: Any, progress: bool, *options: Any
) -> Program:
    types = tuple(
        (key, x.dtype.char, x.ndim, x.shape[1:] if posed.has_fixed_columns else ())
        for key, x in arrays.items()
    )
    return program(trace, (posed.make, posed.structure, types, *options), progress)


def _symbolic(make: Any, structure: Any, types: Any) -> tuple[Any, dict[Any, Any], dict[str, Any]]:
    """The graph, its inputs, and those of them that hold variables fixed."""
    from pytensor.tensor.type import tensor

    inputs = {
        key: tensor(dtype=np.dtype(code).name, shape=(None,) * (ndim - len(last)) + last)
        for key, code, ndim, last in types
    }
    data, held = (
        {name: value for (kind, name), value in inputs.items() if kind == wanted}
        for wanted in ("data", "held")
    )
    return make(structure, data), inputs, held


def _density(make: Any, structure: Any, types: Any, with_prior: bool) -> Traced:
    from ..models.graph import density_graph

    graph, inputs, held = _symbolic(make, structure, types)
    coordinates, density, gradient, named = density_graph(graph, held, with_prior)
    inputs |= {("coordinates", name): z for name, z in coordinates.items()}
    shapes = {name: z.type.shape for name, z in coordinates.items()}
    return Traced(inputs, [density, gradient, *named.values()], list(named), shapes, is_native=True)


def _prior(make: Any, structure: Any, types: Any) -> Traced:
    from ..models.graph import prior_graph

    graph, inputs, held = _symbolic(make, structure, types)
    updates, named = prior_graph(graph, held)
    inputs = {("generator", str(n)): rng for n, rng in enumerate(updates)} | inputs
    return Traced(inputs, [*updates.values(), *named.values()], list(named), {}, is_native=False)
