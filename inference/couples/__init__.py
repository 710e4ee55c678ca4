"""Couple simulation, and the comparison of pairing rules by simulated studies."""

from ..results import Fit
from . import study
from .restoration import Restoration, restore_couples
from .runs import mate_values, pair_up
from .saved import PARTS
from .study import (
    compare_rules,
    plan_study,
    proof_of_concept,
    quantities,
    simulate_couples,
    simulate_survey,
)

SAVED = (Fit, *PARTS, Restoration, *study.SAVED)

__all__ = [
    "SAVED",
    "Restoration",
    "compare_rules",
    "mate_values",
    "pair_up",
    "plan_study",
    "proof_of_concept",
    "quantities",
    "restore_couples",
    "simulate_couples",
    "simulate_survey",
]
