"""`apply` takes Python files and notebooks, and can show or prune its changes."""

import json
import subprocess
import sys

import nbformat
import pytest

import axiom_nb
from axiom_nb import AxiomWarning, InvalidInput

FLOWS = """\
import dataclasses
from pathlib import Path

import axiom_nb

ax = axiom_nb.open("the-wrong-home")
print("This is not part of the output.")


@ax.action
def price(count: int):
    return dataclasses.asdict(total(count))


@ax.workflow(on="ordered")
def order(ctx):
    return price(3)


@dataclasses.dataclass
class Total:
    total: int


def total(count):
    return Total(count * RATE)


RATE = 2
INPUTS = {"where": str(ax.home), "file": axiom_nb.File(__file__)}
ax.schedule("notes", "0 9 * * *", workflow="note", inputs=INPUTS)

if __name__ == "__main__":
    ax.start(order, subject="by-hand")
"""
NOTE = {
    "id": "note",
    "name": "note",
    "nodes": [{"id": "start", "type": "start"}, {"id": "end", "type": "end"}],
    "edges": [{"id": "only", "source": "start", "target": "end"}],
}
HEAD = "import axiom_nb\nax = axiom_nb.open()\n"


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "flows.py").write_text(FLOWS)
    (folder / "note.json").write_text(json.dumps(NOTE))
    return folder


def changes(applied):
    return {f"{row['kind']} {row['name']}": row["change"] for row in applied if row["change"] != "unchanged"}


def defined(ax):
    return {f"{row.kind} {row.name}": row.revision for row in ax.definitions() if row.name != "dispatch"}


def test_a_script_is_defined_in_the_named_home_and_runs_without_its_file(ax, clock, home, project):
    command = [sys.executable, "-m", "axiom_nb.cli", "apply", ".", "flows.py", "--home", home, "--json"]
    printed = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True).stdout
    names = ["workflow note", "action price", "workflow order", "subscription order", "schedule notes"]
    assert changes(json.loads(printed)) == dict.fromkeys(names, "created")
    assert sorted(path.name for path in project.iterdir()) == ["flows.py", "note.json"]
    assert changes(ax.apply(project, project / "flows.py")) == {}
    assert not ax.runs()

    (project / "flows.py").unlink()
    ax.emit("ordered", ref="order/1")
    assert ax.runs()[0].wait(60).context["total"] == 6
    clock.advance("PT9H")
    inputs = ax.runs(workflow="note")[0].inputs
    assert (inputs["where"], inputs["file"].path.read_text()) == (str(home), FLOWS)


def test_a_dry_run_lists_what_applying_then_does_and_prune_removes_only_what_left(ax, project):
    ax.script_action("from-elsewhere", "true")
    ax.apply(project, script := project / "flows.py")
    before = defined(ax)
    # The script is in this folder, but it is not run, so nothing is known to have left it.
    assert changes(ax.apply(project, prune=True)) == {}

    script.write_text(
        FLOWS.replace("RATE = 2", "RATE = 5").replace('(on="ordered")', "").split("ax.sched")[0]
    )
    expected = {"action price": "updated", "subscription order": "removed", "schedule notes": "removed"}
    assert changes(ax.apply(project, script, dry_run=True, prune=True)) == expected
    assert defined(ax) == before
    assert changes(ax.apply(project, script, prune=True)) == expected
    assert defined(ax) == {
        "workflow note": 1,
        "workflow order": 1,
        "action price": 2,
        "action from-elsewhere": 1,
    }

    script.unlink()
    with pytest.warns(AxiomWarning, match="is no longer in .*flows.py"):
        assert changes(ax.apply(project)) == {}
    ax.apply(project, prune=True)
    assert defined(ax) == {"workflow note": 1, "action from-elsewhere": 1}


def test_a_definition_that_moved_to_another_file_is_not_pruned_with_the_first(ax, project):
    ax.apply(first := project / "note.json")
    (second := project / "other.json").write_text(json.dumps(NOTE))
    first.write_text("[]")
    ax.apply(first, second)
    assert changes(ax.apply(first, prune=True)) == {}
    assert changes(ax.apply(second, prune=True)) == {}


