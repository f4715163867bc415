"""Child runs: `ctx.call`, and the `workflow` node of a graph."""

import subprocess
import sys

import nbformat
import pytest

import axiom_nb
from axiom_nb import InvalidWorkflow, RunBlocked, StepFailed
from tests.graphs import act, chain, end, graph, node, on_error, on_timeout, receive, region


def call(id, workflow, **config):
    return node(id, "workflow", workflow=workflow, **config)


def settled(ax, run):
    ax.settle()
    return run


@pytest.fixture
def flaky(ax, tmp_path):
    """The workflow `job` notes its name in a file, waits if asked to, and fails while another file exists."""
    log, broken = str(tmp_path / "log"), str(tmp_path / "broken")

    @ax.action
    def note(name):
        with open(log, "a") as file:
            file.write(name)

    @ax.action
    def check(name):
        import os

        if name == "b" and os.path.exists(broken):
            raise ValueError("no data")

    @ax.workflow
    def job(ctx, name, waits=False):
        note(name)
        if waits:
            ctx.wait_for_event("go", scope="any")
        check(name)
        return {"done": name}

    (tmp_path / "broken").touch()
    return tmp_path


def test_a_call_returns_the_final_context_of_a_function_or_a_graph(ax):
    @ax.action
    def double(x):
        return {"y": 2 * x}

    @ax.workflow
    def inner(ctx, x):
        return double(x)

    ax.define(graph(*chain(act("double", inputs={"x": "context.x"}))))

    @ax.workflow(priority=3)
    def outer(ctx):
        first = ctx.call(inner, {"x": 1})
        return {"y": ctx.call("flow", {"x": first["y"]}, subject="other")["y"]}

    run = ax.start(outer, subject="s").wait(30)
    assert run.context["y"] == 4
    assert [(c.workflow, c.subject, c.parent, c.priority) for c in run.children] == [
        ("inner", "s/inner", run, 3),
        ("flow", "other", run, 3),
    ]
    assert run.parent is None
    linked = "SELECT id FROM steps s JOIN runs ON id = child_run_id AND parent_id = run_id ORDER BY s.n"
    assert [id for (id,) in ax.sql(linked)] == [child.id for child in run.children]
    fork = run.children[0].fork("double").wait(30)
    assert (fork.status, fork.parent, len(run.children)) == ("completed", None, 2)


def test_a_retry_of_the_parent_resumes_each_child_where_it_stopped(ax, clock, flaky):
    @ax.workflow
    def outer(ctx):
        done = ctx.call("job", {"name": "a"})
        waiting = ctx.start.call("job", {"name": "c", "waits": True})
        ctx.sleep(1)
        return {"all": [done["done"], ctx.call("job", {"name": "b"})["done"], waiting.result()["done"]]}

    run = settled(ax, ax.start(outer, subject="s"))
    clock.advance(1)
    children = run.wait(30).children
    assert [child.status for child in children] == ["completed", "cancelled", "failed"]
    assert run.steps["job#3"].error["type"] == "ChildFailed"
    assert "no data" in run.failure_reason
    (flaky / "broken").unlink()
    settled(ax, run.retry())
    ax.emit("go")
    assert run.wait(30).context["all"] == ["a", "b", "c"]
    assert (flaky / "log").read_text() == "acb"
    assert [child.status for child in children] == ["completed"] * 3
    assert run.children == children


def test_a_child_that_was_retried_by_hand_is_not_run_again(ax, flaky):
    ax.define(graph(*chain(call("sub", "job", inputs={"name": "'b'"}))))
    run = ax.start("flow", subject="s").wait(30)
    (flaky / "broken").unlink()
    run.children[0].retry().wait(30)
    assert (run.retry().wait(30).context["done"], (flaky / "log").read_text()) == ("b", "b")


def test_a_retry_with_upgrade_moves_the_child_to_its_newest_revision(ax):
    ax.workflow(lambda ctx: 1 / 0, name="inner")
    ax.workflow(lambda ctx: {"x": ctx.call("inner")["x"]}, name="outer")
    run = ax.start("outer", subject="s").wait(30)
    ax.workflow(lambda ctx: {"x": 1}, name="inner", replace=True)
    assert run.retry().wait(30).status == "failed"
    assert run.retry(upgrade=True).wait(30).context["x"] == 1
    assert [child.revision for child in run.children] == [2]


def test_cancelling_a_parent_cancels_all_below_it_after_a_restart(ax, home, clock):
    ax.define(graph(*chain(receive("never")), id="leaf", name="leaf"))
    ax.define(graph(*chain(call("down", "leaf")), id="middle", name="middle"))
    ax.define(graph(*chain(call("down", "middle"))))
    id = ax.start("flow", subject="s").id
    ax.close()
    with axiom_nb.open(home, clock=clock) as ax:
        assert {run.subject: run.status for run in ax.runs()} == dict.fromkeys(
            ["s", "s/down", "s/down/down"], "waiting"
        )
        ax.run(id).cancel()
        assert [run.status for run in ax.runs()] == ["cancelled"] * 3


def test_a_cancelled_child_fails_its_step_and_a_timeout_cancels_the_child(ax, clock):
    ax.define(graph(*chain(receive("never")), id="leaf", name="leaf"))
    parts = end("late"), end("lost"), on_timeout("sub", "late"), on_error("sub", "lost", "ChildCancelled")
    ax.define(graph(*chain(call("sub", "leaf", timeout="PT1H")), *parts))
    first, second = (ax.start("flow", subject=ref) for ref in "ab")
    first.children[0].cancel()
    clock.advance("PT1H")
    assert [run.wait(30).steps[-1].name for run in (first, second)] == ["lost", "late"]
    assert "timed out" in second.children[0].failure_reason


