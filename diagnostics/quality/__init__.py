"""Checks, plots and reports for relationship quality."""

from .answers import answer
from .checking import checks
from .figures import plots
from .tables import record, sections

__all__ = ["answer", "checks", "plots", "record", "sections"]
