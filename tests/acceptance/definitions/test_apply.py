"""`apply` defines everything that a folder holds, or nothing."""

import json
import shutil
import subprocess
import sys
import warnings

import pytest

import axiom_nb
from axiom_nb import AxiomError, AxiomWarning, DefinitionConflict, InvalidInput
from axiom_nb.sources.settings import NOTEBOOKS
from notebooks.stand_ins.server import Server

NODES = [
    {"id": "start", "type": "start", "config": {}},
    {"id": "greet", "type": "action", "config": {"actionType": "greet"}},
    {"id": "end", "type": "end", "config": {}},
]
EDGES = [{"id": a, "source": a, "target": b} for a, b in [("start", "greet"), ("greet", "end")]]
WORKFLOW = {"id": "w-1", "name": "welcome", "nodes": NODES, "edges": EDGES}
ACTION = {"name": "greet", "executionMode": "script", "scriptTemplate": """echo '{"said": "hello"}'"""}
ROUTE = {"type": "create-workflow", "workflowDefinitionName": "welcome"}
SUBSCRIPTION = {"name": "arrivals", "filterExpression": "event.type == 'guest.came'", "routing": [ROUTE]}
SCHEDULE = {"name": "mornings", "cron": "0 9 * * *", "timezone": "Asia/Kolkata", "workflow": "welcome"}
TRIGGER = {"name": "scan", "cron": "0 0 1 1 *", "notebook": "scan.ipynb", "catchUp": "none", "enabled": False}
SOURCE = {"name": "drops", "description": "Uploads", "type": "folder", "path": "../incoming", "every": None}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def folder(tmp_path):
    """Named so that what refers to the workflow is read before it."""
    files = {
        "a.json": SUBSCRIPTION,
        "b/times.json": [SCHEDULE, TRIGGER],
        "b/c.JSON": ACTION,
        "s.json": SOURCE,
    }
    files |= {"z/z/welcome.json": WORKFLOW, "README.md": "Text", ".ipynb_checkpoints/a.json": "{"}
    for name, content in files.items():
        write(tmp_path / "config" / name, content)
    shutil.copy(NOTEBOOKS / "folder.ipynb", tmp_path / "config" / "b" / "scan.ipynb")
    (tmp_path / "incoming").mkdir()
    return tmp_path / "config"


def changes(applied):
    return {row.name: row.change for row in applied if row.change != "unchanged"}


def test_every_kind_is_defined_in_any_order_and_works(ax, clock, folder):
    assert ", ".join(f"{row.kind} {row.name}" for row in ax.apply(folder) if row.change == "created") == (
        "subscription arrivals, source drops, action greet, schedule mornings, schedule scan, workflow w-1"
    )
    ax.emit("guest.came", ref="guest/1")
    clock.advance("PT3H30M")
    ax.settle(60)
    assert [(run.status, run.context["said"]) for run in ax.runs()] == [("completed", "hello")] * 2
    scan = ax.sql("select notebook, enabled, catch_up from schedules where name = 'scan'").fetchall()
    assert scan == [(str(folder / "b" / "scan.ipynb"), False, "none")]
    assert ax.sql("select settings->>'path' from sources").fetchall() == [(str(folder.parent / "incoming"),)]


def test_applying_again_changes_only_what_changed_and_keeps_pauses_and_cursors(ax, folder):
    ax.apply(folder)
    ax.pause("arrivals")
    (folder.parent / "incoming" / "unseen.csv").write_text("1")
    cursors = ax.sql("from cursors").fetchall()
    assert changes(ax.apply(folder, folder / "a.json")) == {}
    (folder / "b" / "c.JSON").unlink()
    write(folder / "moved.json", ACTION | {"timeoutSeconds": 5})
    write(folder / "s.json", SOURCE | {"quiet": 1})
    with warnings.catch_warnings(action="error", category=AxiomWarning):
        assert changes(ax.apply(folder)) == {"greet": "updated", "drops": "updated"}
    assert ax.sql("from cursors").fetchall() == cursors
    assert {each.name for each in ax.definitions() if each.paused} == {"arrivals", "scan"}
    (folder / "s.json").unlink()
    with pytest.warns(AxiomWarning, match="The source 'drops' is no longer in .*s.json"):
        ax.apply(folder)


