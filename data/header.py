"""Finding a table's header, and matching column names as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

ROWS_SEARCHED = 100


def name_key(name: object) -> str:
    """A column name with letter case, spacing and underscores evened out."""
    text = unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").casefold()
    return re.sub(r"[\s_]+", "_", text.strip())


def as_names(columns: str | Iterable[str]) -> tuple[str, ...]:
    """One column's name, or several, as a tuple."""
    return (columns,) if isinstance(columns, str) else tuple(columns)


def stem(name: object, pattern: str) -> str | None:
    """What the `*` of `pattern` stands for in `name`: "" with no star, None with no match."""
    parts = map(re.escape, name_key(pattern).split("*"))
    match = re.fullmatch("(.+)".join(parts), name_key(name))
    return None if match is None else "_".join(match.groups())


@dataclass(frozen=True, order=True)
class Header:
    """A row that may be the header. The greater of two is the likelier.

    Attributes:
        named: How many of the requested columns it names.
        is_words: Whether it holds several cells, most of which are not numbers.
        spans: Whether it fills most of the width of the rows below.
        rank: Minus its position, so that the earlier of two equals wins.
    """

    named: int
    is_words: bool
    spans: bool
    rank: int

    @property
    def position(self) -> int:
        return -self.rank


def find_header(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> Header:
    """The first row that names the most `columns` and looks like a header, not like a title."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows[:ROWS_SEARCHED]]
    widths = Counter(len(cells) for cells in filled if cells)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=0)
    candidates = [
        Header(
            named=_count_named(cells, columns),
            is_words=len(cells) > 1 and 2 * sum(map(is_word, cells)) > len(cells),
            spans=len(cells) >= usual_width - (usual_width > 3),
            rank=-position,
        )
        for position, cells in enumerate(filled)
        if cells
    ]
    return max(candidates, default=Header(0, False, False, 0))


def _count_named(cells: list[str], columns: Sequence[str]) -> int:
    words = [cell for cell in cells if is_word(cell) or cell in columns]
    keys = set(map(name_key, words))
    return sum(
        any(stem(word, column) for word in words) if "*" in column else name_key(column) in keys
        for column in columns
    )


def is_word(cell: str) -> bool:
    """Whether a cell is anything but a number."""
    return re.fullmatch(r"[-+\d.,eE ]*\d[.,]?", cell) is None
