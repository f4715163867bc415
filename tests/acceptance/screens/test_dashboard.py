"""The dashboard's lists and pages, spoken to as a front end does."""

import json
from base64 import b64decode

import pandas
import pytest

import axiom_nb
from axiom_nb.services import origins
from axiom_nb.widgets.dashboard import TABS
from tests.graphs import act, chain, graph, receive, task, wait
from tests.widgets import MARKUP, after, follow, page, pushed, result, send, shown, started, tell

RULE = {"on": ["order.placed"], "filter": "", "start": ["flow"], "dispatch": False, "if_active": "skip"}


def column(state, name, rows="rows"):
    return [row[name] for row in state[rows]]


def downloaded(widget):
    content = b""
    while chunk := result(widget, "read", version=shown(widget)["version"], offset=len(content)):
        content += b64decode(chunk)
    return content


def test_every_tab_opens_on_an_empty_home(ax):
    widget = ax.dashboard()
    for tab in TABS:
        tell(widget, "switch", tab=tab.kind)
        assert (page(widget)["view"], page(widget)["problem"]) == (tab.kind, "")


def test_huge_names_and_payloads_make_small_states(ax):
    huge = "x" * 1_000_000
    run = started(ax, "start end", subject=huge, title=huge, labels=[huge])
    ax.emit(huge, {"text": huge}, ref=huge, source=huge)
    widget = ax.dashboard()
    states = [follow(widget, view) for view in ("runs", "subjects", "events")]
    states += [follow(widget, "event", n=states[-1]["events"][0]["n"]), follow(widget, "run", run_id=run.id)]
    assert max(len(json.dumps(state)) for state in states) < 30_000


# Runs.


def test_the_runs_filters_agree_with_ax_runs_and_count_each_status(ax):
    ax.define(graph(*chain(task("ask"))) | {"id": "asking", "name": "Asking"})
    ax.define(graph("start end"))
    for n in range(6):
        ax.start("flow" if n % 3 else "Asking", subject=f"order/{n}", labels=["eu", "big"][: n % 4])
    ax.settle()
    widget = ax.dashboard()
    for filters in [
        {"status": ["waiting", "active"]},
        {"workflow": "Asking"},
        {"labels": ["eu", "big"], "status": ["completed"]},
        {"subject": "order/1"},
    ]:
        state = after(
            widget, "filter", **dict.fromkeys(["status", "workflow", "subject", "labels"]) | filters
        )
        assert column(state, "id") == [run.id for run in ax.runs(**filters)]
        assert state["total"] == len(state["rows"]) > 0
    state = after(widget, "filter", subject=None, status=["failed"], labels=["eu"])
    assert (state["total"], state["counts"]["waiting"], state["counts"]["completed"]) == (0, 1, 3)
    assert state["choices"] == {"workflows": ["asking", "flow"], "labels": ["big", "eu"]}
    assert "status must be one of" in send(widget, "filter", status=["done"])["message"]
    assert shown(widget) == state


def test_a_search_is_plain_text_in_a_title_or_a_subject_or_the_start_of_an_id(ax):
    odd = started(ax, "start end", subject="a/1", title="100%_Ünï's")
    other = started(ax, "start end", subject="Order/2", title="plain")
    widget = ax.runs().widget()
    for search, run in [("%_ü", odd), ("'", odd), (" order/ ", other), (other.id[:13], other)]:
        assert column(after(widget, "filter", search=search), "id") == [run.id]


# A run.


def test_the_time_chart_has_each_visit_and_reaches_the_homes_own_present(ax, clock):
    run = started(ax, *chain(wait("rest", "PT1H"), task("ask")))
    clock.advance("PT3H")
    part = shown(run.widget())["part"]
    spans = [
        (s["name"], s["started_at"][11:13], s["ended_at"] and s["ended_at"][11:13]) for s in part["steps"]
    ]
    assert spans == [("rest", "00", "01"), ("ask", "01", None)]
    assert part["now"] == "2026-01-05T03:00:00Z"


def test_a_run_shows_its_inputs_its_context_and_the_very_event_that_started_it(ax):
    ax.define(graph("start end"))
    ax.subscribe("orders", on="placed", start="flow")
    for source in ("shop", "phone", "mail"):
        ax.emit("placed", {"by": source}, ref=source, id="17", source=source)
    event = after(ax.runs(subject="phone")[0].widget(), "show", part="event")["part"]["event"]
    assert (event["source"], json.loads(event["payload"]["text"])) == ("phone", {"by": "phone"})
    widget = ax.start("flow", subject="by hand", inputs={"amount": 3}).widget()
    assert after(widget, "show", part="event")["part"]["event"] is None
    for part in ("inputs", "context"):
        assert json.loads(after(widget, "show", part=part)["part"]["value"]["text"])["amount"] == 3


def test_a_run_at_a_gate_says_that_it_waits_for_approval(ax):
    ax.action(name="pay", gate={"reason": "It costs money", "timeout": "P1D"})(lambda: None)
    run = shown(started(ax, *chain(act("pay"))).widget())["run"]
    assert run["reasons"] == ["Waiting for “pay” to be approved in the inbox, until 2026-01-06 00:00 UTC."]
    assert run["asks"]


