"""Tasks: who may answer, deadlines, and what an answer writes."""

import json
from datetime import timedelta

import pytest
from pydantic import BaseModel, field_validator
from typer.testing import CliRunner

from axiom_nb import Conflict, InvalidAnswer, InvalidInput, NotACandidate, TaskClosed, TaskRejected
from axiom_nb.cli.app import app
from tests.acceptance.graph_runs import latest, left_open, restart, rows, start
from tests.graphs import act, chain, default, edge, end, graph, on_error, on_timeout, region, task

OK = [{"name": "ok", "type": "boolean", "required": True}]
KEYWORDS = {
    "candidateGroups": "groups",
    "candidateUsers": "users",
    "excludedUsers": "excluded",
    "claimTimeout": "claim_timeout",
    "escalateTo": "escalate_to",
    "outputMapping": "output_mapping",
}


@pytest.fixture(params=["graph", "function"])
def asking(request, ax):
    """Starts a run with one task, whose answer goes into the context. Returns the run and the task."""

    def begin(inputs=None, **settings):
        if request.param == "graph":
            run = start(ax, graph(*chain(task("ask", **settings))), **inputs or {})
        else:
            form = {field["name"]: bool for field in settings.pop("outputs", ())}
            options = {"conflict": "LAST_WRITER_WINS"} | {KEYWORDS.get(k, k): v for k, v in settings.items()}

            @ax.workflow
            def flow(ctx):
                ctx.ask("ask", form=form, **options)

            run = ax.start(flow, subject="case", inputs=inputs)
            ax.settle(30)
        [opened] = ax.inbox()
        return run, opened

    return begin


def test_an_invalid_answer_changes_neither_the_task_nor_the_context(ax, asking):
    run, opened = asking(outputs=OK)
    before = rows(ax, "from tasks"), run.context
    with pytest.raises(InvalidAnswer) as refusal:
        opened.complete({})
    assert refusal.value.fields == {"ok": "is required"}
    for wrong in ([1], {"ok": [1]}, {"ok": {}}):
        with pytest.raises(InvalidAnswer, match="ok"):
            opened.complete(wrong)
    assert (rows(ax, "from tasks"), run.context) == before


def test_a_reason_or_a_name_that_cannot_be_stored_is_refused(ax):
    start(ax, graph(*chain(task("ask"))))
    [opened] = ax.inbox()
    for reason, by in (("x" * 5_000_000, "ann"), ("\ud800", "ann"), ("No", "\ud800"), (" ", "ann")):
        with pytest.raises(InvalidInput):
            opened.reject(reason, by)
    assert opened.status == "open"


def test_an_answer_sent_twice_leaves_the_second_visit_open(ax):
    again = edge("ask", "ask", "!context.ok")
    run = start(ax, graph(task("ask", outputs=OK), "start ask", again, default("ask", "end")))
    [first] = ax.inbox()
    first.complete({"ok": False}, by="ann")
    with pytest.raises(TaskClosed, match="already completed by ann"):
        first.complete({"ok": False}, by="ann")
    [second] = ax.inbox()
    assert (second != first, second.status, run.status) == (True, "open", "waiting")


def test_only_candidates_who_are_not_excluded_may_claim_or_answer(ax, asking):
    _, opened = asking(candidateGroups=["finance"], candidateUsers=["cyd"], excludedUsers=["bob"])
    for name, groups in (("bob", ["finance"]), ("eve", ["sales"])):
        assert ax.inbox(name, groups) == []
        for attempt in (opened.claim, opened.approve):
            with pytest.raises(NotACandidate, match=name):
                attempt(by=name, groups=groups)
    assert ax.inbox("cyd") == ax.inbox("ann", "finance") == [opened]
    opened.approve(by="cyd", groups=[])
    assert (opened.status, opened.assignee) == ("completed", "cyd")


def test_a_graph_computes_names_and_fails_the_step_if_that_gives_none(ax, clock):
    people = {"candidateUsers": ["ann", "${context.team}"], "escalateTo": {"users": ["${context.boss}"]}}
    flow = graph(*chain(task("ask", claimTimeout="PT1H", **people)))
    start(ax, flow, team=["bob", "ann"], boss="max")
    [opened] = ax.inbox()
    assert opened.users == ["ann", "bob"]
    clock.advance("PT1H")
    assert opened.users == ["max"]
    for team in (None, [], [7]):
        assert (
            "${context.team} must give a name"
            in start(ax, flow, "other", team=team, boss="max").failure_reason
        )


def test_a_claim_keeps_others_out_until_it_is_released(asking):
    _, opened = asking()
    opened.claim(by="ann")
    for attempt in (opened.claim, opened.approve, opened.release):
        with pytest.raises(Conflict, match="ann has claimed"):
            attempt(by="bob")
    opened.release()
    opened.approve(by="bob")
    assert [entry["what"] for entry in opened.history] == ["claimed", "released", "completed"]


