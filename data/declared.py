"""How a column carries its type: in a pandas Categorical, which slicing and saving both keep.

An ordered Categorical is a category, whatever its labels look like. Anything more is a note, held
as the name of its categories. Text with neither is judged by its cells.
"""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .cells import spelling

# Dates, amounts such as $5, or numbers with a slip: read as numbers or refused, never as dummies.
QUANTITY = "meant as numbers"
# Labels with a fault, which is raised only if the column is used.
UNCHECKED = "labels to be checked"
# Numbers such as 1,234, in a table that does not show which mark is decimal. Refused if used.
AMBIGUOUS = "numbers with an unknown decimal mark"
# With each label's code beside it.
CODED = "coded labels"

NO_ANSWER = re.compile(
    r"\b(refus\w+|declined to|missing|skipped|unknown|inapplicable|dk|na|n/a|no (answer|response)"
    r"|(do ?n.?t|do not|does not) (know|apply)|not (applicable|asked|answered|stated|ascertained)"
    r"|(prefer|rather) not)\b",
    re.IGNORECASE,
)
# The codes that surveys set aside for those, in any language.
RESERVED_CODE = re.compile(r"-\d+|9+[6-9]|77+|88+")
# The open end of a scale, such as "99 or older", is an answer whatever its code.
OPEN_END = re.compile(
    r"\d\+|\d.* (or|and) (more|over|above|older|less|under|below)\b", re.IGNORECASE
)


def categorical(
    positions: np.ndarray, labels: Sequence[Any], note: Hashable = None, *, ordered: bool = False
) -> pd.Categorical:
    """A column from each row's position among the labels, which is -1 where it is empty."""
    dtype = pd.CategoricalDtype(pd.Index(labels, name=note, tupleize_cols=False), ordered)
    return pd.Categorical.from_codes(positions, dtype=dtype)


def with_codes(
    positions: np.ndarray, labels: Sequence[str], codes: Sequence[Any], *, ordered: bool = False
) -> pd.Categorical:
    """A column that is its labels as a category, and their codes in arithmetic."""
    note = CODED, tuple(zip(labels, codes, strict=True))
    return categorical(positions, labels, note, ordered=ordered)


def labelled(column: pd.Series, names: Mapping[Any, str]) -> pd.Categorical:
    """Codes with their value labels. It is a category if every code in use has a label."""
    positions, distinct = pd.factorize(column.mask(column == ""), sort=True)
    codes = distinct.tolist()
    labels = [" ".join(str(names.get(code) or spelling(code) or code).split()) for code in codes]
    uses = Counter(label.casefold() for label in labels)
    labels = [
        label if uses[label.casefold()] == 1 and spelling(label) else f"{label} ({spelling(code)})"
        for label, code in zip(labels, codes, strict=True)
    ]
    return with_codes(positions, labels, codes, ordered=all(code in names for code in codes))


def note_of(column: pd.Series) -> str | None:
    """One of the notes above, or None."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    note = column.dtype.categories.name
    note = note[0] if isinstance(note, tuple) else note
    return str(note) if note in (QUANTITY, UNCHECKED, AMBIGUOUS, CODED) else None


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def has_order(column: pd.Series) -> bool:
    """Whether the column says in what order its labels come."""
    return is_category(column) or note_of(column) == CODED


def code_of(column: pd.Series) -> dict[str, Any]:
    """Each label's code; empty if the column has none."""
    return dict(column.cat.categories.name[1]) if note_of(column) == CODED else {}


def decoded(column: pd.Series) -> pd.Series:
    """The column with its codes in place of its labels."""
    if not (known := code_of(column)):
        return column
    codes = pd.Series([*(known.get(label, label) for label in column.cat.categories), np.nan])
    return codes.iloc[column.cat.codes.to_numpy()].set_axis(column.index)


def non_answers(column: pd.Series) -> list[str]:
    """The labels, such as "Refused", whose codes stand for no value."""
    codes = {label: code for label, code in code_of(column).items() if not isinstance(code, str)}
    if set(codes.values()) <= {0, 1}:  # An outcome, in which "refused" is the answer.
        return []
    named = {label: code for label, code in codes.items() if not _is_digits(label)}
    reserved = {code for code in named.values() if RESERVED_CODE.fullmatch(spelling(code) or "")}
    scale = set(codes.values()) - reserved
    if not scale or min(codes.values()) == -max(codes.values()):  # As in -3 to 3.
        reserved = set()
    for code in sorted(reserved, key=abs):
        if {code - 1, code + 1} & scale or min(scale) < code < max(scale):
            scale.add(code)
    apart = reserved - scale - {code for label, code in named.items() if OPEN_END.search(label)}
    return [label for label, code in named.items() if code in apart or NO_ANSWER.search(label)]


def stacked(parts: Sequence[pd.Series]) -> pd.Series:
    """Columns end to end, with the type that they declare."""
    pairs = {(code, label) for part in parts for label, code in code_of(part).items()}
    names = {code: label for code, label in sorted(pairs, key=str) if label != spelling(code)}
    if pairs and all(label in (names.get(code), spelling(code)) for code, label in pairs):
        codes = pd.concat([decoded(part).astype(object) for part in parts]).infer_objects()
        if codes.dropna().map(type).nunique() == 1:
            return pd.Series(labelled(codes, names), codes.index)
    if len({str(part.dtype) for part in parts}) == 1 and not any(map(has_order, parts)):
        return pd.concat(parts)
    cells = pd.concat([part.astype(object) for part in parts])
    if not (declared := [part.cat.categories for part in parts if is_category(part)]):
        return cells
    # The longest list first, since a side that lacks some levels does not show where they come.
    levels = [level for levels in sorted(declared, key=len, reverse=True) for level in levels]
    levels = list(dict.fromkeys([*levels, *cells.dropna().unique()]))
    positions = pd.Index(levels, dtype=object).get_indexer(pd.Index(cells, dtype=object))
    return pd.Series(categorical(positions, levels, ordered=True), cells.index)


def _is_digits(label: str) -> bool:
    return re.fullmatch(r"[-+\d.,e]+", label) is not None
