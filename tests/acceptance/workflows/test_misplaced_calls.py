"""Calls on `ax` that would hang or repeat inside the engine's own work."""

import nbformat
import pytest

import axiom_nb


def ended(ax, body):
    return ax.start(ax.workflow(name="flow")(body), subject="case").wait(60)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda ax: ax.emit("told"), "ctx.publish()"),
        (lambda ax: ax.emit_many([{"type": "told"}]), "in an action"),
        (lambda ax: ax.start("flow", subject="case"), "id="),
        (lambda ax: ax.settle(1), "wait for itself"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*only while this process lives")
def test_a_workflow_is_told_what_to_write_instead(ax, call, remedy):
    def body(ctx):
        call(ax)

    assert remedy in ended(ax, body).failure_reason.splitlines()[0]
    assert ax.sql("FROM events WHERE type = 'told'").fetchall() == []


def test_a_workflow_may_emit_and_start_with_an_id(ax):
    @ax.workflow
    def child(ctx):
        pass

    def body(ctx):
        ax.emit("told", id=ctx.run_id)
        ax.start("child", subject="other", id=ctx.run_id)

    assert ended(ax, body).status == "completed"
    assert len(ax.runs(workflow="child")) == 1


def test_an_action_may_settle_another_home_but_not_its_own(ax):
    @ax.action
    def work():
        with axiom_nb.open(":memory:") as other:
            other.settle(60)
        ax.emit("told")
        ax.settle(1)

    def body(ctx):
        work()

    assert "wait for itself" in ended(ax, body).failure_reason
    assert len(ax.sql("FROM events WHERE type = 'told'").fetchall()) == 1


def test_a_scheduled_notebook_that_settles_fails_at_once(ax, tmp_path):
    cell = nbformat.v4.new_code_cell("import axiom_nb; axiom_nb.open().settle(1)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path := tmp_path / "watch.ipynb")
    ax.schedule("watch", "0 0 1 1 *", notebook=path)
    ax.fire("watch")
    ax.settle(60)
    assert "wait for itself" in ax.sql("SELECT detail FROM firings").fetchall()[0][0]
