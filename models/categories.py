"""The levels of a category in a formula, and how another table's values find them."""

import ast
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pandas as pd

from ..data import declared, labels
from ..data.cells import TRUTHS, spelling
from ..data.dates import MIDNIGHT
from ..data.errors import InputError, listed
from .expressions import Evaluator
from .factors import Factor


def has_labels(factor: Factor, evaluator: Evaluator) -> bool:
    """Whether a category's levels are a column's labels, and not the values of numbers."""
    if not isinstance(node := factor.argument, ast.Name):
        return False
    table = evaluator.table
    return declared.note_of(table.column(node.id)) is not None or table.share_numeric(node.id) < 1


def categories(
    factor: Factor, evaluator: Evaluator, is_label: bool
) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the levels that the rows hold, and those levels in order."""
    node = factor.argument
    if isinstance(node, ast.Name) and is_label:
        codes, levels = evaluator.table.levels(node.id)
        evaluator.table.refuse(codes < 0, evaluator.table.find(node.id), "but a label is needed")
        return codes, levels
    values = evaluator.numbers(node)
    if isinstance(node, ast.Name) and evaluator.table.column(node.id).dtype.kind in "iu":
        values = evaluator.table.column(node.id)  # As floats, long codes would run together.
    codes, numbers = pd.factorize(values, sort=True)
    return codes, [str(spelling(number)) for number in numbers]


def position(label: str, levels: Sequence[str], is_label: bool) -> int:
    """Where a label, or a number as spelled, is among levels that another table gave; or -1."""
    if is_label and (found := labels.position(label, levels)) >= 0:
        return found
    alike = [at for at, level in enumerate(levels) if _meaning(level) == _meaning(label)]
    if len(alike) > 1 and not is_label:
        raise InputError(
            f"The number {label} could be the level {listed(repr(levels[at]) for at in alike)}. "
            "Pass the column as a Categorical of those labels."
        )
    return alike[0] if len(alike) == 1 else -1


@lru_cache(maxsize=2048)
def _meaning(label: str) -> object:
    """What a level has in common with the same value from a file of another kind."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label):
        return Decimal(label)
    return TRUTHS.get(label.casefold(), label.removesuffix(MIDNIGHT))
