"""Which run an id stands for, which key a step has, what a fork reuses, and what a workflow is given."""

import datetime as dt

import pytest

import axiom_nb
from axiom_nb import current_step
from tests.graphs import act, chain, graph, task


def define(ax, kind, *actions):
    if kind == "graph":
        ax.define(graph(*chain(*map(act, actions))))
    else:
        ax.workflow(name="flow")(lambda ctx: [ctx.execute(action) for action in actions])


@pytest.mark.parametrize("kind", ["graph", "function"])
def test_a_retry_keeps_the_idempotency_key_and_a_fork_gets_a_new_one(ax, kind):
    keys = []

    @ax.action
    def pay():
        keys.append(current_step().idempotency_key)
        raise TimeoutError

    define(ax, kind, "pay")
    run = ax.start("flow", subject="s").wait(60).retry().wait(60)
    ax.close()
    with axiom_nb.open(ax.home) as ax:
        ax.action(pay)
        define(ax, kind, "pay")
        ax.run(run.id).retry().wait(60).fork("pay").wait(60)
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_a_retry_gets_a_new_key_only_when_the_inputs_differ(ax):
    keys = []

    @ax.action(values="exact")
    def pay(amount, payees):
        keys.append(current_step().idempotency_key)
        raise TimeoutError

    def flow(amount, *payees):
        # Equal objects whose pickles differ, as a set's do from one process to the next.
        ax.workflow(name="flow")(lambda ctx: pay(amount, payees=type("Payees", (set,), {})(payees)))

    flow(5, 0, 8)
    run = ax.start("flow", subject="s").wait(60)
    for inputs in [(5, 8, 0), (6, 0, 8)]:
        flow(*inputs)
        run.retry(upgrade=True).wait(60)
    assert keys[0] == keys[1] != keys[2]


def test_a_later_visit_to_a_retried_node_has_a_key_of_its_own(ax):
    keys = []

    @ax.action
    def pay():
        keys.append(current_step().idempotency_key)
        assert len(keys) > 1
        return {"again": len(keys) < 3}

    loop = {"source": "pay", "target": "pay", "condition": "context.again"}
    ax.define(graph(act("pay"), "start pay", loop, {"source": "pay", "target": "end", "isDefault": True}))
    assert ax.start("flow", subject="s").wait(60).retry().wait(60).status == "completed"
    assert keys[0] == keys[1] != keys[2]


def test_an_id_belongs_to_one_workflow_and_warns_of_another_subject(ax):
    for name in "ab":
        ax.workflow(name=name)(lambda ctx: None)
    run = ax.start("a", subject="s", id="k")
    with pytest.raises(axiom_nb.Conflict, match=f"'k' has started the run {run.id} of 'a'"):
        ax.start("b", subject="s", id="k")
    with pytest.warns(axiom_nb.AxiomWarning, match="already started a run on 's'.* none was started on 't'"):
        assert ax.start("a", subject="t", id="k") == run
    assert len(ax.runs()) == 1


@pytest.mark.parametrize("kind", ["graph", "function"])
@pytest.mark.parametrize(("at", "again"), [("flaky", ["flaky", "last"]), ("last", ["last"])])
def test_a_fork_passes_over_the_failure_that_a_retry_mended(ax, kind, at, again):
    calls = []

    def work():
        calls.append(current_step().step)
        assert calls != ["first", "flaky"]

    for name in ("first", "flaky", "last"):
        ax.action(name=name)(work)
    define(ax, kind, "first", "flaky", "last")
    run = ax.start("flow", subject="s").wait(60).retry().wait(60)
    assert run.fork(at).wait(60).status == "completed"
    assert calls == ["first", "flaky", "flaky", "last", *again]


def test_a_fork_passes_over_a_task_that_expired_before_a_retry(ax, clock):
    ax.action(name="last")(lambda: None)
    ax.define(graph(*chain(task("check", timeout="PT1H"), act("last"))))
    run = ax.start("flow", subject="s")
    clock.advance("PT2H")
    run.retry()
    ax.inbox()[0].complete()
    assert run.wait(60).fork("last").wait(60).status == "completed"


def test_a_workflows_parameters_take_the_runs_inputs_on_every_pass(ax):
    @ax.workflow
    def report(ctx, day: dt.date, region="EU", *, most: int = 3, **rest):
        ctx.wait_for_event("go")
        return {"used": f"{day:%d %B} {region} {most + 1} {rest}"}

    run = ax.start(report, subject="s", inputs={"day": "2026-01-02", "region": "US", "Most": "9", "more": 1})
    ax.settle(60)
    run.upgrade()
    ax.emit("go", ref="s")
    assert (run.wait(60).context["used"], run.warnings) == ("02 January US 10 {'more': 1}", [])
    wrong = ax.start(report, subject="s", inputs={"day": "tomorrow"}).wait(60)
    assert "The workflow 'report' cannot take its input 'day'" in wrong.failure_reason
    with pytest.raises(axiom_nb.InvalidInput, match="'report' needs the input 'day'"):
        ax.start(report, subject="s")


def test_a_schedules_inputs_reach_a_workflows_parameters(ax):
    ax.workflow(name="report")(lambda ctx, region="EU": {"used": region})
    ax.schedule("daily", "0 9 * * *", workflow="report", inputs={"region": "US"})
    ax.fire("daily")
    assert ax.runs()[0].wait(60).context["used"] == "US"


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 17 1-7 * */7", [4]),
        ("0 9 15 * */1", [15]),
        ("0 9 */10 * 1-5", [1, 21]),
        ("0 9 15 * 1", [5, 12, 15, 19, 26]),
    ],
)
def test_a_day_must_match_both_fields_if_either_begins_with_a_star(line, days):
    with axiom_nb.open(":memory:", clock=(clock := axiom_nb.testing.ManualClock("2026-01-01T00:00Z"))) as ax:
        ax.schedule("s", line, workflow=ax.workflow(name="flow")(lambda ctx: None))
        clock.advance("P31D")
        assert [day for (day,) in ax.sql("SELECT day(due_at) FROM firings ORDER BY due_at")] == days
