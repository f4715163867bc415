"""Large values on their way to many runs: what is held at once is bounded by bytes."""

import threading

import numpy as np
import pytest

import axiom_nb
from axiom_nb.protocol.host_requests import WaitForRoom
from axiom_nb.store import Store
from axiom_nb.worker import bodies, replays
from tests.acceptance.graph_runs import restart, rows
from tests.graphs import act, chain, graph, on_timeout, receive
from tests.jobs import eventually

TEXT, RUNS = "x" * 100_000, 40


@pytest.fixture
def commits(monkeypatch):
    """The size of each."""
    sizes, append = [], Store.append
    monkeypatch.setattr(Store, "append", lambda *args: sizes.append(append(*args)) or sizes[-1])
    return sizes


def start_all(ax):
    ax.emit_many([{"type": "begin", "ref": str(n)} for n in range(RUNS)])


def completed_with(ax, condition):
    ax.settle(60)
    return rows(ax, f"select count(*) from runs where status = 'completed' and {condition}")[0][0]


def flow(ctx):
    prices = ctx.wait_for_event("prices")
    ctx.wait_for_event("done")
    return {"size": len(prices.payload["csv"])}


def test_one_event_is_stored_once_for_many_waits_and_every_reader_finds_it(ax, home, clock, commits):
    ax.workflow(flow, on="begin")
    start_all(ax)
    ax.settle(60)
    ax.emit("prices", {"csv": TEXT})
    ax.settle(60)
    assert sum(commits) < 4 * len(TEXT)
    with restart(ax, home, clock) as ax:
        ax.workflow(flow, on="begin")
        ax.emit("done")
        assert completed_with(ax, f"(context->>'size')::INT = {len(TEXT)}") == RUNS
        assert rows(ax, "select count(*) from steps where output->>'$.payload.csv' = ?", TEXT) == [(RUNS,)]
        assert (run := ax.runs()[0]).steps[0].output["payload"]["csv"] == TEXT
        assert run.fork("done").wait(60).context["size"] == len(TEXT)


def test_graphs_copy_a_large_event_over_several_commits_and_a_restart_loses_none(ax, commits, monkeypatch):
    monkeypatch.setattr("axiom_nb.engine.steps.waits._COPIED_BYTES", 3 * len(TEXT))
    ax.define(graph(*chain(receive("prices", timeout="P1D")), on_timeout("prices", "end")))
    ax.subscribe("flow", on="begin", start="flow")
    start_all(ax)
    writer = ax._services.connection.session._endpoint._writer
    ax.emit("prices", {"csv": TEXT})
    writer.maintain(lambda maintenance: setattr(maintenance, "has_rewritten_rows", True))
    ax.emit("prices", {"csv": "a later one"})
    assert completed_with(ax, f"length(context->>'$.event.payload.csv') = {len(TEXT)}") == RUNS
    assert max(commits) < 8 * len(TEXT)
    assert rows(ax, "select count(*) from ledger where outcome = 'resumed'") == [(RUNS,)]


def test_parked_bodies_and_replays_are_bounded_by_bytes(ax, monkeypatch):
    room, read, read_pasts = 5 * len(TEXT), [], replays.read_pasts
    monkeypatch.setattr("axiom_nb.worker.body_threads.MOST_PARKED", room // bodies.BODY_BYTES)
    monkeypatch.setattr(replays, "_READ_BYTES", room)
    monkeypatch.setattr(
        bodies, "read_pasts", lambda *args: read.append(len(found := read_pasts(*args))) or found
    )
    ax.workflow(flow, on="begin")
    start_all(ax)
    ax.emit("prices", {"csv": TEXT})
    ax.settle(60)
    [thread] = ax._services.execution._local.worker.bodies._serving
    eventually(lambda: 0 < sum(map(thread.holds, range(10_000))) <= 5)
    ax.emit("done")
    assert completed_with(ax, f"(context->>'size')::INT = {len(TEXT)}") == RUNS
    assert 1 < max(read[-5:]) <= 5


def test_a_parked_body_counts_the_arrays_that_it_has_been_given(ax, monkeypatch):
    monkeypatch.setattr("axiom_nb.worker.body_threads.MOST_PARKED", 2_500_000 // bodies.BODY_BYTES)
    load = ax.action(name="load", values="exact")(lambda: np.ones(1_000_000, dtype="uint8"))

    @ax.workflow(values="exact")
    def hold(ctx):
        array = load()
        ctx.wait_for_event("done")
        return {"size": int(array.sum())}

    for n in range(6):
        ax.start(hold, subject=str(n))
    ax.settle(60)
    [thread] = ax._services.execution._local.worker.bodies._serving
    eventually(lambda: sum(map(thread.holds, range(1000))) == 2)
    ax.emit("done")
    assert completed_with(ax, "(context->>'size') = '1000000'") == 6


def test_large_results_and_decisions_are_committed_a_few_at_a_time(ax, commits, monkeypatch):
    for name in (
        "worker.reporter._REPORT_BYTES",
        "worker.bodies._BATCH_BYTES",
        "engine.dispatch.activations._WINDOW_BYTES",
    ):
        monkeypatch.setattr(f"axiom_nb.{name}", 3 * len(TEXT))
    together = threading.Barrier(20)
    fetch = ax.action(name="fetch")(lambda: (together.wait(60), TEXT)[1])
    ax.workflow(name="flow", on="begin")(lambda ctx: {"csv": fetch()})
    start_all(ax)
    assert completed_with(ax, f"length(context->>'csv') = {len(TEXT)}") == RUNS
    assert max(commits) < 12 * len(TEXT)


def test_jobs_with_large_inputs_are_handed_out_a_few_at_a_time_and_slow_the_producer(home, monkeypatch):
    monkeypatch.setattr("axiom_nb.engine.dispatch.job_queue._WINDOW_BYTES", 3 * len(TEXT))
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nbacklog_bytes = 1_000_000")
    with axiom_nb.open(home) as ax:
        hand_out_large_inputs(ax)


def hand_out_large_inputs(ax):
    release = threading.Event()
    ax._services.connection.wait_for_room = lambda count: None  # It would wait here.
    ax.action(name="load")(lambda csv: release.wait(60))
    ax.define(graph(*chain(act("load", inputs={"csv": "context.csv"}))))
    for n in range(20):
        ax.start("flow", subject=str(n), inputs={"csv": TEXT})
    assert rows(ax, "select count(*) from attempts") == [(3,)]
    with ax._services.connection.session.begin(WaitForRoom()) as room:
        assert not room.arrives(0.1)
        release.set()
        assert room.arrives(60)
    assert completed_with(ax, "true") == 20
