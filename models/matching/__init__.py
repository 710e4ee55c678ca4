"""Gaussian mate preference and its rivals.

Every rule multiplies the chance of mating by exp(−α·u² + slope·u), where u is the female's trait
less the male's for matching, and the chosen sex's trait for the rivals. So one likelihood serves.
"""

from typing import Any

from .specs import Directional, FixedOptimum, Matching, Preference

__all__ = ["Directional", "FixedOptimum", "Matching", "Preference", "make_graph"]


def make_graph(*arguments: Any) -> Any:
    """`graph.graph`. It imports PyMC, which a graph that is already compiled does not need."""
    from .graph import graph

    return graph(*arguments)
