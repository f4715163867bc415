"""Forks, splits and joins."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from queue import Queue

import pytest

import axiom_nb
from axiom_nb.model.errors import InvalidWorkflow, TaskClosed
from tests.acceptance.graph_runs import (
    answer,
    branches,
    emit,
    inbox,
    latest,
    left_open,
    load,
    restart,
    returning,
    rows,
    start,
    statuses,
    visited,
    visits,
)
from tests.graphs import (
    act,
    default,
    edge,
    end,
    graph,
    join,
    on_error,
    receive,
    split,
    task,
    topology,
    wait,
)


def between(*nodes, policy=None):
    """The parts for a split `s` and its join `j`, with a branch through each node."""
    return [split("s"), join("j", "s", policy), *nodes, *(f"s {node['id']} j" for node in nodes)]


def race(*nodes, policy=None):
    return graph(*between(*nodes, policy=policy), "start s", "j end")


def test_branches_with_nothing_to_wait_for_continue_once_and_leave_no_rows(ax):
    run = start(returning(ax, a={"x": 1}, b={"y": 2}), race(act("a"), act("b")))
    assert (run.status, visited(run)) == ("completed", ["start", "s", "a", "b", "j", "end"])
    assert {"x": 1, "y": 2}.items() <= run.context.items()
    assert branches(ax) == {}


def test_an_arrived_branch_keeps_its_row_and_does_not_run_again_after_a_restart(ax, home, clock):
    run_id = start(returning(ax, a={}), race(act("a"), task("b"))).id
    with restart(ax, home, clock) as ax:
        assert rows(ax, "select run_id, split, edge, node, parent, status from branches order by edge") == [
            (run_id, "s", "s>a", "j", None, "arrived"),
            (run_id, "s", "s>b", "b", None, "waiting"),
        ]
        answer(ax, "b")
        assert (ax.run(run_id).status, visits(ax.run(run_id))["a"]) == ("completed", 1)


def test_an_all_join_waits_only_for_the_branches_that_some_selected(ax):
    edges = [edge("s", "a", "true"), edge("s", "b", "context.b"), edge("s", "c", "true"), default("s", "j")]
    parts = [
        split("s", "some"),
        join("j", "s"),
        *map(task, "abc"),
        *edges,
        "start s",
        "a j",
        "b j",
        "c j end",
    ]
    run = start(ax, graph(*parts), b=False)
    assert inbox(ax) == ["a", "c"]
    answer(ax, "a", b=True)
    assert run.status == "waiting"
    answer(ax, "c")
    assert (run.status, branches(ax)) == ("completed", {"s>a": "arrived", "s>c": "arrived"})


def test_any_withdraws_the_losers_task_and_refuses_its_answer(ax):
    run = start(
        ax, graph(*between(task("a"), task("b"), policy="any"), task("next"), "start s", "j next end")
    )
    loser = ax.inbox()[1]
    answer(ax, "a")
    with pytest.raises(TaskClosed):
        loser.complete({"late": True})
    assert (inbox(ax), "late" in run.context) == (["next"], False)
    assert branches(ax) == {"s>a": "arrived", "s>b": "cancelled"}


def test_a_threshold_that_can_no_longer_be_met_fails_the_run(ax):
    run = start(
        ax, graph(*between(task("c"), policy=2), task("a"), task("b"), "start s a end", "s b end", "j end")
    )
    answer(ax, "a")
    assert run.status == "waiting"
    answer(ax, "b")
    assert (run.status, left_open(ax)) == ("failed", [])
    assert "needs 2 branches of the split 's'" in run.failure_reason
    assert branches(ax) == {"s>a": "completed", "s>b": "completed", "s>c": "cancelled"}


def test_when_every_branch_ends_the_run_completes_without_the_join(ax):
    edges = [edge("a", "j", "false"), default("a", "end"), "start s a", "s b end", "j end"]
    run = start(ax, graph(split("s"), join("j", "s"), task("a"), task("b"), *edges))
    answer(ax, "a")
    assert run.status == "waiting"
    answer(ax, "b")
    assert (run.status, visits(run)["j"]) == ("completed", 0)


DIE_AFTER_BOTH_ARRIVE = """
import json, os, signal, sys
import axiom_nb

