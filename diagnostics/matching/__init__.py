"""Checks, figures and facts for mate preference."""

from .advice import admit, command_options, reread, with_logarithms
from .analysis import analysis
from .checking import checks
from .figures import plots
from .settling import allowing_for, column_tests, without_extremes
from .tables import record, sections
from .verdict import facts

__all__ = [
    "admit",
    "allowing_for",
    "analysis",
    "checks",
    "column_tests",
    "command_options",
    "facts",
    "plots",
    "record",
    "reread",
    "sections",
    "with_logarithms",
    "without_extremes",
]
