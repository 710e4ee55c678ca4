"""Fitting the relationship-quality model."""

from ...models.quality import RelationshipQuality
from ..couples.saved import PARTS
from ..results import Fit
from .comparison import QualityComparison, compare_quality
from .posterior import adopt, build, quantities, rebuild, sample, sample_prior
from .prediction import log_likelihood, predict

SAVED = (Fit, *PARTS, RelationshipQuality, QualityComparison)

__all__ = [
    "SAVED",
    "QualityComparison",
    "adopt",
    "build",
    "compare_quality",
    "log_likelihood",
    "predict",
    "quantities",
    "rebuild",
    "sample",
    "sample_prior",
]