def test_a_missed_claim_timeout_hands_the_task_on_even_across_a_restart(ax, home, clock, asking):
    _, opened = asking(candidateGroups=["clerks"], claimTimeout="PT4H", escalateTo="managers", timeout="P1D")
    assert opened.claim_due_at == clock.now() + timedelta(hours=4)
    with restart(ax, home, clock) as ax:
        clock.advance("PT4H")
        [opened] = ax.inbox(groups="managers")
        assert (ax.inbox(groups="clerks"), opened.claim_due_at) == ([], None)
        clock.advance("PT20H")
        assert opened.status == "expired"


def test_a_claimed_task_escalates_only_if_it_is_released(clock, asking):
    _, opened = asking(claimTimeout="PT4H", escalateTo={"users": ["max"]})
    opened.claim(by="ann")
    clock.advance("P1D")
    assert (opened.status, opened.users) == ("claimed", [])
    opened.release(by="ann")
    clock.advance(0)
    assert (opened.status, opened.users) == ("open", ["max"])


def test_an_expired_task_fails_its_step_and_refuses_an_answer(clock, asking):
    run, opened = asking(timeout="PT1H")
    clock.advance("PT1H")
    assert (run.status, latest(run, "ask").status, opened.status) == ("failed", "timed-out", "expired")
    with pytest.raises(TaskClosed, match="has expired"):
        opened.approve()


def test_an_expired_task_takes_its_timeout_edge(ax, clock):
    run = start(ax, graph(*chain(task("ask", timeout="PT1H")), end("late"), on_timeout("ask", "late")))
    ax.inbox()[0].claim()
    clock.advance("PT1H")
    assert (run.status, run.steps[-1].name, left_open(ax)) == ("completed", "late", [])


def test_a_function_catches_a_rejection(ax):
    @ax.workflow
    def flow(ctx):
        try:
            ctx.ask("Go?")
        except TaskRejected as error:
            return {"why": error.message}

    run = ax.start(flow, subject="case")
    ax.settle(30)
    ax.inbox()[0].reject("Not today", by="ann")
    assert run.wait(30).context["why"] == "ann rejected 'Go?': Not today"


def test_an_answer_must_choose_one_of_the_outcomes(asking):
    run, opened = asking(outputs=OK, outcomes=["ship", "hold"])
    for outcome in (None, "burn"):
        with pytest.raises(InvalidAnswer) as refusal:
            opened.complete({"ok": "perhaps"}, outcome=outcome)
        assert refusal.value.fields.keys() == {"ok", "outcome"}
    opened.complete({"ok": "yes"}, outcome="hold")
    assert (run.wait(30).context["outcome"], run.context["ok"], opened.outcome) == ("hold", True, "hold")


def test_a_model_gets_the_outcome_and_an_answer_that_it_refuses_is_not_written(ax):
    class Review(BaseModel):
        outcome: str
        score: int

        @field_validator("score")
        def even(cls, score):
            assert score % 2 == 0
            return score

    @ax.workflow
    def flow(ctx):
        return {"chose": ctx.ask("Review", form=Review, outcomes=["ship", "hold"], conflict="FAIL").outcome}

    run = ax.start(flow, subject="case")
    for score in (1, 2):
        ax.settle(30)
        ax.inbox()[0].complete({"score": score}, outcome="ship")
    assert (run.wait(30).context["chose"], run.context["score"]) == ("ship", 2)


# What an answer writes.


def test_a_mapping_makes_the_object_from_the_converted_answer(asking):
    run, opened = asking(outputs=OK, outputMapping="{review: {refused: (.ok | not)}}")
    opened.complete({"ok": "no"})
    assert (run.wait(30).context["review"], "ok" in run.context) == ({"refused": True}, False)


def test_a_mapping_error_faults_the_task(ax):
    for program, cause in [
        (".ok + 1", "cannot be added"),
        (".ok", "it gave true"),
        ("{a: 1}, {b: 2}", "several values"),
        ("empty", "nothing"),
    ]:
        ask = task("ask", outputs=OK, outputMapping=program)
        run = start(ax, graph(*chain(ask), end("mend"), on_error("ask", "mend", "TaskFaulted")))
        [opened] = ax.inbox()
        opened.complete({"ok": True})
        assert (opened.status, run.wait(30).steps[-1].name, "ok" in run.context) == ("faulted", "mend", False)
        assert cause in opened.reason


def test_a_mapping_sees_no_environment_and_no_file(ax, monkeypatch, tmp_path):
    monkeypatch.setenv("HIDDEN", "value")
    run = start(ax, graph(*chain(task("ask", outputMapping="{seen: [env.HIDDEN, $ENV.HIDDEN]}"))))
    ax.inbox()[0].complete()
    assert run.wait(30).context["seen"] == [None, None]
    (tmp_path / "data.json").write_text("1")
    reading = f'import "data" as $d {{search: "{tmp_path}"}}; {{d: $d}}'
    with pytest.raises(InvalidInput, match="INVALID_OUTPUT_MAPPING"):
        ax.define(graph(*chain(task("ask", outputMapping=reading))))


