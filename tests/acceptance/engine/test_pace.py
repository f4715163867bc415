"""A producer that is faster than the engine."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import axiom_nb
from axiom_nb.protocol.host_requests import WaitForRoom
from tests.graphs import act, chain, graph
from tests.jobs import eventually


@pytest.fixture
def ax(home):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nbacklog = 50")
    with axiom_nb.open(home) as ax:
        ax.define(graph(*chain(act("work"))))
        ax.subscribe("orders", on="placed", start="flow")
        yield ax


def orders(batch):
    return [{"type": "placed", "ref": f"{batch}/{n}"} for n in range(100)]


def test_a_producer_waits_while_the_backlog_is_past_its_limit_and_loses_nothing(ax):
    go = threading.Event()
    ax.action(lambda: go.wait(120), name="work", concurrency=1)
    with ThreadPoolExecutor() as pool:
        producing = pool.submit(lambda: [ax.emit_many(orders(batch)) for batch in range(5)])
        try:
            eventually(
                lambda: (
                    any(
                        type(request.message) is WaitForRoom
                        for request in list(ax._services.connection.session._pending)
                    )
                    and len(ax.runs())
                )
            )
            assert (len(ax.runs()), producing.done()) == (100, False)
        finally:
            go.set()
    ax.settle(120)
    assert len(ax.runs("completed")) == 500


def test_an_action_that_emits_never_waits_for_the_backlog_that_it_is_part_of(ax):
    @ax.action(concurrency=1)
    def work():
        if axiom_nb.current_step().subject == "first/0":
            ax.emit_many(orders("more"))

    ax.emit_many(orders("first"))
    ax.settle(120)
    assert len(ax.runs("completed")) == 200


def test_the_garbage_collector_is_as_the_user_had_it_after_a_rush(ax):
    usual = gc.get_threshold()
    ax.emit_many([{"type": "tick"}] * 1000)
    assert gc.get_threshold() > usual
    eventually(lambda: gc.get_threshold() == usual)
    ax.emit_many([{"type": "tick"}] * 1000)
    raised = gc.get_threshold()
    ax.emit_many([{"type": "tick"}] * 2000)
    assert gc.get_threshold() > raised
    ax.close()
    assert gc.get_threshold() == usual
