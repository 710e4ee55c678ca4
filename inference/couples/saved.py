"""The classes that a sample and its rules need in a saved file."""

from ...data.couples import Couples, People, Questionnaire
from ...models.couples import RULES, DealBreakers, Encounters, Integration, Rule
from ..screening import SCREEN_TYPES

PARTS = (
    Couples,
    People,
    Questionnaire,
    Rule,
    *RULES.values(),
    Integration,
    DealBreakers,
    Encounters,
    *SCREEN_TYPES,
)
