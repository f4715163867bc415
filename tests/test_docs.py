"""Runs the examples in the README and the docs: each page's `python` blocks, in order.

They share a process until the paragraph before one says to restart the kernel.
"""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from typer.main import get_command

import axiom_nb
from axiom_nb import cli
from axiom_nb.model.limits import Limits
from tests.examples import examples, run_examples, sessions
from tests.jobs import eventually, write_notebook
from tests.mail import MailServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need a mail server, an installed package or pytest, so the tests of their features run them.
RUN_ELSEWHERE = [
    ROOT / "README.md",
    ROOT / "docs/how-to/mail-a-notebook-every-morning.md",
    ROOT / "docs/extending.md",
    ROOT / "docs/how-to/test-a-workflow.md",
    ROOT / "docs/how-to/get-told-of-failures.md",
    ROOT / "docs/operations.md",
]
WITH_EXAMPLES = [page for page in PAGES if examples(page.read_text()) and page not in RUN_ELSEWHERE]


def named(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=named)
def test_the_examples_run(page, tmp_path):
    for blocks in sessions(page.read_text()):
        run_examples(blocks, tmp_path)


@pytest.mark.parametrize(
    "words", ["Restart the kernel if you like:", "After a\nrestart, it goes on.", "In a new kernel:"]
)
def test_examples_get_a_new_process_where_the_text_restarts(words):
    def block(code):
        return f"\n\n```python\n{code}\n```\n\n"

    page = f"{block('a')}It survives restarts.{block('b')}{words}{block('c')}Then:{block('d')}"
    assert sessions(page) == [["a\n", "b\n"], ["c\n", "d\n"]]


def test_the_readmes_first_job_is_scheduled_tells_of_its_failure_resumes_and_is_mailed(tmp_path):
    cells = "print('x', file=open('executions', 'a'), end='')", "open('sales.csv').read()"
    write_notebook(tmp_path / "sales.ipynb", *cells)
    (mail := MailServer()).start()
    try:
        with axiom_nb.open(tmp_path / ".axiom") as ax:
            ax.secrets.set("MAIL", mail.address())
            run_examples(examples((ROOT / "README.md").read_text())[:1], tmp_path)
            ax.fire("morning")
            run = ax.runs()[0].wait(120)
            assert run.status == "failed"
            eventually(lambda: mail.messages)
            (tmp_path / "sales.csv").touch()
            assert run.retry().wait(120).status == "completed"
    finally:
        mail.stop()
    assert "FileNotFoundError" in mail.messages[0].get_body(("plain",)).get_content()
    assert any(list(message.iter_attachments()) for message in mail.messages[1:])
    assert (tmp_path / "executions").read_text() == "x"


def test_the_readme_shows_its_inbox_and_then_its_history_in_a_notebook(tmp_path, monkeypatch):
    def shown(blocks):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(block) for block in blocks])
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        return {
            kind: data
            for output in notebook.cells[-1].outputs
            for kind, data in output.get("data", {}).items()
        }

    monkeypatch.setenv("AXIOM_HOME", str(tmp_path / ".axiom"))
    before, after = map(shown, sessions((ROOT / "README.md").read_text().partition("## React to events")[2]))
    assert "application/vnd.jupyter.widget-view+json" in before
    assert "order.paid" in after["text/html"]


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


def test_every_file_that_a_page_names_in_the_source_exists():
    folders = "|".join(each.name for each in (ROOT / "axiom_nb").iterdir() if each.is_dir())
    named = {
        path
        for page in PAGES
        for path in re.findall(rf"`((?:{folders})/[\w/]+\.(?:py|sql))`", page.read_text())
    }
    assert "engine/core.py" in named
    assert [
        path for path in named if not any((ROOT / top / path).exists() for top in ("axiom_nb", "tests"))
    ] == []
