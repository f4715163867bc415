"""Code that hangs holds up no other run, and whatever is queued says what it waits for."""

import threading
import time

import pytest

import axiom_nb
from axiom_nb.secrets import storage as secrets
from axiom_nb.worker import jobs
from tests.acceptance.graph_runs import rows
from tests.graphs import act, chain, graph
from tests.jobs import eventually


@pytest.fixture
def release():
    """What hangs in a test waits for this."""
    yield (event := threading.Event())
    event.set()


def start(ax, action, count, **inputs):
    given = {name: f"context.{name}" for name in inputs}
    ax.define(graph(*chain(act(action, inputs=given))))
    return [ax.start("flow", subject=f"{inputs}/{n}", inputs=inputs) for n in range(count)]


@pytest.mark.parametrize(("concurrency", "hung"), [(1, 1), (None, 32)])
def test_attempts_that_hang_past_their_timeout_give_up_their_threads(ax, clock, release, concurrency, hung):
    @ax.action(timeout=60, concurrency=concurrency)
    def fetch(hang: bool):
        return hang and release.wait()

    start(ax, "fetch", hung, hang=True)
    eventually(lambda: len(rows(ax, "from attempts where started_at is not null")) == hung)
    clock.jump(60)
    [run] = start(ax, "fetch", 1, hang=False)
    assert run.wait(60).status == "completed"
    assert len(ax.runs("failed")) == hung


def test_a_process_with_too_many_stuck_threads_takes_no_more_of_that_action(ax, release, monkeypatch):
    monkeypatch.setattr(jobs, "_ABANDONED", 1)
    begun = threading.Event()

    @ax.action(concurrency=1)
    def fetch(hang: bool):
        begun.set()
        return hang and release.wait()

    [hung] = start(ax, "fetch", 1, hang=True)
    assert begun.wait(60)
    hung.cancel()
    [run] = start(ax, "fetch", 1, hang=False)
    assert "1 earlier attempts of 'fetch' are stuck" in eventually(lambda: run.blocked_reason)


def test_a_step_says_that_it_waits_for_concurrency_or_a_rate(ax, release):
    ax.action(name="limited", concurrency=1)(lambda: release.wait())
    ax.action(name="paced", rate="1/minute")(lambda: None)
    first, second = start(ax, "limited", 2, a=1)
    assert second.waiting_for == ["a free place under concurrency=1 of 'limited'"]
    assert second.steps[-1].waiting_for == second.waiting_for[0]
    _, second = start(ax, "paced", 2, a=2)
    assert second.waiting_for == ["the rate of 'paced', which is 1 in 60 s"]
    eventually(lambda: not first.waiting_for)


def test_a_step_says_that_it_waits_for_a_thread(ax, release):
    ax.action(name="slow")(lambda: release.wait())
    runs = start(ax, "slow", 33)
    eventually(lambda: [run.waiting_for for run in runs] == [[]] * 32 + [["a free thread"]])
    release.set()
    assert not runs[-1].wait(60).waiting_for


def test_a_step_says_that_it_waits_for_a_runner(ax):
    @ax.action(executor="process")
    def train():
        return 1

    [run] = start(ax, "train", 1)
    assert run.waiting_for[0].startswith("a runner that is starting: ")
    assert run.wait(60).status == "completed"


def test_a_body_that_never_waits_is_shown_at_its_line_and_ends_when_its_run_is_cancelled(ax, monkeypatch):
    monkeypatch.setattr("axiom_nb.engine.commands.delays._WARN_AFTER_S", 1)
    unwound = threading.Event()
    quick = ax.action(name="quick")(lambda: 1)

    @ax.workflow
    def poll(ctx):
        if not ctx.payload["ref"].startswith("stuck"):
            ctx.wait_for_event("go")
            return {"got": quick()}
        step = ctx.start.execute(quick, {})
        try:
            while not step.done:
                time.sleep(0.05)  # The loop.
        finally:
            unwound.set()

    parked = ax.start(poll, subject="parked")
    ax.settle(60)
    stuck = [ax.start(poll, subject=f"stuck {n}") for n in range(3)]
    later = ax.start(poll, subject="later")
    ax.emit("go")
    assert [run.wait(60).context["got"] for run in (parked, later)] == [1, 1]

    [warning] = eventually(lambda: stuck[0].warnings)
    assert "test_hangs.py, in poll: " in warning
    eventually(lambda: "in poll: time.sleep(0.05)  # The loop." in stuck[0].waiting_for[0])
    assert not unwound.is_set()
    for run in stuck:
        run.cancel()
    assert unwound.wait(60)
    eventually(lambda: sum(thread.name == "axiom-workflow" for thread in threading.enumerate()) <= 2)


def test_a_body_that_is_stuck_for_good_goes_on_once_it_is_fixed_and_upgraded(ax, release):
    ax.workflow(name="flow")(lambda ctx: release.wait())
    run = ax.start("flow", subject="a")
    eventually(lambda: run.waiting_for)

    @ax.workflow(name="flow")
    def fixed(ctx):
        return {"fixed": True}

    run.upgrade()
    assert run.wait(60).context["fixed"]


def test_a_slow_body_keeps_its_place_and_is_not_run_again(ax):
    passes = []
    quick = ax.action(name="quick")(lambda: 1)
    is_reported = threading.Event()

    @ax.workflow
    def slow(ctx):
        passes.append(is_reported.wait())
        quick()

    run = ax.start(slow, subject="a")
    eventually(lambda: run.waiting_for)
    is_reported.set()
    assert (run.wait(60).status, passes) == ("completed", [True])


@pytest.mark.parametrize("thread", ["axiom-once", "axiom-workflow"])
def test_work_whose_thread_fails_to_start_says_so_and_runs_once_one_can(ax, monkeypatch, thread):
    def start_unless_refused(self, start=threading.Thread.start):
        if self.name == thread:
            raise RuntimeError("can't start new thread")
        start(self)

    once = ax.action(name="once")(lambda: 1)
    ax.workflow(name="flow")(lambda ctx: {"got": once()})
    with monkeypatch.context() as patched:
        patched.setattr(threading.Thread, "start", start_unless_refused)
        run = ax.start("flow", subject="a")
        assert eventually(lambda: run.waiting_for)[0].startswith("a free thread")
    assert run.wait(60).context["got"] == 1


def test_a_result_that_cannot_be_checked_for_secrets_fails_its_step_and_shows_none_of_it(ax, monkeypatch):
    def broken(mask, outcome):
        raise ValueError(outcome["output"])

    ax.action(name="leak")(lambda: "hunter2")
    monkeypatch.setattr(type(secrets.mask_of(ax._services.home)), "outcome", broken)
    [run] = start(ax, "leak", 1)
    assert "could not be checked for secrets" in run.wait(60).failure_reason
    assert "hunter2" not in run.failure_reason


def test_threads_do_not_grow_with_the_number_of_definitions(tmp_path):
    before = threading.active_count()
    with axiom_nb.open(tmp_path / "home") as ax:
        for n in range(100):
            ax.action(name=f"act{n}")(lambda: 1)
            ax.workflow(name=f"flow{n}", on="go")(lambda ctx: ctx.execute(ctx.payload["action"]))
        for n in range(100):
            ax.start(f"flow{n}", subject="a", inputs={"action": f"act{n}"})
        ax.settle(60)
        assert len(ax.runs("completed")) == 100
        assert threading.active_count() - before < 90
