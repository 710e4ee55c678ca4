"""A model on its data, as the engine takes it; and the engine's values, as a result holds them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.matching.measured import SEXES
from ...data.matching.moments import Sample
from ...models.matching import Preference, make_graph
from ...models.matching.inputs import held, inputs
from ...models.matching.layout import Layout
from ...models.matching.structure import Purpose, structure_of
from ..engine import Posed

if TYPE_CHECKING:
    import pymc

# A compiled graph derives these for every model, though only some have them.
DERIVED = ("strength", "delta", "single_share")


def pose(layout: Layout, purpose: Purpose, sample: Sample | None = None) -> Posed:
    structure = structure_of(layout, purpose)
    data = inputs(layout, structure, sample)
    return Posed(make_graph, structure, data, held(layout, structure, data), has_fixed_columns=True)


def build(model: Preference, data: Any) -> "pymc.Model":
    layout = Layout(model, data)
    structure = structure_of(layout, "build")
    return make_graph(structure, inputs(layout, structure), layout).model


def reported(
    layout: Layout, structure: Any, values: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The [draw, ...] values of the layout's variables, from the graph's."""
    return {
        name: values[structure.name_of(variable)].reshape(-1, *variable.shape)
        for name, variable in layout.variables.items()
    }


def dims_of(layout: Layout) -> dict[str, list[str]]:
    """The dimensions of each variable that the graph may have, apart from a nested prior's."""
    own = {name: list(variable.coords) for name, variable in layout.variables.items()}
    dims = {name: [] for name in DERIVED} | own
    traits, classes = ["trait"] * (layout.traits > 1), ["latent_class"]
    dims |= {"pair_weight": classes, "single_weight": classes}
    dims |= {"alpha_score": ["group", *traits], "delta_score": ["group", *traits]}
    for sex in SEXES * (not layout.is_trials):
        dims[f"{sex}_measured_mean"] = own[f"{sex}_mean"]
        dims[f"{sex}_vine"] = own.get(f"{sex}_correlation", [])
        dims[f"{sex}_sd_typical"] = dims[f"{sex}_sd_spread"] = traits
    parts = {f"{k}_{t + 1}": x[:-1] for k, x in dims.items() for t in range(layout.traits)}
    return dims | parts


def class_order(layout: Layout, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """The [draw, class] order along the line that best parts the classes, smallest first."""
    means = np.stack([values["female_mean"], values["male_mean"]], axis=2)
    means = means.reshape(*means.shape[:3], -1) / np.sqrt(layout.variance[0])
    means = (means - means.mean(axis=1, keepdims=True)).reshape(*means.shape[:2], -1)
    line = np.linalg.eigh(np.einsum("dki,dkj->ij", means, means))[1][:, -1]
    return np.argsort(means @ (line if line.sum() > 0 else -line), axis=1)


def in_order(array: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A [draw, class, ...] array, with each draw's classes in that order."""
    return array[np.arange(len(order))[:, None], order]
