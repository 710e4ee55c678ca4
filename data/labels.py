"""Which spellings are one label. Letter case is a slip in a word, and the meaning in a code."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, compress

import numpy as np
import pandas as pd

from . import cells, declared

# One-letter answers, in which case means nothing.
VOCABULARIES = (cells.FEMALE | cells.MALE, cells.YES | cells.NO)
LONGEST_CODE = 2


def spellings(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    """Each row's position among the distinct cells, and those as text. The last is None."""
    positions, distinct = pd.factorize(column, sort=declared.has_order(column))
    return positions % (len(distinct) + 1), [*map(cells.spelling, distinct.tolist()), None]


def levels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the labels (-1 where it is empty), and the labels in order."""
    positions, texts = spellings(column)
    texts = _merged(texts, np.bincount(positions, minlength=len(texts)))
    labels = [text for text in dict.fromkeys(texts) if text is not None]
    if not declared.has_order(column):
        labels.sort(key=alphabetical)
    places: dict[str | None, int] = {label: place for place, label in enumerate(labels)}
    return np.array([places.get(text, -1) for text in texts])[positions], labels


def alphabetical(label: str) -> tuple[str, str]:
    """The key by which labels with no declared order are sorted."""
    return label.casefold(), label


def lookalikes(labels: Iterable[str]) -> list[list[str]]:
    """The sets of labels that differ only in letter case."""
    found = defaultdict(list)
    for label in labels:
        found[label.casefold()].append(label)
    return [alike for alike in found.values() if len(alike) > 1]


def doubtful(labels: Sequence[str]) -> list[str]:
    """Labels, such as A and a, that may be one or several. Nobody types aB for AB by mistake."""
    sets = [alike for alike in lookalikes(labels) if len(set(map(cells.case_key, alike))) == 1]
    if any(re.search(r"[a-z][A-Z]", label) for alike in sets for label in alike):
        return []
    return sets[0] if sets else []


def position(label: str, labels: Sequence[str]) -> int:
    """Where a label that comes from elsewhere is among `labels`, or -1."""
    if label in labels:
        return labels.index(label)
    alike = [known for known in labels if cells.case_key(known) == cells.case_key(label)]
    is_code = any(not _differ_in_a_word(label, known) for known in alike)
    if len(alike) != 1 or (is_code and lookalikes(labels)):
        return -1
    return labels.index(alike[0])


def outcomes(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    """Each row's 1, 0 or NaN, with -1 for anything else; and the distinct cells."""
    positions, texts = spellings(column)
    meanings = {None: np.nan, "1": 1.0, "0": 0.0}
    meanings |= dict.fromkeys(cells.YES, 1.0) | dict.fromkeys(cells.NO, 0.0)
    return np.array([meanings.get(text and word(text), -1.0) for text in texts])[positions], texts


def words(column: pd.Series) -> pd.Series:
    """Each row's `word`, or None."""
    positions, texts = spellings(column)
    found = np.array([text and word(text) for text in texts], dtype=object)
    return pd.Series(found[positions], dtype=object)


def word(text: str) -> str:
    """Text folded for comparison with a code, so that "1.0" is "1" and "F" is "f"."""
    return cells.without_zeros(text.casefold())


def rounded(column: pd.Series, positions: np.ndarray, texts: Sequence[str | None]) -> np.ndarray:
    """Which rows hold a long id that was once a float, given the column's `spellings`."""
    long = [at for at, text in enumerate(texts) if text and (len(text) > 15 or "E+" in text)]
    if long:
        values = column.iloc[np.unique(positions, return_index=True)[1][long]].tolist()
        long = list(compress(long, map(cells.is_rounded, values)))
    return np.isin(positions, long)


def _merged(texts: Sequence[str | None], counts: np.ndarray) -> list[str | None]:
    """The texts, with the spellings of one word replaced by the commonest."""
    totals = Counter[str]()
    for text, count in zip(texts, counts.tolist(), strict=True):
        if text is not None:
            totals[text] += count
    folded = {text.casefold() for text in totals}
    are_answers = len(folded) > 1 and any(folded <= known for known in VOCABULARIES)
    commonest: dict[str | None, str] = {}
    for alike in lookalikes(totals):
        if are_answers or any(_differ_in_a_word(*two) for two in combinations(alike, 2)):
            commonest |= dict.fromkeys(alike, max(alike, key=lambda text: (totals[text], text)))
    return [commonest.get(text, text) for text in texts]


def _differ_in_a_word(first: str, second: str) -> bool:
    pairs = zip(*(re.findall(r"[^\W\d_]+", text) for text in (first, second)), strict=False)
    return any(one != other and not _is_code(one) for one, other in pairs)


def _is_code(letters: str) -> bool:
    """Whether letters are a short code, a haplotype (ABc) or a genotype (AaBb), and no word."""
    folded = letters.casefold()
    is_short = len(folded) <= LONGEST_CODE and folded != "no"
    return is_short or folded in string.ascii_lowercase or cells.is_genotype(folded)
