"""Gives MkDocs the source under the package's name, since the repository's root is the package."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def on_startup(**_: object) -> None:
    package = ROOT / "build" / "api" / "matechoice"
    shutil.rmtree(package, ignore_errors=True)
    for layer in ("data", "models", "simulators", "inference", "diagnostics"):
        shutil.copytree(ROOT / layer, package / layer, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "__init__.pyi", package / "__init__.py")
