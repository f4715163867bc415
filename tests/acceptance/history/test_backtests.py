import gc
import itertools
import random
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import nbformat
import pandas
import pytest

import axiom_nb
from tests.graphs import act, chain, default, edge, end, graph, on_timeout, receive, region, task

PERMITS = {
    "type": "concept:name",
    "ref": "case:concept:name",
    "id": "concept:instance",
    "time": "time:timestamp",
    "on": "Confirmation of receipt",
}
START = datetime(2020, 1, 1, tzinfo=UTC)


def event(type, ref="a", hours=0, **payload):
    return {"type": type, "ref": ref, "time": START + timedelta(hours=hours), "payload": payload}


def outcomes(trial):
    return {(row.status, row.step): row.runs for row in trial.outcomes()}


def paths(home):
    return sorted(
        (run.subject, run.status, [(step.name, step.status, step.attempt) for step in run.steps])
        for run in home.runs()
    )


def deadline(timeout):
    return graph(*chain(receive("paid", timeout=timeout)), end("late"), on_timeout("paid", "late"))


def approval(timeout):
    asked = task("check", timeout=timeout, outputs=[{"name": "ok", "type": "boolean", "required": True}])
    return graph(*chain(asked), end("late"), on_timeout("check", "late"))


@pytest.fixture(scope="module")
def shared():
    with axiom_nb.open(":memory:") as ax:
        ax.define(deadline("P1D"))
        yield ax


def test_the_deadline_over_the_permit_log(ax, data):
    permits = data / "permits"
    trial = ax.backtest(permits / "deadline.json", permits / "receipt.csv", until="2013-01-01", **PERMITS)
    assert outcomes(trial) == {("completed", "end"): 1163, ("completed", "late"): 271}
    assert trial.sql("SELECT count(*), year(min(time)) FROM events").fetchall() == [(8577, 2010)]
    assert len(trial.runs(status="completed")) == 1434


def test_a_function_over_the_permit_log_in_any_order(ax, data):
    def checked_in_time(ctx):
        try:
            ctx.wait_for_event("T02 Check confirmation of receipt", timeout="P1D", name="check")
        except axiom_nb.StepTimeout:
            ctx.cancel("late")

    shuffled = pandas.read_csv(data / "permits/receipt.csv").sample(frac=1, random_state=0)
    trial = ax.backtest(checked_in_time, shuffled, until="2013-01-01", **PERMITS)
    assert outcomes(trial) == {("completed", "check"): 1163, ("cancelled", "check"): 271}


def test_the_clock_follows_the_events_and_runs_on_to_until(ax):
    events = [event("paid", "a", 5), event("placed", "a"), event("placed", "b", 2), event("paid", "b", 900)]
    early = ax.backtest(deadline("P1D"), events[:3], on="placed")
    assert outcomes(early) == {("completed", "end"): 1, ("waiting", "paid"): 1}
    assert early.until == START + timedelta(hours=5)
    later = ax.backtest(deadline("P1D"), events, on="placed", until="2020-01-10")
    assert [run.ended_at - START for run in later.runs()] == [timedelta(hours=26), timedelta(hours=5)]
    assert later.sql("SELECT count(*) FROM events").fetchone() == (3,)


def test_the_home_is_untouched(ax):
    performed = []

    @ax.action
    def charge():
        performed.append(1)

    @ax.workflow(on="placed")
    def order(ctx):
        charge()
        ctx.publish("charged")
        ctx.ask("Ship it?")

    def contents():
        views = {name: ax.sql(f"FROM {name}").fetchall() for (name,) in ax.sql("SHOW TABLES")}
        return views, sorted(ax.home.rglob("*"))

    before = contents()
    trial = ax.backtest(order, [event("placed")], stubs={charge: pandas.DataFrame({"a": [1]}), "ask": {}})
    assert trial.runs()[0].status == "completed"
    assert trial.runs()[0].steps[0].output["a"].tolist() == [1]
    assert (contents(), performed) == (before, [])