def test_a_workflow_that_a_file_still_names_is_not_pruned(ax, project):
    (project / "times.json").write_text(json.dumps({"name": "t", "cron": "0 9 * * *", "workflow": "note"}))
    ax.apply(project)
    (project / "note.json").unlink()
    with pytest.raises(InvalidInput, match="There is no workflow 'note'"):
        ax.apply(project, prune=True)
    assert defined(ax) == {"workflow note": 1, "schedule t": 1}


def test_one_failing_file_applies_nothing_and_each_fault_is_named(ax, project):
    faulty = {
        "raises.py": "ax.script_action('early', 'true')\n1 / 0",
        "emits.py": "ax.emit('oops')",
        "computed.py": "import threading\nL = threading.Lock()\n@ax.action\ndef f():\n    return L.locked()",
        "exits.py": "import os\nos._exit(3)",
    }
    for name, text in faulty.items():
        (project / name).write_text(HEAD + text)
    with pytest.raises(InvalidInput) as raised:
        ax.apply(project, *(project / name for name in [*faulty, "absent.py"]))
    for words in [
        "raises.py: Line 4: ZeroDivisionError",
        "emits.py: Line 3: Conflict: A file that is applied may only define things",
        "computed.py: The action 'f' cannot be stored.",
        "exits.py: Its process ended early, with the code 3.",
        "absent.py cannot be read",
    ]:
        assert words in str(raised.value)
    assert defined(ax) == {} and not ax.sql("FROM events")


def test_a_notebook_may_import_a_script_that_is_applied_with_it(tmp_path):
    (tmp_path / "steps.py").write_text(HEAD + "@ax.action\ndef double(x):\n    return {'y': 2 * x}")
    cells = [
        "%config InteractiveShell.cache_size = 0\nfrom steps import ax, double",
        "@ax.workflow\ndef twice(ctx):\n    return double(21)",
        "ax.start(twice, subject='tried')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.cells[-1].metadata["tags"] = ["skip-execution"]
    nbformat.write(notebook, tmp_path / "flow.ipynb")
    with axiom_nb.open(tmp_path / "home") as ax:
        applied = ax.apply(tmp_path / "flow.ipynb", tmp_path / "steps.py")
        files = {row.name: row.file for row in applied}
        assert files == {"twice": str(tmp_path / "flow.ipynb"), "double": str(tmp_path / "steps.py")}
        assert ax.start("twice", subject="real").wait(60).context["y"] == 42


def test_a_dry_run_makes_no_home(project):
    command = [sys.executable, "-m", "axiom_nb.cli", "apply", ".", "--dry-run", "--home", "new"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    assert "created" in done.stdout and "Nothing was changed" in done.stderr
    assert not (project / "new").exists()


def test_applying_again_keeps_a_sources_cursor_a_notices_secret_and_a_notebook_workflow(ax, project):
    (project / "drop").mkdir()
    nbformat.write(nbformat.v4.new_notebook(), project / "report.ipynb")
    lines = [
        "ax.source('folder', path='drop', every=None)",
        "ax.notify('team', 'json://127.0.0.1:9/token', on='failed')",
        "ax.notebook_workflow('report', 'report.ipynb', on='asked')",
    ]
    (script := project / "watch.py").write_text(HEAD + "\n".join(lines))
    assert {"source folder", "notice team", "workflow report"} < set(changes(ax.apply(script)))
    before = ax.sql("FROM cursors").records()
    (project / "drop" / "new.csv").write_text("It arrived between two deploys.")
    assert changes(ax.apply(script, prune=True)) == {}
    assert before and ax.sql("FROM cursors").records() == before
    [name] = ax.secrets.names()
    [(address,)] = ax.sql("SELECT content->>'address' FROM revisions WHERE kind = 'notice'")
    assert address == f"${{secret:{name}}}"
