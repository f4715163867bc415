"""Which events wake which waits."""

import pytest

from tests.acceptance.graph_runs import emit, left_open, restart, rows, start
from tests.graphs import chain, graph, on_timeout, receive, wait


def waiting_for(**config):
    return graph(*chain(receive("paid", **config)))


def statuses(*runs):
    return [run.status for run in runs]


def test_the_wrong_type_or_a_false_match_leaves_a_run_waiting(ax):
    run = start(ax, waiting_for(match=["event.payload.amount >= context.due"]), due=10)
    emit(ax, "shipped", {"amount": 10})
    emit(ax, "paid", {"amount": 9})
    assert (run.status, run.steps[-1].title) == ("waiting", "paid (awaiting: paid)")
    assert rows(ax, "select outcome from ledger") == [("no-match",)] * 2
    assert ax.inbox() == []
    emit(ax, "paid", {"amount": 10})
    assert (run.status, left_open(ax)) == ("completed", [])


def test_an_event_for_one_subject_leaves_another_alone(ax):
    a, b = (start(ax, waiting_for(), subject) for subject in "ab")
    emit(ax, "paid", ref="a")
    assert statuses(a, b) == ["completed", "waiting"]


@pytest.mark.parametrize(
    ("scope", "ref", "woken"),
    [
        ("hybrid", None, "ab"),
        ("hybrid", "unknown", "ab"),
        ("hybrid", "a", "a"),
        ("subject", None, "ab"),
        ("subject", "unknown", ""),
        ("subject", "b", "b"),
        ("any", "a", "ab"),
    ],
)
def test_an_uncorrelated_event_wakes_both_and_scope_decides_the_rest(ax, scope, ref, woken):
    runs = [start(ax, waiting_for(scope=scope), subject) for subject in "ab"]
    emit(ax, "paid", ref=ref)
    assert "".join(run.subject for run in runs if run.status == "completed") == woken


def test_an_event_that_creates_its_subject_counts_as_known(ax):
    bystander = start(ax, waiting_for(), "a")
    ax.define(graph("start end", id="other", name="other"))
    ax.subscribe("payments", on="paid", start="other")
    emit(ax, "paid", ref="new")
    assert (bystander.status, ax.runs(subject="new")[0].status) == ("waiting", "completed")


def test_several_runs_on_one_subject_all_wake(ax):
    runs = [start(ax, waiting_for() | {"id": name, "name": name}) for name in ("one", "two", "three")]
    emit(ax, "paid")
    assert statuses(*runs) == ["completed"] * 3
    assert rows(ax, "select outcome, run_id from ledger order by n") == [("resumed", r.id) for r in runs]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_correlation_key_finds_its_run_whatever_the_ref(ax, home, clock, restarted):
    @ax.workflow
    def flow(ctx):
        ctx.wait_for_event("paid", key=("event.payload.invoice", ctx.payload["invoice"]))

    for n in (1, 2):
        ax.start(flow, subject=f"order/{n}", inputs={"invoice": n})
    ax.settle(60)
    with restart(ax, home, clock) if restarted else ax as ax:
        emit(ax, "paid", {"invoice": 2}, ref="order/1")
        assert [(run.subject, run.status) for run in ax.runs()] == [
            ("order/2", "completed"),
            ("order/1", "waiting"),
        ]


def test_a_match_that_fails_for_one_run_does_not_keep_the_event_from_another(ax):
    document = waiting_for(match=["context.divisor / 2 > 0"])
    broken, sound = start(ax, document, "a", divisor="x"), start(ax, document, "b", divisor=2)
    emit(ax, "paid", ref=None)
    assert statuses(broken, sound) == ["waiting", "completed"]
    [(detail,)] = rows(ax, "select detail from ledger where run_id = ?", broken.id)
    assert detail.startswith("A match of 'paid' failed")


@pytest.mark.parametrize("restarted", [False, True])
def test_early_events_are_taken_in_order_and_each_once(ax, home, clock, restarted):
    emit(ax, "paid", {"n": "before the run"})
    waits = [receive(name, "paid") for name in ("first", "second", "third")]
    id = start(ax, graph(*chain(wait("pause", "PT1H"), *waits))).id
    for n in (1, 2):
        emit(ax, "paid", {"n": n})
    with restart(ax, home, clock) if restarted else ax as ax:
        clock.advance("PT1H")
        taken = [step.output and step.output["payload"]["n"] for step in ax.run(id).steps[2:]]
        assert taken == [1, 2, None]
        assert rows(ax, "select count(*) from ledger where outcome = 'resumed'") == [(2,)]


def test_the_event_that_started_a_run_does_not_wake_it(ax):
    ax.define(waiting_for())
    ax.subscribe("payments", on="paid", start="flow")
    emit(ax, "paid")
    assert statuses(*ax.runs()) == ["waiting"]


def test_a_timeout_removes_the_wait_and_a_late_event_does_nothing(ax, clock):
    run = start(ax, graph(*chain(receive("paid", timeout="PT1H")), on_timeout("paid", "end")))
    clock.advance("PT59M59S")
    assert run.status == "waiting"
    clock.advance("PT1S")
    emit(ax, "paid")
    assert (run.steps[1].status, left_open(ax)) == ("timed-out", [])
    assert rows(ax, "select outcome from ledger") == [("no-match",)]


def test_only_what_the_dispatch_subscription_passes_reaches_waits(ax):
    run = start(ax, waiting_for())
    ax.subscribe("dispatch", filter="event.source == 'bank'", dispatch=True)
    emit(ax, "paid")
    assert run.status == "waiting"
    ax.emit("paid", ref="case", source="bank")
    assert run.status == "completed"
