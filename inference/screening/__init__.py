"""Fitting screening models, and what follows from a fit."""

from typing import TYPE_CHECKING

from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...simulators.screening import FittedScreen, Rules
from ..results import Estimate, Fit
from .cross_validation import cross_validate
from .estimate import maximize
from .marginal import effects
from .nesting import null_distribution
from .parameters import support
from .posterior import adopt, sample
from .predictions import class_profiles, log_likelihood, membership, predict
from .prior import sample_prior
from .profiles import profiler
from .rivals import compare_screenings, single_stage_rivals
from .shapes import curves, deal_breakers
from .simulation import screen, simulate_choices
from .values import quantities

if TYPE_CHECKING:
    import pymc

SAVED = (Estimate, Fit, Screening, ChoiceLog)
SCREEN_TYPES = (FittedScreen, Rules, Screening)

__all__ = [
    "SAVED",
    "SCREEN_TYPES",
    "adopt",
    "build",
    "class_profiles",
    "compare_screenings",
    "cross_validate",
    "curves",
    "deal_breakers",
    "effects",
    "log_likelihood",
    "maximize",
    "membership",
    "null_distribution",
    "predict",
    "profiler",
    "quantities",
    "sample",
    "sample_prior",
    "screen",
    "simulate_choices",
    "single_stage_rivals",
    "support",
]


def build(model: Screening, data: ChoiceLog) -> "pymc.Model":
    """The PyMC model. Its likelihood is the same kernel that `sample` uses."""
    from ...models.screening.graph import build

    return build(model, data)
