"""Telling new data from the fitted data in another order, or under other ids."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from ..data.couples import Couples
from ..data.errors import InputError
from ..data.matching import MatedPairs, MatingTrials
from ..data.screening import ChoiceLog
from ..data.table import Table
from .columns import columns_used

# With few possible values, new units can repeat old ones by chance.
FEWEST_DISTINCT = 4
# New data are taken for old at most this often.
FALSE_ALARM_RATE = 1e-4


def check_unseen(model: Any, data: Any, holdout: Any) -> None:
    """Refuse a holdout that repeats pairs, trials, choosers or couples of the fitted data."""
    if type(holdout) is not type(data):
        raise InputError(
            f"holdout must be {type(data).__name__} like the fitted data, "
            f"not {type(holdout).__name__}."
        )
    columns = columns_used(model, data)
    fitted, held = (_units(model, one, columns) for one in (data, holdout))
    if holdout is data or _repeats_ids(fitted, held) or _repeats_values(fitted, held):
        raise InputError(
            "The holdout holds rows that the models were fitted to, which favours the most "
            "flexible model. Give data that none has seen, or leave holdout out."
        )


def _repeats_ids(fitted: pd.DataFrame, held: pd.DataFrame) -> bool:
    """Ids can recur in new data, but not all with the same values."""
    shared = fitted.merge(held, on="id")
    is_same = (shared["whole_x"] == shared["whole_y"]).all()
    return bool(is_same and shared["whole_x"].nunique() >= FEWEST_DISTINCT)


def _repeats_values(fitted: pd.DataFrame, held: pd.DataFrame) -> bool:
    """Whether more units have a twin in the other data than rounded values would explain."""
    from scipy.special import bdtrc

    old, new = (np.sort(units["whole"].to_numpy()) for units in (fitted, held))
    if np.array_equal(old, new) and len(np.unique(old)) >= FEWEST_DISTINCT:
        return True
    # An experiment that is run again repeats its design, and some of its outcomes by chance.
    across = _twins(fitted, held, "design")[0]
    if not np.array_equal(across["whole_x"], across["whole_y"]):
        return False
    # In new data, twins fall on either side as any two units would.
    across, twins = _twins(fitted, held, "whole")
    total = len(old) + len(new)
    apart = 2 * len(old) * len(new) / max(total * (total - 1), 1)
    return len(across) > 0 and bdtrc(len(across) - 1, twins, apart) < FALSE_ALARM_RATE


def _twins(fitted: pd.DataFrame, held: pd.DataFrame, by: str) -> tuple[pd.DataFrame, int]:
    """Of the values that occur exactly twice: those with one on each side, and their total."""
    counts = np.unique(np.concatenate([fitted[by], held[by]]), return_counts=True)[1]
    old, new = (units.drop_duplicates(by, keep=False) for units in (fitted, held))
    return old.merge(new, on=by), int((counts == 2).sum())


def _units(model: Any, data: Any, columns: list[str]) -> pd.DataFrame:
    """Each unit's `id`, and hashes of its `whole` content and its `design`, without outcomes."""
    if isinstance(data, ChoiceLog):
        table, (codes, ids) = Table(data.frame), data.choosers()
        outcomes = list(map(table.find, model.outcomes))
        others = [name for name in map(table.find, columns) if name not in outcomes]
        design, whole = np.zeros((2, len(ids)), dtype=np.uint64)
        for hashes, names in ((design, others), (whole, others + outcomes)):
            rows = _hashed(data.frame[names].assign(**{" trials": data.column(data.trials)}))
            np.add.at(hashes, codes[codes >= 0], rows[codes >= 0])
    elif isinstance(data, Couples):
        ids, sides = data.couple_ids, (data.women, data.men)
        sides = [side.take(slice(data.n_couples)) for side in sides]
        design = _hashed(np.hstack([part for side in sides for part in (side.ideals, side.traits)]))
        tables = [Table(side.frame(data.questionnaire)) for side in sides]
        used = [_hashed(table.frame[list(map(table.find, columns))]) for table in tables]
        whole = design + 3 * used[0] + 5 * used[1]
    elif isinstance(data, MatingTrials):
        ids, design = data.units, _hashed(np.hstack([data.female, data.male]))
        whole = design + _hashed(data.mated)
    else:
        assert isinstance(data, MatedPairs)
        kinds = np.hstack([data.female, data.male]), data.single_females, -data.single_males
        ids, whole = data.units, np.concatenate([_hashed(kind) for kind in kinds])
        design = whole
    labels = np.fromiter(map(str, ids), dtype=object)
    return pd.DataFrame({"id": labels, "design": design, "whole": whole}).drop_duplicates("id")


def _hashed(rows: Any) -> np.ndarray:
    """A hash of each row, in which the number 1 is the same however it is stored."""
    frame = pd.DataFrame(rows)
    plain = {
        position: column.astype(float) if column.dtype.kind in "biuf" else column
        for position, (_, column) in enumerate(frame.items())
    }
    hashed: Any = hash_pandas_object
    return hashed(pd.DataFrame(plain), index=False).to_numpy()
