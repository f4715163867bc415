"""Tasks over HTTP: a person reaches only their own, and the token says who answered."""

import json
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest

from axiom_nb import File
from tests.graphs import act, chain, graph, region, task
from tests.serving import commits, ok, refused

OK = {"name": "ok", "type": "boolean", "required": True}
STRUCTURED = {"Content-Type": "application/cloudevents+json"}


@pytest.fixture
def dana(server):
    return server.client("person", "dana", groups="finance")


def asked(ax, node, **inputs):
    """The run, and the path of its task."""
    ax.define(graph(*chain(node)))
    run = ax.start("flow", subject=f"order/{len(ax.runs())}", inputs=inputs)
    ax.settle()
    return run, f"/inbox/{ax.inbox()[-1].id}"


def test_the_token_says_who_answered_and_the_request_cannot(dana, ax):
    run, path = asked(ax, task("ask", outputs=[OK], outcomes=["pay", "hold"], candidateGroups=["finance"]))
    answer = {"answers": {"ok": True}, "outcome": "pay"}
    for claim in ({"by": "lee"}, {"groups": ["board"]}):
        assert set(refused(dana.post(f"{path}/complete", json=answer | claim), 422)["fields"]) == set(claim)
    assert set(refused(dana.post(f"{path}/complete", json={}), 422)["fields"]) == {"ok", "outcome"}
    done = ok(dana.post(f"{path}/complete?by=lee", json=answer))
    assert (done["status"], done["assignee"], done["outcome"]) == ("completed", "dana", "pay")
    assert (run.status, run.context["ok"]) == ("completed", True)
    refused(dana.post(f"{path}/complete", json=answer), 409, "already completed by dana")


@pytest.mark.parametrize("others", [{"candidateGroups": ["legal"]}, {"excludedUsers": ["dana"]}], ids=str)
def test_another_persons_task_is_as_if_it_did_not_exist(server, dana, owner, ax, tmp_path, others):
    (tmp_path / "terms.txt").write_text("secret")
    ask = task("ask", inputs={"terms": "context.terms"}, **others)
    _, path = asked(ax, ask, terms=File(tmp_path / "terms.txt"))
    [file], before, id = ok(owner.get(path))["files"], commits(ax), ax.inbox()[0].id
    assert (
        ok(dana.get("/inbox"))["items"] == ok(dana.get(f"{server.url}/inbox/state?task={id}"))["rows"] == []
    )
    for read in (
        path,
        f"{path}/files/{file['digest']}",
        f"{server.url}/inbox/tasks/{id}/files/{file['digest']}",
    ):
        assert owner.get(read).status_code == 200
        refused(dana.get(read), 404, "no task")
    for verb in ("claim", "release", "complete", "approve", "reject"):
        refused(
            dana.post(f"{path}/{verb}", json={"reason": "No"} if verb == "reject" else {}), 404, "no task"
        )
    assert commits(ax) == before


def test_a_claim_keeps_others_out_until_its_holder_or_an_owner_ends_it(server, dana, owner, ax):
    _, path = asked(ax, task("ask"))
    lee = server.client("person", "lee")
    assert ok(dana.post(f"{path}/claim"))["assignee"] == "dana"
    for verb in ("claim", "release", "approve"):
        refused(lee.post(f"{path}/{verb}"), 409, "dana has claimed")
    assert ok(owner.post(f"{path}/release"))["status"] == "open"
    assert (ax.inbox()[0].history[-1]["what"], ax.inbox()[0].history[-1]["by"]) == ("released", "olga")
    rejected = ok(lee.post(f"{path}/reject", json={"reason": "A duplicate"}))
    assert (rejected["status"], rejected["assignee"], rejected["reason"]) == (
        "rejected",
        "lee",
        "A duplicate",
    )


def test_an_owner_sees_every_task_but_answers_only_as_a_candidate(owner, ax):
    _, path = asked(ax, task("ask", candidateUsers=["dana"]))
    assert len(ok(owner.get("/inbox"))["items"]) == 1
    refused(owner.post(f"{path}/approve"), 403, "is not for olga")


def test_an_escalation_moves_a_task_from_one_inbox_to_another(server, dana, ax, clock):
    _, path = asked(ax, task("ask", candidateGroups=["finance"], claimTimeout="PT1H", escalateTo="board"))
    lee = server.client("person", "lee", groups="board")
    assert ok(dana.get(path))["claim_due_at"] == "2026-01-05T01:00:00Z"
    clock.advance("PT1H")
    assert [client.get(path).status_code for client in (dana, lee)] == [404, 200]


def test_the_inbox_is_paged_while_it_is_answered(dana, ax):
    each = region(
        "each", *chain(task("ask", title="'Task ' += context.item")), forEach="[0, 1, 2, 3, 4]", concurrency=5
    )
    asked(ax, each)
    titles, params = [], {"limit": 2}
    while params.get("cursor", "first"):
        page = ok(dana.get("/inbox", params=params))
        titles += [ok(dana.post(f"/inbox/{item['id']}/approve"))["title"] for item in page["items"]]
        params["cursor"] = page["next"]
    assert titles == [f"Task {n}" for n in range(5)]


