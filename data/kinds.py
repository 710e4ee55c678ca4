"""The kinds of data that a model can be fitted to."""

from .couples import Couples
from .matching import MatedPairs, MatingTrials
from .screening import ChoiceLog

Data = MatedPairs | MatingTrials | ChoiceLog | Couples
