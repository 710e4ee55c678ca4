"""What a command prints and writes."""

import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.errors import InputError
from ..diagnostics.parts import Answer, Study
from ..diagnostics.report import write_report
from ..diagnostics.studies import assess
from ..inference.output import check_writable
from ..inference.results import as_text


@dataclass(frozen=True)
class Output:
    """Where a command's results go. Make it with `checked` before fitting anything."""

    report: Path
    save: Path | None
    as_json: bool
    progress: bool

    @staticmethod
    def checked(
        inputs: Sequence[Path | None],
        report: Path | None,
        save: Path | None,
        as_json: bool,
        progress: bool,
    ) -> "Output":
        """Refuse paths that cannot be written, or that would overwrite one of the `inputs`."""
        sources = [path for path in inputs if path is not None]
        report = check_writable(report or f"{sources[0].stem}-report.html")
        if report.resolve() in [path.resolve() for path in sources]:
            raise InputError(f"The report would overwrite {str(report)!r}. Name another file.")
        if save is not None:
            check_writable(save / "result.nc" if save.exists() else save)
        return Output(report, save, as_json, progress)

    def write(self, results: Mapping[str, Any], cores: int | None) -> None:
        """Save the results, write their report and print what they found."""
        saved = self._save(results)
        studies = assess(results, self.progress, cores)
        write_report(studies, self.report, self.progress)
        if self.as_json:
            found = [_as_json(study, answer) for study, answer in studies]
            document = {"studies": found, "saved": saved, "report": str(self.report.resolve())}
            print(json.dumps(document, indent=2, default=str, allow_nan=False))
            return
        for study, answer in studies:
            print(_as_text(study, answer), end="\n\n")
        if saved:
            print(f"Saved: {', '.join(saved.values())}")
        print(f"Report: {self.report.resolve()}")

    def _save(self, results: Mapping[str, Any]) -> dict[str, str]:
        saved: dict[str, str] = {}
        if self.save is not None:
            self.save.mkdir(exist_ok=True)
            for name, result in results.items():
                stem = re.sub(r"\W+", "_", name).strip("_").lower()
                while str(self.save / f"{stem}.nc") in saved.values():
                    stem += "_"
                saved[name] = str(result.save(self.save / f"{stem}.nc"))
        return saved


def _as_text(study: Study, answer: Answer) -> str:
    parts = [textwrap.fill(text, 96) for text in (answer.headline, *answer.paragraphs)]
    rivals = [] if study.comparison is None else list(study.comparison.index)
    if study.comparison is not None:
        parts.append(as_text(study.comparison))
    for name, result in study.results.items():
        if name == answer.lead or name not in rivals:
            checks = study.checks[name]
            verdict = f"\n{checks.verdict}" if checks.items else ""
            failed = "" if checks.ok else "\n" + as_text(checks.summary().query("not ok"))
            parts.append(f"{name}: {result!r}{verdict}{failed}")
    return "\n\n".join(parts)


def _as_json(study: Study, answer: Answer) -> dict[str, Any]:
    results = {
        name: {
            "summary": _records(result.summary()),
            "ok": study.checks[name].ok,
            "checks": _records(study.checks[name].summary()),
            "dropped": _records(result.dropped) if hasattr(result, "dropped") else [],
            "seed": result.seed,
        }
        for name, result in study.results.items()
    }
    return {
        "answer": answer.headline,
        "explanation": list(answer.paragraphs),
        "lead": answer.lead,
        "ok": study.checks[answer.lead].ok,
        "comparison": None if study.comparison is None else _records(study.comparison),
        "results": results,
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as dicts. JSON has no NaN or infinity, so those are null."""
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    return [
        {
            str(key): None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in row.items()
        }
        for row in table.to_dict("records")
    ]
