"""The columns that a formula may use: the table's own, and those derived from the market."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.couples import Couples, check_couples
from ...data.errors import InputError
from ...data.header import name_key
from ...data.table import Table
from ...models.couples import as_rule
from ...models.expressions import check_labels
from ...models.quality import SDS, Prepared, RelationshipQuality, prepare
from ..couples.restoration import check_runs, is_restored
from ..couples.runs import count_restored
from ..couples.standing import standing
from ..settings import Run

CONTROLS = (
    "fulfilment",
    "mate_value",
    "partner_mate_value",
    "partner_self_gap",
    "partner_alternatives_gap",
)
DERIVED = ("restored", *CONTROLS, "partner_fulfilment", "partner_percentile")

_prepared: WeakKeyDictionary[Any, Prepared] = WeakKeyDictionary()


def derive(model: RelationshipQuality, couples: Couples, run: Run) -> dict[str, np.ndarray]:
    """The derived columns that a formula uses, for the women in couples and then the men."""
    check_couples(couples)
    frame_of(model, couples, dict.fromkeys(DERIVED, 0.0))  # A misspelling shows before any work.
    used = [name for name in DERIVED if name in _keys(model)]
    columns = {}
    if "restored" in used:
        columns["restored"] = restored_by(model, couples, run)
    if set(used) - {"restored"}:
        columns |= {name: values.to_numpy() for name, values in standing(couples).items()}
    return used_by(model, columns)


def used_by(model: RelationshipQuality, derived: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those of the derived columns that a model's formula names."""
    return {name: derived[name] for name in DERIVED if name in _keys(model)}


def restored_by(model: RelationshipQuality, couples: Couples, run: Run) -> np.ndarray:
    """1 for each person whose couple the model's rule restores, as in `restore_couples`."""
    check_runs(model.runs)
    rule = as_rule(model.rule)
    hits, runs, _ = count_restored(rule, couples, model.runs, run, rule.name)
    return np.tile(is_restored(hits / runs), 2).astype(float)


def frame_of(model: RelationshipQuality, couples: Couples, derived: Any) -> pd.DataFrame:
    """The women in couples and then the men, with the columns of a formula's right side."""
    in_couples = slice(couples.n_couples)
    sides = (couples.women.take(in_couples), couples.men.take(in_couples))
    frame = pd.concat([side.frame(couples.questionnaire) for side in sides])
    for column in frame.columns:
        if name_key(column) in set(DERIVED) & _keys(model):
            raise InputError(
                f"The table has a column {column!r}, and the model derives one of that name. "
                "Rename yours, so that the formula says which is meant."
            )
    frame = frame.assign(**derived)
    for name in model.parsed.columns:
        Table(frame).find(name)
    return frame


def prepared_with(model: RelationshipQuality, couples: Couples, derived: Any) -> Prepared:
    """The model checked against a sample and its derived columns."""
    frame = frame_of(model, couples, derived)
    Table(frame).find(model.outcome)
    if "restored" in derived and np.ptp(derived["restored"]) == 0:
        raise InputError(
            f"{model.rule!r} restores {'every' if derived['restored'][0] else 'no'} couple, so "
            "restored couples cannot be compared with others. Choose another rule."
        )
    prepared = prepare(model, frame)
    check_labels(prepared.design, frame, prepared.rows.people)
    return prepared


def prepared_of(fit: Any) -> Prepared:
    """A fit keeps its derived columns, so that its rule need never run again."""
    if fit not in _prepared:
        prepared = prepare(fit.model, frame_of(fit.model, fit.data, fit.details["derived"]))
        if "working" not in fit.details:  # It was saved before products were centred.
            prepared = replace(prepared, saved_names=coefficients(fit))
        _prepared[fit] = prepared
    return _prepared[fit]


def coefficients(fit: Any) -> list[str]:
    """The names of the intercept and the other coefficients, which come first in a fit."""
    names = list(map(str, fit.draws.data_vars))
    return names[: names.index(SDS[0])]


def _keys(model: RelationshipQuality) -> set[str]:
    return set(map(name_key, [model.outcome, *model.parsed.columns]))
