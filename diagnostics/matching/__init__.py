"""Checks, figures and plain words for mate preference."""

from .checks import checks
from .plots import plots
from .tables import record, sections
from .verdict import answer

__all__ = ["answer", "checks", "plots", "record", "sections"]
