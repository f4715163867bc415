"""Defining twice, replacing, pausing and removing."""

import subprocess
import sys

import pytest

import axiom_nb
from tests.acceptance.graph_runs import emit, returning, rows, start
from tests.graphs import act, chain, graph, receive


def listed(ax):
    return {(d.kind, d.name): d.revision for d in ax.definitions() if d.name != "dispatch"}


def test_unchanged_content_makes_no_revision(ax):
    def flow(ctx):
        pass

    for _ in range(2):
        ax.define(graph("start end", id="drawn", name="drawn"))
        ax.workflow(flow, on="placed")
    assert listed(ax) == {("workflow", "drawn"): 1, ("workflow", "flow"): 1, ("subscription", "flow"): 1}


def test_what_another_script_defined_is_replaced_only_on_request(ax, home, tmp_path):
    theirs = graph(*chain(receive("theirs")))
    (script := tmp_path / "production.py").write_text(
        f"import axiom_nb\naxiom_nb.open({str(home)!r}).define({theirs!r})"
    )
    subprocess.run([sys.executable, script], check=True)
    assert ax.define(theirs).revision == 1
    with pytest.raises(axiom_nb.DefinitionConflict, match=r"production\.py.*replace=True"):
        ax.define(graph("start end"))
    assert [d.origin for d in ax.definitions() if d.name == "flow"] == [str(script)]
    assert ax.define(graph("start end"), replace=True).revision == 2


def test_a_second_workflow_on_one_event_type_warns_of_a_rename(ax):
    ax.workflow(name="old", on="placed")(lambda ctx: None)
    with pytest.warns(axiom_nb.AxiomWarning, match=r"ax.remove\('old'\)"):
        ax.workflow(name="new", on="placed")(lambda ctx: None)


def test_redefining_a_workflow_replaces_or_drops_its_subscription(ax):
    for on in ("first", "second", None):
        ax.workflow(name="flow", on=on)(lambda ctx: None)
        for type in ("first", "second"):
            emit(ax, type, ref=f"{type} while on {on}")
    assert [run.subject for run in ax.runs()] == ["second while on second", "first while on first"]


def test_a_paused_workflow_starts_nothing_and_its_active_runs_go_on(ax):
    run = start(ax, graph(*chain(receive("go"))))
    ax.subscribe("orders", on="placed", start="flow")
    ax.pause("flow")
    with pytest.raises(axiom_nb.Conflict, match=r"ax.resume\('flow'\)"):
        ax.start("flow", subject="other")
    emit(ax, "placed", ref="other")
    emit(ax, "go")
    assert [(each, each.status) for each in ax.runs()] == [(run, "completed")]
    ax.resume("flow")
    emit(ax, "placed", ref="other")
    assert len(ax.runs()) == 2


def test_a_paused_action_blocks_its_runs_until_it_is_resumed(ax):
    returning(ax, work=1).pause("work")
    run = start(ax, graph(*chain(act("work"))))
    assert "paused" in run.blocked_reason
    ax.resume("work")
    assert run.wait(30).status == "completed"


def test_removing_keeps_history_and_lets_active_runs_finish(ax):
    returning(ax, work=1)
    run = start(ax, graph(*chain(receive("go"), act("work"))))
    for name in ("flow", "work"):
        ax.remove(name)
    emit(ax, "go")
    assert (listed(ax), run.status, rows(ax, "select workflow from runs")) == ({}, "completed", [("flow",)])
    with pytest.raises(axiom_nb.NotFound):
        ax.start("flow", subject="other")


@pytest.mark.parametrize(
    "call",
    [
        lambda ax: ax.start("flwo", subject="case"),
        lambda ax: ax.pause("flwo"),
        lambda ax: ax.subscribe("orders", start="flwo"),
        lambda ax: ax.schedule("daily", "0 0 * * *", workflow="flwo"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(ax, call):
    ax.define(graph("start end"))
    with pytest.raises(axiom_nb.NotFound, match="Did you mean 'flow'"):
        call(ax)
    assert listed(ax) == {("workflow", "flow"): 1}


def test_a_bad_filter_names_the_place_and_changes_nothing(ax):
    with pytest.raises(axiom_nb.ExpressionError, match="column 15"):
        ax.subscribe("orders", filter="event.type == == 'x'", dispatch=True)
    assert listed(ax) == {}
