"""`matechoice report`."""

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
    from ..inference.storage import load
    from .output import Output

    output = Output.checked(files, report, None, json, progress)
    stems = [file.stem for file in files]
    names = stems if len(set(stems)) == len(stems) else map(str, files)
    output.write({name: load(file) for name, file in zip(names, files, strict=True)}, cores)
