"""Estimating mate preference from pairs or trials."""

from typing import TYPE_CHECKING, Any

from ...data.matching import MatedPairs, MatingTrials
from ...models.matching import Directional, FixedOptimum, Matching, Preference
from ...models.matching.layout import Layout
from .derived import contrast, implied_correlation, tolerance
from .hypotheses import goodness_of_fit, null_distribution, small_sample_correction
from .maximum import maximize
from .planning import power
from .posterior import quantities, sample, sample_prior
from .prediction import log_likelihood, membership, predict
from .profiles import profiler

if TYPE_CHECKING:
    import pymc

SAVED = (MatedPairs, MatingTrials, Matching, Directional, FixedOptimum)

__all__ = [
    "SAVED",
    "build",
    "contrast",
    "goodness_of_fit",
    "implied_correlation",
    "log_likelihood",
    "maximize",
    "membership",
    "null_distribution",
    "power",
    "predict",
    "profiler",
    "quantities",
    "sample",
    "sample_prior",
    "small_sample_correction",
    "tolerance",
]


def build(model: Preference, data: Any) -> "pymc.Model":
    layout = Layout(model, data)
    from ...models.matching.graph import graph

    return graph(layout)
