"""One HTML file that holds the answer, the evidence and the record."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..data.arguments import checked
from ..inference.output import FileKind, check_writable, expanded, replacing
from ..inference.progress import ignoring, progress_bar
from .checks import Checks
from .conclusion import Conclusion
from .families import reporter
from .figures import as_png, fit_to_screen, matplotlib_settings, page_settings
from .grids import MOST_ROWS, grids
from .parts import Plot, Section, Study
from .plot import draw
from .studies import Results, assess
from .wording import sentence

# The kinds of plot that are about the model, and not about what it found.
TECHNICAL_PLOTS = {
    "calibration",
    "checks",
    "classes",
    "coefficients",
    "convergence",
    "logits",
    "posterior",
    "predictive",
    "prior",
    "profiles",
}


@dataclass(frozen=True)
class _Part:
    """What one result shows to one kind of reader."""

    name: str
    sections: list[Section]
    plots: list[Plot]


@dataclass(frozen=True)
class _Entry:
    """All that a report holds of one result. A rival is folded away, and has no figures."""

    name: str
    is_rival: bool
    plain: _Part
    technical: _Part
    checks: Checks
    record: dict[str, str]


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return start.lstrip().startswith(b"<!doctype html>") and b"<title>matechoice: " in start


REPORT = FileKind("a matechoice report", _is_report)


@checked
def report(
    results: Results,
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
    studies: Sequence[tuple[Study, Conclusion]], path: str | os.PathLike[str], progress: bool
) -> Path:
    """Write the report of studies that were already assessed."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"grids": grids, "image": _image, "sentence": sentence}
    environment.globals["most_rows"] = MOST_ROWS
    with progress_bar("Writing the report", show=progress):
        chapters = [_chapter(study, answer) for study, answer in studies]
        page = environment.get_template("report.html").render(chapters=chapters)
    with replacing(path, REPORT) as draft:
        draft.write_text(page, encoding="utf-8")
    return expanded(path)


def _chapter(study: Study, answer: Conclusion) -> dict[str, Any]:
    comparison, plots = study.comparison, _plots(study.results[answer.lead])
    figure = plots.pop(answer.figure or next(iter(plots), ""), None)
    entries = [_entry(study, answer.lead, plots)]
    for name, result in study.results.items():
        if name != answer.lead:
            is_rival = comparison is not None and name in comparison.index
            entries.append(_entry(study, name, None if is_rival else _plots(result)))
    if comparison is not None:
        # In another table, a column of this name is the user's.
        comparison = comparison.rename(columns={"weight": "stacking_weight"})
    return {"answer": answer, "figure": figure, "comparison": comparison, "entries": entries}


def _plots(result: Any) -> dict[str, Plot]:
    return reporter(result).plots(result)


def _entry(study: Study, name: str, plots: dict[str, Plot] | None) -> _Entry:
    result, plain, technical = study.results[name], _Part(name, [], []), _Part(name, [], [])
    for section in reporter(result).sections(result):
        lists_parameters = section.table is not None and section.table.index.name == "parameter"
        (technical if lists_parameters or plots is None else plain).sections.append(section)
    for kind, plot in (plots or {}).items():
        (technical if kind in TECHNICAL_PLOTS else plain).plots.append(plot)
    return _Entry(name, plots is None, plain, technical, study.checks[name], _record(result))


def _record(result: Any) -> dict[str, str]:
    record = {"Model": repr(result.model)} if hasattr(result, "model") else {}
    record |= reporter(result).record(result)
    if hasattr(result, "dropped"):
        # Rows are counted by reason, and not listed: the page is for sharing.
        reasons = result.dropped["reason"].value_counts().items()
        record["Rows left out"] = "; ".join(f"{n:,}: {why}" for why, n in reasons) or "none"
    if getattr(result, "kind", None) == "posterior":
        record["Draws"] = "{chain} chains of {draw:,}".format_map(result.draws.sizes)
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return record | {"Seed": str(result.seed), "Versions": versions}


def _image(plot: Plot, opens_report: bool) -> dict[str, Any]:
    # A label in a script that the fonts lack is still whole in the tables.
    with matplotlib_settings(page_settings()), ignoring("Glyph .* missing"):
        figure = draw(plot)
        if opens_report:
            fit_to_screen(figure)
        data = base64.b64encode(as_png(figure)).decode()
    return {"data": data, "inches": figure.get_figwidth()}
