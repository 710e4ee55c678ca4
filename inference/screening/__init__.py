"""Fitting screening models, and what follows from a fit."""

from typing import TYPE_CHECKING

from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...simulators.screening import FittedScreen, Rules
from .estimate import maximize, null_distribution, profiler
from .posterior import cross_validate, sample, sample_prior
from .predictions import class_profiles, log_likelihood, membership, predict
from .rivals import compare_screenings, single_stage_rivals
from .shapes import curves, deal_breakers
from .simulation import screen, simulate_choices
from .values import quantities

if TYPE_CHECKING:
    import pymc

SAVED = (Screening, ChoiceLog)
SCREEN_TYPES = (FittedScreen, Rules, Screening)

__all__ = [
    "SAVED",
    "SCREEN_TYPES",
    "build",
    "class_profiles",
    "compare_screenings",
    "cross_validate",
    "curves",
    "deal_breakers",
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
]


def build(model: Screening, data: ChoiceLog) -> "pymc.Model":
    """The PyMC model. Its likelihood is the same kernel that `sample` uses."""
    from ...models.screening.graph import build

    return build(model, data)
