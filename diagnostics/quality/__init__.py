"""The analysis, checks, facts, plots and tables of relationship quality."""

from ...inference.quality.marginal import effects
from .checking import checks
from .figures import plots
from .refits import admit, allowing_for, analysis, column_tests, without_extremes
from .tables import record, sections
from .verdict import facts

__all__ = [
    "admit",
    "allowing_for",
    "analysis",
    "checks",
    "column_tests",
    "effects",
    "facts",
    "plots",
    "record",
    "sections",
    "without_extremes",
]
