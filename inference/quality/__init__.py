"""Fitting the relationship-quality model."""

from ...models.quality import RelationshipQuality
from ..couples.saved import PARTS
from .comparison import QualityComparison, compare_quality
from .posterior import build, quantities, sample, sample_prior
from .prediction import log_likelihood, predict

SAVED = (*PARTS, RelationshipQuality, QualityComparison)

__all__ = [
    "SAVED",
    "QualityComparison",
    "build",
    "compare_quality",
    "log_likelihood",
    "predict",
    "quantities",
    "sample",
    "sample_prior",
]
