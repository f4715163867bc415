"""Events that arrive over HTTP."""

import hmac
import json
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from axiom_nb.sources.github import from_webhook
from tests.graphs import chain, graph, receive
from tests.serving import commits, ok, refused

STRUCTURED = {"Content-Type": "application/cloudevents+json"}
BATCH = {"Content-Type": "application/cloudevents-batch+json"}
EVENT = {"specversion": "1.0", "id": "1", "source": "/shop", "type": "order.paid", "subject": "order/1"}
BINARY = {f"ce-{name}": value for name, value in EVENT.items()}
ONE, REPEAT = {"accepted": 1, "duplicates": 0}, {"accepted": 0, "duplicates": 1}


@pytest.fixture
def emitter(server):
    return server.client("emitter", "shop")


def stored(ax, columns):
    return ax.sql(f"select {columns} from events order by n").fetchall()


def test_a_plain_event_wakes_a_run_and_is_stored_once(emitter, ax):
    ax.define(graph(*chain(receive("paid", "order.paid"))))
    run, event = ax.start("flow", subject="007"), {"type": "order.paid", "ref": "007", "id": "1"}
    assert ok(emitter.post("/events", json=event)) == {"id": "1", "source": "shop", "duplicate": False}
    assert run.status == "completed"
    assert ok(emitter.post("/events", json=event))["duplicate"]
    assert stored(ax, "ref") == [("007",)]


@pytest.mark.parametrize("encode", [to_binary_event, to_structured_event])
def test_what_the_cloudevents_library_sends_arrives_whole(emitter, ax, encode):
    more = {"subject": 'ordre/é 50% "x"', "time": datetime(2026, 1, 4, 12, tzinfo=UTC), "actor": "dana"}
    message = encode(CloudEvent(EVENT | more | {"datacontenttype": "application/json"}, {"amount": 900}))
    for counts in (ONE, REPEAT):
        assert ok(emitter.post("/cloudevents", headers=message.headers, content=message.body)) == counts
    assert stored(ax, "id, source, type, payload, ref, time, actor") == [
        ("1", "/shop", "order.paid", '{"amount":900}', *more.values())
    ]


def test_data_that_is_not_json_is_kept(emitter, ax):
    bodies = [
        ("text/csv; charset=utf-8", "é,1".encode()),
        ("image/png", b"\x89\xff"),
        ("application/json", b""),
    ]
    for id, (kind, body) in enumerate(bodies):
        ok(
            emitter.post(
                "/cloudevents", headers=BINARY | {"ce-id": str(id), "Content-Type": kind}, content=body
            )
        )
    assert [json.loads(payload) for [payload] in stored(ax, "payload")] == [
        "é,1",
        {"data_base64": "if8="},
        {},
    ]


def test_a_batch_is_routed_in_order_and_one_bad_event_refuses_it_whole(emitter, ax):
    batch, before = [EVENT | {"id": id} for id in "cabc"], commits(ax)
    refused(
        emitter.post("/cloudevents", headers=BATCH, json=[*batch, {"id": "d"}]), 422, "CloudEvent 5 of the"
    )
    assert ok(emitter.post("/cloudevents", headers=BATCH, json=[])) == {"accepted": 0, "duplicates": 0}
    assert commits(ax) == before
    assert ok(emitter.post("/cloudevents", headers=BATCH, json=batch)) == {"accepted": 3, "duplicates": 1}
    assert stored(ax, "id") == [("c",), ("a",), ("b",)]


def test_a_malformed_cloudevent_is_refused_by_its_cause(emitter, ax):
    before = commits(ax)
    for change, cause in [
        ({"id": None}, "lacks id"),
        ({"id": 7}, "'id'"),
        ({"type": ["a"]}, "'type'"),
        ({"specversion": "0.3"}, "specversion"),
        ({"time": "yesterday"}, "RFC 3339"),
        ({"time": "2026-01-04T12:00:00"}, "time"),
        ({"subject": 7}, "subject"),
        ({"datacontenttype": 7, "data_base64": "e30="}, "datacontenttype"),
        ({"data": {}, "data_base64": "e30="}, "both data and data_base64"),
        ({"data_base64": "é"}, "not base64"),
        ({"actor": {"name": "dana"}}, "actor"),
    ]:
        refused(emitter.post("/cloudevents", headers=STRUCTURED, json=EVENT | change), 422, cause)
    refused(emitter.post("/cloudevents", headers=BATCH, json=EVENT), 422, "array")
    refused(emitter.post("/cloudevents", json=EVENT), 415, "application/cloudevents+json")
    refused(
        emitter.post("/cloudevents", headers=BINARY | {"Content-Type": "text/json"}, content=b"{"),
        422,
        "said to be JSON",
    )
    assert commits(ax) == before


def test_nobody_can_pass_for_the_engine(owner, ax):
    for change in (
        {"type": "axiom.task.opened"},
        {"source": "axiom"},
        {"source": "work-service:/workitems/1"},
    ):
        refused(owner.post("/events", json={"type": "a"} | change), 403, "engine's own")
        refused(owner.post("/cloudevents", headers=STRUCTURED, json=EVENT | change), 403, "engine's own")
    assert stored(ax, "id") == []


# GitHub's webhooks.


@pytest.fixture
def deliver(server, ax):
    ax.secrets.set("hook", "a shared secret")
    ax.source("github", name="gh", repositories=["Codertocat/Hello-World"], webhook_secret="hook", every=None)
    client = server.client()

    def deliver(name, body, secret="a shared secret", source="gh", sent=None):
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {"X-GitHub-Event": name, "X-Hub-Signature-256": signature}
        return client.post(f"/sources/{source}/webhook", headers=headers, content=sent or body)

    return deliver


