"""What fitting returns."""

from .base import Result, check_level
from .estimate import Estimate
from .fit import KINDS, MOST_POINTWISE_VALUES, Fit

__all__ = [
    "KINDS",
    "MOST_POINTWISE_VALUES",
    "Estimate",
    "Fit",
    "Result",
    "check_level",
]
