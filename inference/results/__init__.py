"""What fitting returns."""

from ..text import as_text, number
from .base import Result, check_level
from .estimate import Estimate
from .fit import KINDS, MOST_POINTWISE_VALUES, Fit

__all__ = [
    "KINDS",
    "MOST_POINTWISE_VALUES",
    "Estimate",
    "Fit",
    "Result",
    "as_text",
    "check_level",
    "number",
]
