"""Waits with a match and no key: found without trying them all, and with the same outcome as if all were."""

import random

import pytest

from axiom_nb.engine.steps import match_keys
from axiom_nb.engine.steps.waits import WaitHandler
from axiom_nb.expressions import compile_expression
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.specs import WaitSpec
from tests.acceptance.graph_runs import emit, restart, returning, rows, start
from tests.graphs import act, chain, graph, join, receive, split

VALUES = [7, 7.0, 7.5, "7", "7.0", "07", "", 0, 1, "a", "true", True, False, None, [7], {"a": 7}, 2**60 + 1]
MATCHES = [
    "event.payload.a == context.a",
    "context.a eq event.payload['a'] and (event.payload.b == context.b)",
    "(event.payload.a == '7' && event.payload.b != context.b)",
    "event.payload.a == context.a || event.payload.b == 7",
    "event.payload.a == context.a ? false : true",
    "!(event.payload.a == context.a)",
    "not event.payload.a == context.a",
    "event.payload.a == context.a == context.b",
    "event.payload.a += ' && ' == context.a += ' && '",
    "x = context.b; event.payload.a == x",
    "event.payload.a == event.payload.b",
]


def test_no_event_that_matches_is_passed_over():
    chance, narrowed, matched = random.Random(0), 0, 0
    for _ in range(20_000):
        context, payload = ({name: chance.choice(VALUES) for name in "ab"} for _ in range(2))
        view = {"payload": payload}
        if chance.random() < 0.2:
            spec, holds = {"payload": {"a": context["a"]}}, payload["a"] == context["a"]
        else:
            spec = {"match": [text := chance.choice(MATCHES)]}
            try:
                holds = compile_expression(text).holds({"context": context, "event": view})
            except AxiomError:
                holds = text == MATCHES[0]  # It must be tried, so that the ledger says why it failed.
        if key := match_keys.wait_key(WaitSpec("e", "any", **spec), context, DEFAULT_LIMITS):
            is_tried = match_keys.event_key(key[0], view, DEFAULT_LIMITS) in (key[1], match_keys.EVERY_KEY)
            assert is_tried or not holds, (spec, context, payload)
            narrowed, matched = narrowed + (not is_tried), matched + holds
    assert narrowed > 1000 and matched > 500


@pytest.fixture
def tried(monkeypatch):
    """Has an entry for each time that a wait was tested on an event."""
    entries, matches = [], WaitHandler._matches
    monkeypatch.setattr(WaitHandler, "_matches", lambda *args: entries.append(None) or matches(*args))
    return entries


@pytest.mark.parametrize("events_first", [False, True])
@pytest.mark.parametrize("style", ["dict", "context", "literal"])
def test_each_event_is_tried_on_its_own_wait_alone(ax, home, clock, tried, style, events_first):
    def flow(ctx):
        order = ctx.payload["order"]
        match = {
            "dict": {"state": "paid", "order": order},
            "context": "event.payload.state == 'paid' && event.payload.order == context.order",
            "literal": f"event.payload.order == {order}",
        }[style]
        return {"got": ctx.wait_for_event("paid", match=match, scope="any", lookback="P1D").payload["order"]}

    events = [{"type": "paid", "payload": {"state": "paid", "order": n}} for n in range(30)]
    ax.workflow(flow)
    ax.emit_many(events if events_first else [])
    for n in range(30):
        ax.start("flow", subject=f"order/{n}", inputs={"order": n})
    ax.settle(60)
    with restart(ax, home, clock) as ax:
        ax.workflow(flow)
        ax.emit_many([] if events_first else events)
        ax.settle(60)
        assert rows(ax, "select count(*) from runs where context->>'got' = context->>'order'") == [(30,)]
    assert len(tried) == 30


@pytest.mark.parametrize("restarts", [False, True])
def test_a_match_follows_a_context_that_changes_while_it_waits(ax, home, clock, restarts):
    def flow(ctx):
        paid = ctx.start.wait_for_event("paid", match="event.payload.order == context.order", scope="any")
        ctx.wait_for_event("renumbered")
        ctx.modify_payload(lambda payload: payload | {"order": 2})
        return {"got": paid.result().payload["order"]}

    ax.workflow(flow)
    id = ax.start("flow", subject="case", inputs={"order": 1}).id
    for kind, order in (("renumbered", 0), ("paid", 1), ("paid", 2)):
        ax.settle(60)
        if restarts:
            (ax := restart(ax, home, clock)).workflow(flow)
        emit(ax, kind, {"order": order})
    with ax:
        assert ax.run(id).context["got"] == 2


def test_a_graphs_match_follows_what_another_branch_writes(ax):
    returning(ax, renumber={"order": 2})
    paid = receive("paid", match=["event.payload.order == context.order"])
    parts = split("fork"), join("both", "fork"), paid, receive("later"), act("renumber")
    run = start(ax, graph(*parts, "start fork paid both end", "fork later renumber both"), order=1)
    emit(ax, "later")
    emit(ax, "paid", {"order": 2}, ref=None)
    assert run.status == "completed"


def test_a_match_that_takes_too_long_on_an_event_is_not_tried_on_every_wait(ax, monkeypatch):
    monkeypatch.setattr("axiom_nb.expressions.patterns._SECONDS", 0.01)
    slow = graph(*chain(receive("text", match=["event.payload.text.matches('(a|aa)+')"])))
    for n in range(6):
        start(ax, slow, subject=str(n))
    healthy = start(ax, graph(*chain(receive("text")), id="other", name="other"))
    emit(ax, "text", {"text": "a" * 60 + "!"}, ref=None)
    details = [detail for (detail,) in rows(ax, "select detail from ledger where outcome = 'no-match'")]
    assert ["3 other waits" in detail for detail in details] == [False] * 3 + [True] * 3
    assert healthy.status == "completed"
