"""Checks, plots and the report of a screening model."""

from ...inference.screening.marginal import effects
from .checks import checks
from .plots import plots
from .report import answer, record, sections

__all__ = ["answer", "checks", "effects", "plots", "record", "sections"]
