"""Draws as ArviZ's labelled trees."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import xarray as xr

NONE: Mapping[str, Any] = MappingProxyType({})


def as_tree(
    dims: Mapping[str, Sequence[str]], coords: Mapping[str, Any], **groups: Mapping[str, np.ndarray]
) -> xr.DataTree:
    """ArviZ's tree, from groups of [chain, draw, ...] arrays."""
    return xr.DataTree(
        children={
            name: xr.DataTree(as_dataset(group, dims, coords)) for name, group in groups.items()
        }
    )


def as_dataset(
    arrays: Mapping[str, np.ndarray],
    dims: Mapping[str, Sequence[str]] = NONE,
    coords: Mapping[Any, Any] = NONE,
) -> xr.Dataset:
    """A labelled data set from [chain, draw, ...] arrays."""
    variables, labels = {}, {}
    for name, values in arrays.items():
        unnamed = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        names = ("chain", "draw", *(dims.get(name) or unnamed))
        variables[name] = (names, values)
        for dim, size in zip(names, values.shape, strict=True):
            labels[dim] = np.asarray(coords[dim]) if dim in coords else np.arange(size)
    return xr.Dataset(variables, labels)


def as_variables(graph: Any, arrays: Mapping[str, np.ndarray]) -> xr.Dataset:
    """[chain, draw, ...] values of a PyMC model's variables, with its dimensions."""
    coords = {dim: labels for dim, labels in graph.coords.items() if labels is not None}
    return as_dataset(arrays, graph.named_vars_to_dims, coords)
