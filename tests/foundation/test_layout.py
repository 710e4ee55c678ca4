import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

import matechoice

ROOT = Path(matechoice.__file__).parent
LAYERS = ["data", "models", "simulators", "inference", "diagnostics", "cli"]


def dotted(folder):
    return ".".join(["matechoice", *folder.relative_to(ROOT).parts])


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), dotted(path.parent))
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_to_earlier_layers(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    wrong = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in (ROOT / layer).rglob("*.py")
        for name in imports_of(path)
        if name.startswith("matechoice") and f"{name}.".split(".")[1] not in allowed
    ]
    assert not wrong


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {dotted(path.parent) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert set(listed) == found | {"matechoice"}


@pytest.mark.parametrize("name", matechoice.__all__)
def test_every_public_name_is_there_and_documented(name):
    assert getattr(matechoice, name).__doc__


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import matechoice", {"numpy", "pandas"}),
        ("import matechoice.cli.app", {"numpy", "pandas"}),
        (
            "from matechoice.inference import couples, matching, quality, screening, storage",
            {"pymc", "pytensor", "nutpie", "sklearn", "matplotlib"},
        ),
    ],
)
def test_heavy_libraries_wait_until_they_are_needed(tmp_path, code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert not unwanted & set(modules.stdout.split())
