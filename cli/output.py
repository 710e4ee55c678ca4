"""What a command prints and writes."""

import json
import math
import os
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.errors import InputError
from ..diagnostics.conclusion import Conclusion
from ..diagnostics.parts import Study
from ..diagnostics.report import REPORT, write_report
from ..diagnostics.studies import assess
from ..inference.output import check_writable, expanded
from ..inference.storage import SAVED_RESULT, save
from ..inference.text import as_text


@dataclass(frozen=True)
class Output:
    """Where a command's results go. Make it with `checked` before fitting anything."""

    report: Path
    save: Path | None
    as_json: bool
    progress: bool
    keep: Sequence[str] = ()

    @staticmethod
    def checked(
        inputs: Sequence[Path | None],
        report: Path | None,
        save: Path | None,
        as_json: bool,
        progress: bool,
        keep: Sequence[str] | None = None,
    ) -> "Output":
        """Refuse paths that cannot be written, or that hold a file of another kind."""
        first = next(path for path in inputs if path is not None)
        report = expanded(report or f"{first.stem}-report.html")
        save = save and expanded(save)
        if keep and save is None:
            raise InputError("--keep names columns to save, so it needs --save.")
        if report.suffix.lower() == ".nc":
            raise InputError(
                f"The report would overwrite {str(report)!r} or pass for a saved result. Follow "
                "--report with the name of an HTML file."
            )
        if save is not None:
            if report.resolve() == save.resolve():
                raise InputError("--save names a folder and --report a file. Give each its own.")
            check_writable(save / "result.nc" if os.path.lexists(save) else save)
        # The report may go into a folder that saving will make.
        if save is None or save.exists() or report.resolve().parent != save.resolve():
            check_writable(report, REPORT)
        return Output(report, save, as_json, progress, keep or ())

    def write(self, results: Mapping[str, Any], cores: int | None) -> None:
        """Save the results, write their report and print what they found."""
        paths = self._paths(results)
        replaced = [str(path) for path in (*paths.values(), self.report) if path.exists()]
        saved = {name: str(save(results[name], path, self.keep)) for name, path in paths.items()}
        studies = assess(results, self.progress, cores, as_flags=True)
        write_report(studies, self.report, self.progress)
        if self.as_json:
            found = [_as_json(study, answer) for study, answer in studies]
            document = {"studies": found, "saved": saved, "report": str(self.report.resolve())}
            document["replaced"] = replaced
            print(json.dumps(document, indent=2, default=str, allow_nan=False))
            return
        for study, answer in studies:
            print(_as_text(study, answer), end="\n\n")
        if replaced:
            print(f"Replaced from an earlier run: {', '.join(replaced)}")
        if saved:
            print(f"Saved: {', '.join(saved.values())}")
        print(f"Report: {self.report.resolve()}")

    def _paths(self, names: Iterable[str]) -> dict[str, Path]:
        """Where to save each result. Their names are known too late to refuse one that is taken."""
        paths: dict[str, Path] = {}
        if self.save is not None:
            self.save.mkdir(exist_ok=True)
            for name in names:
                path = self.save / (re.sub(r"\W+", "_", name).strip("_").lower() + ".nc")
                while path in paths.values() or not _is_free(path):
                    path = path.with_stem(f"{path.stem}_")
                paths[name] = path
        return paths


def _is_free(path: Path) -> bool:
    return not path.exists() or (os.access(path, os.W_OK) and SAVED_RESULT.may_replace(path))


def _as_text(study: Study, answer: Conclusion) -> str:
    parts = [textwrap.fill(text, 96, break_on_hyphens=False) for text in answer.lines]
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


def _as_json(study: Study, answer: Conclusion) -> dict[str, Any]:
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
        "headline": answer.headline,
        "paragraphs": list(answer.paragraphs),
        "lead": answer.lead,
        "claims": _records(answer.claims),
        "withheld": answer.withheld,
        "advice": list(map(str, answer.advice)),
        "answer": answer.headline,
        "explanation": list(answer.paragraphs),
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