@pytest.mark.parametrize("style", ["graph", "function"])
def test_a_backtest_of_a_homes_own_events_reproduces_its_paths(ax, clock, style):
    dice = random.Random(1)

    @ax.action(retry=axiom_nb.Retry(max_attempts=2, delay="PT1M"))
    def score():
        luck = random.Random(f"{axiom_nb.current_step().subject} {clock.now()}")
        if luck.random() < 0.4:
            raise ValueError("no luck")
        return {"risky": luck.random() < 0.6}

    def order(ctx):
        if score()["risky"] or ctx.random() < 0.3:
            ctx.ask("Release?", form={"ok": bool}, timeout="PT5H")
        ctx.publish("cleared")
        ctx.wait_for_event("cleared")
        ctx.wait_for_event("paid", timeout="PT9H")

    if style == "function":
        ax.workflow(order, name="flow", on="placed", if_active="queue")
    else:
        risky = [{"name": "risky", "type": "boolean"}]
        check = task("check", timeout="PT5H", outputs=[{"name": "ok", "type": "boolean"}])
        parts = ["start score", edge("score", "check", "context.risky"), default("score", "paid")]
        paid = receive("paid", timeout="PT9H")
        late = [end("late"), on_timeout("paid", "late"), on_timeout("check", "late")]
        ax.define(graph(act("score", outputs=risky), check, paid, *parts, "check paid end", *late))
        ax.subscribe("orders", on="placed", start="flow")
    for _ in range(50):
        ax.emit(dice.choice(["placed", "paid"]), ref=f"order/{dice.randrange(12)}")
        clock.advance(dice.randrange(61, 4000))
        if (inbox := ax.inbox()) and dice.random() < 0.2:
            chosen = dice.choice(inbox)
            chosen.complete({"ok": True}) if dice.random() < 0.7 else chosen.reject("no")
            clock.advance(1)
    real = paths(ax)
    assert len({tuple(steps) for _, _, steps in real}) >= 5
    trial = ax.backtest("flow", ax.sql("FROM events ORDER BY id"), until=clock.now())
    assert paths(trial) == real
    times = "SELECT subject, started_at, ended_at FROM runs ORDER BY ALL"
    assert trial.sql(times).fetchall() == ax.sql(times).fetchall()


def test_results_that_came_after_the_last_event_are_waited_for(home):
    with axiom_nb.open(home) as ax:

        @ax.action(retry=axiom_nb.Retry(max_attempts=2, delay=0.01))
        def table():
            assert axiom_nb.current_step().attempt == 2
            return pandas.DataFrame({"a": [1, 2]})

        @ax.workflow(on="go")
        def flow(ctx):
            return {"total": int(table()["a"].sum())}

        ax.emit_many([{"type": "go", "ref": ref} for ref in "abc"])
        assert {run.wait(20).status for run in ax.runs()} == {"completed"}
        trial = ax.backtest(flow)
        assert paths(trial) == paths(ax)
        assert trial.runs()[0].context["total"] == 3


def test_a_new_timeout_meets_the_answers_at_their_recorded_times(ax, clock):
    ax.define(approval("P3D"))
    ax.subscribe("orders", on="placed", start="flow")
    ax.emit_many([{"type": "placed", "ref": ref} for ref in ("quick", "slow", "never")])
    for hours in (2, 40):
        clock.advance(timedelta(hours=hours))
        ax.inbox()[0].complete({"ok": True}, by="ana")
    clock.advance("P5D")
    shorter, longer = (ax.backtest(approval(timeout), until=clock.now()) for timeout in ("P1D", "P4D"))
    assert outcomes(shorter) == {("completed", "end"): 1, ("completed", "late"): 2}
    assert shorter.sql("SELECT subject, assignee FROM tasks WHERE status = 'completed'").fetchall() == [
        ("quick", "ana")
    ]
    assert outcomes(longer) == {("completed", "end"): 2, ("blocked", "check"): 1}
    assert "what more time would have brought is not known" in longer.runs("blocked")[0].blocked_reason
    assert outcomes(ax.backtest("flow", revision=1)) == {("completed", "end"): 2, ("completed", "late"): 1}


