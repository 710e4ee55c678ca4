"""Multistage screening rules, after Bruch, Feinberg and Lee (2016)."""

from .spec import Screening

__all__ = ["Screening"]
