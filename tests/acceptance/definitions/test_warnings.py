"""Warnings are stored with their run, step or firing, since nobody watches a worker."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.jobs import write_notebook

pytestmark = pytest.mark.filterwarnings("default")


def test_each_step_keeps_the_warnings_that_its_action_raised(ax):
    @ax.action
    def check():
        for _ in range(3):
            warnings.warn("Only 3 rows", stacklevel=1)

    @ax.workflow
    def flow(ctx):
        check(), check()
        warnings.warn("An old format", FutureWarning, stacklevel=1)
        ctx.wait_for_event("go")

    run = ax.start(flow, subject="s")
    ax.settle(60)
    run.upgrade()  # The replay raises the workflow's own warning again.
    ax.emit("go", ref="s")
    assert run.wait(60).warnings == ["UserWarning: Only 3 rows", "FutureWarning: An old format"]
    assert ax.sql("SELECT run_id, step, message FROM warnings ORDER BY n").fetchall() == [
        (run.id, "check", "UserWarning: Only 3 rows"),
        (run.id, "check#2", "UserWarning: Only 3 rows"),
        (run.id, None, "FutureWarning: An old format"),
    ]
    assert run.steps["check#2"].warnings == ["UserWarning: Only 3 rows"]
    fork = run.fork("go")
    ax.settle(60)
    assert fork.steps["check"].warnings == ["UserWarning: Only 3 rows"]


def test_warnings_are_bounded_masked_and_subject_to_filters(ax):
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    warnings.filterwarnings("ignore", "Noise")

    @ax.action
    def check():
        warnings.warn("Noise", stacklevel=1)
        for n in range(1000):
            warnings.warn(f"{n} hunter2-hunter2", stacklevel=1)
        return "hunter2-hunter2"

    ax.workflow(name="flow")(lambda ctx: check() and None)
    found = ax.start("flow", subject="s").wait(60).warnings
    assert found == [*(f"UserWarning: {n} ***" for n in range(20)), found[-1]]
    assert "The output held a secret" in found[-1]


def test_a_trigger_notebooks_warning_is_stored_with_its_firing(ax, tmp_path):
    ax.schedule(
        "poll",
        "0 9 * * *",
        notebook=write_notebook(tmp_path / "n.ipynb", "import warnings; warnings.warn('Slow')"),
    )
    ax.fire("poll")
    ax.settle(120)
    found = ax.sql(
        "SELECT message FROM warnings JOIN firings USING (schedule, due_at) WHERE schedule = 'poll'"
    )
    assert "Slow" in found.fetchone()[0]


def in_a_thread(call):
    (thread := threading.Thread(target=call, args=["a"])).start()
    thread.join()


@pytest.mark.parametrize("how", ["thread", "own pool", "shared pool"])
def test_an_action_called_from_a_workflows_thread_warns_each_run(ax, how):
    shared = ThreadPoolExecutor(1)
    send = ax.action(name="send")(lambda who: who)

    @ax.workflow
    def mail(ctx):
        if how == "thread":
            in_a_thread(send)
        else:
            list((shared if how == "shared pool" else ThreadPoolExecutor(2)).map(send, ["a", "b"]))

    for subject in "ab":
        [warning] = ax.start(mail, subject=subject).wait(60).warnings
        assert "'send'" in warning and "may repeat" in warning and "ctx.start.execute" in warning
    assert shared.submit(send, "by hand").result() == "by hand"
    assert len(ax.sql("FROM warnings")) == 2


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("charge", lambda ctx, who: ctx.execute("charge", {"who": who})),
        ("paid", lambda ctx, who: ctx.publish("paid", {"who": who})),
        ("ask", lambda ctx, who: ctx.start.ask(f"Pay {who}?")),
        ("reply", lambda ctx, who: ctx.start.wait_for_event("reply", match={"who": who})),
    ],
)
def test_a_replayed_step_whose_inputs_differ_leaves_a_warning(ax, name, step):
    ax.action(name="charge")(lambda who: who)

    def define(who):
        ax.workflow(name="flow")(lambda ctx: [step(ctx, who), ctx.wait_for_event("go")])

    define("ann")
    run = ax.start("flow", subject="s")
    ax.settle(60)
    run.upgrade()
    ax.settle(60)
    assert run.warnings == []
    define("bob")
    run.upgrade()
    ax.emit("go", ref="s")
    [warning] = run.wait(60).steps[name].warnings
    assert f"The step {name!r} was recorded with other inputs" in warning


def test_a_misspelt_input_of_an_action_or_a_workflow_warns(ax):
    @ax.action
    def mail(region="EU"):
        pass

    @ax.workflow
    def flow(ctx, dry_run=False):
        ctx.execute(mail, {"regoin": "US", "unrelated": 1})

    first, second = ax.start(flow, subject="s", inputs={"dryrn": True, "other": 1}).wait(60).warnings
    assert "'dryrn'" in first and "'dry_run' kept its default" in first
    assert "'regoin'" in second and "'region' kept its default" in second


def test_an_event_of_an_exact_workflow_says_what_it_converts(ax):
    ax.workflow(name="flow", values="exact")(lambda ctx: ctx.publish("found", {"ids": {1}}) and None)
    [warning] = ax.start("flow", subject="s").wait(60).warnings
    assert "at ['ids'] was a set, and came back as a list" in warning


def test_a_notebook_that_differs_from_its_file_says_so_and_an_upgrade_takes_the_file(ax, tmp_path):
    def stale():
        return [each.name for each in ax.definitions() if each.stale]

    path = write_notebook(tmp_path / "n.ipynb", "1 / 0")
    ax.notebook_action("job", path, retry=1, environment={"A": "1"})
    ax.schedule("nightly", "0 3 * * *", notebook=path)
    ax.workflow(name="flow")(lambda ctx: ctx.execute("job"))
    run = ax.start("flow", subject="s").wait(120)
    assert "has changed" not in run.failure_reason and stale() == []

    write_notebook(path, "import axiom_nb, os; axiom_nb.output(a=os.environ['A'])")
    ax.fire("nightly")
    ax.settle(120)
    assert stale() == ["job", "nightly"]
    assert "the file has changed since" in ax.sql("SELECT detail FROM firings").fetchone()[0]
    assert "run.retry(upgrade=True) takes the file" in run.retry().wait(120).steps["job"].error["message"]
    assert run.retry(upgrade=True).wait(120).context["a"] == "1"
    assert (stale(), run.warnings) == (["nightly"], [])

    write_notebook(path, "a = 2")
    assert "What ran is the stored copy of n.ipynb" in ax.start("flow", subject="s").wait(120).warnings[0]
