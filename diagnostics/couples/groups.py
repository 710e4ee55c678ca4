"""A survey's unused grouping columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...data.couples import Couples
from ...inference.columns import columns_used
from ...inference.couples.restoration import Restoration
from ...inference.couples.study.results import RuleComparison
from ...inference.survey import between_groups
from ...inference.wald import is_constant_within
from ..regressions import grouping_columns


def column_tests(result: Any) -> dict[str, float]:
    """For each column that groups whole couples, the p-value that their ratings ignore it.

    Partners from one site resemble each other under any rule, if the sites differ.
    """
    if not isinstance(result, Restoration | RuleComparison):
        return {}
    couples, count = result.data, result.data.n_couples
    sides = [side.take(slice(count)) for side in (couples.women, couples.men)]
    ratings = pd.DataFrame(np.vstack([np.hstack([side.ideals, side.traits]) for side in sides]))
    ratings = ratings.fillna(ratings.mean()).dropna(axis="columns").to_numpy()
    people = np.arange(2 * count)
    p_values = {
        name: between_groups(ratings[:count] + ratings[count:], codes[:count])
        for name, codes in groups_of(couples, people, columns_used(result, couples)).items()
        if is_constant_within(codes[:, None], people % count).all()
    }
    return {name: p_value for name, p_value in p_values.items() if p_value is not None}


def groups_of(couples: Couples, people: np.ndarray, used: Iterable[str]) -> dict[str, np.ndarray]:
    """Some people's groups, by each unused column. The women in couples come before the men."""
    sides = [side.take(slice(couples.n_couples)).table for side in (couples.women, couples.men)]
    tables = [table for table in sides if table is not None]
    if not tables:
        return {}
    table, used = pd.concat(tables).iloc[people], list(used)
    spare = table.drop(columns=[*used, *couples.structure], errors="ignore")
    return grouping_columns(spare, people % couples.n_couples, table.filter(used))
