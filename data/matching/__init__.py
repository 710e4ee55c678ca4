"""Mated pairs from the field, and staged encounters from the laboratory."""

from .pairs import MatedPairs
from .trials import MatingTrials

__all__ = ["MatedPairs", "MatingTrials"]