def test_a_step_with_no_stub_and_no_record_blocks_its_run_and_never_times_out(ax):
    @ax.action(timeout=1)
    def score():
        raise AssertionError("It must not run.")

    for node, advice in ((act("score"), "live=['score']"), (task("check", timeout="PT1H"), "stubs={'check'")):
        trial = ax.backtest(graph(*chain(node)), [event("go")], on="go", until="2021-01-01")
        assert outcomes(trial) == {("blocked", node["id"]): 1}
        assert advice in trial.runs()[0].blocked_reason


def test_a_blocked_step_that_loses_a_race_blocks_no_longer(ax):
    def flow(ctx):
        asked = ctx.start.ask("Well?")
        ctx.wait_for_event("paid")
        asked.cancel()
        ctx.wait_for_event("shipped")

    trial = ax.backtest(flow, [event("go"), event("paid", hours=1)], on="go")
    assert outcomes(trial) == {("waiting", "shipped"): 1}


def test_a_stub_is_a_value_a_function_or_an_exception(ax):
    def flow(ctx):
        results = [ctx.execute("double", {"n": n}) for n in (1, 2, 3)]
        answer = ctx.ask("How many?", form={"n": int}, values={"hint": 4})
        for refused in (lambda: ctx.execute("broken"), lambda: ctx.ask("Well?", name="well")):
            try:
                refused()
            except axiom_nb.StepFailed as error:
                results.append(error.type)
        return {"results": results, "answer": answer, "who": ctx.execute("who")}

    stubs = {
        "double": lambda n: 2 * n,
        "double#2": 0,
        "ask": lambda hint: {"n": hint + 1},
        "broken": OSError("down"),
        "well": ValueError("no"),
        "who": lambda: axiom_nb.current_step().subject,
    }
    context = ax.backtest(flow, [event("go")], on="go", stubs=stubs).runs()[0].context
    assert context["results"] == [2, 0, 6, "OSError", "TaskRejected"]
    assert (context["answer"], context["who"]) == ({"n": 5}, "a")


def test_an_answer_that_does_not_fit_the_form_blocks_the_run(ax):
    trial = ax.backtest(approval("P1D"), [event("go")], on="go", stubs={"check": {"ok": [1]}})
    assert "'ok'" in trial.runs("blocked")[0].blocked_reason


def test_stubs_come_before_records_and_only_live_actions_run(ax, clock):
    calls = []

    @ax.action
    def first():
        calls.append("first")
        return len(calls)

    @ax.action
    def second():
        calls.append("second")
        return axiom_nb.current_step().secret("KEY") == "open sesame"

    @ax.workflow(on="go")
    def flow(ctx):
        return {"results": [first(), second()]}

    ax.secrets.set("KEY", "not the key")
    ax.emit("go", ref="a")
    ax.settle()
    ax.secrets.set("KEY", "open sesame")
    assert ax.backtest(flow).runs()[0].context["results"] == [1, False]
    assert ax.backtest(flow, stubs={first: 7}, live=second).runs()[0].context["results"] == [7, True]
    assert calls == ["first", "second", "second"]