ax = axiom_nb.open(sys.argv[1])
ax.define(json.loads(sys.argv[2]))
ax.start("flow", subject="case")
ax.emit("go", ref="case")
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_branches_that_arrive_together_continue_once_though_the_process_dies(home):
    document = graph(*between(receive("a", "go"), receive("b", "go")), task("next"), "start s", "j next end")
    died = subprocess.run([sys.executable, "-c", DIE_AFTER_BOTH_ARRIVE, home, json.dumps(document)])
    assert died.returncode == -signal.SIGKILL
    with axiom_nb.open(home) as ax:
        emit(ax, "go")
        assert (inbox(ax), visits(ax.runs()[0])["j"]) == (["next"], 1)


@pytest.fixture
def broken(ax):
    """A run in which A has arrived and B waits when C fails."""
    parts = [*between(act("a"), task("b")), task("go"), act("c"), "start s go c j end"]
    run = start(returning(ax, a={}, c=OSError("down")), graph(*parts))
    answer(ax, "go")
    return run


def test_a_failure_cancels_live_siblings_and_leaves_arrived_ones(ax, broken):
    assert (broken.status, left_open(ax)) == ("failed", [])
    assert branches(ax) == {"s>a": "arrived", "s>b": "cancelled", "s>go": "failed"}


def test_retry_restores_the_branches_that_a_failure_cancelled(ax, home, clock, broken):
    run_id = broken.id
    with returning(restart(ax, home, clock), c={}) as ax:
        (run := ax.run(run_id)).retry()
        ax.settle(30)
        assert branches(ax) == {"s>a": "arrived", "s>b": "waiting", "s>go": "arrived"}
        answer(ax, "b")
        assert run.status == "completed"
        assert visits(run) == {"start": 1, "s": 1, "a": 1, "b": 2, "go": 1, "c": 2, "j": 1, "end": 1}


def test_retry_keeps_a_step_that_ended_in_the_commit_that_failed_the_run(ax):
    def reading(expression):
        return race(
            receive("a", "go", outputs=[{"contextKey": "x", "expression": expression}]), receive("b", "go")
        )

    run = start(ax, reading("event.type + 1"))
    emit(ax, "go")
    assert run.status == "failed"
    ax.define(reading("1"))
    run.retry(upgrade=True)
    assert (run.status, statuses(run, "b")) == ("completed", ["completed"])


def test_a_branch_that_loses_a_race_closes_everything_inside_it(ax, clock):
    inner = [
        split("t"),
        join("k", "t"),
        task("x"),
        receive("y"),
        wait("z", "PT1H"),
        "t x k",
        "t y k",
        "t z k",
    ]
    run = start(
        ax, graph(*between(task("a"), policy="any"), *inner, task("next"), "start s t", "k j next end")
    )
    assert branches(ax) == {
        "s>a": "waiting",
        "s>t": "blocked",
        "t>x": "waiting",
        "t>y": "waiting",
        "t>z": "waiting",
    }
    assert rows(ax, "select distinct o.edge from branches i join branches o on i.parent = o.id") == [("s>t",)]
    answer(ax, "a")
    emit(ax, "y")
    clock.advance("PT2H")
    assert (left_open(ax), visits(run)["k"]) == (["next", "next"], 0)
    assert Counter(branches(ax).values()) == {"arrived": 1, "cancelled": 4}


