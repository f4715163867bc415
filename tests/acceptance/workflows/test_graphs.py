import json
from itertools import pairwise

import pytest

import axiom_nb
from axiom_nb.model.errors import InvalidInput, InvalidWorkflow
from tests.acceptance.graph_runs import (
    answer,
    emit,
    inbox,
    latest,
    left_open,
    load,
    returning,
    rows,
    start,
    statuses,
    visited,
    visits,
)
from tests.graphs import (
    act,
    chain,
    default,
    edge,
    end,
    graph,
    node,
    on_error,
    on_timeout,
    receive,
    task,
    wait,
)

ISSUE = "https://example.org/acme/tools/issues/7"


@pytest.fixture
def triage(ax, data):
    """Opens an issue under Flow's issue-triage.json, and gives its run."""

    def opened(needs_info):
        @ax.action(name="triage-issue")
        def judge(ref: str, repository: str, priorityHint: str):
            return {"severity": f"{priorityHint} in {repository}", "needsInfo": needs_info}

        @ax.action(name="request-more-info")
        def ask(ref: str, repository: str):
            return f"{ref}#question"

        ax.define(data / "flow" / "workflows" / "issue-triage.json")
        ax.subscribe("triage", on="issue.created", start="issue-triage")
        ax.emit("issue.created", ref=ISSUE, repository="acme/tools")
        ax.settle(30)
        return ax.runs()[0]

    return opened


def test_issue_triage_ends_when_nothing_is_missing(triage):
    run = triage(needs_info=False)
    assert (run.status, visited(run)) == ("completed", ["start", "triage", "end"])
    assert run.context["severity"] == "normal in acme/tools"


def test_issue_triage_waits_for_a_reply_that_is_not_its_own_question(ax, triage):
    run = triage(needs_info=True)
    assert latest(run, "await-reply").title == "Await reply (awaiting: issue.comment.created)"
    emit(ax, "issue.comment.created", {"comment": {"url": f"{ISSUE}#question"}}, ISSUE)
    emit(ax, "issue.comment.created", {"comment": {"url": "elsewhere"}}, "another issue")
    assert run.status == "waiting"
    emit(ax, "issue.comment.created", {"comment": {"url": f"{ISSUE}#reply"}}, ISSUE)
    assert (run.status, visited(run)) == ("completed", ["start", "triage", "ask", "await-reply", "end"])
    assert run.context["event"]["payload"]["comment"]["url"] == f"{ISSUE}#reply"


def test_issue_triage_asks_a_person_after_seven_days(ax, clock, triage):
    run = triage(needs_info=True)
    clock.advance("P6DT23H")
    assert inbox(ax) == []
    clock.advance("PT1H")
    answer(ax, f"No reply on {ISSUE}", closeIssue=True)
    assert (run.status, run.context["closeIssue"]) == ("completed", True)
    assert statuses(run, "await-reply") == ["timed-out"]
    assert run.context["event"]["type"] == "issue.created"


def test_receive_event_match_needs_the_type_and_the_match(ax, data):
    run = start(ax, load(data / "flow" / "workflows" / "receive-event-match.json"))
    emit(ax, "pr-closed", {"number": 500})
    emit(ax, "pr-merged", {"number": 100})
    assert run.status == "waiting"
    emit(ax, "pr-merged", {"number": 101})
    assert run.status == "completed"


@pytest.mark.parametrize("index", [0, 1])
def test_flows_routing_cases(ax, data, index):
    case = load(data / "flow" / "conformance" / "routing.json")[index]
    # Flow hands a receiver the bare event; here the same values are its payload.
    document = json.loads(json.dumps(case["workflow"]).replace("event.amount", "event.payload.amount"))
    nodes = {node["id"]: node for node in document["nodes"]}
    # An action that nobody has defined stays open, as Flow's pending ones do. Each is defined in its turn.
    for id, each in nodes.items():
        if each["config"].get("actionType") == "pending":
            each["config"]["actionType"] = id
    run = start(ax, document, **case["context"])
    for state in case["steps"]:
        resumed = nodes.get(state.get("resume"), {"type": None})
        if resumed["type"] == "receive-event":
            emit(ax, resumed["config"]["eventType"], state["output"])
        elif resumed["type"] == "human-task":
            answer(ax, resumed["name"], **state["output"])
        elif resumed["type"] == "action":
            returning(ax, **{resumed["id"]: state["output"]}).settle(30)
        active = [step.name for step in run.steps if step.ended_at is None]
        assert active == [branch["nodeId"] for branch in state["activeBranches"]]
        assert visited(run) == state["visited"]
        assert state["context"].items() <= run.context.items()
        assert (run.status == "completed") == state.get("completed", False)
    for name, inputs in case.get("inputs", {}).items():
        assert latest(run, name).input == inputs