@pytest.fixture(scope="module")
def webhooks(data):
    return [json.loads(line) for line in (data / "github" / "webhooks.jsonl").read_text().splitlines()]


@pytest.fixture
def opened(webhooks):
    [body] = [w["body"] for w in webhooks if (w["name"], w["body"].get("action")) == ("issues", "opened")]
    return json.dumps(body).encode()


def test_every_real_webhook_is_acknowledged_and_gives_its_event(deliver, webhooks, ax):
    accepted = sum(ok(deliver(w["name"], json.dumps(w["body"]).encode()))["accepted"] for w in webhooks)
    events = [from_webhook(w["name"], w["body"]) for w in webhooks]
    expected = {
        (e["id"], e["type"], "gh") for e in events if e and e["repository"] == "Codertocat/Hello-World"
    }
    assert set(stored(ax, "id, type, source")) == expected
    assert accepted == len(expected) > 20


def test_a_webhook_that_is_delivered_again_as_a_form_is_stored_once(deliver, opened):
    assert ok(deliver("issues", opened)) == ONE
    assert ok(deliver("issues", urlencode({"payload": opened}).encode())) == REPEAT
    assert ok(deliver("ping", b"{}")) == {"accepted": 0, "duplicates": 0}


def test_a_webhook_needs_the_signature_of_its_own_body_and_source(deliver, opened, ax):
    before = commits(ax)
    for wrong in ({"secret": "another"}, {"sent": opened + b" "}, {"source": "other"}):
        refused(deliver("issues", opened, **wrong), 401, "webhook_secret")
    refused(deliver("issues", b'{"action": "opened"}'), 422, "it has no 'issue'")
    assert commits(ax) == before
    ax.pause("gh")
    refused(deliver("issues", opened), 409, "paused")


def test_a_quoted_header_is_unquoted_and_one_that_is_not_utf_8_is_refused(emitter, ax):
    ok(emitter.post("/cloudevents", headers=BINARY | {"ce-subject": r'"a \"b\" %C3%A9%2541"'}))
    for id in ("x%FF", "x%FE", "%C0%A0", b"x\xff"):
        reply = emitter.post("/cloudevents", headers=BINARY | {"ce-id": id})
        assert reply.status_code == 422 and "ce-id is not UTF-8" in reply.text
    assert stored(ax, "ref") == [('a "b" é%41',)]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-01-04t12:00:00z", datetime(2026, 1, 4, 12, tzinfo=UTC)),
        ("2016-12-31T15:59:60.5-08:00", datetime(2016, 12, 31, 23, 59, 59, 999_999, tzinfo=UTC)),
    ],
)
def test_every_time_that_rfc_3339_allows_is_taken(emitter, ax, text, time):
    ok(emitter.post("/cloudevents", headers=BINARY | {"ce-time": text}))
    ok(emitter.post("/cloudevents", headers=STRUCTURED, json=EVENT | {"id": "2", "time": text}))
    assert stored(ax, "time") == [(time,), (time,)]


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [("application/xml", "utf-8"), ("application/atom+xml", "utf-8"), ("text/xml; charset=latin1", "latin1")],
)
def test_xml_is_the_same_text_in_binary_and_structured_mode(emitter, ax, kind, encoding):
    xml = "<a>é</a>"
    ok(emitter.post("/cloudevents", headers=BINARY | {"Content-Type": kind}, content=xml.encode(encoding)))
    event = EVENT | {"id": "2", "datacontenttype": kind, "data": xml}
    ok(emitter.post("/cloudevents", headers=STRUCTURED, json=event))
    assert [json.loads(payload) for (payload,) in stored(ax, "payload")] == [xml, xml]


def test_the_webhook_handshake_is_answered_for_a_sender_with_a_token(server, emitter):
    origin = {"WebHook-Request-Origin": "eventgrid.azure.net"}
    reply = emitter.options("/cloudevents", headers=origin)
    assert (reply.status_code, reply.headers["WebHook-Allowed-Origin"]) == (200, "eventgrid.azure.net")
    assert (reply.headers["WebHook-Allowed-Rate"], reply.headers["Allow"]) == ("*", "OPTIONS, POST")
    refusal = emitter.options("/cloudevents", headers=origin | {"Authorization": ""})
    assert refusal.status_code == 401 and "WebHook-Allowed-Origin" not in refusal.headers


@pytest.mark.parametrize("prefer", ["reply", "return=minimal"])
def test_a_sender_that_would_take_a_body_for_an_event_gets_none(emitter, ax, prefer):
    reply = emitter.post("/cloudevents", headers=BINARY | {"Prefer": prefer})
    assert (reply.status_code, reply.content, stored(ax, "id")) == (202, b"", [("1",)])


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1, 10**40])
def test_an_integer_past_64_bits_is_refused_and_never_rounded(emitter, ax, number):
    for reply in [
        emitter.post("/events", json={"type": "a", "payload": {"n": number}}),
        emitter.post("/cloudevents", headers=STRUCTURED, json=EVENT | {"data": [number]}),
        emitter.post("/cloudevents", headers=BINARY, json={"n": number}),
    ]:
        assert reply.status_code == 422 and f"{number} does not fit in 64 bits" in reply.text
    fitting = [2**64 - 1, -(2**63), str(number), 0.12345678901234567890123]
    ok(emitter.post("/events", json={"type": "a", "payload": fitting}))
    assert [json.loads(payload) for (payload,) in stored(ax, "payload")] == [fitting]