def test_an_answer_from_the_first_pass_counts_for_nothing_in_the_second(ax):
    parts = between(task("a"), task("b"), task("c"), policy=2)
    run = start(
        ax, graph(*parts, "start s", edge("j", "s", "context.again"), default("j", "end")), again=True
    )
    stale = ax.inbox()[2]
    answer(ax, "a")
    answer(ax, "b")
    with pytest.raises(TaskClosed):
        stale.complete({})
    answer(ax, "c", again=False)
    assert (run.status, inbox(ax)) == ("waiting", ["a", "b"])
    answer(ax, "a")
    assert (run.status, visits(run)["j"]) == ("completed", 2)


def test_a_branch_that_parks_again_keeps_its_row(ax):
    start(ax, graph(*between(task("a")), task("b"), task("c"), "start s b c j end"))
    answer(ax, "b")
    assert rows(ax, "select edge, node from branches order by edge") == [("s>a", "a"), ("s>b", "c")]


@pytest.mark.parametrize(
    ("mode", "conditions", "reached"),
    [("one", ["true", "true"], ["a"]), ("some", [None, "true"], ["a", "b"]), ("some", ["1", "false"], ["c"])],
)
def test_a_split_selects_by_its_mode(ax, mode, conditions, reached):
    edges = [edge("s", "a", conditions[0]), edge("s", "b", conditions[1]), default("s", "c")]
    run = start(ax, graph(split("s", mode), *map(end, "abc"), *edges, edge("s", "end", "false"), "start s"))
    assert (run.status, visited(run)[2:]) == ("completed", reached)


def test_a_split_that_selects_nothing_fails_the_run(ax):
    run = start(ax, graph(split("s", "some"), "start s", edge("s", "end", "false")))
    assert (run.status, "'s>end'" in run.failure_reason) == ("failed", True)


def test_two_edges_may_share_a_target(ax):
    run = start(ax, graph(*between(task("vote"), policy=2), "start s vote", "s vote", "j end"))
    assert inbox(ax) == ["vote"] * 3
    answer(ax, "vote")
    answer(ax, "vote")
    assert (run.status, statuses(run, "vote")) == ("completed", ["completed", "completed", "cancelled"])


def test_a_terminating_end_completes_the_whole_run(ax):
    run = start(
        ax, graph(*between(task("a")), task("b"), end("stop", terminate=True), "start s b stop", "j end")
    )
    answer(ax, "b")
    assert (run.status, left_open(ax)) == ("completed", [])
    assert branches(ax) == {"s>a": "cancelled", "s>b": "completed"}


def test_a_join_that_cannot_be_met_may_take_an_error_edge(ax):
    parts = [*between(task("a"), policy=2), end("short"), "start s end", "j end", on_error("j", "short")]
    run = start(ax, graph(*parts))
    assert (run.status, run.context["error"]["type"], left_open(ax)) == ("completed", "JoinUnreachable", [])


def test_an_error_is_its_branchs_own_and_survives_parks(ax, home, clock):
    def peek(id):
        return task(id, inputs={"error": "context.error.message"})

    failing = [act("a"), task("park"), peek("own"), "s a j", on_error("a", "park"), "park own j"]
    other = [task("b"), peek("sibling"), "s b sibling j"]
    run_id = start(
        returning(ax, a=OSError("down")),
        graph(*between(), *failing, *other, peek("after"), "start s", "j after end"),
    ).id
    with restart(ax, home, clock) as ax:
        for title in ("park", "b", "own", "sibling"):
            answer(ax, title)
        seen = [latest(ax.run(run_id), name).input["error"] for name in ("own", "sibling", "after")]
        assert seen == ["down", None, None]


def test_a_slow_action_never_delays_another_branch(ax):
    second_began = threading.Event()

    @ax.action
    def slow():
        return {"overlapped": second_began.wait(20)}

    @ax.action
    def second():
        second_began.set()

    run = start(
        returning(ax, first={}),
        graph(*between(act("slow")), act("first"), act("second"), "start s first second j end"),
    )
    assert run.context["overlapped"] is True


