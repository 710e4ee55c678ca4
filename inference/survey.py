"""Looking through a table's unused grouping columns and extreme values, and settling each."""

from typing import Any, Protocol, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from .families import family_with
from .findings import Refit, Survey

# The chance that any column of a table is flagged, if none matters.
COLUMN_LEVEL = 0.01
# Each costs a refit, and real tables often hold one grouping under several names.
MOST_COLUMNS_SETTLED = 3
# The chance that any value of a normal column is called extreme.
EXTREME_LEVEL = 0.005
# More than this share is a second population, and not a few slips.
MOST_EXTREME = 0.05
FEWEST_FOR_SCALE = 20
# A normal distribution's SD over its median absolute deviation, and that estimate's efficiency.
SD_PER_MAD, MAD_EFFICIENCY = 1.4826, 0.37

_SURVEYS: WeakKeyDictionary[Any, Survey] = WeakKeyDictionary()


@runtime_checkable
class Grouped(Protocol):
    def column_tests(self, result: Any, /) -> dict[str, float]:
        """For each unused grouping column, the uncorrected p-value that it does not matter."""
        ...


@runtime_checkable
class Refitted(Protocol):
    def allowing_for(self, result: Any, column: str, /) -> Refit: ...

    def without_extremes(self, result: Any, /) -> list[Refit]: ...


def survey(result: Any) -> Survey:
    """The survey that a result was saved with, or else a new one."""
    if result.surveyed is not None:
        return result.surveyed
    if result not in _SURVEYS:
        _SURVEYS[result] = _survey(result)
    return _SURVEYS[result]


def between_groups(values: np.ndarray, codes: np.ndarray) -> float | None:
    """The p-value that [row, feature] values, independent by row, have one mean in all groups.

    Rows whose code is negative are left out. None if the groups leave nothing to test.
    """
    from scipy.special import fdtrc

    values, codes = values[codes >= 0], np.unique(codes[codes >= 0], return_inverse=True)[1]
    sizes = np.bincount(codes)
    between, within = len(sizes) - 1, len(codes) - len(sizes)
    if between < 1 or within < 2:
        return None
    centred = values - values.mean(axis=0)
    sums = np.array([np.bincount(codes, column) for column in centred.T])
    explained, total = (sums**2 / sizes).sum(axis=1), (centred**2).sum(axis=0)
    ratio = explained / between / np.maximum((total - explained) / within, 1e-12 * total + 1e-300)
    return min(float(fdtrc(between, within, ratio.max())) * len(ratio), 1.0)


def extreme_rows(values: np.ndarray, codes: np.ndarray, split: int = 0) -> np.ndarray:
    """Which [row, column] values lie far from the median of their group.

    The rows before and after `split` may differ in spread, and then the wider sets the scale.
    """
    from scipy.special import stdtrit

    gaps = np.abs(values - pd.DataFrame(values).groupby(codes).transform("median").to_numpy())
    freedom = MAD_EFFICIENCY * (len(values) - len(np.unique(codes)))
    reach = -stdtrit(max(freedom, 1), EXTREME_LEVEL / 2 / values.size)
    parts = [gaps, *(part for part in np.split(gaps, [split]) if len(part) >= FEWEST_FOR_SCALE)]
    far = gaps > reach * SD_PER_MAD * np.max([np.median(part, axis=0) for part in parts], axis=0)
    return far & (far.sum(axis=0) <= max(MOST_EXTREME * len(values), 1))


def _survey(result: Any) -> Survey:
    if getattr(result, "kind", None) == "prior":
        return Survey()
    grouped = family_with(result, Grouped, "diagnostics")
    raw = grouped.column_tests(result) if grouped else {}
    p_values = {name: min(raw[name] * len(raw), 1.0) for name in sorted(raw, key=raw.__getitem__)}
    flagged = [name for name, p_value in p_values.items() if p_value < COLUMN_LEVEL]
    flagged = flagged[:MOST_COLUMNS_SETTLED]
    family = family_with(result, Refitted, "diagnostics")
    if family is None or getattr(result, "is_changed", False):
        refits = [Refit(name, None) for name in flagged]
    else:
        refits = [family.allowing_for(result, name) for name in flagged]
        refits += family.without_extremes(result)
    least = min(p_values.values(), default=1.0)
    return Survey(len(raw), {name: p_values[name] for name in flagged}, least, tuple(refits))