def test_a_mapping_that_never_ends_is_stopped(ax):
    start(ax, graph(*chain(task("ask", outputMapping="last(repeat(.))"))))
    [opened] = ax.inbox()
    opened.complete()
    assert (opened.status, "within 2 s" in opened.reason) == ("faulted", True)


def test_fail_writes_neither_key_when_the_second_conflicts(asking):
    run, opened = asking({"second": 2}, conflict="FAIL")
    opened.complete({"first": 1, "second": 2})
    assert (run.wait(30).status, opened.status, "first" in run.context) == ("failed", "faulted", False)
    assert "'second'" in run.failure_reason


def test_each_key_is_written_by_the_conflict_strategy(asking):
    for strategy, old, written in [
        ("DEEP_MERGE", {"a": 1, "l": [1]}, {"a": 1, "b": 2, "l": [2]}),
        ("DEEP_MERGE", "text", {"b": 2, "l": [2]}),
        ("LAST_WRITER_WINS", {"a": 1}, {"b": 2, "l": [2]}),
        ("FIRST_WRITER_WINS", {"a": 1}, {"a": 1}),
        ("FIRST_WRITER_WINS", None, {"b": 2, "l": [2]}),
        ("FAIL", None, {"b": 2, "l": [2]}),
    ]:
        run, opened = asking({"doc": old}, conflict=strategy)
        opened.complete({"doc": {"b": 2, "l": [2]}, "fresh": 1})
        assert (run.wait(30).context["doc"], run.context["fresh"]) == (written, 1)


def test_a_conflict_is_judged_by_the_variables_of_the_tasks_own_iteration(ax):
    ask = task("ask", conflict="FAIL", title="context.item")
    collect = {"contextKey": "notes", "expression": "context.note"}
    run = start(
        ax, graph(*chain(region("each", *chain(ask), forEach="['a', 'b']", concurrency=2, collect=collect)))
    )
    for opened in ax.inbox():
        opened.complete({"note": opened.title})
    assert run.wait(30).context["notes"] == ["a", "b"]


# The engine's events.


def test_opening_escalation_and_expiry_are_events_and_a_notice_causes_none(ax, clock):
    ax.define(graph(*chain(task("notice")), id="notice", name="notice"))
    ax.subscribe(
        "notices", on=[f"axiom.task.{what}" for what in ("opened", "escalated", "expired")], start="notice"
    )
    gate = {
        "reason": "Pay?",
        "groups": "clerks",
        "claim_timeout": 60,
        "escalate_to": "managers",
        "timeout": 120,
    }
    ax.action(lambda: None, name="pay", gate=gate)
    run = start(ax, graph(*chain(act("pay"))))
    [opened] = [each for each in ax.inbox() if each.kind == "gate"]
    clock.advance(120)
    events = [
        (kind, json.loads(payload))
        for kind, payload in rows(ax, "select type, payload from events order by n")
    ]
    assert [(kind, payload["groups"]) for kind, payload in events] == [
        ("axiom.task.opened", ["clerks"]),
        ("axiom.task.escalated", ["managers"]),
        ("axiom.task.expired", ["managers"]),
    ]
    about = {"runId": run.id, "subject": "case", "taskId": opened.id, "taskTitle": "Pay?", "taskKind": "gate"}
    assert all(about.items() <= payload.items() for _, payload in events)
    assert len(ax.runs(workflow="notice")) == 3


# The command line.


def test_the_commands_claim_choose_an_outcome_and_vote(ax, home):
    ax.action(lambda: None, name="pay", gate={"reason": "Pay?", "quorum": (2, 3)})
    start(ax, graph(*chain(task("Review", outputs=OK, outcomes=["ship", "hold"]), act("pay"))))
    [review] = ax.inbox()
    ax.close()

    def command(*words):
        done = CliRunner().invoke(app, [*words, "--home", str(home)], catch_exceptions=False)
        return done.stdout.strip()

    assert "ok=<boolean> --outcome <ship|hold>" in command("inbox")
    assert command("answer", review.id[:8], "--claim", "--by", "ann") == "Review: claimed by ann"
    assert command("answer", review.id, "--release") == "Review: open"
    assert command("answer", review.id, "ok=yes", "--outcome", "ship") == "Review: completed"
    [gate] = json.loads(command("inbox", "--json"))
    assert (gate["kind"], gate["quorum"]) == ("gate", {"required": 2, "of": 3})
    for words in ([], ["ok=no"], ["--approve", "--reject", "No"]):
        with pytest.raises(InvalidInput, match="--approve"):
            command("answer", gate["id"], *words)
    assert command("answer", gate["id"], "--approve", "--by", "ann") == "Pay?: open, 1 of 2 approvals"
    assert command("answer", gate["id"], "--reject", "No", "--by", "bob").endswith("1 against")
    assert command("answer", gate["id"], "--approve", "--by", "cyd").startswith("Pay?: approved")
