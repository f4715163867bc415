"""Warnings, wherever a person looks: at a run, a step, a firing or a form."""

import json

import nbformat

from axiom_nb.widgets.schedules import NotebookSchedules
from tests.graphs import act, chain, graph, receive
from tests.schedule_screens import Screen
from tests.widgets import MARKUP, after, follow, page, result, shown, started, tell


def warnings_of(widget, command, **args):
    reply = tell(widget, "within", page=page(widget)["key"], command=command, args=args)
    assert reply["refusal"] is None
    return reply["warnings"]


def test_a_steps_warning_shows_on_its_run_its_node_its_panel_and_the_list(ax):
    ax.action(name="count")(lambda: {"totals": {MARKUP: {1: 2}}})
    ax.action(name="plain")(lambda: {"n": 1})
    run = started(ax, *chain(act("plain"), act("count")))
    [message] = run.warnings
    state = shown(widget := run.widget())
    assert [(w["message"], w["step"], w["visit"]) for w in state["warnings"]] == [(message, "count", 1)]
    assert [node["id"] for node in state["drawing"]["nodes"] if node["warned"]] == ["count"]
    assert after(widget, "select", node="count")["selected"]["visit"]["warnings"] == [message]
    assert after(widget, "select", node="plain")["selected"]["visit"]["warnings"] == []
    assert "Warning: " in repr(widget)
    assert MARKUP not in widget._repr_mimebundle_()["text/html"]
    ax.define(graph(*chain(act("plain"))))
    ax.start("flow", subject="order/2").wait(30)
    assert [row["warnings"] for row in shown(ax.runs().widget())["rows"]] == [0, 1]


def test_a_schedules_form_and_its_firing_both_warn_of_an_input_that_is_never_read(ax, tmp_path):
    cells = [nbformat.v4.new_code_cell("region = 'EU'\nprint(region)")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path := tmp_path / "watch.ipynb")
    ax.schedule("daily", "0 6 * * *", notebook=path)
    screen = Screen(NotebookSchedules(ax, path))
    draft = screen.draft("daily") | {"inputs": [{"name": "regoin", "text": "US"}]}
    [warning] = screen.reply("save", draft=draft, replace=True)["warnings"]
    assert "'regoin'" in warning
    ax.fire("daily")
    ax.settle()
    assert screen.rows()[0]["last_warnings"] == [warning]
    assert follow(ax.dashboard(), "firings", name="daily")["rows"][0]["warnings"] == [warning]


def test_each_form_that_defines_gets_its_own_warnings(ax):
    follow(widget := ax.dashboard(), "workflow")
    text = json.dumps(graph(*chain(receive("opened", "issue.opened"))))
    [warning] = warnings_of(widget, "publish", text=text, base=None)
    assert "workflow 'flow' listens for 'issue.opened'" in warning

    form = follow(widget, "subscription")["form"] | {"on": ["issue.opened"], "start": ["flow"]}
    [warning] = warnings_of(widget, "save", name="issues", form=form, revision=None)
    assert "subscription 'issues' listens for" in warning
    assert warnings_of(widget, "save", name="issues", form=form | {"on": ["placed"]}, revision=1) == []

    follow(widget, "action")
    form = result(widget, "form")["form"]
    form["texts"]["scriptTemplate"] = "echo {{who}}"
    form["inputs"] = [{"name": "who", "type": "string", "required": True, "stored": ""}]
    [warning] = warnings_of(widget, "save", name="work", form=form, revision=None)
    assert "The input is {{inputs.who}}" in warning
