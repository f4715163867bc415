"""What an owner's token can read and do."""

import nbformat

from tests.graphs import act, chain, graph, node, receive
from tests.serving import ok, refused

WAITING = graph(*chain(receive("paid", "order.paid")), name="Collect payment")


def pages(client, path, **params):
    page = {"next": None}
    while True:
        page = ok(client.get(path, params=params | ({"cursor": page["next"]} if page["next"] else {})))
        yield page["items"]
        if not page["next"]:
            return


def test_a_workflow_is_published_and_keeps_its_revisions(owner, ax):
    assert ok(owner.post("/workflows", json=WAITING))["revision"] == 1
    assert ok(owner.post("/workflows", json=WAITING))["revision"] == 1
    assert ok(owner.post("/workflows", json=WAITING | {"description": "Now described"}))["revision"] == 2
    [listed] = ok(owner.get("/workflows"))["items"]
    assert (listed["id"], listed["name"], listed["origin"]) == ("flow", "Collect payment", "the HTTP API")
    assert ok(owner.get("/workflows/Collect payment"))["graph"]["description"] == "Now described"
    assert [[r["revision"] for r in p] for p in pages(owner, "/workflows/flow/revisions", limit=1)] == [
        [2],
        [1],
    ]
    assert ok(owner.get("/workflows/flow/revisions/1"))["graph"] == WAITING
    refused(owner.get("/workflows/flow/revisions/3"), 404, "no revision 3")
    refused(owner.get("/workflows/flaw"), 404, "Did you mean 'flow'")

    assert ok(owner.post("/workflows/flow/pause"))["paused"]
    refused(owner.post("/runs", json={"workflow": "flow", "subject": "a"}), 409, "paused")
    assert not ok(owner.post("/workflows/flow/resume"))["paused"]
    ok(owner.delete("/workflows/flow"), 204)
    assert ok(owner.get("/workflows"))["items"] == []


def test_a_workflow_that_is_not_valid_is_refused_with_its_problems(owner):
    error = refused(owner.post("/workflows", json=graph("start nowhere")), 422)
    assert error["error"] == "InvalidWorkflow"
    assert "start>nowhere" in [problem["edge_id"] for problem in error["problems"]]


def test_a_definition_from_a_script_is_replaced_only_on_request(owner, ax):
    @ax.workflow
    def flow(ctx):
        ctx.publish("done")

    shown = ok(owner.get("/workflows/flow"))
    assert (shown["style"], shown["graph"]) == ("function", None)
    refused(owner.post("/workflows", json=WAITING), 409, "replace")
    assert ok(owner.post("/workflows?replace=true", json=WAITING))["style"] == "graph"


def test_a_workflows_schedule_starts_it(owner, ax, clock):
    ax.define(WAITING)
    ax.define(WAITING | {"id": "other", "name": "other"})
    path = "/workflows/flow/triggers/schedules"
    daily = {"name": "daily/6", "cron": "0 6 * * *", "timezone": "Europe/Paris", "inputs": {"n": 1}}
    assert ok(owner.post(path, json=daily))["next_run_at"] == "2026-01-05T05:00:00Z"
    refused(owner.post(path, json=daily | {"cron": "0 0 31 2 *"}), 422, "never")
    refused(owner.post("/workflows/other/triggers/schedules", json=daily), 409, "starts 'flow'")
    assert ok(owner.get("/workflows/other/triggers/schedules"))["items"] == []
    clock.advance("PT5H")
    [run] = ax.runs()
    assert (run.context["n"], ok(owner.get(f"/runs/{run.id}"))["schedule"]) == (1, "daily/6")
    assert not ok(owner.post(path, json=daily | {"enabled": False}))["enabled"]
    ok(owner.delete(f"{path}/daily%2F6"), 204)
    assert ok(owner.get(path))["items"] == []