def test_a_definition_keeps_its_nulls_and_unknown_keys(ax, data):
    document = load(data / "flow" / "conformance" / "config-v1.json")["workflow"]
    ax.define(document)
    [(content,)] = rows(ax, "select content from revisions where name = ?", document["id"])
    assert json.loads(content) == document


def test_an_invalid_workflow_changes_nothing(ax):
    with pytest.raises(InvalidWorkflow, match="INVALID_EDGE_TARGET at edge 'start>nowhere'"):
        ax.define(graph("start nowhere"))
    assert rows(ax, "select name from revisions where name = 'flow'") == []


def test_a_run_stays_on_the_revision_that_it_began_on(ax):
    first = start(ax, graph(*chain(task("old"))), "one")
    same = start(ax, graph(*chain(task("old"))), "two")
    second = start(ax, graph(*chain(task("old"), task("new"))), "three")
    for waiting in list(ax.inbox()):
        waiting.complete({})
    assert [(run.revision, run.status) for run in (first, same, second)] == [
        (1, "completed"),
        (1, "completed"),
        (2, "waiting"),
    ]


def test_start_inputs_are_required_defaulted_and_renamed(ax):
    inputs = [
        {"name": "id", "required": True, "contextKey": "order"},
        {"name": "rush", "defaultValue": False},
    ]
    document = graph(node("start", "start", inputs=inputs), "start end")
    with pytest.raises(InvalidInput, match="'id'"):
        start(ax, document, id=None)
    assert len(ax.runs()) == 0
    assert {"order": 7, "rush": False}.items() <= start(ax, document, id=7).context.items()


def test_results_merge_renamed_with_undeclared_outputs_and_nulls(ax):
    returning(ax, a={"x": 1, "extra": 2, "old": None})
    run = start(ax, graph(*chain(act("a", outputs=[{"name": "x", "contextKey": "y"}]))), old="value")
    assert {"y": 1, "extra": 2, "old": None}.items() <= run.context.items()
    assert "x" not in run.context


def test_a_missing_required_output_fails_the_step(ax):
    run = start(
        returning(ax, a={"x": None}), graph(*chain(act("a", outputs=[{"name": "x", "required": True}])))
    )
    assert (run.status, statuses(run, "a")) == ("failed", ["failed"])
    assert "'x'" in run.failure_reason


def test_an_input_map_evaluates_only_its_own_strings(ax):
    inputs = {
        "sum": "context.n + 1",
        "text": "'n'",
        "blank": " ",
        "nested": {"kept": "context.n"},
        "number": 3,
    }
    run = start(returning(ax, a={}), graph(*chain(act("a", inputs=inputs))), n=1)
    assert latest(run, "a").input == inputs | {"sum": 2, "text": "n", "blank": None}


@pytest.mark.parametrize(("n", "reached"), [(20, "high"), (5, "tied"), (0, "last")])
def test_edges_go_by_priority_then_file_order_then_the_last_default(ax, n, reached):
    edges = [
        edge("start", "tied", "context.n > 1", priority=2),
        edge("start", "end", "context.n > 1", priority=2),
        edge("start", "high", "context.n > 10", priority=1),
        edge("start", "end", "'true'", priority=0),
        default("start", "end"),
        default("start", "last") | {"condition": "false"},
    ]
    assert visited(start(ax, graph(end("high"), end("tied"), end("last"), *edges), n=n)) == ["start", reached]


@pytest.mark.parametrize("condition", ["false", "context.text > 1", "1 +"])
def test_no_edge_to_take_fails_the_run_and_names_the_edge(ax, condition):
    run = start(ax, graph(edge("start", "end", condition)), text="words")
    assert run.status == "failed"
    assert "'start>end'" in run.failure_reason


@pytest.mark.parametrize(("error", "reached"), [(KeyError("k"), "keyed"), (OSError("k"), "other")])
def test_a_failed_step_takes_its_first_matching_error_edge(ax, error, reached):
    edges = [on_error("a", "keyed", "KeyError"), on_error("a", "other"), on_error("a", "end", "OSError")]
    run = start(returning(ax, a=error), graph(*chain(act("a")), end("keyed"), end("other"), *edges))
    assert (run.status, visited(run)[-1]) == ("completed", reached)
    assert run.context["error"] == {"type": type(error).__name__, "message": str(error), "node": "a"}


