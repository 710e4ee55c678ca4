"""Mating markets: mate values, screens and pairing rules, on arrays."""

from .accuracy import best_likely, runner
from .pairing import match, meet, pair, pair_markets
from .values import value_matrix

__all__ = ["best_likely", "match", "meet", "pair", "pair_markets", "runner", "value_matrix"]
