"""Function workflows: the numbered cases, then each primitive."""

import json
import os
import subprocess
import sys
import threading
import weakref
from datetime import timedelta
from itertools import pairwise
from queue import SimpleQueue
from typing import Literal

import pandas as pd
import pyarrow as pa
import pydantic
import pytest

import axiom_nb
from axiom_nb import StepCancelled, StepFailed, StepTimeout
from axiom_nb.platform.collector import CollectorPaused
from tests.acceptance.graph_runs import emit, left_open, restart, rows, statuses, visited
from tests.jobs import eventually


def start(ax, body, subject="case", **inputs):
    ax.workflow(name="flow")(body)
    run = ax.start("flow", subject=subject, inputs=inputs)
    ax.settle(60)
    return run


def note(name):
    """Counts a call where it outlives the process."""
    with open(os.environ["CALLS"], "a") as calls:
        print(name, file=calls)
    return name


def noted():
    return note(axiom_nb.current_step().step)


@pytest.fixture
def steps(ax, tmp_path, monkeypatch):
    """Defines the actions a, b and x, and gives the calls so far."""
    (calls := tmp_path / "calls").touch()
    monkeypatch.setenv("CALLS", str(calls))
    for name in "abx":
        ax.action(noted, name=name)
    return lambda: calls.read_text().split()


def succeeded(step):
    return step.succeeded


def test_a_completed_step_is_not_run_again_after_a_restart(ax, home, clock, steps):
    def flow(ctx):
        first = ctx.execute("a")
        ctx.wait_for_event("go")
        return {"both": first + ctx.execute("b")}

    run_id = start(ax, flow).id
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        assert (ax.run(run_id).context["both"], steps()) == ("ab", ["a", "b"])


RETRYING = """
import os, sys, axiom_nb
from axiom_nb.testing import ManualClock
clock = ManualClock("2026-01-05T00:00:00Z")
ax = axiom_nb.open(sys.argv[1], clock=clock)

@ax.action(retry=axiom_nb.Retry(4, delay=0.2, backoff="exponential", max_delay=0.5))
def flaky():
    raise ConnectionError("refused")

@ax.workflow
def flow(ctx):
    flaky()

ax.start(flow, subject="case")
ax.settle(60)
clock.advance(0.2)
ax.settle(60)
os.kill(os.getpid(), 9)
"""


