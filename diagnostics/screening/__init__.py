"""The analysis, checks, facts, plots and tables of a screening model."""

from ...inference.screening.admission import admit
from ...inference.screening.marginal import effects
from .analysis import analysis, command_options
from .checking import checks
from .figures import plots
from .refits import allowing_for, column_tests, without_extremes
from .tables import record, sections
from .verdict import facts

__all__ = [
    "admit",
    "allowing_for",
    "analysis",
    "checks",
    "column_tests",
    "command_options",
    "effects",
    "facts",
    "plots",
    "record",
    "sections",
    "without_extremes",
]