def test_a_loop_whose_race_never_really_waits_meets_the_loop_guard(home, clock):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nmoves = 20\n")
    loop = ["start s", edge("j", "s", "true"), default("j", "end")]
    with axiom_nb.open(home, clock=clock) as ax:
        spinning = start(ax, graph(*between(task("a"), policy="any"), "s j", *loop), "spinning")
        assert "moves = 20" in spinning.failure_reason
        patient = start(ax, graph(*between(wait("a", "PT1S")), *loop), "patient")
        clock.advance(30)
        assert (patient.status, visits(patient)["j"]) == ("waiting", 30)


def test_cancelling_a_run_cancels_its_live_branches(ax):
    start(returning(ax, a={}), race(act("a"), task("b"))).cancel()
    assert (branches(ax), left_open(ax)) == ({"s>a": "arrived", "s>b": "cancelled"}, [])


def test_a_graph_that_cannot_work_is_refused_when_defined(ax):
    with pytest.raises(InvalidWorkflow, match=r"node 's'.*share 'b'"):
        ax.define(graph(*between(task("a"), task("b")), "start s", "j end", on_error("a", "b")))


def run_in_order(ax, case, choose, pick):
    """Runs a topology, finishing its open actions one at a time: always the first, or always the last."""
    document = topology(case)
    for action in (node for node in document["nodes"] if node["type"] == "action"):
        action["config"] |= {"actionType": "held", "inputs": {"id": repr(action["id"])}}
    begun, held, finished = Queue(), {}, Counter()

    @ax.action(name="held", replace=True)
    def wait_for_result(id: str):
        begun.put((id, result := Queue()))
        return result.get(timeout=30)

    ax.define(document)
    run = ax.start("flow", subject="case", inputs={"choose": choose})
    while open_steps := [step.name for step in run.steps if step.ended_at is None]:
        while (name := open_steps[pick]) not in held:
            held.update([begun.get(timeout=30)])
        repeat = {"repeat": not finished[name]} if name == case.get("repeatAt") else {}
        held.pop(name).put(case.get("outputs", {}).get(name, {}) | repeat)
        finished[name] += 1
        while statuses(run, name).count("completed") < finished[name]:
            assert run.status != "failed"
    return run


@pytest.mark.parametrize("pick", [0, -1])
@pytest.mark.parametrize("choose", [True, False])
def test_flows_topologies_run_in_either_order(ax, data, choose, pick):
    cases = [case for case in load(data / "flow/conformance/parallel-topology.json") if "problem" not in case]
    assert len(cases) == 6
    for case in cases:
        [expected] = [one for one in case.get("cases", [case]) if one.get("choose", choose) == choose]
        run = run_in_order(ax, case, choose, pick)
        counts = visits(run)
        assert run.status == "completed", case["name"]
        assert {name: counts[name] for name in expected["visits"]} == expected["visits"], case["name"]
        assert expected.get("context", {}).items() <= run.context.items()


def test_cve_analyze_and_notify_runs_unchanged(ax, data):
    results = {"fetch-cve": {"cve": {"score": 9}}, "analyze-impact": "high", "send-notification": "noon"}
    returning(ax, **results, **{"create-report": "reports/1"})
    run = start(ax, load(data / "flow/workflows/cve-analyze-and-notify.json"), cveId="CVE-1")
    assert (run.status, set(visits(run).values())) == ("completed", {1})
    assert latest(run, "create-report").input == {"CVE ID": "CVE-1", "Severity": "high"}
    assert (run.context["notifiedAt"], run.context["reportUrl"]) == ("noon", "reports/1")


def test_both_checks_over_the_permit_log(ax, data):
    ax.define(data / "permits/both-checks.json")
    ax.subscribe("permits", on="Confirmation of receipt", start="both-checks")
    columns = {"type": "concept:name", "ref": "case:concept:name", "id": "concept:instance"}
    ax.emit_many(data / "permits/receipt.csv", time="time:timestamp", **columns)
    ax.settle(60)
    assert dict(rows(ax, "select status, count(*) from runs group by all")) == {
        "completed": 1282,
        "waiting": 152,
    }
