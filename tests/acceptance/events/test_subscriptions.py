"""From an event to runs: subscriptions, the ledger, one active run, and the engine's own events."""

import json

import pytest

import axiom_nb
from tests.acceptance.graph_runs import emit, restart, returning, rows, start
from tests.graphs import act, chain, graph, receive


def named(name, *nodes):
    return graph(*chain(*nodes), id=name, name=name)


def subscribe(ax, **options):
    ax.define(named("flow", receive("done")))
    ax.subscribe("orders", on="placed", start="flow", **options)


def ledger(ax):
    return [outcome for (outcome,) in rows(ax, "select outcome from ledger order by n")]


def runs(ax):
    """Oldest first: the number in each one's event, and its status."""
    joined = "runs join events on events.id = trigger_event_id"
    return rows(ax, f"select (payload->'n')::int, status from {joined} order by runs.n")


def test_an_event_is_stored_once_for_each_source_and_id(ax, home, clock):
    assert not ax.emit("placed", id="007").duplicate
    with restart(ax, home, clock) as ax:
        assert ax.emit("other", id="007").duplicate
        batch = [{"type": "placed", "id": id} for id in ("007", "8", "8")]
        assert dict(ax.emit_many(batch, source="emit")) == {"accepted": 1, "duplicates": 2}
        assert not ax.emit("placed", id="007", source="shop").duplicate
        assert rows(ax, "select source, id from events order by n") == [
            ("emit", "007"),
            ("emit", "8"),
            ("shop", "007"),
        ]
        assert len(ledger(ax)) == 3


def test_a_run_starts_with_its_event_and_subject(ax):
    subscribe(ax)
    issue = {"issue": {"title": "It is slow", "body": "Very."}}
    event = ax.emit("placed", issue, ref="org/7", source="github", repository="org/repo", actor="ada")
    [run], subject = ax.runs(), ax.subject("org/7")
    assert (run.title, subject.title, subject.body, subject.type) == (
        "flow — It is slow",
        "It is slow",
        "Very.",
        "issue",
    )
    assert run.context["subject"] == {
        "id": subject.id,
        "name": "It is slow",
        "type": "issue",
        "ref": "org/7",
        "refSource": "github",
        "repository": "org/repo",
    }
    assert (run.context["subjectId"], run.context["ref"]) == (subject.id, "org/7")
    seen = {"id": event.id, "type": "placed", "issueRef": "org/7", "actor": "ada", "payload": issue}
    assert seen.items() <= run.context["event"].items()
    assert rows(ax, "select trigger_event_id from runs") == [(event.id,)]


def test_a_subscription_sees_only_later_events_that_pass_its_filter(ax):
    emit(ax, "placed", {"n": 9}, ref="early")
    subscribe(ax, filter="event.payload.n > 1")
    for n in (1, 2):
        emit(ax, "placed", {"n": n}, ref=f"order/{n}")
    assert (runs(ax), ledger(ax)) == ([(2, "waiting")], ["no-match", "no-match", "started"])


def test_a_filter_that_fails_is_recorded_and_affects_no_other(ax):
    subscribe(ax)
    ax.define(named("other"))
    ax.subscribe("broken", filter="event.payload.n * 2 > 1", start="other")
    emit(ax, "placed", {"n": "many"})
    assert rows(ax, "select subscription, outcome from ledger order by n") == [
        ("broken", "filter-error"),
        ("orders", "started"),
    ]


def test_an_event_with_no_ref_starts_nothing_and_says_why(ax):
    subscribe(ax)
    emit(ax, "placed", ref=None)
    [(outcome, detail)] = rows(ax, "select outcome, detail from ledger")
    assert (outcome, len(ax.runs())) == ("failed", 0)
    assert "has no ref" in detail


def test_a_second_active_run_is_skipped_but_a_later_one_or_another_workflows_is_not(ax):
    subscribe(ax)
    for n in (1, 2):
        emit(ax, "placed", {"n": n})
    with pytest.raises(axiom_nb.RunAlreadyActive, match=ax.runs()[0].id):
        ax.start("flow", subject="case")
    assert start(ax, named("other")).status == "completed"
    emit(ax, "done")
    emit(ax, "placed", {"n": 3})
    assert runs(ax) == [(1, "completed"), (3, "waiting")]
    assert ledger(ax) == ["started", "skipped", "resumed", "started"]