def test_retry_gaps_and_counts_survive_a_kill_in_the_second_gap(home, clock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "retrying.py").write_text(RETRYING)
    assert subprocess.call([sys.executable, "retrying.py", home]) == -9
    clock.jump(0.3)
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT1H")
        times = [time for (time,) in rows(ax, "select queued_at from attempts order by n")]
        assert [(b - a) // timedelta(milliseconds=1) for a, b in pairwise(times)] == [200, 400, 500]
        assert "ConnectionError: refused" in ax.runs()[0].wait(60).failure_reason


def test_a_result_that_arrives_after_its_timeout_is_discarded(ax, clock):
    @ax.action
    def slow():
        eventually(lambda: axiom_nb.current_step().cancelled)
        print("finished anyway")
        return "late"

    @ax.workflow
    def flow(ctx):
        try:
            return {"got": ctx.execute(slow, timeout="PT1M")}
        except StepTimeout as error:
            ctx.wait_for_event("go")
            return {"got": str(error)}

    run = ax.start(flow, subject="case")
    eventually(lambda: rows(ax, "from attempts where started_at is not null"))
    clock.jump("PT1M")
    eventually(lambda: run.steps[0].log)
    emit(ax, "go")
    assert (run.context["got"], run.steps[0].output) == ("'slow' timed out after 60 s.", None)


def test_an_event_in_the_batch_that_started_the_run_wakes_a_later_wait_once(ax, steps):
    @ax.workflow(on="opened")
    def flow(ctx):
        ctx.execute("a")
        ctx.wait_for_event("merged")
        ctx.execute("b")
        ctx.wait_for_event("merged")

    ax.emit_many([{"type": "opened", "ref": "pr"}, {"type": "merged", "ref": "pr"}])
    ax.settle(60)
    assert [(step.name, step.status) for step in ax.runs()[0].steps[1:]] == [
        ("merged", "completed"),
        ("b", "completed"),
        ("merged#2", "waiting"),
    ]
    assert rows(ax, "select count(*) from ledger where outcome = 'resumed'") == [(1,)]


def test_a_replay_sees_the_payload_as_it_was_at_each_point(ax, home, clock, steps):
    def replace(payload):
        note("replace")
        return {"b": 2}

    def flow(ctx):
        before = dict(ctx.payload)
        ctx.modify_payload(replace)
        after = dict(ctx.payload)
        ctx.wait_for_event("go")
        return {"before": [before.get("a"), before.get("b")], "after": after, "ref": ctx.subject.ref}

    run = start(ax, flow, a=1)
    assert run.context == {"b": 2}
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        assert ax.run(run.id).context == {"b": 2, "before": [1, None], "after": {"b": 2}, "ref": "case"}
    assert steps() == ["replace"]


def test_a_replayed_publish_leaves_one_event(ax, home, clock):
    def flow(ctx):
        event = ctx.publish("done", {"n": 1})
        ctx.wait_for_event("go")
        return {"id": event.id}

    run_id = start(ax, flow).id
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        published = rows(ax, "select id, ref, payload from events where type = 'done'")
        assert published == [(ax.run(run_id).context["id"], "case", '{"n":1}')]


def test_the_winner_of_any_match_still_wins_on_replay_under_another_hash_seed(ax, home):
    def flow(ctx):
        members = {ctx.start.wait_for_event(name) for name in {"a", "b", "c"}}
        winner = ctx.any_match(succeeded, *members).matched
        ctx.wait_for_event("go")
        ctx.get_step("a").result()
        return {"winner": [step.name for step in winner]}

    start(ax, flow, "first")
    start(ax, flow, "second")
    for ref in ("first", "second"):
        emit(ax, "b", ref=ref)
        emit(ax, "a", ref=ref)
    ax.close()
    for seed, ref in enumerate(("first", "second"), 1):
        script = f"""import axiom_nb
ax = axiom_nb.open({str(home)!r}); ax.emit('go', ref={ref!r})
print(ax.runs(subject={ref!r})[0].wait(60).context['winner'])"""
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"['b']\n"


def test_all_match_fails_at_once_while_the_other_member_goes_on(ax):
    @ax.action
    def broken():
        raise ValueError("no")

    def flow(ctx):
        a, b = ctx.start.execute("broken"), ctx.start.wait_for_event("b")
        outcome = ctx.all_match(succeeded, a, b)
        ctx.publish("decided", {"ok": outcome.succeeded, "against": [s.name for s in outcome.unmatched]})
        return {"b": b.result().type, "frozen": len(outcome.matched)}

    run = start(ax, flow)
    assert run.steps[-1].input == {"ok": False, "against": ["broken"]}
    assert statuses(run, "b") == ["waiting"]
    emit(ax, "b")
    assert (run.context["b"], run.context["frozen"]) == ("b", 0)


def a_then_b(ctx):
    ctx.execute("a")
    ctx.wait_for_event("B")


def test_drifted_code_records_nothing_and_blocks_the_run_until_it_is_reverted(ax, steps):
    def a_x_b(ctx):
        ctx.execute("a")
        ctx.execute("x")
        ctx.wait_for_event("B")

    run = start(ax, a_then_b)
    ax.workflow(name="flow")(a_x_b)
    run.upgrade()
    ax.settle(60)
    assert (run.status, visited(run), steps()) == ("blocked", ["a", "B"], ["a"])
    assert "'B'" in run.blocked_reason and "migrate_version" in run.blocked_reason
    emit(ax, "B")
    with pytest.raises(axiom_nb.RunBlocked, match="'B'"):
        run.wait(0)
    ax.workflow(name="flow")(a_then_b)
    assert (run.wait(60).status, steps()) == ("completed", ["a"])


@pytest.mark.parametrize("ending", ["return", "raise", "fail"])
def test_ending_early_is_drift_too(ax, steps, ending):
    def shorter(ctx):
        ctx.execute("a")
        if ending == "raise":
            raise KeyError("oops")
        if ending == "fail":
            ctx.fail("no")

    run = start(ax, a_then_b)
    ax.workflow(name="flow")(shorter)
    run.upgrade()
    ax.settle(60)
    assert (run.status, statuses(run, "B")) == ("blocked", ["waiting"])


def test_a_migration_is_false_for_a_waiting_run_and_true_with_one_marker_for_new_ones(ax, home, clock, steps):
    def migrated(ctx):
        ctx.execute("a")
        if took := ctx.migrate_version("add-x", "0.0.10"):
            ctx.execute("x")
        ctx.wait_for_event("B")
        return {"took": took, "version": ctx.version}

    old = start(ax, a_then_b, "old")
    new = start(ax, migrated, "new")
    old.upgrade()
    ax.settle(60)
    with restart(ax, home, clock) as ax:
        emit(ax, "B", ref=None)
        old, new = ax.run(old.id), ax.run(new.id)
        assert (old.context["took"], old.version, visited(old)) == (False, "0.0.1", ["a", "B"])
        assert (new.context["took"], new.context["version"], new.version) == (True, "0.0.10", "0.0.10")
        assert visited(new) == ["a", "migrate:add-x", "x", "B"]


def test_migrating_to_the_current_version_needs_no_marker_and_to_a_lower_one_raises(ax):
    @ax.workflow(version="1.10")
    def flow(ctx):
        try:
            return {
                "same": ctx.migrate_version("same", "1.10.0"),
                "lower": ctx.migrate_version("lower", "1.9"),
            }
        except ValueError as error:
            return {"error": str(error)}

    run = ax.start(flow, subject="case").wait(60)
    assert (run.steps, "cannot go back to 1.9" in run.context["error"]) == ([], True)


def test_steps_are_named_for_their_action_type_or_primitive_and_a_repeated_name_is_an_error(ax, steps):
    def flow(ctx):
        ctx.execute("a"), ctx.execute("a"), ctx.sleep(0), ctx.sleep(0, name="nap")
        ctx.publish("names", {"all": ctx.step_names, "has": [ctx.contains_step(n) for n in ("a#2", "a#3")]})
        ctx.sleep(0, name="nap")

    run = start(ax, flow)
    assert run.steps[-1].input == {"all": ["a", "a#2", "sleep", "nap"], "has": [True, False]}
    assert "already has a step named 'nap'" in run.failure_reason


def test_a_step_name_that_cannot_be_stored_fails_the_run_and_says_why(ax):
    def flow(ctx):
        ctx.sleep(0, name="nap" + chr(0xDC80))

    assert "lone surrogate" in start(ax, flow).failure_reason


def test_a_registered_function_is_a_step_inside_a_workflow_and_a_plain_call_outside(ax):
    @ax.action
    def double(n: int, extra: int = 0):
        return 2 * n + extra

    @ax.action
    def twice(n: int):
        return {"twice": double(double(n))}

    def flow(ctx):
        ctx.execute(twice, {"n": double("3", extra=1)}, merge=True)
        return {"seen": ctx.payload["twice"]}

    run = start(ax, flow)
    assert (run.context["seen"], run.context["twice"], visited(run), double(2)) == (
        28,
        28,
        ["double", "twice"],
        4,
    )


def test_errors_look_the_same_live_and_replayed(ax, home, clock):
    @ax.action
    def broken():
        raise KeyError("gone")

    def flow(ctx):
        try:
            broken()
        except StepFailed as error:
            seen = [type(error).__name__, error.type, error.message, str(error)]
        ctx.publish("live", seen)
        ctx.wait_for_event("go")
        ctx.publish("replayed", seen)

    start(ax, flow)
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        live, replayed = rows(ax, "select payload from events where type in ('live', 'replayed')")
        assert live == replayed
        assert json.loads(live[0])[:3] == ["StepFailed", "KeyError", "'gone'"]


def test_an_uncaught_error_fails_the_run_with_its_traceback_and_cancels_open_steps(ax):
    def flow(ctx):
        ctx.start.ask("Never"), ctx.start.wait_for_event("never"), ctx.start.sleep("P1D")
        return 1 / 0

    run = start(ax, flow)
    assert "return 1 / 0\nZeroDivisionError" in run.failure_reason
    assert ({step.status for step in run.steps}, left_open(ax)) == ({"cancelled"}, [])


@pytest.mark.parametrize(("how", "status"), [("fail", "failed"), ("cancel", "cancelled")])
def test_catching_fail_or_cancel_revives_nothing(ax, steps, how, status):
    def flow(ctx):
        while True:
            try:
                getattr(ctx, how)("enough")
            except BaseException:
                try:
                    ctx.execute("a")
                except BaseException:
                    continue

    run = start(ax, flow)
    assert (run.status, run.failure_reason, run.steps, steps()) == (status, "enough", [], [])
    assert start(ax, lambda ctx: None).status == "completed"


def test_except_and_finally_neither_swallow_a_suspension_nor_record_because_of_one(ax, home, clock, steps):
    def flow(ctx):
        try:
            ctx.wait_for_event("go")
        except Exception:
            ctx.execute("x")
        finally:
            ctx.execute("b")

    run = start(ax, flow)
    start(ax, flow, "cancelled").cancel()
    with restart(ax, home, clock) as ax:
        ax.settle(60)
        assert steps() == []
        emit(ax, "go")
        assert (visited(ax.run(run.id)), steps()) == (["go", "b"], ["b"])


def test_cancelling_a_step_lets_the_body_go_on(ax, steps):
    def flow(ctx):
        task, done = ctx.start.ask("Anyone?"), ctx.start.execute("a")
        done.result()
        ctx.cancel_step("ask"), ctx.cancel_step("a")
        try:
            task.result()
        except StepCancelled:
            ctx.publish("seen", [task.status, task.done, task.succeeded, done.status, done.error])
        ctx.cancel_step("aks")

    run = start(ax, flow)
    assert run.steps[-1].input == ["cancelled", True, False, "completed", None]
    assert "no step 'aks'. Did you mean 'ask'?" in run.failure_reason


@pytest.mark.parametrize(
    ("kind", "values", "outcome"),
    [
        ("all_match", [], [True, [], []]),
        ("any_match", [], [False, [], []]),
        ("none_match", [], [True, [], []]),
        ("all_match", [1, 1], [True, ["e1", "e0"], []]),
        ("all_match", [1, 0, 1], [False, ["e2"], ["e1"]]),
        ("any_match", [1, 1, 0], [True, ["e1"], ["e2"]]),
        ("any_match", [0, 0], [False, [], ["e1", "e0"]]),
        ("none_match", [0, 0], [True, [], ["e1", "e0"]]),
        ("none_match", [0, 1, 0], [False, ["e1"], ["e2"]]),
    ],
)
def test_a_combinator_is_frozen_at_the_deciding_step_in_journal_order(ax, kind, values, outcome):
    def flow(ctx):
        members = [ctx.start.wait_for_event(f"e{i}") for i in range(ctx.payload["count"])]
        ctx.wait_for_event("all in")
        found = getattr(ctx, kind)(lambda step: step.result().payload["value"], *members)
        return {
            "outcome": [found.succeeded, *([s.name for s in g] for g in (found.matched, found.unmatched))]
        }

    run = start(ax, flow, count=len(values))
    ax.emit_many([{"type": f"e{i}", "payload": {"value": value}} for i, value in enumerate(values)][::-1])
    emit(ax, "all in")
    assert run.context["outcome"] == outcome


def test_cancelling_a_combinator_cancels_every_member_however_nested(ax):
    def flow(ctx):
        inner = ctx.start.all_match(succeeded, ctx.start.ask("A"), ctx.start.sleep("P1D"))
        outer = ctx.start.any_match(succeeded, inner, ctx.start.wait_for_event("never"))
        ctx.wait_for_event("stop")
        outer.cancel()
        ctx.wait_for_event(outer.status)

    start(ax, flow)
    emit(ax, "stop")
    assert set(left_open(ax)) == {"cancelled"}


def test_a_wait_takes_a_match_a_key_a_lookback_and_a_timeout(ax, clock):
    def flow(ctx):
        began = ctx.now()
        got = [
            ctx.wait_for_event("paid", lookback="PT1H").payload["n"],
            ctx.wait_for_event("paid", match={"n": 2}).payload["n"],
            ctx.wait_for_event("paid", match="event.payload.n > context.least").payload["n"],
            ctx.wait_for_event("shipped", key=("event.payload.order", 17))["ref"],
        ]
        try:
            ctx.wait_for_event("paid", lookback="none", timeout="P3D")
        except StepTimeout:
            return {"got": got, "days": (ctx.now() - began).days}

    ax.emit("paid", {"n": 0}, ref="case")
    run = start(ax, flow, least=3)
    for ref, n in [("other", 2), ("case", 1), ("case", 4), ("case", 2)]:
        ax.emit("paid", {"n": n}, ref=ref)
    ax.emit("shipped", {"order": 16}, ref="wrong")
    ax.emit("shipped", {"order": "17"}, ref="parcel")
    clock.advance("P3D")
    assert (run.context["got"], run.context["days"]) == ([0, 2, 4, "parcel"], 3)


class Verdict(pydantic.BaseModel):
    grade: Literal["good", "bad"]
    score: int = pydantic.Field(ge=0, le=10)
    note: str | None = None

    @pydantic.model_validator(mode="after")
    def bad_needs_a_note(self):
        if self.grade == "bad" and not self.note:
            raise ValueError("say why it is bad")
        return self


def test_a_pydantic_form_is_checked_and_its_answer_has_that_type(ax):
    def flow(ctx):
        verdict = ctx.ask("Grade it", form=Verdict, values={"essay": "..."})
        tags = ctx.ask("Tag it", form={"tags": list[str], "how many": int})
        return {"answer": [type(verdict).__name__, verdict.score, verdict.note], "tags": tags}

    run = start(ax, flow)
    [task] = ax.inbox()
    assert task.values == {"essay": "..."}
    for wrong, field in [({"grade": "fine", "score": 1}, "grade"), ({"grade": "bad", "score": 11}, "score")]:
        with pytest.raises(axiom_nb.InvalidAnswer, match=field):
            task.complete(wrong)
    task.complete({"grade": "bad", "score": "3"})
    ax.settle(60)
    [again] = ax.inbox()
    assert "say why it is bad" in again.description
    again.complete(Verdict(grade="bad", score=3, note="thin"))
    ax.settle(60)
    ax.inbox()[0].complete({"tags": '["a"]', "how many": "1"})
    assert run.wait(60).context["answer"] == ["Verdict", 3, "thin"]
    assert run.context["tags"] == {"tags": ["a"], "how many": 1}


def test_time_chance_and_handles_show_on_replay_what_they_showed_the_first_time(ax, home, clock, steps):
    def flow(ctx):
        action = ctx.start.execute("a")
        seen = [action.done, ctx.random(), str(ctx.uuid()), str(ctx.now())]
        ctx.sleep("PT1H")
        seen += [action.done, ctx.random(), str(ctx.now()), ctx.run_id, ctx.workflow, ctx.status]
        ctx.publish("live", seen)
        ctx.wait_for_event("go")
        return {"seen": seen}

    run = start(ax, flow)
    other = start(ax, flow, "other")
    clock.advance("PT2H")
    live, others = run.steps[2].input, other.steps[2].input
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        assert ax.run(run.id).context["seen"] == live
    assert (live[0], live[4], live[6], live[7]) == (False, True, "2026-01-05 01:00:00+00:00", run.id)
    assert live[1:3] != others[1:3]


def test_previous_run_is_the_last_ended_one_on_the_subject(ax):
    def flow(ctx):
        last, good = ctx.previous_run(), ctx.previous_run(status="completed")
        ctx.modify_payload(
            lambda p: p | {"last": last and last.context["n"], "good": good and good.context["n"]}
        )
        if ctx.payload["n"] == 2:
            ctx.fail("two")

    start(ax, flow, "other", n=0)
    seen = [(run.context["last"], run.context["good"]) for run in (start(ax, flow, n=n) for n in (1, 2, 3))]
    assert seen == [(None, None), (1, 1), (2, 1)]


class Prices:
    def __init__(self, rate):
        self.rate = rate


def test_a_component_is_resolved_without_a_record_and_a_missing_one_is_named(ax, home, clock):
    def flow(ctx):
        prices = ctx.resolve(Prices)
        ctx.wait_for_event("go")
        return {"rate": prices.rate}

    assert "ax.provide(Prices" in start(ax, flow).failure_reason
    ax.provide(Prices, Prices(2))
    run_id = start(ax, flow).id
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        run = ax.run(run_id)
        assert (run.status, "ax.provide(Prices" in run.blocked_reason) == ("blocked", True)
        ax.provide(Prices, Prices(3))
        assert (run.wait(60).context["rate"], visited(run)) == (3, ["go"])


def test_tables_and_files_pass_between_steps_live_and_replayed(ax, home, clock):
    @ax.action
    def make():
        (path := axiom_nb.current_step().workspace / "model.txt").write_text("7")
        return pd.DataFrame({"n": [1, 2]}), pa.table({"m": [3]}), axiom_nb.File(path)

    @ax.action
    def use(frame: pd.DataFrame, table: pa.Table, model: axiom_nb.File):
        return frame * int(model.read_text()) + table["m"][0].as_py()

    def flow(ctx):
        made = make()
        ctx.wait_for_event("go")
        return {"types": [type(value).__name__ for value in made], "result": use(*made)}

    run_id = start(ax, flow).id
    with restart(ax, home, clock) as ax:
        emit(ax, "go")
        context = ax.run(run_id).context
        assert (context["types"], list(context["result"]["n"])) == (["DataFrame", "Table", "File"], [10, 17])


def test_fixing_an_action_and_retrying_keeps_the_completed_steps(ax, steps):
    @ax.action(name="fragile")
    def broken():
        raise ValueError("bug")

    def flow(ctx):
        ctx.execute("a")
        side = ctx.start.wait_for_event("side")
        return {"got": [ctx.execute("fragile"), side.result().type]}

    run = start(ax, flow)
    assert run.status == "failed"
    ax.action(name="fragile")(lambda: "mended")
    run.retry()
    emit(ax, "side")
    assert (run.context["got"], steps(), run.failure_reason) == (["mended", "side"], ["a"], None)
    assert statuses(run, "fragile") == ["failed", "completed"]


def test_a_retry_stays_on_its_own_code_unless_it_upgrades(ax, steps):
    run = start(ax, lambda ctx: {"got": ctx.execute("a") + 1})
    ax.workflow(name="flow")(lambda ctx: {"got": ctx.execute("a") + ctx.execute("b")})
    assert (run.retry().wait(60).status, run.revision) == ("failed", 1)
    assert (run.retry(upgrade=True).wait(60).context["got"], run.revision, steps()) == ("ab", 2, ["a", "b"])


def test_a_fork_reuses_the_results_before_its_step_and_does_the_rest_again(ax, steps):
    def flow(ctx):
        got = [ctx.random(), ctx.execute("a"), ctx.ask("Go on?", form={"n": int})["n"], ctx.execute("b")]
        return {"got": [*got, ctx.execute("x")]}

    run = start(ax, flow)
    with pytest.raises(axiom_nb.RunAlreadyActive):
        run.fork("a")
    ax.inbox()[0].complete({"n": 5})
    run.wait(60)
    fork = run.fork("b").wait(60)
    assert (fork != run, fork.context["got"], steps()) == (True, run.context["got"], list("abxbx"))
    with pytest.raises(axiom_nb.NotFound, match="Did you mean 'ask'"):
        run.fork("aks")


def test_waiting_runs_hold_no_thread(ax):
    start(ax, lambda ctx: ctx.wait_for_event("go"))
    threads = threading.active_count()
    ax.subscribe("many", on="start", start="flow")
    ax.emit_many([{"type": "start", "ref": f"case/{n}"} for n in range(300)])
    ax.settle(60)
    assert (len(ax.runs("waiting")), threading.active_count() < threads + 5) == (301, True)


def test_a_body_that_never_waits_fails_at_the_limit_of_moves(home):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nmoves = 20")

    def marking(ctx):
        while True:
            ctx.modify_payload(dict)

    def spinning(ctx):
        while True:
            ctx.sleep(0)

    with axiom_nb.open(home) as ax:
        assert all("moves = 20" in start(ax, body).failure_reason for body in (marking, spinning))


@pytest.mark.parametrize(
    ("mistake", "lesson"),
    [
        (lambda ctx: ctx.execute("a", {"lock": threading.Event()}), "at ['lock'] is an Event"),
        (lambda ctx: {"lock": threading.Event()}, "What the workflow returned at ['lock']"),
        (lambda ctx: ctx.execute("a", {"ctx": ctx}), "only the workflow's own function can use ctx"),
        (lambda ctx: ctx.publish("x", ctx.start.sleep(0)), "Pass its result() instead"),
        (lambda ctx: ctx.payload.update(a=1), "Use ctx.modify_payload()"),
        (lambda ctx: ctx.modify_payload(lambda payload: None), "must return the new payload"),
        (lambda ctx: ctx.sleep("3 days"), "as in 'P3D'"),
        (lambda ctx: ctx.wait_for_event("x", timout=3), "'timeout'"),
        (lambda ctx: ctx.wait_for_event("x", match=lambda event: True), "an expression or a dict"),
        (lambda ctx: ctx.ask("x", form=["ok"]), "a pydantic model or a dict"),
        (lambda ctx: ctx.any_match(ctx.start.sleep(1)), "takes a predicate and then steps"),
    ],
)
def test_a_mistake_in_a_body_gets_an_error_that_teaches(ax, mistake, lesson):
    assert lesson in start(ax, lambda ctx: mistake(ctx)).failure_reason


def test_a_primitive_inside_an_action_is_an_error(ax):
    smuggled = SimpleQueue()

    @ax.action
    def inner():
        smuggled.get().sleep(1)

    def flow(ctx):
        smuggled.put(ctx)
        inner()

    assert "not in an action" in start(ax, flow).failure_reason


def test_a_body_that_is_async_or_takes_no_ctx_is_refused_with_what_to_write(ax):
    async def awaiting(ctx):
        pass

    with pytest.raises(axiom_nb.InvalidInput, match=r"plain `def awaiting\(ctx\):`"):
        ax.workflow(awaiting)
    with pytest.raises(axiom_nb.InvalidInput, match="takes ctx first"):
        ax.workflow(name="flow")(lambda: None)
    assert not rows(ax, "from definitions where kind = 'workflow'")


def test_what_a_run_held_is_freed_when_it_ends_without_the_garbage_collector(ax):
    ax.action(name="table")(lambda: pd.DataFrame({"a": [1]}))
    held = []
    ax.workflow(name="flow")(lambda ctx: held.append(weakref.ref(ctx.execute("table"))))
    with CollectorPaused():
        assert ax.start("flow", subject="case").wait().status == "completed"
        ax.settle()
        assert held[0]() is None
