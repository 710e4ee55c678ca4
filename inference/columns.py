"""Which of the user's columns a result uses, so that a saved file holds no others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..data.couples import Couples
from ..data.errors import InputError, listed
from ..data.header import name_key
from ..data.screening import ChoiceLog
from ..models.couples import PairingRule
from ..models.couples.screens import names_in, names_read
from ..models.quality import RelationshipQuality
from ..models.screening import Screening

# The attributes through which a result or a model holds other results, models and rules.
ONE, MANY = ("model", "rule"), ("rules", "fits")


def columns_used(owner: Any, data: Any) -> list[str]:
    """The columns of `data` that a model or a result names in formulas, controls and screens."""
    keys = set(map(name_key, _names(owner)))
    return [column for column in _columns(data) if name_key(column) in keys]


def with_columns_used(result: Any, keep: Sequence[str] = ()) -> Any:
    """A copy of a result whose data have only the columns that it uses, and those in `keep`."""
    data = getattr(result, "data", None)
    check_kept(data, keep)
    if not hasattr(data, "keeping"):
        return result
    return _with_data(result, result.data.keeping([*columns_used(result, data), *keep]))


def check_kept(data: Any, keep: Sequence[str]) -> None:
    """Refuse to keep a column that the data lack."""
    if hasattr(data, "keeping"):
        data.keeping(keep)
    elif keep:
        raise InputError(f"This result has no other columns, so keep= cannot name {listed(keep)}.")


def _with_data(result: Any, data: Any) -> Any:
    if "fits" in vars(result):
        result = replace(result, fits={k: _with_data(fit, data) for k, fit in result.fits.items()})
    return replace(result, data=data)


def _columns(data: Any) -> list[str]:
    if isinstance(data, Couples):
        return list(data.women.take(slice(0)).frame(data.questionnaire).columns)
    return list(data.frame.columns) if isinstance(data, ChoiceLog) else []


def _names(owner: Any) -> Iterable[str]:
    if isinstance(owner, Screening):
        yield from owner.outcomes
        for formula in (owner.predictors, *owner.formulas):
            yield from formula.columns
    elif isinstance(owner, RelationshipQuality):
        yield from (owner.outcome, *owner.parsed.columns)
    elif isinstance(owner, PairingRule):
        yield from names_read(owner.screen)
    elif hasattr(owner, "controlled"):
        for control in owner.controlled.index.unique("control"):
            yield from names_in(control)
    parts = [getattr(owner, name) for name in ONE if hasattr(owner, name)]
    parts += [part for name in MANY for part in getattr(owner, name, {}).values()]
    for part in parts:
        yield from _names(part)
