"""A malformed or oversized request gets a 4xx that names the cause, and changes nothing."""

import socket
from urllib.parse import urlsplit

import pytest

from axiom_nb.model.limits import MIB
from tests.graphs import chain, graph, task
from tests.serving import commits, ok, refused

JSON = {"Content-Type": "application/json"}


@pytest.fixture(autouse=True)
def unchanged(ax, owner, caplog):
    ax.define(graph(*chain(task("ask"))))
    ax.start("flow", subject="order")
    before = commits(ax)
    yield
    assert commits(ax) == before
    assert ok(owner.get("/me"))
    assert [record for record in caplog.get_records("call") if record.exc_info] == []


def connection(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)


def head(owner, length):
    lines = ["POST /api/v1/events HTTP/1.1", "Host: x", "Content-Type: application/json"]
    lines += [f"Authorization: {owner.headers['Authorization']}", f"Content-Length: {length}", "", ""]
    return "\r\n".join(lines).encode()


def test_every_route_with_a_body_refuses_one_that_is_not_its_json(owner, ax):
    ids = {"inbox": ax.inbox()[0].id, "runs": ax.runs()[0].id, "subjects": "order", "workflows": "flow"}
    routes = [
        (method, path.removeprefix("/api/v1").format(id=ids.get(path.split("/")[3]), name="any"))
        for path, operations in ok(owner.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        if "requestBody" in operation and not path.endswith(("cloudevents", "webhook"))
    ]
    assert len(routes) > 10
    for route in routes:
        for body in (b'{"a": ', b"\xff\xfe{}", b'{"a": NaN}', b'{"a": "\\ud800"}', b"[" * 100_000):
            refused(owner.request(*route, content=body, headers=JSON), 400, "not JSON")
        for body in ([1], "text", {"unheard of": 1}):
            refused(owner.request(*route, json=body), 422)
        refused(owner.request(*route, data={"a": "1"}), 415, "application/json")


def test_each_field_at_fault_is_named(owner):
    error = refused(owner.post("/events", json={"type": 7, "rfe": "order/1"}), 422)
    assert set(error["fields"]) == {"type", "rfe"}
    refused(owner.post("/events", json={"type": "a", "time": "soon"}), 422, "'soon'")
    refused(owner.post("/events", json={"type": " "}), 422, "blank")
    for query in ("limit=0", "limit=501", "cursor=-1", f"cursor={'9' * 30}"):
        assert set(refused(owner.get(f"/runs?{query}"), 422)["fields"]) == {query.split("=")[0]}
    refused(owner.get("/nothing"), 404, "openapi.json")
    refused(owner.put("/runs"), 405, "PUT /api/v1/runs")


def test_a_value_past_a_limit_is_refused_by_the_limits_name(owner, ax):
    deep = []
    for _ in range(300):
        deep = [deep]
    for value, limit in [("x" * 4 * MIB, "value_bytes"), (deep, "json_depth")]:
        for method, path, body in [
            ("POST", "/events", {"type": "a", "payload": value}),
            ("POST", "/runs", {"workflow": "flow", "subject": "other", "inputs": {"a": value}}),
            ("POST", f"/inbox/{ax.inbox()[0].id}/complete", {"answers": {"a": value}}),
            ("PATCH", "/subjects/order", {"metadata": {"a": value}}),
        ]:
            refused(owner.request(method, path, json=body), 413, limit)
    batch = {"Content-Type": "application/cloudevents-batch+json"}
    refused(owner.post("/cloudevents", headers=batch, json=[{}] * 5001), 413, "request_events")


def test_text_past_the_limit_is_refused_wherever_it_is(owner, ax):
    text = "x" * 5 * MIB
    for path, body in [
        ("/events", {"type": text}),
        ("/events", {"type": "a", "ref": text}),
        ("/runs", {"workflow": "flow", "subject": "other", "labels": [text]}),
        ("/subjects/order/thread", {"text": text}),
        ("/subscriptions", {"name": text, "dispatch": True}),
        (f"/inbox/{ax.inbox()[0].id}/reject", {"reason": text}),
        (f"/runs/{ax.runs()[0].id}/cancel", {"reason": text}),
    ]:
        assert len(refused(owner.post(path, json=body), 422, "at most 65536 characters")["message"]) < 200
    refused(owner.patch("/subjects/order", json={"body": text}), 413, "value_bytes")


def test_a_body_that_is_declared_too_large_is_refused_before_it_is_sent(server, owner):
    with connection(server) as peer:
        peer.sendall(head(owner, 10**12))
        assert peer.recv(12) == b"HTTP/1.1 413"


def test_a_body_of_no_declared_length_is_cut_off_at_the_limit(owner):
    refused(
        owner.post("/events", headers=JSON, content=(b" " * MIB for _ in range(17))), 413, "request_bytes"
    )


def test_a_body_that_breaks_off_is_not_applied(server, owner):
    with connection(server) as peer:
        peer.sendall(head(owner, 100) + b'{"type": "a"}')
        peer.shutdown(socket.SHUT_WR)
        assert peer.recv(12) in (b"", b"HTTP/1.1 400")
