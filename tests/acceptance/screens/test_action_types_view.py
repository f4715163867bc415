"""Listing and editing action types in the dashboard."""

import json
import sys

import nbformat
import pytest

from tests.graphs import act, chain
from tests.widgets import after, follow, result, send, shown, started

FIELDS = [{"name": "id", "type": "integer", "defaultValue": 2**60 + 1, "label": "Id"}, {"name": "any"}]
RETRY = {"maxAttempts": 4, "delay": "PT0.5S", "backoff": "exponential", "maxDelay": 60, "jitter": True}
COMMON = {
    "name": "work",
    "description": "Two\nlines",
    "inputs": FIELDS,
    "timeoutSeconds": 1.5,
    "retry": RETRY | {"on": ["OSError"], "never": ["requests.HTTPError"]},
    "cache": "PT0.25S",
    "dependsOn": ["data/a, b.csv", "*.txt"],
    "cacheScope": "home",
    "concurrencyKey": "id",
    "rate": "10/minute",
    "concurrency": 2,
    "onCrash": "fail",
    "labels": ["eu"],
    "environment": {"TOKEN": "hunter2"},
    "gate": {"reason": "It costs money", "groups": ["finance"]},
}
MODES = {
    "script": {"scriptTemplate": "echo {{inputs.id}}\n"},
    "http": {
        "url": "https://example.org/{{inputs.id}}",
        "headers": {"A": "b"},
        "query": {"q": 1},
        "body": {},
    },
    "agent": {"promptTemplate": "Say hi", "model": "test", "allowedTools": ["@all"], "maxSteps": 3},
    "issue": {"source": "repo", "comment": "Seen", "addLabels": ["seen"], "ref": "{{inputs.id}}"},
    "notebook": {"path": "work.ipynb", "preload": ["json"], "live": True, "kernel": "python3"},
    "notebook with a report": {
        "path": "work.ipynb",
        "python": sys.executable,
        "fork": False,
        "values": "exact",
        "report": {"title": "Work, {id}", "code": True, "to": ["json://127.0.0.1:1", "json://127.0.0.1:2"]},
    },
}


def draft_of(widget):
    draft = result(widget, "form")
    return {key: draft[key] for key in ("name", "revision", "form")}


def content(ax):
    [(text,)] = ax.sql("select content from revisions where name = 'work' order by revision desc limit 1")
    return json.loads(text)


@pytest.mark.parametrize("mode", MODES)
def test_an_edit_changes_nothing_but_what_was_edited(ax, mode, tmp_path, monkeypatch):
    # A script is the same origin in every folder, and a worker of pytest-xdist is none.
    monkeypatch.setattr(sys.modules["__main__"], "__file__", __file__, raising=False)
    monkeypatch.chdir(tmp_path)
    nbformat.write(nbformat.v4.new_notebook(), "work.ipynb")
    ax.define_action(COMMON | MODES[mode] | {"executionMode": (mode := mode.split()[0])})
    before, widget = content(ax), ax.dashboard("actions")
    assert [(row["mode"], row["inputs"]) for row in shown(widget)["rows"]] == [(mode, "id, any")]
    assert "hunter2" not in json.dumps(follow(widget, "action", name="work"))
    monkeypatch.chdir(tmp_path.parent)
    draft = draft_of(widget)
    draft["form"]["texts"]["description"] = "New"
    draft["form"]["inputs"][0]["required"] = True
    assert after(widget, "save", **draft)["definition"]["revision"] == 2
    assert content(ax) == before | {
        "description": "New",
        "inputs": [FIELDS[0] | {"required": True}, FIELDS[1]],
    }


def test_a_notebook_actions_options_are_set_and_unset_in_its_form(ax, tmp_path):
    nbformat.write(nbformat.v4.new_notebook(), path := tmp_path / "work.ipynb")
    ax.notebook_action("work", path)
    before = content(ax)
    follow(widget := ax.dashboard(), "action", name="work")
    plain, draft = draft_of(widget), draft_of(widget)
    draft["form"]["notebook"] |= {"exact": True, "fork": False, "report": True}
    draft["form"]["texts"]["python"] = sys.executable
    result(widget, "save", **draft)
    report = {"title": None, "code": False, "to": []}
    options = {"values": "exact", "fork": False, "report": report, "interpreter": sys.executable}
    assert content(ax) == before | options
    asked = result(widget, "save", **plain)
    assert asked["questions"] == ["Revision 2 was saved while you were editing."]
    result(widget, "save", **plain, agreed=asked["questions"])
    assert content(ax) == before


def test_a_new_action_type_is_checked_and_unblocks_the_run_that_lacked_it(ax):
    run = started(ax, *chain(act("work")))
    follow(widget := ax.dashboard(), "action")
    draft = draft_of(widget) | {"name": "work"}
    form = draft["form"]
    assert "Fill in “Script”" in send(widget, "save", **draft)["message"]
    form["texts"]["scriptTemplate"] = """echo '{"done": true}'"""
    row = {"name": "key", "type": "any", "required": False, "stored": ""}
    for wrong, cause in [
        ({"others": "{retry: 3}"}, "line 1, column 2"),
        ({"others": "[]"}, "a JSON object"),
        ({"others": '{"headers": {"A": "b"}}'}, "has no setting 'headers'"),
        ({"others": '{"description": "Other"}'}, "a box of its own"),
        ({"texts": form["texts"] | {"timeoutSeconds": "soon"}}, "'soon' is not a duration. Write a length"),
        ({"options": form["options"] | {"concurrency": "2.5"}}, "“At once” takes a whole number"),
        (
            {"options": form["options"] | {"concurrency": "2", "concurrency_key": "id"}, "inputs": [row]},
            "not an input",
        ),
        (
            {"options": form["options"] | {"retry": {"maxAttempts": 2}}, "others": '{"retry": 3}'},
            "of its own",
        ),
        ({"outputs": [row | {"name": ""}]}, "name of each"),
    ]:
        assert cause in send(widget, "save", **draft | {"form": form | wrong})["message"]
    assert run.status == "blocked"
    assert result(widget, "save", **draft) == {"name": "work", "revision": 1, "is_changed": True}
    assert run.wait(30).context["done"] is True
    assert [use["run_id"] for use in after(widget, "pause", paused=True)["uses"]] == [run.id]


def test_a_python_action_shows_its_source_and_is_not_edited(ax):
    @ax.action(retry=2, environment={"TOKEN": "hunter2"})
    def work(amount: float):
        return amount * 2

    function = follow(widget := ax.dashboard(), "action", name="work")["function"]
    assert "return amount * 2" in function["source"]
    assert dict(function["settings"]) == {"environment": "TOKEN", "retry": '{"maxAttempts": 2}'}
    assert "Python function" in send(widget, "save", **draft_of(widget))["message"]
