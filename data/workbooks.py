"""Workbooks as they look on the screen, with their error cells and merged cells."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from .cells import LARGEST_EXACT, UNCALCULATED
from .errors import InputError, listed
from .header import ROWS_SEARCHED, find_header

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_workbook(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The sheet that has these columns, indexed by its row numbers."""
    suffix = path.suffix.lower()
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=suffix != ".ods")
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheet, header = _chosen(sheets, columns)
        grid = pd.DataFrame(_rows(sheet), dtype=object)
        merged = [] if suffix == ".ods" else sheet.merged_cell_ranges
    if suffix == ".ods":
        _refuse_merged_rows(path)
    elif zipfile.is_zipfile(path) and (lost := list(_uncalculated(path, sheet.name))):
        height, width = (max(places) + 1 for places in zip(*lost, grid.shape, strict=True))
        grid = grid.reindex(index=range(height), columns=range(width), fill_value="")
        grid = grid.astype(object)
        for row, column in lost:
            grid.iat[row, column] = UNCALCULATED
    cells = grid.to_numpy(copy=True)
    for (top, left), (bottom, _) in merged:
        # Across columns, a merged cell is a heading or a remark, and no value of theirs.
        if header < top < len(cells) and left < cells.shape[1]:
            cells[top : bottom + 1, left] = cells[top, left]
    rows = pd.RangeIndex(header + 2, len(cells) + 1)
    return pd.DataFrame(cells[header + 1 :], rows, pd.Index(cells[header]), dtype=object)


def _chosen(sheets: Sequence[CalamineSheet], columns: Sequence[str]) -> tuple[CalamineSheet, int]:
    """The sheet, and the position of its header."""
    found = [
        (sheet, find_header([list(map(str, row)) for row in head], columns))
        for sheet in sheets
        if (head := _rows(sheet, ROWS_SEARCHED))
    ]
    if not found:
        raise InputError("the workbook is empty.")
    best = max((header.named, header.is_words) for _, header in found)
    found = [(sheet, header) for sheet, header in found if (header.named, header.is_words) == best]
    if len(found) > 1 and best[0] == len(columns):
        raise InputError(
            f"sheets {listed(repr(sheet.name) for sheet, _ in found)} could each be the table. "
            "Save one by itself, or pass pandas.read_excel(path, sheet_name=...)."
        )
    return found[0][0], found[0][1].position


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    return [list(map(_cell, row)) for row in rows]


def _cell(value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < LARGEST_EXACT:
        return int(value)
    return value.value if isinstance(value, CellError) else value


def _uncalculated(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula with no stored value, which calamine gives as empty."""
    with zipfile.ZipFile(path) as archive:
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        [entry] = [entry for entry in book.findall(".//{*}sheet") if entry.get("name") == sheet]
        [link] = [value for key, value in entry.items() if key.endswith("}id")]
        [target] = [item.attrib["Target"] for item in links if item.get("Id") == link]
        content = archive.read(posixpath.join("/xl", target).lstrip("/"))
    if not re.search(rb"[<:]f[ >]", content):
        return
    for _, cell in ElementTree.iterparse(io.BytesIO(content)):
        if cell.tag.endswith("}c"):
            value = cell.findtext("{*}v", cell.findtext("{*}is"))
            is_stored = value or (value == "" and cell.get("t") in ("str", "inlineStr"))
            place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
            if place and not is_stored and cell.find("{*}f") is not None:
                letters = enumerate(reversed(place[1]))
                yield int(place[2]) - 1, sum((ord(c) - ord("@")) * 26**k for k, c in letters) - 1
            cell.clear()


def _refuse_merged_rows(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise InputError(
                "some cells are merged across rows, and their values cannot be read from an .ods "
                "file. Save it as .xlsx."
            )
