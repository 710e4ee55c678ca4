"""Checks, plots and reports for relationship quality."""

from ...inference.quality.marginal import effects
from .answers import answer
from .checking import checks
from .figures import plots
from .tables import record, sections

__all__ = ["answer", "checks", "effects", "plots", "record", "sections"]
