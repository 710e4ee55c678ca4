"""Surveys of couples: each person's ideals and traits."""

from .people import People, Questionnaire, check_market
from .sample import Couples, check_couples

__all__ = ["Couples", "People", "Questionnaire", "check_couples", "check_market"]