def test_two_tokens_of_one_person_are_one_vote_and_approvals_at_once_open_a_gate_once(server, dana, ax):
    paid = []
    ax.action(name="pay")(lambda amount: paid.append(amount))
    run, path = asked(ax, act("pay", inputs={"amount": 900}, gate={"quorum": {"required": 2, "of": 3}}))
    gate = ok(dana.post(f"{path}/approve"))
    assert (gate["kind"], gate["gate"]["when"], gate["values"]) == ("gate", "before", {"amount": 900})
    refused(server.client("person", "dana").post(f"{path}/approve"), 409, "already voted")
    refused(dana.post(f"{path}/complete", json={"answers": {"ok": False}}), 422, "approve it or reject it")
    with ThreadPoolExecutor() as pool:
        others = [server.client("person", name) for name in ("lee", "sam")]
        statuses = pool.map(lambda client: client.post(f"{path}/approve").status_code, others)
    assert (sorted(statuses), run.wait(60).status, paid) == ([200, 409], "completed", [900])


def test_a_tasks_files_are_downloads_and_open_no_other_file(dana, ax, tmp_path):
    for name in ("réport.html", "other.txt"):
        (tmp_path / name).write_text(f"<script>{name}</script>")
    inputs = {"report": File(tmp_path / "réport.html"), "other": File(tmp_path / "other.txt")}
    ask = task("ask", inputs={"report": "context.report", "orders": "context.orders"})
    run, path = asked(ax, ask, **inputs, orders=pandas.DataFrame({"n": [1, 2]}))
    files = {file["name"]: dana.get(f"{path}/files/{file['digest']}") for file in ok(dana.get(path))["files"]}
    report = files["réport.html"]
    assert (report.text, report.headers["Content-Type"]) == (
        "<script>réport.html</script>",
        "application/octet-stream",
    )
    assert report.headers["Content-Disposition"] == "attachment; filename*=utf-8''r%C3%A9port.html"
    assert files["orders.parquet"].content.startswith(b"PAR1")
    for digest in (run.context["other"].path.stem, "..%2Fsettings.toml"):
        refused(dana.get(f"{path}/files/{digest}"), 404, "has no file")


# Results from a work service.


@pytest.fixture
def delegated(ax):
    """A run whose task was handed out, and the event that would complete it."""
    run, _ = asked(ax, task("ask", outputs=[OK], delivery="cloudevents"))
    [[ref]] = ax.sql("select caller_ref from outbox").fetchall()
    data = {"callerRef": ref, "actor": "dana", "resolution": '{"ok": true}'}
    kind = "io.casehub.work.workitem.completed"
    return run, {
        "specversion": "1.0",
        "id": "1",
        "source": "/workitems/1",
        "type": kind,
        "tenancyid": "acme",
        "data": data,
    }


@pytest.fixture
def service(server, ax):
    # What it is sent goes to this test's own server, which has no such route.
    ax.work_service(f"{server.url}/unheard", tenant="acme")
    return server.client("work-service")


@pytest.mark.parametrize("role", ["emitter", "owner"])
def test_only_a_work_services_event_can_answer_a_task(server, service, delegated, ax, role):
    (run, event), sender = delegated, server.client(role)
    binary = {f"ce-{name}": value for name, value in event.items() if name != "data"}
    batch = {"Content-Type": "application/cloudevents-batch+json"}
    for response in [
        sender.post("/cloudevents", headers=STRUCTURED, json=event),
        sender.post("/cloudevents", headers=binary, json=event["data"]),
        sender.post("/cloudevents", headers=batch, json=[event | {"type": "harmless"}, event]),
        sender.post("/events", json={"type": event["type"], "payload": event["data"]}),
    ]:
        refused(response, 403, "only a work service's token")
    # One that is let in is an ordinary event, and cannot get the real result taken for its repeat.
    ok(sender.post("/cloudevents", headers=STRUCTURED, json=event | {"type": event["type"].upper()}))
    assert [each.status for each in ax.inbox()] == ["delegated"]

    assert ok(service.post("/cloudevents", headers=binary, json=event["data"]))["accepted"] == 1
    assert (run.status, run.context["ok"]) == ("completed", True)
    assert ok(service.post("/cloudevents", headers=STRUCTURED, json=event))["duplicates"] == 1


def test_a_work_service_sends_nothing_but_results_and_a_malformed_one_goes_to_the_ledger(
    service, delegated, ax
):
    run, event = delegated
    refused(service.post("/cloudevents", headers=STRUCTURED, json=event | {"type": "order.paid"}), 403)
    binary = {f"ce-{name}": value for name, value in event.items() if name != "data"}
    ok(service.post("/cloudevents", headers=binary, content=json.dumps(event["data"])[:-1]))
    assert (ax.sql("select outcome from ledger").fetchall(), run.status) == ([("failed",)], "waiting")
