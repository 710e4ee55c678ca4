"""Relationship quality: a multilevel model of an outcome on being restored by a rule."""

from .names import SDS
from .prepare import Prepared, Rows, prepare, variances
from .spec import RelationshipQuality

__all__ = ["SDS", "Prepared", "RelationshipQuality", "Rows", "prepare", "variances"]
