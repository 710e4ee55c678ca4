"""`matechoice report`."""

from glob import glob
from pathlib import Path
from typing import Annotated

from typer import Argument

from . import options


def report(
    files: Annotated[list[Path], Argument(help="Results written by --save or by .save().")],
    report: options.Report = None,
    cores: options.Cores = None,
    json: options.Json = False,
    progress: options.Progress = True,
) -> None:
    """Compare saved results, and write their report."""
    from ..inference.output import expanded
    from ..inference.settings import Run
    from ..inference.storage import load
    from .output import Output

    run = Run.of(0, cores)
    files = [file for pattern in map(expanded, files) for file in _matching(pattern)]
    output = Output.checked(files, report, None, json, progress)
    stems = [file.stem for file in files]
    names = stems if len(set(stems)) == len(stems) else map(str, files)
    output.write({name: load(file) for name, file in zip(names, files, strict=True)}, run.cores)


def _matching(pattern: Path) -> list[Path]:
    """The files that a name such as fits/*.nc stands for. Windows' shells leave that to us."""
    found = [] if pattern.exists() else sorted(glob(str(pattern)))
    return list(map(Path, found)) or [pattern]
