"""The values that a rule's parameter may take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from ...data.arguments import by_name
from ...data.errors import InputError


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included."""

    low: float = 0
    high: float = math.inf
    whole: bool = False

    def checked(self, name: str, value: Any) -> Any:
        """The value as a plain number. Refuses one that is out of range."""
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        number = float(value) if is_number else math.nan
        within = math.isfinite(number) and self.low <= number <= self.high
        if not within or (self.whole and not number.is_integer()):
            raise InputError(f"{name} must be {self}, not {value!r}.")
        return int(number) if self.whole else number

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high < math.inf:
            return f"{kind} from {self.low:,g} to {self.high:,g}"
        return kind if self.low == -math.inf else f"{kind} of at least {self.low:g}"


def checked_by_trait(name: str, values: Any, allowed: Range) -> dict[str, float]:
    """A dict from traits' names to numbers."""
    if not isinstance(values, Mapping | pd.Series):
        raise InputError(f'{name} is a dict by trait, such as {{"kindness": 2}}, not {values!r}.')
    named = by_name(name, dict(values))
    return {key: allowed.checked(f"{name}[{key!r}]", value) for key, value in named.items()}