def test_runs_are_filtered_by_status_workflow_subject_and_label(owner, ax):
    ax.define(WAITING)
    ax.define(graph("start end", id="quick", name="quick"))
    for workflow, subject, labels in [("flow", "a", ["x", "y"]), ("flow", "b", ["x"]), ("quick", "a", [])]:
        ok(owner.post("/runs", json={"workflow": workflow, "subject": subject, "labels": labels}), 201)

    def found(**filters):
        return [
            f"{run['workflow']} {run['subject']}" for run in ok(owner.get("/runs", params=filters))["items"]
        ]

    assert found() == found(status=["active", "completed"]) == ["quick a", "flow b", "flow a"]
    assert found(status="completed") == found(workflow="quick") == ["quick a"]
    assert found(label="x") == found(workflow="Collect payment") == ["flow b", "flow a"]
    assert found(label=["x", "y"]) == found(subject="a", status="waiting") == ["flow a"]
    assert found(subject="c") == []
    refused(owner.get("/runs?status=done"), 422, "status")


def test_paging_neither_skips_nor_repeats_while_runs_are_added(owner, ax):
    ax.define(WAITING)
    ids, seen = [ax.start("flow", subject=f"order/{n}").id for n in range(7)], []
    for page in pages(owner, "/runs", limit=3):
        seen.append([run["id"] for run in page])
        ax.start("flow", subject=f"later/{len(seen)}")
    assert seen == [ids[:3:-1], ids[3:0:-1], ids[:1]]


def test_a_run_is_started_once_then_retried_and_cancelled(owner, ax, tmp_path):
    @ax.action
    def check(path):
        return {"text": open(path).read()}

    ax.define(graph(*chain(act("check", inputs={"path": "context.path"}), receive("paid"))))
    new = {"workflow": "flow", "subject": "a", "inputs": {"path": str(tmp_path / "late")}, "id": "key"}
    path = f"/runs/{ok(owner.post('/runs', json=new), 201)['id']}"
    ax.settle()
    failed = ok(owner.post("/runs", json=new), 201)
    assert (f"/runs/{failed['id']}", failed["status"]) == (path, "failed")
    assert ok(owner.get(f"{path}/steps"))["items"][1]["error"]["type"] == "FileNotFoundError"

    (tmp_path / "late").write_text("here")
    ok(owner.post(f"{path}/retry"))
    ax.settle()
    assert ok(owner.get(path))["context"]["text"] == "here"
    assert refused(owner.post("/runs", json=new | {"id": "other"}), 409)["run_id"] == failed["id"]
    assert ok(owner.post(f"{path}/cancel", json={"reason": "Not wanted"}))["status"] == "cancelled"
    assert [page[0]["name"] for page in pages(owner, f"{path}/steps", limit=1)][-1] == "paid"
    refused(owner.post(f"{path[:14]}/cancel"), 404, "no run")


def test_a_subject_is_reached_by_id_or_ref_and_has_a_thread(owner, ax):
    ax.define(WAITING)
    ax.start("flow", subject=(ref := "https://example.com/a%2Fb?c#d é"))
    [subject] = ok(owner.get("/subjects", params={"ref": ref}))["items"]
    path = "/subjects/https:%2F%2Fexample.com%2Fa%252Fb%3Fc%23d%20%C3%A9"
    assert ok(owner.get(path)) == ok(owner.get(f"/subjects/{subject['id']}")) == subject
    assert subject["active"]
    changed = ok(owner.patch(path, json={"title": "An order", "metadata": {"n": 1}}))
    assert (changed["title"], changed["metadata"], changed["ref"]) == ("An order", {"n": 1}, ref)
    for text in ("First", "Second"):
        ok(owner.post(f"{path}/thread", json={"text": text}), 204)
    thread = [(c["author"], c["text"]) for page in pages(owner, f"{path}/thread", limit=1) for c in page]
    assert thread == [("olga", "First"), ("olga", "Second")]


