"""One HTML file that holds the answer, the evidence and the record."""

import base64
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..data.arguments import checked
from ..inference.families import hook
from ..inference.output import FileKind, check_writable, expanded, replacing
from ..inference.progress import ignoring, progress_bar
from ..inference.results import Result, number
from .figures import as_png, matplotlib_settings, page_settings
from .parts import Answer, Plot, Study
from .plot import draw
from .studies import assess

MOST_TABLE_ROWS = 400


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return start.lstrip().startswith(b"<!doctype html>") and b"<title>matechoice: " in start


REPORT = FileKind("a matechoice report", _is_report)


@checked
def report(
    results: Annotated[Result | Mapping[Any, Result], "one result, or a dict of them"],
    path: str | os.PathLike[str],
    *,
    cores: int | None = None,
    progress: bool = True,
) -> Path:
    """Write a report that works offline, and holds no individual's id or row of data.

    Args:
        results: One result, or a dict of any mix. Those fitted to the same rows are compared.
        path: The HTML file to write. It may replace an earlier report, and no other file.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    check_writable(path, REPORT)
    return write_report(assess(results, progress, cores), path, progress)


def write_report(
    studies: Sequence[tuple[Study, Answer]], path: str | os.PathLike[str], progress: bool
) -> Path:
    """Write the report of studies that were already assessed."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "image": _image, "grid": _grid}
    with progress_bar("Writing the report", show=progress):
        chapters = [_chapter(study, answer) for study, answer in studies]
        page = environment.get_template("report.html").render(
            chapters=chapters, most_rows=MOST_TABLE_ROWS
        )
    with replacing(path, REPORT) as draft:
        draft.write_text(page, encoding="utf-8")
    return expanded(path)


def _chapter(study: Study, answer: Answer) -> dict[str, Any]:
    rivals = set() if study.comparison is None else set(study.comparison.index)
    entries = []
    for name in sorted(study.results, key=lambda name: name != answer.lead):
        result = study.results[name]
        # A beaten rival keeps its tables, but its figures would bury the answer.
        is_main = name == answer.lead or name not in rivals
        plots = hook(result, "plots", "diagnostics")(result) if is_main else {}
        entries.append(
            {
                "name": name,
                "is_main": is_main,
                "sections": hook(result, "sections", "diagnostics")(result),
                "plots": list(plots.values()),
                "checks": study.checks[name],
                "record": _record(result),
            }
        )
    return {"answer": answer, "comparison": study.comparison, "entries": entries}


def _record(result: Any) -> dict[str, str]:
    record = {"Model": repr(result.model)} if hasattr(result, "model") else {}
    record |= hook(result, "record", "diagnostics")(result)
    if hasattr(result, "dropped"):
        # Rows are counted by reason, and not listed: the page is for sharing.
        reasons = result.dropped["reason"].value_counts().items()
        record["Rows left out"] = "; ".join(f"{n:,}: {why}" for why, n in reasons) or "none"
    if getattr(result, "kind", None) == "posterior":
        record["Draws"] = "{chain} chains of {draw:,}".format_map(result.draws.sizes)
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return record | {"Seed": str(result.seed), "Versions": versions}


def _grid(table: pd.DataFrame) -> dict[str, Any]:
    """A table as plain headings and rows. An index that only counts rows is left out."""
    if not isinstance(table.index, pd.RangeIndex) or table.index.name:
        names = [name or " " * (level + 1) for level, name in enumerate(table.index.names)]
        table = table.rename_axis(names).reset_index(allow_duplicates=True)
    return {
        "headings": [" ".join(map(str, np.atleast_1d(name))) for name in table.columns],
        "is_number": [dtype.kind in "iuf" for dtype in table.dtypes],
        "rows": list(table.head(MOST_TABLE_ROWS).itertuples(index=False, name=None)),
        "length": len(table),
    }


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return number(float(value)).replace("inf", "∞").replace("-", "−")
    return str(value)


def _image(plot: Plot) -> str:
    # A label in a script that the fonts lack is still whole in the tables.
    with matplotlib_settings(page_settings()), ignoring("Glyph .* missing"):
        return base64.b64encode(as_png(draw(plot))).decode()
