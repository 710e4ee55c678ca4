"""The kernel, called from Python."""

import ctypes
from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any

import numpy as np

from . import summaries
from .coordinates import Coordinates
from .kernel import arrays as k
from .kernel.density import compiled
from .layout import Layout
from .prepare import Data


class Density(Coordinates):
    """The log posterior of a layout, or with `prior=False` its log-likelihood."""

    def __init__(self, layout: Layout, **options: Any) -> None:
        super().__init__(layout, **options)
        self.problem = k.Problem(
            *(
                False,
                True,
                self.has_prior,
                layout.is_trials,
                layout.is_partial,
                layout.model.classes,
            ),
            *(layout.weights, self.links, self._slots, self._rules, self._guide, self._pull),
            *(summaries.products(layout), summaries.rows(layout), np.array(self._priors)),
            np.concatenate([np.empty((0, 5)), *self._tables.values()]),
        )
        self.buffer = k.pack(self.problem)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient at [point, coordinate]."""
        results, gradients = evaluate(self.buffer, points)
        return results[:, 0], gradients

    def values(self, points: np.ndarray) -> np.ndarray:
        """The kernel's [point, value], in standard units."""
        problem = self.problem._replace(
            with_values=True, with_likelihood=False, with_prior=False, rows=np.empty((0, 0))
        )
        return evaluate(k.pack(problem), points, 1 + self.layout.size)[0][:, 1:]

    def on(self, data: Data) -> "Density":
        """The density of other data, in the same units and coordinates."""
        layout, density = Layout(self.layout.model, data, like=self.layout), copy(self)
        density.problem = self.problem._replace(
            moments=summaries.products(layout), rows=summaries.rows(layout)
        )
        density.buffer = k.pack(density.problem)
        return density


def bare_likelihood(layout: Layout) -> np.ndarray:
    """A buffer for the log-likelihood alone, with every one of the kernel's values a coordinate."""
    size, cells, traits = layout.size, layout.cells, layout.traits
    rules = np.zeros((layout.units + 1, traits, k.RULE_COLUMNS))
    rules[..., k.OFFSET_FORM] = k.SLOPE if layout.model.offset == "slope" else k.PLAIN
    problem = k.Problem(
        *(False, True, False, layout.is_trials, False, layout.model.classes, layout.weights),
        *(np.tile([k.IDENTITY, 0, 1], (size, 1)), np.outer(range(size), [1, 0]), rules),
        *(np.zeros((cells, traits, 4)), np.zeros((cells, 2, traits))),
        *(summaries.products(layout), summaries.rows(layout), np.empty(0), np.empty(0)),
    )
    return k.pack(problem)


def evaluate(
    buffer: np.ndarray, points: np.ndarray, width: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's [point, width] results, and its gradients."""
    points = np.ascontiguousarray(points, dtype=float)
    results, gradients = np.empty((len(points), width)), np.empty(points.shape)
    addresses = points.ctypes.data, gradients.ctypes.data, results.ctypes.data, buffer.ctypes.data
    c_function()(points.size or len(points), *addresses)
    return results, gradients


@cache
def c_function() -> Callable[..., int]:
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, *[ctypes.c_void_p] * 4)
    return signature(compiled()[0].address)