def test_each_element_of_a_region_has_a_child_and_the_parent_keeps_its_subject(ax):
    ax.workflow(lambda ctx, x: {"y": x + 1}, name="inner")
    each = chain(call("sub", "inner", inputs={"x": "context.item"}))
    collect = {"contextKey": "ys", "expression": "context.y"}
    last = call("last", "inner", inputs={"x": "9"})
    ax.define(graph(*chain(region("each", *each, forEach="[1, 2]", concurrency=2, collect=collect), last)))
    run = ax.start("flow", subject="s").wait(30)
    assert (run.context["ys"], run.context["y"], run.context["ref"]) == ([2, 3], 10, "s")
    assert [child.subject for child in run.children] == ["s/each/sub/1", "s/each/sub/2", "s/last"]


def test_a_parent_is_blocked_while_its_child_is_missing_or_blocked(ax):
    ax.define(graph(*chain(call("sub", "leaf"))))
    run = ax.start("flow", subject="s")
    assert "no workflow" in run.blocked_reason
    ax.define(graph(*chain(act("absent"), receive("go")), id="leaf", name="leaf"))
    with pytest.raises(RunBlocked, match=r"child run .* is blocked.*absent"):
        run.wait(0)
    ax.action(lambda: None, name="absent")
    assert settled(ax, run).status == "waiting"


def test_recursion_ends_at_the_limit_and_a_busy_subject_fails_the_step(ax):
    ax.define(graph(*chain(call("again", "flow"))))
    assert "child_depth = 20" in ax.start("flow", subject="s").wait(30).failure_reason

    @ax.workflow
    def itself(ctx):
        try:
            ctx.call("itself", subject=ctx.subject.ref)
        except StepFailed as error:
            return {"type": error.type}

    assert ax.start(itself, subject="s").wait(30).context["type"] == "RunAlreadyActive"


def test_a_workflow_node_needs_a_workflow(ax):
    with pytest.raises(InvalidWorkflow, match="MISSING_CHILD_WORKFLOW"):
        ax.define(graph(*chain(call("sub", " "))))


def test_a_backtest_runs_children_and_maps_from_their_recordings(ax):
    @ax.action
    def square(x):
        return x * x

    ax.workflow(lambda ctx: {"all": ctx.map("square", [{"x": 2}, {"x": 3}])}, name="inner")
    ax.workflow(lambda ctx: {"sum": sum(ctx.call("inner")["all"])}, name="outer", on="go")
    ax.emit("go", ref="s")
    ax.settle()
    with ax.backtest("outer") as backtest:
        assert [(each.status, each.runs) for each in backtest.outcomes()] == [("completed", 1)]
        assert backtest.runs(workflow="outer")[0].context["sum"] == 13


def test_a_child_of_a_refreshed_run_ignores_the_cache(ax):
    ax.action(lambda: 1, name="one", cache=True)
    ax.define(graph(*chain(act("one")), id="leaf", name="leaf"))
    ax.define(graph(*chain(call("sub", "leaf"))))
    runs = [ax.start("flow", subject="s", refresh=refresh).wait(30) for refresh in (False, False, True)]
    assert [run.children[0].steps["one"].cached for run in runs] == [False, True, False]


def test_a_notebook_is_a_child_of_a_batch_and_calls_and_maps_in_its_cells(ax, tmp_path):
    cells = [
        "xs = []",
        "import axiom_nb\nctx = axiom_nb.context()",
        "squares = ctx.map('square', [{'x': x} for x in xs])",
        "axiom_nb.output(total=ctx.call('add', {'xs': squares})['total'])",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(notebook, tmp_path / "sums.ipynb")
    ax.notebook_workflow("sums", tmp_path / "sums.ipynb", concurrency=1)
    ax.action(lambda x: x * x, name="square")
    ax.workflow(lambda ctx, xs: {"total": sum(xs)}, name="add")

    @ax.workflow(on="number", batch={"size": 2})
    def outer(ctx):
        return {"total": ctx.call("sums", {"xs": [event.payload["x"] for event in ctx.events]})["total"]}

    ax.emit_many([{"type": "number", "ref": "s", "payload": {"x": x}} for x in (2, 3)])
    run = ax.runs(workflow=outer)[0].wait(150)
    assert (run.failure_reason, run.context.get("total")) == (None, 13)
    assert list(ax.sql("SELECT DISTINCT map FROM steps WHERE map IS NOT NULL")) == [("cell 3/square",)]


def test_stored_source_names_its_child_and_its_errors(ax, home, clock, tmp_path):
    script = f"""
import axiom_nb
ax = axiom_nb.open({str(home)!r}, execute=False)
class Busy(Exception): pass
class VeryBusy(Busy): pass

@ax.action(retry=axiom_nb.Retry(3, on=Busy))
def fetch():
    if (attempt := axiom_nb.current_step().attempt) < 3:
        raise VeryBusy
    return attempt

@ax.workflow
def inner(ctx):
    return {{"attempts": ctx.map(fetch, [{{}}])}}

@ax.workflow
def outer(ctx):
    return {{"attempts": ctx.call(inner)["attempts"]}}
"""
    (tmp_path / "flows.py").write_text(script)
    subprocess.run([sys.executable, "flows.py"], cwd=tmp_path, check=True)
    assert ax.start("outer", subject="s").wait(120).context["attempts"] == [3]