def test_action_types_are_described_without_their_code_or_environment(owner, ax, tmp_path):
    @ax.action
    def score(amount: float):
        return {"risky": amount > 54321}

    nbformat.write(nbformat.v4.new_notebook(), path := tmp_path / "report.ipynb")
    report = {"name": "report", "executionMode": "notebook", "path": str(path), "environment": {"A": "hush"}}
    assert ok(owner.post("/action-types", json=report))["mode"] == "notebook"
    listed = owner.get("/action-types")
    assert [(a["name"], a["mode"]) for a in ok(listed)["items"]] == [
        ("report", "notebook"),
        ("score", "python"),
    ]
    assert "hush" not in listed.text and "54321" not in listed.text
    assert [field["name"] for field in ok(owner.get("/action-types/score"))["inputs"]] == ["amount"]
    ok(owner.delete("/action-types/report"), 204)
    refused(owner.get("/action-types/report"), 404)


def test_a_filter_is_previewed_then_subscribed_and_the_ledger_says_what_followed(owner, ax):
    ax.define(WAITING)
    for id, amount in [("small", 5), ("large", 900), ("odd", "lots")]:
        ax.emit("order.placed", {"amount": amount}, id=id, ref="order/1")
    filter = "event.payload.amount > 500"
    preview = ok(owner.post("/subscriptions/preview", json={"filter": filter}))
    assert [[event["id"] for event in preview[key]] for key in ("matches", "errors")] == [["large"], ["odd"]]
    refused(owner.post("/subscriptions/preview", json={"filter": "event.payload >"}), 422)

    ok(owner.post("/subscriptions", json={"name": "large", "filter": filter, "start": ["flow"]}))
    assert [each["name"] for each in ok(owner.get("/subscriptions"))["items"]] == ["dispatch", "large"]
    event = {"type": "order.placed", "payload": {"amount": 600}, "ref": "order/2", "id": "large"}
    assert ok(owner.post("/events", json=event)) == {"id": "large", "source": "olga", "duplicate": False}
    refused(owner.get("/events/large"), 422, "Add ?source=")
    [entry] = ok(owner.get("/events/large/ledger?source=olga"))["items"]
    assert (entry["subscription"], entry["outcome"], entry["run_id"]) == ("large", "started", ax.runs()[0].id)
    assert ok(owner.get("/events/small/ledger"))["items"][0]["outcome"] == "no-match"
    assert [len(page) for page in pages(owner, "/events", ref="order/1", limit=2)] == [2, 1]
    ok(owner.delete("/subscriptions/large"), 204)
    refused(owner.get("/subscriptions/large"), 404)


def test_each_route_that_defines_or_starts_replies_with_its_warnings(owner, ax):
    def warnings(path, body, status=200):
        return ok(owner.post(path, json=body), status)["warnings"]

    [warning] = warnings("/workflows", graph(*chain(receive("opened", "issue.opened"))))
    assert "workflow 'flow' listens for 'issue.opened'" in warning
    [warning] = warnings("/subscriptions", {"name": "issues", "on": ["issue.opened"], "start": ["flow"]})
    assert "subscription 'issues' listens for" in warning
    script = {"name": "work", "executionMode": "script", "scriptTemplate": "true"}
    assert "Did you mean 'concurrency'?" in warnings("/action-types", script | {"concurency": 2})[0]
    assert warnings("/action-types", script) == []
    assert warnings("/workflows/flow/triggers/schedules", {"name": "daily", "cron": "0 6 * * *"}) == []
    start = {"workflow": "flow", "subject": "order/1", "id": "once"}
    assert warnings("/runs", start, 201) == []
    assert "already started a run on 'order/1'" in warnings("/runs", start | {"subject": "order/2"}, 201)[0]


