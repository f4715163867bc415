"""Real requests with one value spoiled. These reach checks that requests made up from a schema never do."""

import json
import os
import random

import axiom_nb
from tests.graphs import chain, graph, task
from tests.serving import commits, served

# For each request; 0 is all of them.
SPOILED = int(os.environ.get("AXIOM_TEST_SPOILED", 8))
WRONG = [
    None,
    True,
    -1,
    1e308,
    2**64 - 1,
    "",
    "\0",
    "9999-12-31T23:59:59-23:00",
    "P999999Y",
    [],
    [[]],
    {"": {}},
]
FORM = [{"name": "n", "type": "number", "required": True}, {"name": "more", "type": "object"}]


def spoiled(value):
    yield from WRONG
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in spoiled(value[key]))
    elif isinstance(value, list):
        yield from (
            [*value[:n], other, *value[n + 1 :]] for n, item in enumerate(value) for other in spoiled(item)
        )


def requests(data, url):
    """Each is a role, a path and a body."""
    flow, time = data / "flow", "2026-01-04T12:00:00Z"
    event = {"type": "a", "id": "1", "source": "s", "time": time, "actor": "a", "repository": "r"}
    cloud_event = event | {"specversion": "1.0", "subject": "s", "datacontenttype": "text/json", "data": {}}
    result = {"callerRef": "case:1/pi:1", "actor": "a", "resolution": "{}", "outcome": "a", "detail": "a"}
    settings = {"retry": {"maxAttempts": 2}, "timeoutSeconds": 5, "gate": {"quorum": [1, 2]}, "rate": "1/s"}
    ask = task("ask", outputs=FORM, outcomes=["a"], timeout="P1D", candidateGroups=["a"], outputMapping=".")
    owners = [
        ("/workflows", json.loads((flow / "workflows" / "issue-triage.json").read_text())),
        ("/workflows", graph(*chain(ask), id="other", name="other")),
        ("/action-types", json.loads((flow / "config" / "action-type.triage-issue.json").read_text())),
        (
            "/action-types",
            {"name": "h", "executionMode": "http", "url": url, "headers": {"A": "b"}, **settings},
        ),
        ("/action-types", {"name": "s", "executionMode": "script", "scriptTemplate": "true", "tools": []}),
        ("/subscriptions", {"name": "s", "on": ["b"], "filter": "true", "start": ["flow"], "enabled": True}),
        ("/subscriptions/preview", {"filter": "event.payload.a > 1", "on": ["a"], "limit": 5}),
        (
            "/workflows/flow/triggers/schedules",
            {"name": "s", "cron": "0 0 * * *", "timezone": "UTC", "inputs": {"a": 1}},
        ),
        ("/schedules/s/fire", {"at": time, "inputs": {"a": 1}}),
        ("/schedules/s/backfills", {"start": "2026-01-01", "end": time, "force": True, "concurrency": 2}),
        ("/runs", {"workflow": "flow", "subject": "{n}", "inputs": {"a": 1}, "labels": ["a"], "title": "t"}),
        ("/inbox/{task}/complete", {"answers": {"n": 1, "more": {"a": 1}}, "outcome": "a"}),
        ("/events", event | {"id": "{n}", "ref": "r", "payload": {"a": 1}}),
        ("/cloudevents", cloud_event | {"id": "{n}"}),
    ]
    work = {"id": "{n}", "type": "io.casehub.work.workitem.completed", "tenancyid": "default", "data": result}
    return [
        *(("owner", *request) for request in owners),
        ("work-service", "/cloudevents", cloud_event | work),
    ]


def test_a_spoiled_request_is_taken_or_refused_and_a_refusal_changes_nothing(home, clock, data):
    chance, faults = random.Random(1), []
    with axiom_nb.open(home, clock=clock, execute=False) as ax, served(ax) as server:
        ax.define(graph(*chain(task("ask", outputs=FORM, outcomes=["a"]))))
        for role, route, good in requests(data, server.url):
            client, bodies = server.client(role), list(spoiled(good))
            kind = "application/cloudevents+json" if "cloud" in route else "application/json"
            # A server error ends its connection, and must not hide the next.
            headers = {"Content-Type": kind, "Connection": "close"}
            for body in [good, *chance.sample(bodies, min(SPOILED or len(bodies), len(bodies)))]:
                fresh, path = str(chance.random()), route
                if "{task}" in route:
                    ax.start("flow", subject=fresh)
                    path = route.format(task=ax.inbox()[-1].id)
                before, content = commits(ax), json.dumps(body).replace("{n}", fresh)
                response = client.post(path, content=content, headers=headers)
                is_refusal = response.is_client_error and body is not good and commits(ax) == before
                if not response.is_success and not is_refusal:
                    faults.append((route, content[:1500], response.status_code, response.text[:200]))
        # What was taken can be read back.
        owner = server.client("owner")
        for listing in ("workflows", "action-types", "subscriptions", "runs", "subjects", "events", "inbox"):
            assert owner.get(f"/{listing}?limit=500").status_code == 200, listing
        assert owner.get(f"{server.url}/inbox/state").status_code == 200
    assert not faults, "\n".join(map(str, faults))
