"""Runs the examples in the README and the docs: each page's `python` blocks, in order, as one script."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import axiom_nb
from axiom_nb import cli
from axiom_nb.model.limits import Limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def named(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=named)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text("\n\n".join(examples(page)))
    environment = {**os.environ, "AXIOM_HOME": str(tmp_path / ".axiom")}
    done = subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_every_link_between_pages_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [(named(page), link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_call_error_command_and_limit():
    def absent(page, names):
        text = (ROOT / "docs" / "reference" / page).read_text()
        return [name for name in names if not re.search(rf"{re.escape(name)}\b", text)]

    calls = [f"ax.{name}" for name in dir(axiom_nb.Axiom) if not name.startswith("_")]
    handles = {"Axiom", "Subject", "Task"}
    assert absent("python.md", [*calls, *set(axiom_nb.__all__) - handles]) == []
    assert absent("cli.md", [f"axiom-nb {name}" for name in get_command(cli.app).commands]) == []
    assert absent("limits.md", vars(Limits())) == []
