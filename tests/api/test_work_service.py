"""Tasks and gates that another process answers over CloudEvents. Kills are in tests/crash."""

import json
from uuid import UUID

import pytest

from axiom_nb import InvalidInput, NotFound
from tests.acceptance.graph_runs import latest, rows, start
from tests.graphs import act, chain, end, graph, on_timeout, task
from tests.jobs import eventually
from tests.serving import refused
from tests.work_service import PREFIX, TENANT, WorkService, result

OK = [{"name": "ok", "type": "boolean", "required": True}]
TEMPLATE = "6f1c2a9e-0d5b-4c3e-9a57-1b2c3d4e5f60"


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    yield (service := WorkService(tmp_path_factory.mktemp("service")))
    service.close()


@pytest.fixture
def service(process, ax, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    process.forget()
    ax.work_service(process.url, tenant=TENANT)
    return process


@pytest.fixture
def send(service, server, ax):
    """Has the service send an event. Returns the ledger's outcome and detail, or None for a repeat."""
    to = server.url, ax.tokens.make("work-service").secret

    def send(event):
        status, counts = service.send(to, event)
        assert status == 200, counts
        ax.settle(30)
        [entry] = rows(ax, "select outcome, detail from ledger where event_id = ?", event["id"])
        return entry if counts["accepted"] else None

    return send


def delegate(ax, subject="case", **settings):
    run = start(ax, graph(*chain(task("ask", delivery="cloudevents", **settings))), subject)
    return run, ax.inbox()[-1]


def delegate_gate(ax, subject="case", **settings):
    ax.action(lambda amount: {"paid": amount}, name="pay")
    gate = {"reason": "Pay?", "delivery": "cloudevents", **settings}
    return start(ax, graph(*chain(act("pay", inputs={"amount": 900}, gate=gate))), subject), ax.inbox()[-1]


def state(ax):
    return (
        rows(ax, "from tasks order by n"),
        rows(ax, "from runs order by n"),
        rows(ax, "from steps order by n"),
    )


# What goes out.


def test_a_task_goes_out_with_every_field_of_the_protocol(ax, service):
    ax.secrets.set("WORK_TOKEN", "a long token")
    ax.work_service(service.url, tenant=TENANT, secret="WORK_TOKEN")
    people = {
        "candidateGroups": ["finance", "legal"],
        "candidateUsers": ["ann"],
        "outcomes": ["ship", "hold"],
    }
    routing = {"scope": "eu/nl", "templateId": TEMPLATE, "candidateScores": {"ann": 0.9}}
    routing |= {
        "routingExperiences": [{"who": "ann"}],
        "payloadTypeName": "Order",
        "resolutionTypeName": "Review",
    }
    run, opened = delegate(ax, inputs={"amount": 9}, timeout="P1D", claimTimeout="PT90M", **people, **routing)
    [request] = service.requests
    event, headers = request["event"], {name.lower(): value for name, value in request["headers"].items()}
    assert (headers["authorization"], headers["content-type"]) == (
        "Bearer a long token",
        "application/cloudevents+json",
    )
    assert UUID(event.pop("id")) and UUID(run.id)
    assert event.pop("data") == {
        "callerRef": f"case:{run.id}/pi:{opened.id}",
        "title": "ask",
        "candidateGroups": "finance,legal",
        "candidateUsers": "ann",
        "scope": "eu/nl",
        "templateId": TEMPLATE,
        "payloadTypeName": "Order",
        "resolutionTypeName": "Review",
        "payload": '{"amount":9}',
        "candidateScores": '{"ann":0.9}',
        "routingExperiences": '[{"who":"ann"}]',
        "expiresAt": "2026-01-06T00:00:00Z",
        "claimDeadlineBusinessHours": 2,
        "permittedOutcomes": [{"name": "ship"}, {"name": "hold"}],
    }
    assert event == {
        "specversion": "1.0",
        "type": f"{PREFIX}create",
        "source": f"/engine/cases/{run.id}",
        "time": "2026-01-05T00:00:00Z",
        "datacontenttype": "application/json",
        "tenancyid": TENANT,
        "templateid": TEMPLATE,
    }
    assert (opened.status, rows(ax, "select status from outbox")) == ("delegated", [("sent",)])


def test_unset_fields_are_omitted(ax, service):
    delegate(ax, candidateScores={}, routingExperiences=[])
    [item] = service.items
    assert (item["data"].keys(), "templateid" in item) == ({"callerRef", "title"}, False)


def test_a_gate_goes_out_with_its_action_and_parameters(ax, service):
    run, _ = delegate_gate(ax, candidateGroups="finance", reversible=True)
    [item] = service.items
    case, number = item["data"]["callerRef"].split("/gate:")
    assert (case, item["source"]) == (f"case:{run.id}", f"/engine/cases/{run.id}/gates/{int(number)}")
    assert (item["data"]["title"], item["data"]["candidateGroups"]) == ("Pay?", "finance")
    assert json.loads(item["data"]["payload"]) == {
        "description": "Pay?",
        "actionType": "pay",
        "reversible": True,
        "context": {"amount": 900},
    }


def test_a_receiver_that_is_down_for_an_hour_gets_one_item(ax, clock, service):
    service.behave("down")
    _, opened = delegate(ax)
    clock.advance("PT1H")
    # Gaps of 1, 2, 4 ... 256 s make 511 s, and ten of five minutes follow.
    assert rows(ax, "select status, attempts, error from outbox") == [
        ("pending", 20, "The service answered 503.")
    ]
    assert [(entry["what"], entry["detail"]) for entry in opened.history] == [
        ("undelivered", "The service answered 503.")
    ]
    service.behave("well")
    clock.advance("P1D")
    assert (len(service.items), len(service.requests)) == (1, 21)
    assert all(request["event"] == service.items[0] for request in service.requests)
    assert opened.history[-1]["what"] == "delivered"


def test_an_item_that_has_not_got_through_is_withdrawn_with_its_run(ax, clock, service):
    service.behave("down")
    delegate(ax)[0].cancel()
    service.behave("well")
    clock.advance("PT1H")
    assert (service.items, rows(ax, "select status from outbox")) == ([], [("withdrawn",)])


def test_a_run_is_blocked_until_a_work_service_is_set(ax, process, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    process.forget()
    run, _ = delegate(ax)
    assert (run.status, "ax.work_service" in run.blocked_reason) == ("blocked", True)
    ax.work_service(process.url)
    ax.settle(30)
    assert (run.status, len(process.items)) == ("waiting", 1)


def test_a_bad_address_is_refused(ax):
    for url in ["", "127.0.0.1/events", "ftp://127.0.0.1", "http://", "http://a:b@127.0.0.1"]:
        with pytest.raises(InvalidInput, match="url"):
            ax.work_service(url)


def test_a_secret_is_given_by_name_and_a_value_is_not_repeated(ax, process):
    with pytest.raises(NotFound, match=r"ax\.secrets\.set") as refusal:
        ax.work_service(process.url, secret="the-token-itself")
    assert "the-token-itself" not in str(refusal.value)


# What comes back.


def test_a_repeated_completion_or_a_later_expiry_changes_nothing(ax, service, send):
    run, opened = delegate(ax, outputs=OK)
    [item] = service.items
    completion = result(item, "completed", actor="ann", resolution='{"ok": true}')
    assert send(completion)[0] == "resumed"
    assert (run.status, run.context["ok"], opened.assignee) == ("completed", True, "ann")
    before = state(ax)
    assert send(completion) is None
    for late in (result(item, "completed", actor="bob", resolution='{"ok": false}'), result(item, "expired")):
        outcome, detail = send(late)
        assert (outcome, "already completed by ann" in detail) == ("skipped", True)
    assert state(ax) == before


def test_another_tenant_a_bad_reference_or_bad_data_is_only_recorded(ax, service, send):
    _, opened = delegate(ax)
    [item], before = service.items, state(ax)
    for event, outcome, cause in [
        (result(item, "completed", tenant="other"), "no-match", "'other'"),
        (result(item, "completed", tenant=None), "failed", "tenancyid"),
        (result(item, "completed", callerRef=f"case:17/pi:{opened.id}"), "failed", "callerRef"),
        (result(item, "completed", callerRef=f"case:{TEMPLATE}/pi:{opened.id}"), "no-match", "callerRef"),
        (result(item, "completed", callerRef=f"case:{opened.run_id}/gate:x"), "failed", "callerRef"),
        (result(item, "completed", actor=["ann"]), "failed", "actor"),
        (result(item, "assigned", actor="a" * 2001), "failed", "longer than"),
        (result(item, "completed") | {"data": [1]}, "failed", "data"),
    ]:
        entry = send(event)
        assert (entry[0], cause in entry[1]) == (outcome, True), entry
    assert state(ax) == before


def test_an_invalid_resolution_leaves_the_task_open_for_a_valid_one(ax, service, send):
    run, opened = delegate(ax, outputs=OK)
    [item], context = service.items, run.context
    for resolution in ("{}", "[1]", '{"ok": "perhaps"}', '{"ok": tr', "fine", None):
        assert send(result(item, "completed", resolution=resolution))[0] == "failed"
    assert (opened.status, run.context, opened.history[-1]["what"]) == ("delegated", context, "refused")
    send(result(item, "completed", resolution={"ok": False}))
    assert (opened.status, run.context["ok"]) == ("completed", False)


def test_expiry_with_a_plain_text_resolution_takes_the_timeout_edge(ax, service, send):
    ask = task("ask", delivery="cloudevents", outputs=OK, timeout="P1D")
    run = start(ax, graph(*chain(ask), end("late"), on_timeout("ask", "late")))
    [opened] = ax.inbox()
    send(result(service.items[0], "expired", actor="system", resolution="Deadline passed {sic"))
    assert (opened.status, opened.reason, run.steps[-1].name) == ("expired", "Deadline passed {sic", "late")


def test_the_type_of_the_event_decides(ax, service, send):
    for kind, of_task, of_gate in [
        ("completed", ("completed", None), ("completed", None)),
        ("rejected", ("rejected", "TaskRejected"), ("rejected", "GateRejected")),
        ("cancelled", ("cancelled", "TaskCancelled"), ("rejected", "GateRejected")),
        ("obsolete", ("cancelled", "TaskCancelled"), ("rejected", "GateRejected")),
        ("expired", ("expired", "StepTimeout"), ("expired", "GateExpired")),
        ("faulted", ("faulted", "TaskFaulted"), ("expired", "GateExpired")),
        ("escalated", ("faulted", "TaskFaulted"), ("expired", "GateExpired")),
        ("assigned", ("delegated", None), ("delegated", None)),
    ]:
        for begin, step, expected in ((delegate, "ask", of_task), (delegate_gate, "pay", of_gate)):
            run, opened = begin(ax, step)
            send(result(service.items[-1], kind, actor="ann", detail="Because", status="COMPLETED"))
            error = latest(run, step).error
            assert (opened.status, error and error["type"]) == expected
            assert (opened.history[-1]["by"], opened.history[-1]["detail"]) == ("ann", "Because")
            assert ("paid" in run.context) == ((step, kind) == ("pay", "completed"))


def test_a_decision_is_attributed_to_the_first_of_three_fields(ax, service, send):
    names = {"actorId": "ann", "actor": "bob", "assigneeId": "cyd"}
    for field, name in list(names.items()):
        _, opened = delegate(ax, name)
        send(result(service.items[-1], "completed", **names))
        assert opened.assignee == names.pop(field)


def test_an_excluded_person_cannot_answer_through_the_service(ax, service, send):
    _, opened = delegate_gate(ax, excludedUsers=["bob"])
    assert "excluded" in send(result(service.items[0], "completed", actor="bob"))[1]
    assert opened.status == "delegated"


def test_no_ordinary_event_answers_a_task(ax, service, server):
    _, opened = delegate(ax)
    event = result(service.items[0], "completed")
    ax.emit(event["type"], event["data"], source=event["source"])
    refused(
        server.client("emitter").post("/events", json={"type": event["type"], "payload": event["data"]}), 403
    )
    assert service.send((server.url, ax.tokens.make("emitter").secret), event)[0] == 403
    assert opened.status == "delegated"


@pytest.mark.parametrize("style", ["graph", "function"])
def test_the_same_answers_leave_the_same_context_locally_and_remotely(ax, service, send, style):
    mapping, contexts = "{review: {score: (.score * 2), outcome}}", []

    @ax.workflow
    def asks(ctx):
        options = {"outcomes": ["ship"], "output_mapping": mapping, "conflict": "DEEP_MERGE"}
        ctx.ask("ask", form={"score": float}, delivery=ctx.subject.ref, **options)

    for delivery in ("local", "cloudevents"):
        settings = {"outcomes": ["ship"], "outputMapping": mapping, "conflict": "DEEP_MERGE"}
        ax.define(
            graph(
                *chain(
                    task("ask", outputs=[{"name": "score", "type": "number"}], delivery=delivery, **settings)
                )
            )
        )
        run = ax.start(
            "flow" if style == "graph" else asks, subject=delivery, inputs={"review": {"by": "ann"}}
        )
        ax.settle(30)
        if delivery == "local":
            ax.inbox()[0].complete({"score": "4"}, outcome="ship")
        else:
            send(result(service.items[0], "completed", resolution='{"score": "4"}', outcome="ship"))
        contexts.append(
            {k: v for k, v in run.wait(30).context.items() if k not in ("subject", "subjectId", "ref")}
        )
    assert contexts == [{"review": {"by": "ann", "score": 8, "outcome": "ship"}}] * 2


# Quorums.


def test_a_repeated_actor_has_one_vote_and_the_item_is_issued_again(ax, service, send):
    run, gate = delegate_gate(ax, quorum=(2, 3))
    first, second, _ = service.items
    send(result(first, "completed", actor="ann"))
    assert send(result(second, "completed", actor="ann"))[0] == "skipped"
    assert send(result(first, "completed", actor="bob"))[0] == "skipped"
    assert ([vote["by"] for vote in gate.votes], run.status) == (["ann"], "waiting")
    assert len({item["data"]["callerRef"] for item in service.items}) == len(service.items) == 4
    send(result(service.items[3], "completed", actor="bob"))
    assert (run.status, run.context["paid"]) == ("completed", 900)


def test_a_remote_quorum_waits_after_one_against_and_an_expiry_is_the_second(ax, service, send):
    run, opened = delegate(ax, quorum={"required": 2, "of": 3})
    first, second, third = service.items
    send(result(first, "rejected", actor="ann", detail="Too much"))
    assert opened.status == "delegated"
    send(result(second, "expired", actor="system", resolution="Deadline passed"))
    assert send(result(third, "completed", actor="cyd"))[0] == "skipped"
    assert (opened.status, run.status, run.context["approved"]) == ("rejected", "completed", False)
    assert [(vote["by"], vote["reason"]) for vote in run.context["votes"]] == [
        ("ann", "Too much"),
        (None, "Deadline passed"),
    ]


def test_votes_in_one_batch_open_the_gate_once(ax, service, server):
    run, gate = delegate_gate(ax, quorum=(2, 3))
    votes = [result(item, "completed", actor=name) for item, name in zip(service.items, "abc", strict=True)]
    batch = {"Content-Type": "application/cloudevents-batch+json"}
    reply = server.client("work-service").post("/cloudevents", headers=batch, json=votes + votes)
    assert (reply.json(), run.wait(30).status) == ({"accepted": 3, "duplicates": 3}, "completed")
    assert (len(gate.votes), rows(ax, "select count(*) from attempts")) == (2, [(1,)])


def test_a_result_for_a_run_that_was_deleted_during_delivery_is_only_recorded(ax, service, send):
    service.behave("mute")
    run = ax.start(ax.define(graph(*chain(task("ask", delivery="cloudevents")))).name, subject="case")
    eventually(lambda: service.items)
    run.cancel()
    assert ax.runs().delete() == 1
    service.kill()
    service.start()
    ax.settle(30)
    assert rows(ax, "from tasks") == []
    assert send(result(service.items[0], "completed")) == ("no-match", "No task has its callerRef.")