def test_one_bad_file_keeps_everything_as_it_was_and_is_named(ax, folder):
    ax.apply(folder / "z")
    write(folder / "z" / "z" / "welcome.json", WORKFLOW | {"description": "Changed"})
    before = ax.definitions()
    for content, message in [
        ('{"name": ', "is not JSON: .* line 1"),
        ({"name": "what"}, "This is not a definition"),
        ([ACTION | {"name": "other"}, 7], "This is not a definition"),
        (WORKFLOW | {"id": "other", "name": "other", "edges": []}, "start"),
        (WORKFLOW | {"id": "other"}, "the workflow 'welcome' is in .*welcome.json too"),
        (ACTION, "the action 'greet' is in .*c.JSON too"),
        (ACTION | {"name": "other", "executionMode": "lisp"}, "executionMode 'lisp'"),
        (SUBSCRIPTION | {"name": "other", "filterExpression": "event.type =="}, "event.type =="),
        (SCHEDULE | {"name": "other", "workflow": "welcom"}, "no workflow 'welcom'. Did you mean 'welcome'"),
        (SCHEDULE | {"name": "other", "cron": "0 0 31 2 *"}, "never"),
        (SCHEDULE | {"name": "other", "timezon": "UTC"}, "Did you mean 'timezone'"),
        (TRIGGER | {"name": "other", "notebook": "gone.ipynb"}, "gone.ipynb"),
        (SOURCE | {"name": "other", "patern": "*"}, "Did you mean 'pattern'"),
        (SOURCE | {"name": "other", "enabled": "no"}, "true or false"),
    ]:
        write(folder / "zz" / "bad.json", content)
        with pytest.raises(InvalidInput, match=f"(?s)^Nothing was applied.*bad.json.*{message}"):
            ax.apply(folder)
    write(folder / "zz" / "bad.json", SOURCE | {"name": "mornings"})
    with pytest.raises(AxiomError, match="'mornings' is the name of a source"):
        ax.apply(folder)
    with pytest.raises(InvalidInput, match="missing cannot be read"):
        ax.apply(folder / "z", folder / "missing")
    assert ax.definitions() == before


def test_what_a_notebook_defined_is_replaced_only_when_asked(ax, folder):
    ax.script_action("greet", "true")
    with pytest.raises(DefinitionConflict, match="replace=True"):
        ax.apply(folder)
    assert {each.name for each in ax.definitions()} == {"dispatch", "greet"}
    assert changes(ax.apply(folder, replace=True))["greet"] == "updated"


def test_a_value_of_any_type_is_taken_or_refused_clearly(home, folder):
    with axiom_nb.open(home, execute=False) as ax, Server() as server:
        ax.apply(folder)
        github = {
            "name": "gh",
            "type": "github",
            "repositories": ["a/b"],
            "secret": "T",
            "since": "2026-01-01",
        }
        github |= {"watch": ["issues"], "overlap": 60, "timeout": 60, "webhookSecret": "W", "every": None}
        query = {"name": "q", "type": "query", "query": "SELECT 1 AS id", "key": "id", "ref": "id"}
        trigger = TRIGGER | {"name": "t", "inputs": {}, "timeout": 5, "kernel": "k", "environment": {}}
        refused = 0
        for document in (SCHEDULE | {"subject": "s"}, trigger, github, query | {"database": None}):
            fixed = {"baseUrl": server.url} if document is github else {}
            for key, value in ((key, value) for key in document for value in ([[]], {"a": 1}, -1, "\0")):
                write(path := folder / "b" / "odd.json", document | {key: value} | fixed)
                try:
                    ax.apply(path, replace=True)
                except AxiomError:
                    refused += 1
        assert refused > 90


def test_the_command_lists_what_it_did_or_every_fault(home, folder):
    command = [sys.executable, "-m", "axiom_nb.cli", "apply", "config", "--home", home, "--json"]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)[0] == {
        "kind": "subscription",
        "name": "arrivals",
        "revision": 1,
        "change": "created",
        "file": str(folder / "a.json"),
    }
    write(folder / "one.json", "{")
    write(folder / "two.json", {})
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)
    first, one, two = done.stderr.splitlines()
    assert (done.returncode, done.stdout, first) == (1, "", "Error: Nothing was applied.")
    assert ("one.json is not JSON" in one, "two.json: This is not" in two) == (True, True)


@pytest.mark.parametrize("path", ["~nobody-at-all/x", "a\0b", "\ud800"], ids=["user", "nul", "surrogate"])
def test_what_is_no_path_is_refused_wherever_one_is_taken(ax, path):
    for take in (
        *(ax.apply, ax.define, ax.define_action, ax.backup, ax.emit_many, axiom_nb.File, axiom_nb.open),
        lambda path: ax.source("folder", path=path),
        lambda path: ax.notebook_action("report", path),
    ):
        with pytest.raises(InvalidInput, match=r"not a path|not known here|lone surrogate"):
            take(path)