def test_a_fork_keeps_earlier_steps_and_names_the_run_that_it_came_from(ax):
    calls = []
    ax.action(name="a")(lambda: calls.append("a"))
    ax.action(name="b")(lambda: calls.append("b"))
    run = started(ax, *chain(act("a"), act("b")))
    widget = run.widget()
    fork = ax.run(result(widget, "fork", step="b")).wait(30)
    assert calls == ["a", "b", "b"]
    assert follow(widget, "run", run_id=fork.id)["run"]["forked_from"] == run.id


def test_a_run_can_move_to_a_newer_revision_or_be_retried_on_it(ax):
    failed, waiting = (started(ax, *chain(task("ask")), subject=ref) for ref in "ab")
    ax.inbox()[0].reject("no")
    ax.define(graph(*chain(task("ask"), task("more"))))
    for run, command, args in [(failed, "retry", {"upgrade": True}), (waiting, "upgrade", {})]:
        widget = run.widget()
        assert shown(widget)["run"]["newest_revision"] == 2
        state = after(widget, command, **args)
        assert (state["run"]["revision"], len(state["drawing"]["nodes"])) == (2, 4)


# Files.


def test_a_steps_files_and_tables_can_be_seen_and_downloaded(ax, tmp_path):
    (model := tmp_path / "model.bin").write_bytes(content := bytes(range(256)) * 10_000)
    ax.action(name="train")(
        lambda: {"model": axiom_nb.File(model), "scores": pandas.DataFrame({"x": range(50)})}
    )
    widget = started(ax, *chain(act("train"))).widget()
    output = after(widget, "select", node="train")["selected"]["visit"]["output"]
    assert json.loads(output["text"])["model"] == "<file model.bin>"
    file, table = output["files"]
    assert "Download it" in follow(widget, "file", path=file["path"], name=file["name"])["preview"]["note"]
    assert downloaded(widget) == content
    preview = follow(widget, "file", path=table["path"])["preview"]
    assert preview["table"] == {"columns": ["x"], "rows": [[str(n)] for n in range(50)]}


def test_a_workspaces_files_are_listed_and_nothing_outside_it_is_opened(ax, tmp_path):
    started(ax, "start end")
    widget = ax.subject("order/1").widget()
    assert after(widget, "show", part="files")["rows"] == []
    assert not (ax.home / "workspaces").exists()
    folder = ax.subject("order/1").workspace
    (folder / "out").mkdir()
    (notes := folder / "out" / "notes.txt").write_text("Grüße", "utf-16")
    (tmp_path / "private.txt").write_text("private")
    (link := folder / "link.txt").symlink_to(tmp_path / "private.txt")
    [row] = after(widget, "show", part="files")["rows"]
    assert row["name"] == "out/notes.txt"
    for path in ("host.json", "files/../host.json", str(link.relative_to(ax.home)), str(link.resolve())):
        assert (
            "is not in the home's"
            in tell(widget, "open", view="file", args={"path": path})["refusal"]["message"]
        )
    state = follow(widget, "file", path=row["path"])
    assert state["preview"]["text"] == "Grüße"
    notes.write_text("longer than before")
    assert "has changed" in send(widget, "read", version=state["version"], offset=0)["message"]
    notes.unlink()
    assert "has been deleted" in send(widget, "read", version=state["version"], offset=0)["message"]


def test_a_notebook_is_shown_without_its_markup_and_a_broken_one_as_text(ax):
    outputs = [
        {"output_type": "display_data", "data": {"text/html": MARKUP, "text/plain": ["a ", "table"]}},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "a plot"}},
        {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": MARKUP},
        {"cell_type": "code", "source": "f()", "outputs": outputs},
    ]
    (folder := ax.home / "notebooks").mkdir()
    (folder / "whole.ipynb").write_text(text := json.dumps({"cells": cells}))
    (folder / "cut.ipynb").write_text(text[:50])
    widget = ax.dashboard()
    prose, code = follow(widget, "file", path="notebooks/whole.ipynb")["preview"]["cells"]
    assert prose["parts"][0]["html"].startswith("<p>&lt;img")
    shown_parts = [part.get("text") or part["url"] for part in code["parts"]]
    assert shown_parts == ["f()", "a table", "data:image/png;base64,AAAA", "KeyError"]
    assert follow(widget, "file", path="notebooks/cut.ipynb")["preview"]["text"] == text[:50]


# Subjects.


def test_subjects_are_found_by_ref_title_and_activity_and_have_a_thread(ax):
    for ref in ("order/1", "order/2", "order/1"):
        last = started(ax, "start end", subject=ref)
    started(ax, *chain(task("ask")), subject="order/3")
    ax.subject("order/1").update(title="Blue chairs", body=f"**two** {MARKUP}")
    ax.subject("order/1").comment("Sent")
    widget = ax.dashboard("subjects")
    assert column(shown(widget), "ref") == ["order/3", "order/2", "order/1"]
    assert column(after(widget, "filter", only_active=True), "ref") == ["order/3"]
    [row] = after(widget, "filter", only_active=False, search="CHAIR")["rows"]
    assert (row["runs"], row["latest_run"]) == (2, last.id)
    state = follow(widget, "subject", ref=row["ref"])
    assert state["subject"]["body_html"].startswith("<p><strong>two</strong> &lt;img")
    assert column(state, "run_id")[1] == last.id
    assert column(after(widget, "show", part="thread"), "text") == ["Sent"]


