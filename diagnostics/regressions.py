"""What the families with a formula share: unused columns, extreme values and changes of term."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..data import declared, labels
from ..data.table import Table
from ..inference.findings import Finding, Refit, Size
from ..inference.survey import between_groups, survey
from ..inference.wald import Regression, is_constant_within
from ..models.design import Term
from ..models.expressions import source
from ..models.variables import Variable
from .wording import condition

GROUP_NAME = re.compile(
    r"(^|[^a-z])([ip]?id|site|wave|year|season|observer|interviewer|rater|session|event|batch"
    r"|cohort|study|sample|group|region|country|city|option|partner|profile|target)$"
)
# Whole numbers with no such name are codes if they count this many groups at most, or are ids if
# there are at least this many and they fix a predictor.
MOST_CODES, FEWEST_IDS = 12, 10
# A column with more levels is allowed for as clusters, and not by a coefficient for each.
MOST_LEVELS, FEWEST_ROWS_PER_LEVEL = 120, 10
# So is one that is empty so often that a refit would lose claims for want of rows.
MOST_MISSING = 0.05
# An extreme value lies beyond a gap that is this many times the range of the central 80%.
GAP = 2.0


def grouping_columns(
    spare: pd.DataFrame, units: np.ndarray, predictors: pd.DataFrame
) -> dict[str, np.ndarray]:
    """Each row's group (-1 if it has none), by each unused column that groups the rows.

    Args:
        spare: The fitted rows of the columns that neither the model nor the reader uses.
        units: Each row's chooser or couple.
        predictors: The columns that the model uses.
    """
    found = {}
    for name, column in spare.items():
        if declared.note_of(column) == declared.QUANTITY:
            continue
        is_number = is_numeric_dtype(column) and not is_bool_dtype(column)
        if is_number and (column.dropna() % 1 != 0).any():
            continue
        codes, levels = labels.levels(column)
        if not 2 <= len(levels) <= (codes >= 0).sum() / 2:
            continue
        if is_number and not GROUP_NAME.search(str(name).casefold()):
            is_code = column.min() in (0, 1) and column.max() <= MOST_CODES
            is_code = is_code and is_constant_within(codes[:, None], units).all()
            if not is_code and not (len(levels) >= FEWEST_IDS and _fixes_any(codes, predictors)):
                continue
        found[str(name)] = codes
    return found


def _fixes_any(codes: np.ndarray, predictors: pd.DataFrame) -> bool:
    values = (pd.factorize(column)[0][:, None] for _, column in predictors.items())
    return any(own.any() and is_constant_within(own, codes + 1).all() for own in values)


def group_p_values(regression: Regression, codes: np.ndarray, units: np.ndarray) -> list[float]:
    """Tests that the residuals ignore some groups, and that no predictor stands in for them.

    A chooser's or a couple's rows in one group count once, since they are alike for other reasons.
    """
    count = units.max() + 1
    cells, cell = np.unique((codes + 1) * count + units, return_inverse=True)
    sums, variances = (np.bincount(cell, x) for x in (regression.residuals, regression.variances))
    # A cell with almost no variance would otherwise count without limit.
    scores = sums / np.sqrt(variances + variances.mean())
    p_value = between_groups(scores[:, None], cells // count - 1)
    return [] if p_value is None else [p_value, regression.confounding(codes + 1, units)]


def least_by_column(tests: Iterable[tuple[str, list[float]]]) -> dict[str, float]:
    """Each column's least p-value, corrected for their number."""
    found: dict[str, list[float]] = {}
    for name, p_values in tests:
        found.setdefault(name, []).extend(p_values)
    return {name: min(min(own) * len(own), 1.0) for name, own in found.items() if own}


def can_be_a_term(codes: np.ndarray, classes: int = 1) -> bool:
    """Whether a refit can afford a coefficient for each group, in each class."""
    count = len(np.unique(codes[codes >= 0])) * classes
    is_small = count <= min(MOST_LEVELS, len(codes) / FEWEST_ROWS_PER_LEVEL)
    return bool(is_small and (codes < 0).mean() <= MOST_MISSING)


def absorbed(terms: Sequence[Term], matrix: np.ndarray, codes: np.ndarray) -> list[Term]:
    """The terms that cannot be told from a coefficient for each group."""
    is_fixed = is_constant_within(matrix[codes >= 0], codes[codes >= 0])
    return [term for term in terms if is_fixed[term.columns].any()]


def is_extreme(values: np.ndarray) -> np.ndarray:
    """Which values a wide gap parts from the rest. A long, smooth tail has none."""
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    distinct = np.unique(values)
    gaps = np.flatnonzero((np.diff(distinct) > GAP * (high - low)) & (high > low))
    floor = max(distinct[gaps + 1][distinct[gaps + 1] <= low], default=-np.inf)
    ceiling = min(distinct[gaps][distinct[gaps] >= high], default=np.inf)
    return (values < floor) | (values > ceiling)


def extreme_rows(variables: Iterable[Variable]) -> dict[str, np.ndarray]:
    """For each column with extreme values, their rows. One that a logarithm tames is none."""
    found = {}
    for variable in variables:
        if not variable.levels and (rows := is_extreme(variable.values)).any():
            columns = np.hstack(variable.columns_at(np.arange(len(rows)), variable.values)).T
            if (rows := rows & np.any(list(map(is_extreme, columns)), axis=0)).any():
                found[Table(variable.frame).find(variable.name)] = rows
    return found


def with_settled_sizes(findings: Sequence[Finding], result: Any) -> tuple[Finding, ...]:
    """The findings, with a refit's size wherever extreme values moved one out of its range."""
    refits: list[Refit] = [refit for refit in survey(result).refits if refit.left_out]
    settled = {one.key: one for one in findings}
    for refit in refits:
        for again in refit.findings or ():
            own, size = settled.get(again.key), again.size
            if own and own.size and size and _is_outside(own.size, size):
                size = replace(size, measure=f"{size.measure}, {condition(refit)}")
                settled[own.key] = replace(own, size=size, details=again.details)
    return tuple(settled.values())


def _is_outside(own: Size, other: Size) -> bool:
    """Whether an estimate lies outside another's interval, as far as that is known."""
    return own.estimate < other.lower or own.estimate > other.upper


def is_swayed(findings: Sequence[Finding], result: Any) -> bool:
    """Whether extreme values moved any finding's size out of its interval."""
    pairs = zip(findings, with_settled_sizes(findings, result), strict=True)
    return any(own is not settled for own, settled in pairs)


def code_of(term: Term) -> str:
    """A term as it is written in a formula."""
    return ":".join(coding.factor.code for coding in term.codings)


def category_of(column: str) -> str:
    return f"C({source(ast.Name(column))})"


def formula_of(outcome: str, terms: Iterable[str]) -> str:
    return f"{source(ast.Name(outcome))} ~ {' + '.join(terms) or 1}"


def with_curve(outcome: str, terms: Sequence[Term], variable: Variable, curve: str) -> str:
    """The formula with a `curve` in place of the terms that hold one variable alone."""
    alone = [t for t in variable.terms if not t.is_interaction and t.attribute == variable.name]
    codes = [curve if term in alone else code_of(term) for term in terms]
    return formula_of(outcome, dict.fromkeys([*codes, curve]))