def test_a_new_revision_does_not_make_room_for_a_second_run(ax):
    subscribe(ax)
    emit(ax, "placed", {"n": 1})
    ax.define(named("flow", receive("changed")))
    emit(ax, "placed", {"n": 2})
    assert runs(ax) == [(1, "waiting")]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("skip", [(1, "completed")]),
        ("queue", [(1, "completed"), (2, "completed"), (3, "completed")]),
        ("latest", [(1, "completed"), (3, "completed")]),
        ("replace", [(1, "cancelled"), (2, "cancelled"), (3, "completed")]),
    ],
)
def test_if_active_holds_across_a_restart(ax, home, clock, policy, expected):
    subscribe(ax, if_active=policy)
    ax.emit_many([{"type": "placed", "ref": "case", "payload": {"n": n}} for n in (1, 2, 3)])
    with restart(ax, home, clock) as ax:
        for _ in range(3):
            assert len(ax.runs("active")) <= 1
            emit(ax, "done")
        assert runs(ax) == expected


def test_an_event_wakes_before_it_starts(ax):
    ax.define(named("flow", receive("placed")))
    ax.subscribe("orders", on="placed", start="flow")
    ax.emit_many([{"type": "placed", "ref": "case", "payload": {"n": n}} for n in (1, 2)])
    assert runs(ax) == [(1, "completed"), (2, "waiting")]


def test_a_start_with_no_subject_is_refused(ax):
    subscribe(ax)
    for subject in (None, "", " "):
        with pytest.raises(axiom_nb.InvalidInput, match="ubject"):
            ax.start("flow", subject=subject)
    assert (len(ax.runs()), ax.subjects()) == (0, [])


def test_a_repeated_start_key_returns_the_earlier_run(ax, home, clock):
    ax.define(named("flow"))
    first = ax.start("flow", subject="case", id="monday").id
    with restart(ax, home, clock) as ax:
        assert ax.start("flow", subject="case", id="monday").id == first
        assert len(ax.runs()) == 1


def test_a_run_can_be_started_from_a_stored_event(ax):
    event = ax.emit("placed", {"n": 5})
    subscribe(ax)
    ax.start("flow", subject="case", event=event)
    assert runs(ax) == [(5, "waiting")]


def test_a_subject_is_active_while_any_of_its_runs_is(ax):
    first, second = (start(ax, named(name, receive(name))) for name in ("one", "two"))
    subject, seen = ax.subject("case"), []
    for end in (first.cancel, lambda: emit(ax, "two"), lambda: ax.start("one", subject=subject)):
        end()
        seen.append((subject.active, *rows(ax, "select active from subjects")[0]))
    assert seen == [(True, True), (False, False), (True, True)]
    assert list(subject.runs)[1:] == [second, first]


def test_a_subject_keeps_its_thread_and_its_ref_never_becomes_a_path(ax, home, clock):
    start(ax, named("flow"), ref := "../../etc/passwd")
    ax.subject(ref).comment("Looks fine.", by="ada")
    ax.subject(ref).update(title="Odd", metadata={"team": "ops"})
    with restart(ax, home, clock) as ax:
        subject = ax.subject(ref)
        assert [(comment.author, comment.text) for comment in subject.thread] == [("ada", "Looks fine.")]
        assert (subject.title, subject.metadata) == ("Odd", {"team": "ops"})
        assert subject.workspace.resolve().parent.parent == home.resolve()


def test_the_engines_events_reach_only_subscriptions_that_name_them(ax):
    returning(ax, boom=ValueError("no rows"))
    start(ax, named("flow", act("boom")), "unheard")
    assert rows(ax, "from events") == []
    ax.define(named("everything"))
    ax.subscribe("everything", start="everything")
    ax.define(named("notice", act("boom")))
    ax.subscribe("notices", on="axiom.run.failed", start="notice")
    failed = [start(ax, named("flow", act("boom")), subject) for subject in "ab"]

    payloads = [json.loads(payload) for (payload,) in rows(ax, "select payload from events order by n")]
    assert [(p["runId"], p["workflow"], p["subject"]) for p in payloads] == [
        (run.id, "flow", run.subject) for run in failed
    ]
    assert "no rows" in payloads[0]["reason"]
    # The notices failed too, and told nobody.
    assert (len(ax.runs("failed", "notice")), len(ax.runs(workflow="everything"))) == (2, 0)


def test_a_blocked_run_is_announced_once(ax):
    ax.define(named("notice"))
    ax.subscribe("notices", on="axiom.run.blocked", start="notice")
    start(ax, named("flow", act("missing")))
    returning(ax, unrelated=1).settle(30)
    [notice] = ax.runs(workflow="notice")
    assert "'missing'" in notice.context["event"]["payload"]["reason"]