def test_a_failure_that_no_edge_matches_fails_the_run(ax):
    run = start(
        returning(ax, a=OSError("disk full")), graph(*chain(act("a")), on_error("a", "end", "KeyError"))
    )
    assert run.failure_reason.endswith("The node 'a' failed with OSError: disk full")


def test_an_input_that_cannot_be_evaluated_fails_its_step(ax):
    run = start(
        ax, graph(*chain(act("a", inputs={"x": "'one' + 1"})), on_error("a", "end", "ExpressionError"))
    )
    assert (run.status, statuses(run, "a")) == ("completed", ["failed"])
    assert "inputs.x" in run.context["error"]["message"]


@pytest.mark.parametrize(
    ("own", "gaps"),
    [
        (None, [60]),
        ({"maxAttempts": 3}, [0, 0]),
        ({"maxAttempts": 5, "delay": "PT2S", "backoff": "exponential", "maxDelay": "PT10S"}, [2, 4, 8, 10]),
    ],
)
def test_retries_keep_their_gaps_and_a_nodes_policy_replaces_the_default(ax, clock, own, gaps):
    document = graph(*chain(act("a", retry=own)), defaults={"retry": {"maxAttempts": 2, "delay": "PT1M"}})
    run = start(returning(ax, a=OSError()), document)
    clock.advance("PT1H")
    times = [time for (time,) in rows(ax, "select epoch(queued_at) from attempts order by attempt")]
    assert (run.status, [later - earlier for earlier, later in pairwise(times)]) == ("failed", gaps)


def test_attempts_restart_on_each_visit(ax):
    parts = [*chain(act("a", retry={"maxAttempts": 2})), task("again"), on_error("a", "again"), "again a"]
    run = start(returning(ax, a=OSError()), graph(*parts))
    answer(ax, "again")
    assert [step.attempt for step in run.steps if step.name == "a"] == [2, 2]


def test_a_task_shows_its_title_body_and_candidates(ax):
    settings = {"body": r"Pay ${context.n}${context.none} \${x}", "candidateGroups": "audit, finance"}
    start(
        ax, graph(*chain(task("a", title="'Order ' += context.n", **settings), task("b", title="1 +"))), n=7
    )
    assert list(ax.inbox(user="anyone", groups=["sales"])) == []
    [shown] = ax.inbox(user="anyone", groups=["finance"])
    assert (shown.title, shown.body) == ("Order 7", "Pay 7 ${x}")
    shown.complete({})
    assert inbox(ax) == ["b"]


def test_an_expired_task_takes_its_timeout_edge_or_fails(ax, clock):
    parts = chain(task("a", timeout="P1D"))
    failing = start(ax, graph(*parts), "one")
    going_on = start(ax, graph(*parts, end("late"), on_timeout("a", "late")), "two")
    clock.advance("P1D")
    assert (failing.status, "StepTimeout" in failing.failure_reason) == ("failed", True)
    assert (going_on.status, visited(going_on)[-1], "error" in going_on.context) == (
        "completed",
        "late",
        False,
    )


def test_a_rejected_task_can_take_an_error_edge(ax):
    run = start(ax, graph(*chain(task("a")), end("refused"), on_error("a", "refused", "TaskRejected")))
    ax.inbox()[0].reject("too dear")
    assert (run.status, visited(run)[-1]) == ("completed", "refused")


def test_a_wait_ends_on_time(ax, clock):
    run = start(ax, graph(*chain(wait("none", "-PT1S"), wait("hour", "PT1H"))))
    clock.advance("PT59M")
    assert (run.status, visited(run)[-1]) == ("waiting", "hour")
    clock.advance("PT1M")
    assert run.status == "completed"


@pytest.mark.parametrize(
    ("lookback", "status"), [(None, "completed"), ("none", "waiting"), ("PT1M", "waiting")]
)
def test_lookback_decides_whether_an_early_event_counts(ax, clock, lookback, status):
    run = start(ax, graph(*chain(wait("hour", "PT1H"), receive("paid", lookback=lookback))))
    emit(ax, "paid")
    clock.advance("PT1H")
    assert run.status == status


def test_publish_emits_one_event_that_wakes_another_run(ax):
    listener = start(ax, graph(*chain(receive("sent")), id="listener", name="listener"), "theirs")
    own = node("own", "publish", eventType="sent")
    theirs = node("theirs", "publish", eventType="sent", payload={"n": "context.n + 1"}, ref="'theirs'")
    start(ax, graph(*chain(own, theirs)), "mine", n=1)
    assert rows(ax, "select ref from events order by ref") == [("mine",), ("theirs",)]
    assert listener.context["event"]["payload"] == {"n": 2}


