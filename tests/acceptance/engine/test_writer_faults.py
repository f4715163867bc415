"""An error in the engine stays with the command or the run that met it, and what it says is true."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import axiom_nb
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.schedules.schedules import Schedules
from axiom_nb.engine.steps.timers import TimerHandler
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.host.clock import Clock
from axiom_nb.protocol.activations import Activation
from axiom_nb.store import Store
from axiom_nb.worker.worker import Worker
from tests.crash.peer import eventually


def poison(monkeypatch, owner, name, is_poison, times=10**6):
    """The method does its work and then raises, so that it leaves the core half changed."""
    real, left = getattr(owner, name), [times]

    def method(self, *args, **keywords):
        result = real(self, *args, **keywords)
        if left[0] and is_poison(*args, **keywords):
            left[0] -= 1
            raise ZeroDivisionError("poison")
        return result

    monkeypatch.setattr(owner, name, method)


@pytest.fixture
def poisoned_emit(monkeypatch):
    poison(monkeypatch, Routing, "emit", lambda command: command.events[0]["type"] == "bad")


def types(ax):
    return sorted(type for (type,) in ax.sql("select type from events"))


def define_nap(ax):
    @ax.action
    def echo(value):
        return {"value": value}

    @ax.workflow
    def nap(ctx):
        ctx.sleep(60)
        return echo(ctx.subject.ref)


def test_an_unexpected_error_refuses_its_command_and_no_other_in_the_batch(poisoned_emit, ax):
    def emit(type):
        try:
            return ax.emit(type).duplicate
        except axiom_nb.HomeError as error:
            return str(error)

    is_held, go = threading.Event(), threading.Event()
    ax._services.connection.session._endpoint._writer.probe(lambda core: is_held.set() or go.wait(90) or True)
    assert is_held.wait(90)
    sent = [*"abcde", "bad", *"fghij", "bad"]
    with ThreadPoolExecutor(len(sent)) as pool:
        replies = pool.map(emit, sent)
        eventually(lambda: len(ax._services.connection.session._pending) >= len(sent))
        go.set()
    refusal = "The engine met an error of its own: ZeroDivisionError('poison'). The call was not carried out."
    assert list(replies) == [refusal if type == "bad" else False for type in sent]
    assert types(ax) == list("abcdefghij")


@pytest.mark.parametrize(("times", "status"), [(1, "completed"), (10**6, "failed")])
def test_a_timer_that_keeps_failing_fails_its_run_and_the_others_fire(ax, clock, monkeypatch, times, status):
    define_nap(ax)
    runs = [ax.start("nap", subject=subject) for subject in ("a", "bad", "c")]
    poison(monkeypatch, TimerHandler, "timer_fired", lambda run, step: run.start.subject == "bad", times)
    ax.settle(60)
    clock.jump(60)
    assert [run.wait(60).status for run in runs] == ["completed", status, "completed"]
    assert ("ZeroDivisionError" in (runs[1].failure_reason or "")) == (status == "failed")


def test_an_outcome_that_keeps_failing_fails_its_run_and_the_others_are_stored(ax, clock, monkeypatch):
    define_nap(ax)
    runs = [ax.start("nap", subject=subject) for subject in ("a", "bad", "c")]
    poison(
        monkeypatch,
        Steps,
        "end",
        lambda run, step, *_, **__: (run.start.subject, step.kind) == ("bad", "action"),
    )
    ax.settle(60)
    clock.jump(60)
    assert [run.wait(60).status for run in runs] == ["completed", "failed", "completed"]


def test_a_run_that_cannot_be_recovered_fails_and_the_home_opens(ax, home, clock, monkeypatch):
    define_nap(ax)
    ax._services.execution.stop()
    ids = [ax.start("nap", subject=subject).id for subject in ("a", "bad", "c")]
    ax.close()
    poison(monkeypatch, FunctionDecider, "recover", lambda run: run.start.subject == "bad")
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance(60)
        assert [ax.run(id).wait(60).status for id in ids] == ["completed", "failed", "completed"]
        monkeypatch.undo()
        ax.run(ids[1]).retry()
        clock.advance(60)
        assert ax.run(ids[1]).wait(60).status == "completed"


def test_a_schedule_that_keeps_failing_is_paused_and_the_others_fire(ax, clock, monkeypatch):
    define_nap(ax)
    for name in ("bad", "good"):
        ax.schedule(name, "* * * * *", workflow="nap")
    poison(monkeypatch, Schedules, "_fire_on_time", lambda schedule, *_, **__: schedule.state.name == "bad")
    clock.advance(60)
    assert [run.subject for run in ax.runs()] == ["schedule/good"]
    assert [each.name for each in ax.definitions() if each.paused] == ["bad"]


def test_calls_go_on_while_something_that_is_due_fails_for_no_run(home, monkeypatch):
    poison(monkeypatch, Schedules, "fire_due", lambda: True)
    with axiom_nb.open(home) as ax:
        ax.emit("a")
        ax.emit("b")
        assert types(ax) == ["a", "b"]


@pytest.mark.parametrize("error", [axiom_nb.HomeError, RuntimeError])
def test_a_commit_that_fails_after_it_is_on_disk_is_answered_as_done(ax, monkeypatch, error):
    def append(store, n, facts, real=Store.append):
        size = real(store, n, facts)
        if "events" in facts:
            raise error("The checkpoint failed.")
        return size

    monkeypatch.setattr(Store, "append", append)
    assert not ax.emit("a", id="e1").duplicate
    assert (ax.emit("a", id="e1").duplicate, types(ax)) == (True, ["a"])


def test_a_commit_whose_fate_cannot_be_learnt_is_not_said_to_have_been_refused(ax, monkeypatch):
    def fail(*_):
        raise axiom_nb.HomeError("The disk is gone.")

    with monkeypatch.context() as patch, pytest.raises(axiom_nb.HomeError, match="may have been carried out"):
        for name in ("append", "last_stored", "_prepare"):
            patch.setattr(Store, name, fail)
        ax.emit("a")
    ax.emit("b")
    assert types(ax) == ["b"]


def test_a_worker_that_fails_to_take_a_committed_job_is_given_it_again(home, monkeypatch):
    def receive(worker, messages, real=Worker.receive):
        if failures and any(isinstance(message, Activation) for message in messages):
            raise failures.pop()
        real(worker, messages)

    failures = [RuntimeError("can't start new thread")]
    monkeypatch.setattr(Worker, "receive", receive)
    with axiom_nb.open(home) as ax:
        ax.workflow(lambda ctx: {"done": True}, name="quick")
        assert (ax.start("quick", subject="s").wait(60).status, failures) == ("completed", [])


def test_timers_keep_their_length_and_history_its_order_when_the_clock_is_set_back(home, monkeypatch):
    with axiom_nb.open(home) as ax:
        ax.workflow(lambda ctx: ctx.sleep(0.3), name="nap")
        runs = [ax.start("nap", subject="before")]
        monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() - 3600 * 10**9)
        runs.append(ax.start("nap", subject="after"))
        assert [run.wait(60).status for run in runs] == ["completed"] * 2
        assert runs[0].started_at <= runs[1].started_at < runs[1].ended_at


def test_the_engines_time_meets_the_systems_again_after_that_was_set_back(monkeypatch):
    def seconds(system, monotonic):
        monkeypatch.setattr(time, "time_ns", lambda: system * 10**9)
        monkeypatch.setattr(time, "monotonic_ns", lambda: monotonic * 10**9)
        return clock._now_us() // 10**6

    clock, day = Clock(), 86_400
    seen = [seconds(9 * day, 0), seconds(9 * day, 100), seconds(9 * day + 2000, 2100), seconds(day, 2101)]
    assert seen == [9 * day, 9 * day + 90, 9 * day + 2000, day]


CARELESS = "select a.payload, b.payload from events a join events b using (type) order by random()"


def test_a_query_past_its_memory_is_refused_by_name_and_commits_and_other_queries_go_on(home):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nquery_memory_bytes = 50_000_000")
    with axiom_nb.open(home) as ax, ThreadPoolExecutor(1) as pool:
        ax.emit_many([{"type": "e", "payload": str(i) * 200} for i in range(3000)])
        careless = pool.submit(ax.sql, CARELESS)
        while not careless.done():
            ax.emit("meanwhile")
            assert ax.sql("select count(*) from range(9000000) where hash(range) = 7").fetchall() == [(0,)]
        with pytest.raises(axiom_nb.LimitExceeded, match="query_memory_bytes = 50,000,000"):
            careless.result()