def test_runs_and_steps_have_their_warnings(owner, ax):
    ax.action(name="count")(lambda: {"totals": {1: 2}})
    ax.define(graph(*chain(act("count"))))
    run = ax.start("flow", subject="order/1").wait(30)
    assert len(run.warnings) == 1
    assert ok(owner.get(f"/runs/{run.id}"))["warnings"] == run.warnings
    assert [each["warnings"] for each in ok(owner.get("/runs"))["items"]] == [run.warnings]
    steps = ok(owner.get(f"/runs/{run.id}/steps"))["items"]
    assert [step["warnings"] for step in steps] == [[], run.warnings, []]


def test_a_schedule_is_fired_and_backfilled_and_its_backfill_cancelled(owner, ax):
    ax.define(graph(*chain(receive("go"))))
    daily = {"name": "daily", "cron": "@daily", "time_inputs": {"day": "date"}}
    assert ok(owner.post("/workflows/flow/triggers/schedules", json=daily))["time_inputs"] == {"day": "date"}
    assert (
        owner.post("/schedules/daily/fire", json={"at": "2025-06-01", "inputs": {"n": 1}}).status_code == 204
    )
    assert ax.runs()[0].inputs == {"day": "2025-06-01", "n": 1}

    days = {"start": "2026-01-01", "end": "2026-01-03", "concurrency": 2}
    planned = ok(owner.post("/schedules/daily/backfills", json=days | {"dry_run": True}))
    assert (planned["id"], planned["total"], planned["instants"][0]) == (None, 3, "2026-01-01T00:00:00Z")
    id = ok(owner.post("/schedules/daily/backfills", json=days))["id"]
    [listed] = ok(owner.get("/backfills"))["items"]
    assert (listed["id"], listed["status"], listed["running"]) == (id, "running", 2)
    assert ok(owner.post(f"/backfills/{id}/cancel"))["status"] == "cancelled"
    refused(owner.get("/backfills/none"), 404, "no backfill")


def test_a_batch_a_priority_and_a_child_go_through_the_api(owner):
    ok(owner.post("/workflows", json=WAITING))
    calling = graph(*chain(node("sub", "workflow", workflow="flow")), id="outer", name="outer", timeout="P1D")
    ok(owner.post("/workflows", json=calling))
    gathering = {"batch": {"size": 2, "within": "PT1.5S"}, "subject": "all", "debounce": None}
    ok(owner.post("/subscriptions", json={"name": "s", "start": ["outer"], **gathering}))
    assert gathering.items() <= ok(owner.get("/subscriptions/s")).items()

    run = ok(owner.post("/runs", json={"workflow": "outer", "subject": "a", "priority": 4}), 201)
    [child] = (ok(owner.get(f"/runs/{id}")) for id in run["children"])
    assert (child["parent_id"], child["priority"], child["timeout_at"]) == (run["id"], 4, None)
    assert run["timeout_at"]
    assert ok(owner.get(f"/runs/{run['id']}/steps"))["items"][-1]["child_run_id"] == child["id"]


def test_the_cache_is_shown_ignored_and_cleared_and_a_run_is_forked(owner, ax):
    for name in ("first", "second"):
        ax.action(lambda: 1, name=name, cache=True)
    ax.define(graph(*chain(act("first"), act("second"))))

    def steps(path, **body):
        id = ok(owner.post(path, json=body), 201)["id"]
        ax.settle(60)
        found = (step for step in ok(owner.get(f"/runs/{id}/steps"))["items"] if step["kind"] == "action")
        return id, [(step["cached"], step["reused_from"]) for step in found]

    new, ran, hit = {"workflow": "flow", "subject": "a"}, (False, None), (True, None)
    assert steps("/runs", **new)[1] == [ran, ran]
    assert steps("/runs", **new)[1] == [hit, hit]
    assert steps("/runs", **new, refresh=True)[1] == [ran, ran]
    ok(owner.delete("/cache", params={"action": "first"}), 204)
    id, found = steps("/runs", **new)
    assert found == [ran, hit]
    assert steps(f"/runs/{id}/fork", step="first", only=True)[1] == [ran, (False, id)]