@pytest.mark.parametrize(
    "middle", [task("a"), receive("a"), wait("a", "PT1H")], ids=lambda node: node["type"]
)
def test_cancel_removes_tasks_waits_and_timers(ax, clock, middle):
    run = start(ax, graph(*chain(middle)))
    run.cancel()
    clock.advance("P1D")
    assert (run.status, statuses(run, "a"), left_open(ax)) == ("cancelled", ["cancelled"], [])


def test_retry_goes_on_from_the_failed_step(ax):
    run = start(returning(ax, a={"x": 1}, b=OSError()), graph(*chain(act("a"), act("b"))))
    returning(ax, b={"y": 2})
    run.retry()
    assert (run.wait(30).status, visited(run)) == ("completed", ["start", "a", "b", "b", "end"])
    assert {"x": 1, "y": 2}.items() <= run.context.items()


@pytest.mark.parametrize("retried", [False, True])
def test_a_fork_reuses_what_came_before_its_step_and_does_the_rest_again(ax, retried):
    calls = []

    @ax.action
    def work():
        calls.append(name := axiom_nb.current_step().step)
        if retried and calls == ["a"]:
            raise ConnectionError
        return {name: len(calls)}

    run = start(ax, graph(*chain(act("a", "work"), task("check"), receive("go"), act("b", "work"))))
    if retried:
        run.retry()
        ax.settle(30)
    answer(ax, "check")
    emit(ax, "go")
    fork = run.fork("b").wait(30)
    assert (visited(fork), calls[retried:]) == (["start", "a", "check", "go", "b", "end"], ["a", "b", "b"])
    assert (fork.context["a"], fork.context["b"]) == (run.context["a"], run.context["b"] + 1)
    assert (fork.status, left_open(ax)) == ("completed", [])


def test_retry_after_a_failed_edge_keeps_the_step_before_it(ax):
    run = start(returning(ax, a={}), graph(act("a"), "start a", edge("a", "end", "false")))
    run.retry()
    assert run.status == "failed"
    ax.define(graph(*chain(act("a"))))
    run.retry(upgrade=True)
    assert (run.status, visited(run)) == ("completed", ["start", "a", "end"])


def test_retry_keeps_an_event_whose_outputs_failed(ax):
    def reading(expression):
        return graph(*chain(receive("paid", outputs=[{"contextKey": "sum", "expression": expression}])))

    run = start(ax, reading("event.type + 1"))
    emit(ax, "paid", {"sum": 5})
    assert "The output 'sum'" in run.failure_reason
    ax.define(reading("event.payload.sum"))
    run.retry(upgrade=True)
    assert (run.status, run.context["sum"]) == ("completed", 5)


@pytest.fixture
def guarded(home, clock):
    """A home that allows 20 moves without a wait."""
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nmoves = 20\n")
    with axiom_nb.open(home, clock=clock) as ax:
        yield returning(ax, a={})


def endless(middle, *more):
    return graph(middle, "start a", edge("a", "a", "true"), default("a", "end"), *more)


def test_the_loop_guard_stops_a_run_at_ten_thousand_moves(ax):
    run = start(ax, endless(node("a", "split", mode="one")))
    assert "moves = 10,000" in run.failure_reason
    assert rows(ax, "select count(*) from steps") == [(10_000,)]


@pytest.mark.parametrize(
    "middle", [act("a"), wait("a", "PT0S"), wait("a", "-P1D"), task("a", inputs={"x": "x"})]
)
def test_the_loop_guard_stops_what_never_really_waits_and_retry_goes_on(guarded, middle):
    run = start(guarded, endless(middle, on_error("a", "a")))
    assert (run.status, visits(run)["a"]) == ("failed", 19)
    run.retry()
    assert (run.wait(30).status, visits(run)) == ("failed", {"start": 1, "a": 39})


@pytest.mark.parametrize(
    "middle", [task("a"), receive("a"), wait("a", "PT1S")], ids=lambda node: node["type"]
)
def test_a_person_an_event_or_a_timer_resets_the_loop_guard(guarded, clock, middle):
    run = start(guarded, endless(middle))
    for _ in range(25):
        if middle["type"] == "human-task":
            answer(guarded, "a")
        elif middle["type"] == "receive-event":
            emit(guarded, "a")
        else:
            clock.advance(1)
    assert (run.status, visits(run)["a"]) == ("waiting", 26)
