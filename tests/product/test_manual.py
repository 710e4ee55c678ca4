import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import matechoice
from matechoice.cli.app import app

ROOT = Path(matechoice.__file__).parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("matechoice ") and "--help" not in line]


def name(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_the_code_of_a_page_runs_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for number, code in enumerate(blocks(page, "python"), start=1):
        exec(compile(code, f"{name(page)}, block {number}", "exec"), names)
    assert names["mc"] is matechoice


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_a_command_of_the_manual_parses(line):
    words = shlex.split(line.partition(" > ")[0].partition(" | ")[0], comments=True)
    command = get_command(app).commands[words[1]]
    assert command.make_context(words[1], words[2:]).params


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=name)
def test_an_example_ends_with_the_path_of_its_report(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    [report] = tmp_path.rglob("*.html")
    assert capsys.readouterr().out.strip().endswith(report.name)


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^::: matechoice\.(\w+)$", text, re.MULTILINE)) == set(
        matechoice.__all__
    )
