"""Gaussian mate preference and its rivals.

Every rule multiplies the chance of mating by exp(−α·u² + slope·u), where u is the female's trait
less the male's for matching, and the chosen sex's trait for the rivals. So one likelihood serves.
"""

from .specs import Directional, FixedOptimum, Matching, Preference

__all__ = ["Directional", "FixedOptimum", "Matching", "Preference"]