def test_another_process_backtests_stored_source_with_a_live_notebook(ax, tmp_path):
    cell = nbformat.v4.new_code_cell("import axiom_nb; axiom_nb.output(answer=42)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "think.ipynb")
    ax.notebook_action("think", tmp_path / "think.ipynb", rate=(1, "PT1H"))

    @ax.workflow(on="go")
    def flow(ctx):
        return ctx.execute("think")

    script = """
import sys, axiom_nb
ax = axiom_nb.open(sys.argv[1], execute=False)
trial = ax.backtest("flow", [{"type": "go", "ref": "a", "time": "2020-01-01"}], live="think")
print(trial.runs()[0].context["answer"], trial.runs()[0].steps[0].notebook.exists())
"""
    done = subprocess.run([sys.executable, "-c", script, ax.home], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("42 True\n", "")
    assert not (ax.home / "notebooks").exists()


def test_recorded_votes_meet_a_new_quorum(ax, clock):
    def vote(required):
        return lambda ctx: {"approved": ctx.ask("Merge?", quorum=(required, 3))["approved"]}

    ax.workflow(vote(2), name="vote", on="go")
    ax.emit("go", ref="a")
    for cast in (
        lambda t: t.approve(by="ana"),
        lambda t: t.reject("no", by="bo"),
        lambda t: t.approve(by="cy"),
    ):
        clock.advance("PT1H")
        cast(ax.inbox()[0])
    ax.settle()
    runs = [ax.backtest(vote(required), on="go").runs()[0] for required in (1, 2, 3)]
    assert [(run.context["approved"], run.ended_at.hour) for run in runs] == [
        (True, 1),
        (True, 3),
        (False, 2),
    ]


def test_a_recorded_approval_never_lets_a_gated_action_run_again(ax, clock):
    paid = []
    ax.action(lambda: paid.append(1) or "paid", name="refund", gate={"reason": "Refund?"})
    ax.workflow(lambda ctx: {"result": ctx.execute("refund")}, name="flow", on="go")
    ax.emit("go", ref="a")
    clock.advance("PT1H")
    ax.inbox()[0].approve()
    ax.settle()
    assert paths(ax.backtest("flow")) == paths(ax)
    assert ax.backtest("flow", stubs={"refund": "stubbed"}).runs()[0].context["result"] == "stubbed"
    assert "has a gate" in ax.backtest("flow", live="refund").runs()[0].blocked_reason
    assert paid == [1]


def test_a_task_for_a_work_service_is_answered_and_mapped_with_nothing_sent(ax):
    asked = task("check", delivery="cloudevents", outputMapping="{twice: (.n * 2)}")
    trial = ax.backtest(graph(*chain(asked)), [event("go")], on="go", stubs={"check": {"n": 2}})
    assert trial.runs("completed")[0].context["twice"] == 4


def test_each_visit_takes_the_record_that_had_its_input(ax, clock):
    ax.action(lambda n: {"twice": 2 * n}, name="double")

    def flow(items):
        each = act("double", inputs={"n": "context.item"})
        collect = {"expression": "context.twice", "contextKey": "all"}
        return graph(
            *chain(region("each", *chain(each), forEach=f"context.event.payload.{items}", collect=collect))
        )

    ax.define(flow("up"))
    ax.subscribe("go", on="go", start="flow")
    ax.emit("go", {"up": [1, 2, 3], "down": [3, 2, 1]}, ref="a")
    ax.settle()
    assert ax.runs()[0].status == "completed", ax.runs()[0].failure_reason
    assert ax.backtest(flow("down")).runs()[0].context["all"] == [6, 4, 2]


def test_an_event_about_a_subject_that_the_home_knows_wakes_no_other_run(ax, clock):
    ax.define(deadline("P1D"))
    ax.subscribe("orders", on="placed", start="flow")
    ax.emit("placed", ref="old")
    clock.advance("PT1H")
    ax.emit("placed", ref="new")
    ax.emit("paid", ref="old")
    trial = ax.backtest("flow", ax.sql("FROM events WHERE time >= ?", [clock.now()]))
    assert outcomes(trial) == {("waiting", "paid"): 1}


def test_a_filter_a_policy_and_the_previous_run(ax):
    def count(ctx):
        last = ctx.previous_run()
        ctx.sleep("PT2H")
        return {"count": last.context["count"] + 1 if last else 1}

    events = [event("go", hours=hour / 10, n=hour) for hour in range(4)]
    options = {"on": "go", "until": "2021-01-01", "filter": "event.payload.n > 0"}
    assert len(ax.backtest(count, events, **options).runs()) == 1
    assert ax.backtest(count, events, if_active="queue", **options).runs()[0].context["count"] == 3


def test_a_large_context_keeps_every_change(ax):
    stubs = {"big": {"text": "x" * 20_000}, "one": {"one": 1}, "two": {"two": 2}}
    trial = ax.backtest(graph(*chain(*map(act, stubs))), [event("go")], on="go", stubs=stubs)
    assert trial.sql("SELECT context.one, context.two FROM runs").fetchall() == [("1", "2")]


def test_a_backtest_cannot_be_changed_and_frees_its_files(ax):
    trial = ax.backtest(deadline("P1D"), [event("go")], on="go")
    run, folder = trial.runs()[0], trial._ax.home
    for change in (run.cancel, run.wait):
        with pytest.raises(axiom_nb.Conflict, match="A backtest is over"):
            change()
    assert repr(trial) == "<Backtest of 'flow' until 2020-01-01 00:00 UTC: 1 waiting at 'paid'>"
    assert run.title in trial.runs().widget()._repr_mimebundle_()["text/html"]
    trial.close()
    assert not folder.exists()
    folder = ax.backtest(deadline("P1D"), [event("go")], on="go")._ax.home
    gc.collect()
    assert not folder.exists()


def test_ctrl_c_ends_a_backtest(ax):
    def endless(ctx):
        while True:
            ctx.execute("tick")
            ctx.sleep(1)

    def tick():
        # Python drops an interrupt that lands in a finalizer, so a user may have to press again.
        if next(ticks) % 20_000 == 50:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    ticks = itertools.count()
    with pytest.raises(KeyboardInterrupt):
        ax.backtest(endless, [event("go")], on="go", until="2900-01-01", stubs={"tick": tick})
    for thread in threading.enumerate():
        if thread.name.startswith("axiom-backtest"):
            thread.join(20)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("workflow", "events", "options", "message"),
    [
        ("flaw", [], {}, "Did you mean 'flow'"),
        ("missing.json", [], {}, "cannot be read"),
        ("flow", [], {}, "No subscription starts 'flow'"),
        ("flow", [], {"on": []}, "at least one"),
        ("flow", [{"type": "go"}], {"on": "go"}, "Event 1 has no time"),
        ("flow", [event("go")], {"on": "go", "until": "2019-01-01"}, "before the first event"),
        ("flow", [], {"on": "go", "until": "soon"}, "not a time"),
        ("flow", [], {"on": "go", "revision": 2}, "no revision 2"),
        ("flow", [], {"on": "go", "live": "charge"}, "no action 'charge'"),
        ("flow", [], {"on": "go", "stubs": ["a"]}, "stubs is a dict"),
        ("flow", [], {"on": "go", "stub": {}}, "must be one of"),
        (graph(), [], {"on": "go"}, "start"),
        (lambda: None, [], {"on": "go"}, "takes ctx first"),
    ],
)
def test_bad_input_is_refused_by_name(shared, workflow, events, options, message):
    with pytest.raises(axiom_nb.AxiomError, match=message):
        shared.backtest(workflow, events, **options)


def test_a_type_that_no_event_has_is_pointed_out(ax):
    with pytest.warns(axiom_nb.AxiomWarning, match="Did you mean 'placed'"):
        trial = ax.backtest(deadline("P1D"), [event("placed")], on="plased")
    assert (len(trial.runs()), "no runs" in repr(trial)) == (0, True)


@pytest.mark.parametrize("timeout", [None, "PT1M"])
def test_an_actions_rate_holds_whether_it_is_recorded_a_stub_or_live(ax, clock, timeout):
    @ax.action(rate="1/hour", timeout=timeout)
    def send():
        return {}

    ax.workflow(name="flow", on="due")(lambda ctx: ctx.execute("send"))
    for ref in "abc":
        ax.emit("due", ref=ref)
    for _ in range(5):
        ax.settle()
        clock.advance("PT30M")
    query = "SELECT started_at FROM attempts ORDER BY 1"
    first, *later = began = ax.sql(query).fetchall()
    assert [each[0] - first[0] for each in later] == [timedelta(hours=1), timedelta(hours=2)]
    for options in ({}, {"stubs": {"send": {}}}, {"live": ["send"]}):
        with ax.backtest(
            "flow", ax.sql("FROM events WHERE type = 'due'"), until=clock.now(), **options
        ) as trial:
            assert trial.sql(query).fetchall() == began, options
