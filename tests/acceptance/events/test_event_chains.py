"""However work causes more work, a loop ends at the limit `event_chain`."""

import shutil
import sys

import pytest

import axiom_nb
from tests.jobs import write_notebook

LIMIT = 3
OPEN = "import axiom_nb\nax = axiom_nb.open()"
TRIGGER = "with ax.trigger('loop') as t:\n    t.emit('changed', ref='x')"


@pytest.fixture
def ax(home, clock, new_home):
    shutil.copytree(new_home, home)
    (home / "settings.toml").write_text(f"[limits]\nevent_chain = {LIMIT}\n")
    with axiom_nb.open(home, clock=clock) as ax:
        yield ax


def loop(ax, action="again"):
    @ax.workflow(on="changed", if_active="queue")
    def flow(ctx):
        ctx.execute(action)

    ax.emit("changed", ref="x")


def assert_ends_at_the_limit(ax, workflow="flow"):
    ax.settle(120)
    last, *earlier = ax.runs(workflow=workflow)
    assert [run.status for run in earlier] == ["completed"] * LIMIT
    assert f"event_chain = {LIMIT}" in last.failure_reason


def by_emit(ax):
    ax.emit("changed", ref="x")


def by_emit_many(ax):
    ax.emit_many([{"type": "changed", "ref": "x"}])


def by_file(ax):
    (path := axiom_nb.current_step().folder / "events.csv").write_text("type,ref\nchanged,x\n")
    ax.emit_many(path)


def by_trigger(ax):
    with ax.trigger("loop") as t:
        t.emit("changed", ref="x")


def by_start(ax):
    ax.start("flow", subject=axiom_nb.current_step().run_id)


@pytest.mark.parametrize("cause", [by_emit, by_emit_many, by_file, by_trigger, by_start])
def test_a_loop_through_a_python_action_ends(ax, cause):
    ax.action(name="again")(lambda: cause(ax))
    loop(ax)
    assert_ends_at_the_limit(ax)


def test_a_loop_through_an_async_action_ends(ax):
    @ax.action
    async def again():
        ax.emit("changed", ref="x")

    loop(ax)
    assert_ends_at_the_limit(ax)


def test_a_loop_through_a_script_ends(ax):
    ax.script_action("again", f"'{sys.executable}' -m axiom_nb.cli emit changed --ref x")
    loop(ax)
    assert_ends_at_the_limit(ax)


def test_a_loop_through_a_notebook_ends(ax, tmp_path):
    ax.notebook_action("again", write_notebook(tmp_path / "again.ipynb", OPEN, "ax.emit('changed', ref='x')"))
    loop(ax)
    assert_ends_at_the_limit(ax)


@pytest.mark.parametrize("call", ["emit", "start"])
def test_a_loop_through_a_workflows_own_calls_ends(ax, call):
    @ax.workflow(on="changed", if_active="queue")
    def flow(ctx):
        if call == "emit":
            ax.emit("changed", ref="x", id=ctx.run_id)
        else:
            ax.start("flow", subject=ctx.run_id, id=ctx.run_id)

    ax.emit("changed", ref="x")
    assert_ends_at_the_limit(ax)


def test_a_trigger_that_is_refused_keeps_its_cursor(ax):
    @ax.action
    def again():
        with ax.trigger("loop") as t:
            t.cursor = (t.cursor or 0) + 1
            t.emit("changed", ref="x")

    loop(ax)
    assert_ends_at_the_limit(ax)
    with ax.trigger("loop") as t:
        assert t.cursor == LIMIT


def test_time_passing_begins_a_new_chain(ax, clock):
    ax.action(name="again")(lambda: by_emit(ax))

    @ax.workflow(on="changed", if_active="queue")
    def flow(ctx):
        ctx.sleep("PT1H")
        ctx.execute("again")

    ax.emit("changed", ref="x")
    clock.advance("PT10H")
    assert len(ax.runs(status="completed")) == 10


def test_a_schedule_that_fires_itself_ends(ax):
    ax.action(name="again")(lambda: ax.fire("yearly"))
    ax.schedule("yearly", "0 0 1 1 *", workflow=ax.workflow(name="flow")(lambda ctx: ctx.execute("again")))
    ax.fire("yearly")
    assert_ends_at_the_limit(ax)


def test_a_loop_through_a_trigger_notebook_ends(ax, tmp_path):
    ax.schedule("yearly", "0 0 1 1 *", notebook=write_notebook(tmp_path / "watch.ipynb", OPEN, TRIGGER))
    ax.action(name="again")(lambda: ax.fire("yearly"))
    loop(ax)
    ax.settle(120)
    first, second = ax.sql("SELECT outcome, detail FROM firings ORDER BY due_at")
    assert first[0] == "completed" and f"event_chain = {LIMIT}" in second[1]


REMEDIES = {
    "emit": lambda ax, failed: by_emit(ax),
    "retry": lambda ax, failed: ax.run(failed).retry(),
    "fork": lambda ax, failed: ax.run(failed).fork("fail"),
    "fire": lambda ax, failed: ax.fire("yearly"),
    "backfill": lambda ax, failed: ax.backfill("yearly", "2026-01-01", "2026-01-01"),
}


@pytest.mark.parametrize("remedy", REMEDIES)
def test_a_notice_that_tries_a_failed_run_again_gives_up(ax, remedy):
    tries = []

    @ax.action
    def fail():
        tries.append(None)
        raise OSError("It never works.")

    ax.action(name="mend")(lambda failed: REMEDIES[remedy](ax, failed) and None)

    @ax.workflow(on="axiom.run.failed")
    def notice(ctx):
        ctx.execute("mend", {"failed": ctx.event.payload["runId"]})

    loop(ax, "fail")
    ax.schedule("yearly", "0 0 1 1 *", workflow="flow")
    assert_ends_at_the_limit(ax, "notice")
    assert len(tries) == LIMIT + 1
