"""Gates and quorums, for graphs and functions."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from threading import Barrier

import pandas as pd
import pytest

import axiom_nb
from axiom_nb import (
    Conflict,
    GateExpired,
    GateRejected,
    InvalidAnswer,
    InvalidInput,
    NotACandidate,
    TaskClosed,
)
from tests.acceptance.graph_runs import latest, left_open, restart, rows, start
from tests.graphs import act, chain, end, graph, on_error, on_timeout, task

TWO_OF_THREE = {"required": 2, "of": 3}


def paying(ax, **options):
    """Defines the action `pay`, and returns the amounts that it has been run with."""
    paid = []

    @ax.action(**options)
    def pay(amount):
        paid.append(amount)
        return {"receipt": amount * 2}

    return paid


@pytest.fixture(params=["on a node", "on an action", "on a call"])
def gated(request, ax):
    """Starts a run that pays 900 behind the gate, wherever that is declared."""

    def begin(**gate):
        paid = paying(ax, gate=gate if "an action" in request.param else None)
        own = None if "an action" in request.param else gate
        if request.param == "on a node":
            return start(ax, graph(*chain(act("pay", inputs={"amount": 900}, gate=own)))), paid

        @ax.workflow
        def flow(ctx):
            return ctx.execute("pay", {"amount": 900}, gate=own)

        run = ax.start(flow, subject="case")
        ax.settle(30)
        return run, paid

    return begin


def test_an_action_does_not_run_until_its_gate_is_approved(ax, gated):
    run, paid = gated(reason="Pay the supplier?", candidateGroups=["finance"])
    [gate] = ax.inbox(groups="finance")
    assert (gate.kind, gate.title, gate.values) == ("gate", "Pay the supplier?", {"amount": 900})
    assert (run.status, paid, ax.inbox(groups="sales")) == ("waiting", [], [])
    with pytest.raises(NotACandidate):
        gate.approve(by="eve", groups="sales")
    gate.approve(by="ann", groups="finance")
    assert (run.wait(30).context["receipt"], paid) == (1800, [900])
    assert (gate.status, gate.assignee, gate.outcome) == ("completed", "ann", "approve")


def test_a_gate_after_withholds_the_output_until_it_is_approved(ax, gated):
    run, paid = gated(when="after")
    [gate] = ax.inbox()
    assert (paid, gate.values) == ([900], {"receipt": 1800})
    assert "receipt" not in run.context
    assert latest(run, "pay").output is None
    gate.approve()
    assert (run.wait(30).context["receipt"], paid) == (1800, [900])


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_rejected_gate_fails_the_step_with_who_and_why(ax, gated, when):
    run, paid = gated(reason="Pay?", when=when)
    ax.inbox()[0].reject("No budget", by="ann")
    assert run.wait(30).status == "failed"
    assert latest(run, "pay").error["type"] == "GateRejected"
    assert "ann rejected the gate 'Pay?': No budget" in run.failure_reason
    assert (len(paid), "receipt" in run.context) == (when == "after", False)


def test_a_gate_expires_at_its_own_timeout(ax, clock, gated):
    run, paid = gated(timeout="PT1H")
    clock.advance("PT59M")
    assert run.status == "waiting"
    clock.advance("PT1M")
    assert (run.status, latest(run, "pay").error["type"], paid) == ("failed", "GateExpired", [])
    assert left_open(ax) == []


def test_a_function_catches_rejection_and_expiry_by_their_own_types(ax, clock):
    paying(ax, gate={"timeout": 60})

    @ax.workflow
    def flow(ctx):
        try:
            ctx.execute("pay", {"amount": 1})
        except GateRejected:
            try:
                ctx.execute("pay", {"amount": 2})
            except GateExpired as error:
                return {"ended": error.type}

    run = ax.start(flow, subject="case")
    ax.settle(30)
    ax.inbox()[0].reject("No")
    clock.advance(60)
    assert run.context["ended"] == "GateExpired"


def test_an_error_edge_takes_a_rejected_gate(ax):
    paying(ax, gate=True)
    run = start(ax, graph(*chain(act("pay")), end("refused"), on_error("pay", "refused", "GateRejected")))
    ax.inbox()[0].reject("No")
    assert (run.wait(30).status, run.steps[-1].name) == ("completed", "refused")


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_timeout_of_an_action_does_not_run_while_its_gate_waits(ax, clock, when):
    paying(ax, gate={"when": when}, timeout=30)
    run = start(ax, graph(*chain(act("pay", inputs={"amount": 1}))))
    clock.advance("P1D")
    ax.inbox()[0].approve()
    assert run.wait(30).status == "completed"


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_gate_and_its_votes_outlive_a_restart(ax, home, clock, when):
    paid = paying(ax, gate={"when": when, "quorum": (2, 3)})
    run = start(ax, graph(*chain(act("pay", inputs={"amount": 4}))))
    ax.inbox()[0].approve(by="ann")
    with restart(ax, home, clock) as ax:
        paid_since = paying(ax, gate={"when": when, "quorum": (2, 3)})
        with pytest.raises(Conflict, match="ann has already voted"):
            ax.inbox()[0].approve(by="ann")
        ax.inbox()[0].approve(by="bob")
        assert (ax.run(run.id).wait(30).context["receipt"], paid + paid_since) == (8, [4])


def test_an_approval_is_for_the_revision_that_it_showed(ax):
    paid = paying(ax, gate=True)
    run = start(ax, graph(*chain(act("pay", inputs={"amount": 1}))))
    [first] = ax.inbox()

    @ax.action(gate=True)
    def pay(amount):
        return {"receipt": "new"}

    first.approve()
    ax.settle(30)
    [second] = ax.inbox()
    assert (first.gate["revision"], second.gate["revision"], run.status) == (1, 2, "waiting")
    assert "redefined" in second.description
    second.approve()
    assert (run.wait(30).context["receipt"], paid) == ("new", [])


def test_a_step_that_is_queued_meets_a_gate_that_its_action_gains(ax):
    run = start(ax, graph(*chain(act("pay", inputs={"amount": 1}))))
    assert run.status == "blocked"
    paid = paying(ax, gate=True)
    ax.settle(30)
    assert (run.status, paid, len(ax.inbox())) == ("waiting", [], 1)


def test_a_workflow_adds_a_gate_and_never_takes_one_away(ax):
    paid = paying(ax, gate="The action's")
    run = start(ax, graph(*chain(act("pay", inputs={"amount": 1}, gate={"reason": "The node's"}))))
    for title in ("The action's", "The node's"):
        [gate] = ax.inbox()
        assert (gate.title, paid) == (title, [])
        gate.approve()
    assert (run.wait(30).status, paid) == ("completed", [1])


def test_one_approval_covers_the_retries_but_not_a_retried_run(ax):
    @ax.action(gate=True, retry=3)
    def pay():
        raise OSError("The bank is down.")

    run = start(ax, graph(*chain(act("pay"))))
    ax.inbox()[0].approve()
    assert (run.wait(30).status, latest(run, "pay").attempt) == ("failed", 3)
    run.retry()
    ax.settle(30)
    assert rows(ax, "select status from tasks order by n") == [("completed",), ("open",)]


def test_a_gate_shows_arguments_under_their_names(ax):
    @ax.action(gate=True)
    def pay(to, amount, note=None):
        return None

    @ax.workflow
    def flow(ctx):
        pay("acme", 900, note="rent")

    ax.start(flow, subject="case")
    ax.settle(30)
    assert ax.inbox()[0].values == {"to": "acme", "amount": 900, "note": "rent"}


def test_an_action_from_json_has_its_gate(ax, tmp_path):
    script = {"executionMode": "script", "scriptTemplate": f"touch '{tmp_path}/paid'"}
    ax.define_action({"name": "pay", "gate": {"reason": "Pay?"}, **script})
    run = start(ax, graph(*chain(act("pay"))))
    assert not (tmp_path / "paid").exists()
    ax.inbox()[0].approve()
    assert (run.wait(30).status, (tmp_path / "paid").exists()) == ("completed", True)


def test_a_gated_function_raises_outside_a_workflow_and_inside_another_action(ax):
    @ax.action(gate=True)
    def pay():
        return "paid"

    @ax.action
    def sneak():
        return pay()

    with pytest.raises(Conflict, match="'pay' has a gate"):
        pay()
    assert pay.__wrapped__() == "paid"
    assert "'pay' has a gate" in start(ax, graph(*chain(act("sneak")))).failure_reason


def test_cancelling_a_run_withdraws_its_gate(ax):
    paid = paying(ax, gate=True)
    run = start(ax, graph(*chain(act("pay"))))
    [gate] = ax.inbox()
    run.cancel()
    with pytest.raises(TaskClosed, match="withdrawn"):
        gate.approve()
    assert (gate.status, paid, left_open(ax)) == ("cancelled", [], [])


def test_a_gate_on_a_node_keeps_out_whoever_asked(ax):
    paying(ax)
    start(ax, graph(*chain(act("pay", gate={"excludedUsers": "${context.requester}"}))), requester="ann")
    assert (len(ax.inbox("ann")), len(ax.inbox("bob"))) == (0, 1)
    with pytest.raises(InvalidInput, match="plain names"):
        paying(ax, gate={"excludedUsers": "${context.requester}"})


def test_a_bad_gate_is_refused_when_it_is_defined(ax):
    for gate in [{"group": "finance"}, {"when": "during"}, {"quorum": (3, 2)}, {"timeout": 0}, 7, " "]:
        with pytest.raises(InvalidInput):
            paying(ax, gate=gate)


# Quorums.


def test_two_of_three_waits_after_one_rejection_and_is_rejected_by_a_second(ax, gated):
    run, paid = gated(quorum=TWO_OF_THREE)
    [gate] = ax.inbox()
    gate.reject("Too much", by="ann")
    ax.settle(30)
    assert (gate.status, run.status) == ("open", "waiting")
    gate.reject("Too soon", by="bob")
    assert (run.wait(30).status, gate.status, paid) == ("failed", "rejected", [])
    assert "ann: Too much; bob: Too soon" in run.failure_reason


def test_approvals_at_once_open_the_gate_once(ax, gated):
    run, paid = gated(quorum=TWO_OF_THREE)
    [gate], together = ax.inbox(), Barrier(3)

    def approve(name):
        together.wait()
        gate.approve(by=name)

    with ThreadPoolExecutor(3) as pool:
        errors = [vote.exception() for vote in [pool.submit(approve, n) for n in ("ann", "bob", "cyd")]]
    assert [type(error) for error in errors if error] == [TaskClosed]
    assert (run.wait(30).status, paid, len(gate.votes)) == ("completed", [900], 2)


def test_one_person_who_approves_twice_has_one_vote(ax, gated):
    run, paid = gated(quorum=TWO_OF_THREE)
    [gate] = ax.inbox()
    gate.approve(by="ann")
    for again in (gate.approve, lambda by: gate.reject("On second thought", by)):
        with pytest.raises(Conflict, match="ann has already voted"):
            again(by="ann")
    with pytest.raises(Conflict, match="ann has already voted"):
        gate.approve(by="ann ")
    ax.settle(30)
    assert ([vote["by"] for vote in gate.votes], run.status, paid) == (["ann"], "waiting", [])


def test_an_answer_with_fields_is_no_vote(ax):
    paying(ax, gate=True)
    start(ax, graph(*chain(act("pay"), task("vote", quorum=TWO_OF_THREE))))
    with pytest.raises(InvalidAnswer, match="approve it or reject it"):
        ax.inbox()[0].complete({"ok": False})
    assert ax.inbox()[0].status == "open"


def test_a_rejected_quorum_task_completes_its_step_with_the_votes(ax):
    run = start(ax, graph(*chain(task("vote", quorum={"required": 2, "of": 2}))))
    [vote] = ax.inbox()
    with pytest.raises(Conflict, match="nobody can claim"):
        vote.claim(by="ann")
    vote.approve(by="ann")
    vote.reject("No", by="bob")
    assert (run.wait(30).status, run.context["approved"]) == ("completed", False)
    assert run.context["votes"] == [
        {"by": "ann", "vote": "approve", "reason": None},
        {"by": "bob", "vote": "reject", "reason": "No"},
    ]


def test_expiry_counts_against_a_quorum_task(ax, clock):
    @ax.workflow
    def flow(ctx):
        tally = ctx.ask("Ship?", quorum=(2, 3), timeout="PT1H")
        return {"shipped": bool(tally), "tally": tally}

    run = ax.start(flow, subject="case")
    ax.settle(30)
    ax.inbox()[0].approve(by="ann")
    clock.advance("PT1H")
    assert (run.status, run.context["shipped"]) == ("completed", False)
    assert run.context["tally"] == {
        "approved": False,
        "votes": [{"by": "ann", "vote": "approve", "reason": None}],
    }


def test_an_expired_quorum_task_takes_its_timeout_edge(ax, clock):
    vote = task("vote", quorum=TWO_OF_THREE, timeout="PT1H")
    run = start(ax, graph(*chain(vote), end("late"), on_timeout("vote", "late")))
    clock.advance("PT1H")
    assert (run.status, run.steps[-1].name) == ("completed", "late")


def test_a_quorum_is_rejected_once_nobody_is_left_to_vote(ax):
    people = {"candidateUsers": ["ann", "bob", "cyd"], "excludedUsers": ["cyd"]}
    run = start(ax, graph(*chain(task("vote", quorum=TWO_OF_THREE, **people))))
    ax.inbox()[0].approve(by="ann")
    ax.inbox()[0].reject("No", by="bob")
    assert run.wait(30).context["approved"] is False


def test_every_small_quorum_is_decided_by_the_first_vote_that_settles_it():
    with axiom_nb.open(":memory:") as ax:
        for of in (1, 2, 3):
            for required, ballots in product(range(1, of + 1), product([True, False], repeat=of)):
                run = start(ax, graph(*chain(task("vote", quorum={"required": required, "of": of}))))
                [vote], cast = ax.inbox(), []
                while cast.count(True) < required and cast.count(False) <= of - required:
                    assert vote.status == "open"
                    cast.append(ballots[len(cast)])
                    (vote.approve if cast[-1] else partial(vote.reject, "No"))(by=f"voter {len(cast)}")
                assert (run.status, run.context["approved"]) == ("completed", sum(ballots) >= required)


def test_a_quorum_with_a_form_is_refused(ax):
    @ax.workflow
    def flow(ctx):
        ctx.ask("Ship?", form={"ok": bool}, quorum=(2, 3))

    assert "a quorum takes no form" in ax.start(flow, subject="case").wait(30).failure_reason
    with pytest.raises(axiom_nb.InvalidWorkflow, match="INVALID_QUORUM"):
        ax.define(graph(*chain(task("vote", quorum=TWO_OF_THREE, outputs=[{"name": "ok"}]))))


def test_a_quorum_that_escalates_to_those_who_have_voted_is_decided(ax, clock):
    people = {"candidateUsers": ["ann", "bob"], "claimTimeout": "PT1H", "escalateTo": {"users": ["bob"]}}
    run = start(ax, graph(*chain(task("vote", quorum=TWO_OF_THREE, **people))))
    ax.inbox()[0].approve(by="bob")
    clock.advance("PT1H")
    assert (run.status, run.context.get("approved")) == ("completed", False)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_fork_reuses_an_approved_step_and_meets_the_gate_of_one_that_it_does_again(ax, when):
    paid = []
    ax.action(lambda: paid.append(1), name="pay", gate={"when": when})
    ax.action(lambda: None, name="thank")

    @ax.workflow
    def payout(ctx):
        ctx.execute("pay")
        ctx.execute("thank")

    run = ax.start(payout, subject="s")
    ax.settle(30)
    run.upgrade()
    ax.settle(30)
    [gate] = ax.inbox()
    gate.approve()
    assert run.wait(30).fork("thank").wait(30).status == "completed"
    assert (len(paid), ax.inbox()) == (1, [])
    again = run.fork("pay")
    ax.settle(30)
    assert (again.status, len(paid)) == ("waiting", 1 if when == "before" else 2)
    ax.inbox()[0].approve()
    assert (again.wait(30).status, len(paid)) == ("completed", 2)


def test_a_withheld_table_outlasts_pruning_and_is_in_a_backup(ax, clock, tmp_path):
    ax.action(lambda: {"table": pd.DataFrame({"n": [7]})}, name="pay", gate={"when": "after"})
    twin = start(ax, graph(*chain(act("pay"))), "twin")
    run = start(ax, graph(*chain(act("pay"))))
    twin.cancel()
    clock.advance("P2D")
    assert ax.prune("P1D").runs == 1
    ax.backup(tmp_path / "copy")
    with axiom_nb.open(tmp_path / "copy", clock=clock) as copy:
        copy.inbox()[0].approve()
        assert copy.run(run.id).wait(30).context["table"].n.tolist() == [7]
