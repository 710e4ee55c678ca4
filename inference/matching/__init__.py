"""Estimating mate preference from pairs or trials."""

from ...data.matching import MatedPairs, MatingTrials
from ...models.matching import Directional, FixedOptimum, Matching
from ..results import Estimate, Fit
from .derived import contrast, implied_correlation, tolerance
from .estimates import support
from .hypotheses import goodness_of_fit, null_distribution, small_sample_correction
from .maximum import maximize, maximize_all
from .planning import power
from .posing import build
from .posterior import adopt, quantities, sample, sample_prior
from .prediction import log_likelihood, membership, predict
from .profiles import profiler

SAVED = (Estimate, Fit, MatedPairs, MatingTrials, Matching, Directional, FixedOptimum)

__all__ = [
    "SAVED",
    "adopt",
    "build",
    "contrast",
    "goodness_of_fit",
    "implied_correlation",
    "log_likelihood",
    "maximize",
    "maximize_all",
    "membership",
    "null_distribution",
    "power",
    "predict",
    "profiler",
    "quantities",
    "sample",
    "sample_prior",
    "small_sample_correction",
    "support",
    "tolerance",
]