# Events.


def test_each_events_ledger_says_what_it_did_or_why_it_did_nothing(ax):
    ax.define(graph(*chain(receive("paid"))))
    ax.subscribe("orders", on="placed", start="flow")
    for kind in ("placed", "placed", "paid", "viewed"):
        ax.emit(kind, ref="order/1")
    widget = ax.dashboard("events")
    assert column(shown(widget), "outcomes", "events") == [
        ["no-match"],
        ["resumed"],
        ["skipped"],
        ["started"],
    ]
    assert column(after(widget, "filter", search="PLA"), "type", "events") == ["placed", "placed"]
    [skipped] = after(widget, "filter", outcome="skipped")["events"]
    [row] = follow(widget, "event", n=skipped["n"])["rows"]
    assert (row["subscription"], row["run_id"]) == ("orders", ax.runs()[0].id)
    assert "already has an active run" in row["detail"]


def test_a_filter_is_previewed_and_then_saved_as_a_subscription(ax):
    ax.define(graph("start end"))
    for amount in (100, 900, "lots"):
        ax.emit("order.placed", {"amount": amount}, ref=f"order/{amount}")
    widget, large = ax.dashboard("events"), "event.payload.amount > 500"
    follow(widget, "subscription")
    preview = result(widget, "preview", on=["order.placed"], filter=large)
    assert [preview[key] for key in ("examined", "matches", "errors")] == [3, 1, 1]
    assert column(preview, "ref") == ["order/lots", "order/900", "order/100"]
    assert "sees only `event`" in send(widget, "preview", on=[], filter="amount > 5")["message"]
    assert "exists already" in send(widget, "save", name="dispatch", form=RULE, revision=None)["message"]
    state = after(widget, "save", name="large", form=RULE | {"filter": large}, revision=None)
    assert (state["definition"]["name"], state["form"]["filter"]) == ("large", large)
    for amount in (200, 800):
        ax.emit("order.placed", {"amount": amount}, ref=f"order/{amount}")
    assert [run.subject for run in ax.runs()] == ["order/800"]
    assert after(widget, "remove", agreed=result(widget, "remove")["questions"])["definition"] is None
    assert "large" not in [each.name for each in ax.definitions()]


@pytest.mark.parametrize(
    ("place", "revision", "question"),
    [("a desk", 1, "defined in a desk"), (None, 0, "while you were editing")],
)
def test_saving_over_another_places_or_a_newer_definition_asks_first(ax, place, revision, question):
    ax.define(graph("start end"))
    token = origins.on_behalf_of.set(place)
    ax.subscribe("orders", on="placed", start="flow")
    origins.on_behalf_of.reset(token)
    follow(widget := ax.dashboard(), "subscription", name="orders")
    asked = result(widget, "save", name="orders", form=RULE, revision=revision)["questions"]
    assert question in asked[0]
    assert shown(widget)["form"]["on"] == ["placed"]
    saved = after(widget, "save", name="orders", form=RULE, revision=revision, agreed=asked)["form"]
    assert saved | RULE == saved


def test_a_schedule_shows_its_firings_and_can_be_fired_and_paused(ax, clock):
    ax.define(graph("start end"))
    ax.schedule("flow", "0 2 * * *", workflow="flow")
    clock.advance("P2D")
    widget = ax.dashboard("schedules")
    [row] = shown(widget)["rows"]
    assert (row["next"], row["recent"][-1]["outcome"]) == ("Wed 2026-01-07 02:00 UTC", "completed")
    assert column(follow(widget, "firings", name="flow"), "run_id") == [run.id for run in ax.runs()]
    send(widget, "schedule_fire", name="flow")
    pushed(widget, lambda state: column(state, "outcome") == ["completed"] * 3)
    assert after(widget, "schedule_pause", name="flow", paused=True)["schedule"]["next"] is None
    assert [each.kind for each in ax.definitions() if each.paused] == ["schedule"]


def test_a_failing_source_says_why(home, tmp_path):
    with axiom_nb.open(home, execute=False) as ax:
        ax.source("folder", path=tmp_path, every="PT90S")
        with pytest.raises(axiom_nb.SourceError), ax.trigger("folder"):
            raise axiom_nb.SourceError("The disk is gone.")
        widget = ax.dashboard("events")
        [row] = after(widget, "show", part="sources")["sources"]
        assert (row["timing"], row["error"]) == ("every 90 s", "The disk is gone.")
        assert after(widget, "pause", kind="source", name="folder", paused=True)["sources"][0]["paused"]
        assert dict(follow(widget, "firings", name="folder")["inputs"])["path"] == str(tmp_path)
