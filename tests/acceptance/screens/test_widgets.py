"""The widgets' Python half, spoken to as a front end does. tests/browser has the other half."""

import gc
import json
import threading
import weakref

import comm
import ipywidgets
import pytest

import axiom_nb
from axiom_nb.host.writer.watchers import CHANGED
from axiom_nb.model.errors import NotFound
from axiom_nb.protocol.host_requests import WaitForChange
from axiom_nb.widgets import InboxView, RunGraph, RunList, SubjectTimeline, live
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.inbox import InboxPage
from tests.graphs import (
    act,
    chain,
    default,
    edge,
    join,
    on_error,
    on_timeout,
    receive,
    region,
    split,
    task,
)
from tests.widgets import MARKUP, eventually, page, present, pushed, result, send, shown, started

AMOUNT = {"name": "amount", "type": "number", "required": True}


def drawn(ax, run):
    ax.settle()
    state = shown(RunGraph(ax, run.id))
    return {node["id"]: node for node in state["drawing"]["nodes"]}, state


def taken(state):
    return {edge["id"] for edge in state["drawing"]["edges"] if edge["taken"]}


def size(widget):
    return len(json.dumps(shown(widget)))


def watching():
    return [widget for widget in live._open if widget._feed.following]


# The run graph.


def test_the_graph_marks_the_current_node_and_says_why_the_run_waits(ax):
    run = started(ax, *chain(task("ask", title="'Release it?'"), receive("paid", "order.paid")))
    nodes, state = drawn(ax, run)
    assert {id: node["status"] for id, node in nodes.items()} == {
        "start": "completed", "ask": "waiting", "paid": None, "end": None,
    }  # fmt: skip
    assert state["run"]["reasons"] == ["Waiting for an answer to “Release it?” in the inbox."]
    ax.inbox()[0].complete({})
    _, state = drawn(ax, run)
    assert state["run"]["reasons"] == ["Waiting for the event order.paid."]
    assert (state["drawing"]["focus"], taken(state)) == ("paid", {"start>ask", "ask>paid"})


def test_a_shortcut_between_two_visited_nodes_is_not_marked_as_taken(ax):
    ax.action(name="a")(lambda: None)
    parts = [act("a"), act("b", "a"), "start a", edge("a", "end", "false"), default("a", "b"), "b end"]
    assert taken(drawn(ax, started(ax, *parts))[1]) == {"start>a", "a>b", "b>end"}


def test_a_timeout_marks_its_own_edge_and_not_the_one_beside_it(ax, clock):
    run = started(ax, *chain(receive("paid", timeout="P1D")), on_timeout("paid", "end"))
    clock.advance("P1D")
    assert taken(drawn(ax, run)[1]) == {"start>paid", "paid>end+"}


def test_a_loop_counts_visits_and_failures_and_each_visit_can_be_read(ax):
    run = started(ax, *chain(task("ask", outputs=[AMOUNT])), on_error("ask", "ask"))
    ax.inbox()[0].reject("too early", by="reviewer")
    ax.inbox()[0].complete({"amount": 2**60 + 1})
    nodes, state = drawn(ax, run)
    assert [nodes["ask"][key] for key in ("status", "visits", "failures")] == ["completed", 2, 1]
    assert taken(state) == {"start>ask", "ask>ask", "ask>end"}
    widget = RunGraph(ax, run.id)
    send(widget, "select", node="ask")
    assert json.loads(shown(widget)["selected"]["visit"]["output"]["text"]) == {"amount": 2**60 + 1}
    send(widget, "select", node="ask", visit=1)
    assert "too early" in shown(widget)["selected"]["visit"]["error"]


def test_a_failed_step_shows_its_error_and_attempts_and_the_run_can_be_retried(ax):
    calls = []

    @ax.action(retry=2)
    def flaky():
        calls.append(1)
        if len(calls) < 3:
            raise ValueError("no luck")

    run = started(ax, *chain(act("flaky")))
    widget = RunGraph(ax, run.id)
    send(widget, "select", node="flaky")
    visit = shown(widget)["selected"]["visit"]
    assert "no luck" in shown(widget)["run"]["reasons"][0]
    assert visit["error"].startswith("ValueError: no luck")
    assert [attempt["outcome"] for attempt in visit["attempts"]] == ["failed", "failed"]
    assert send(widget, "retry") is None
    pushed(widget, lambda state: state["run"]["status"] == "completed")
    assert "only a failed run" in send(widget, "retry")["message"]


def test_a_blocked_run_says_what_it_lacks_and_can_be_cancelled(ax):
    run = started(ax, *chain(act("undefined")))
    widget = RunGraph(ax, run.id)
    assert shown(widget)["run"]["reasons"] == [run.blocked_reason]
    assert "command must be one of" in send(widget, "state")["message"]
    send(widget, "cancel")
    assert run.status == shown(widget)["run"]["status"] == "cancelled"


def test_branches_and_a_regions_progress_are_shown(ax):
    each = region("each", *chain(task("check")), forEach="[1, 2, 3]", concurrency=2)
    parts = [split("s"), each, join("j", "s"), "start s each j end", "s j"]
    run = started(ax, *parts)
    ax.inbox()[0].complete({})
    nodes, state = drawn(ax, run)
    assert nodes["each"]["progress"] == {"done": 1, "total": 3}
    assert [nodes["each/check"][key] for key in ("parent", "status", "visits")] == ["each", "waiting", 3]
    assert [(b["label"], b["status"]) for b in state["branches"]] == [("each", "waiting"), ("j", "arrived")]
    assert {"s>each", "s>j", "each/check>end"} <= taken(state)
    assert "each>j" not in taken(state)


def test_a_functions_concurrent_steps_are_drawn_side_by_side(ax):
    @ax.workflow
    def flow(ctx):
        ctx.publish("begun", name="first")
        for step in [ctx.start.ask(name, name=name) for name in ("left", "right")]:
            step.result()
        ctx.ask("last", name="last")

    run = ax.start("flow", subject="order/1")
    ax.settle()
    for open_task in ax.inbox():
        open_task.complete({})
    _, state = drawn(ax, run)
    edges = {f"{edge['source']}>{edge['target']}" for edge in state["drawing"]["edges"]}
    assert edges == {"first>left", "first>right", "left>last", "right>last"}


def test_twenty_thousand_steps_and_huge_values_make_a_small_state(ax):
    ax.action(name="big")(lambda: {"text": "x" * 4_000_000})
    run = started(ax, *chain(region("each", "start end", forEach="context.items"), act("big")),
                  inputs={"items": [0] * 10_000})  # fmt: skip
    widget = RunGraph(ax, run.id)
    send(widget, "select", node="big")
    assert {node["id"]: node["visits"] for node in shown(widget)["drawing"]["nodes"]}["each/end"] == 10_000
    assert shown(widget)["selected"]["visit"]["output"]["text"].endswith("xx…")
    assert size(widget) < 80_000
    assert len(widget._repr_mimebundle_()["text/html"]) < 30_000


def test_a_huge_graph_is_drawn_around_where_the_run_is(ax):
    nodes, state = drawn(ax, started(ax, *chain(*(task(f"t{n}") for n in range(1000)))))
    assert len(nodes) == 300
    assert nodes["t0"]["status"] == "waiting"
    assert "300 of 1,002 nodes" in state["drawing"]["note"]


# The inbox.


def test_an_invalid_answer_names_its_fields_and_a_valid_one_is_converted(ax):
    form = [
        AMOUNT,
        {"name": "ok", "type": "boolean", "defaultValue": True},
        {"name": "tags", "type": "object"},
    ]
    run = started(ax, *chain(task("ask", outputs=form, candidateGroups=["finance"])))
    widget = InboxView(ax, user="reviewer", groups=["finance"])
    [row] = shown(widget)["rows"]
    assert [(f["control"], f["initial"]) for f in row["contents"]["form"]] == [
        ("number", ""),
        ("boolean", "true"),
        ("json", ""),
    ]
    refusal = send(widget, "complete", task_id=row["id"], answers={"amount": "many", "tags": "["})
    assert set(refusal["fields"]) == {"amount", "tags"}
    assert send(widget, "complete", task_id=row["id"], answers={"amount": "1.5", "tags": "[1]"}) is None
    assert [run.context[key] for key in ("amount", "ok", "tags")] == [1.5, True, [1]]
    assert shown(widget)["rows"] == []
    assert (
        "already completed by reviewer" in send(widget, "reject", task_id=row["id"], reason="no")["message"]
    )


def test_the_inbox_is_paged_oldest_first_and_a_page_that_empties_becomes_the_last(ax):
    each = region("each", *chain(task("ask", title="'Task ' += context.item")), forEach="context.items",
                  concurrency=2001)  # fmt: skip
    started(ax, *chain(each), inputs={"items": list(range(2001))})
    widget = InboxView(ax)
    assert [row["title"] for row in shown(widget)["rows"]] == [f"Task {n}" for n in range(8)]
    send(widget, "turn", offset=2001)
    [last] = shown(widget)["rows"]
    send(widget, "complete", task_id=last["id"], answers={})
    assert (shown(widget)["total"], shown(widget)["rows"][-1]["title"]) == (2000, "Task 1999")


def test_the_widget_lists_the_tasks_that_ax_inbox_does(ax):
    tasks = [
        task("anyone"),
        task("named", candidateUsers=["u1"]),
        task("grouped", candidateGroups=["finance"]),
        task("barred", candidateGroups=["finance"], excludedUsers=["u1"]),
    ]
    started(ax, *tasks, *(f"start {node['id']} end" for node in tasks))
    for user in (None, "u1", "u2"):
        for groups in (None, [], ["finance"], ["legal"]):
            listed = [row["title"] for row in shown(InboxView(ax, user=user, groups=groups))["rows"]]
            assert listed == [open_task.title for open_task in ax.inbox(user=user, groups=groups)], (
                user,
                groups,
            )


def test_a_huge_task_is_left_out_of_the_list_and_read_whole(ax):
    values = {"big": "context.big", "small": "7"}
    started(ax, *chain(task("ask", inputs=values, body="${context.big}")), inputs={"big": "x" * 1_000_000})
    widget = InboxView(ax)
    assert size(widget) < 5_000
    values = dict(result(widget, "contents", task_id=ax.inbox()[0].id)["values"]["entries"])
    assert values == {"big": "x" * 1_000_000, "small": "7"}


def test_a_body_has_no_raw_html_no_image_and_only_safe_links(ax):
    body = f"**b** {MARKUP} [x](javascript:alert(1)) [y](/api/shutdown) ![z](https://example.org/z.png)"
    started(ax, *chain(task("ask", body=body)))
    assert shown(InboxView(ax))["rows"][0]["contents"]["body_html"] == (
        "<p><strong>b</strong> &lt;img src=x onerror=alert(1)&gt; [x](javascript:alert(1)) "
        "[y](/api/shutdown) "
        '!<a target="_blank" rel="noopener noreferrer" href="https://example.org/z.png">z</a></p>\n'
    )


# The timeline and the list.


def test_the_timeline_keeps_the_order_of_things_that_happen_at_one_instant(ax):
    started(ax, *chain(task("ask", outputs=[AMOUNT]), receive("paid")))
    ax.inbox()[0].complete({"amount": 3}, by="reviewer")
    ax.emit("paid", {"by": "card"}, ref="order/1")
    ax.emit("paid", ref="order/2")
    ax.settle()
    widget = SubjectTimeline(ax, "order/1")
    send(widget, "comment", text="Shipped")
    assert [(row["kind"], row["title"] or row["text"], row["values"]) for row in shown(widget)["rows"]] == [
        ("comment", "Shipped", []),
        ("run", "flow ended", []),
        ("event", "paid", [("by", "card")]),
        ("task", "ask", [("amount", "3")]),
        ("run", "flow started", []),
    ]
    assert shown(widget)["subject"]["active"] is False


def test_the_list_follows_its_filter_as_runs_change(ax):
    runs = [started(ax, *chain(task("ask")), subject=f"order/{n}") for n in range(17)]
    widget = RunList(ax, status="waiting")
    send(widget, "turn", offset=15)
    assert [row["id"] for row in shown(widget)["rows"]] == [runs[1].id, runs[0].id]
    runs[0].cancel()
    pushed(widget, lambda state: [row["id"] for row in state["rows"]] == [runs[1].id])


# All of them.


def test_the_dashboard_opens_on_the_runs_and_a_named_view_stands_alone(ax):
    started(ax, *chain(task("ask")))
    whole, alone = ax.dashboard(), ax.dashboard("inbox")
    assert (page(whole)["view"], shown(whole)["total"]) == ("runs", 1)
    assert {tab["kind"]: tab["badge"] for tab in whole._snapshot["state"]["tabs"]}["inbox"] == 1
    assert (page(alone)["view"], alone._snapshot["state"]["tabs"]) == ("inbox", [])
    with pytest.raises(axiom_nb.AxiomError, match="inbox"):
        ax.dashboard("inbx")


def test_each_handle_displays_as_a_widget_and_as_an_escaped_table(ax):
    run = started(ax, *chain(task("ask", title=f"'{MARKUP}'")), subject=MARKUP)
    for handle in (run, ax.runs(), ax.inbox(), ax.subject(MARKUP)):
        bundle = handle.widget()._repr_mimebundle_()
        assert "application/vnd.jupyter.widget-view+json" in bundle
        assert "<td" in bundle["text/html"] and "&lt;img" in bundle["text/html"]
        assert "<img" not in bundle["text/html"]


def test_a_terminal_shows_each_view_as_columns_of_inert_text(ax, capsys):
    from IPython.terminal.interactiveshell import TerminalInteractiveShell

    run = started(ax, *chain(task("ask")), title="a <b> & \x1b[2J\nc")
    assert repr(ax.dashboard()).splitlines() == [
        "Runs: 1",
        "Status   Run            Started               Id",
        f"waiting  a <b> & [2J c  2026-01-05 00:00 UTC  {run.id}",
    ]
    for view, text in [("subjects", "order/1"), ("actions", "Action types: 0"), ("events", "Events: 0")]:
        assert text in repr(ax.dashboard(view))
    before, shell = list(live._open), TerminalInteractiveShell.instance()
    try:
        shell.display_formatter.format(run)
    finally:
        TerminalInteractiveShell.clear_instance()
    assert "ask    task" in capsys.readouterr().out
    assert live._open == before


def test_opening_and_closing_the_inbox_200_times_leaves_nothing_behind(ax):
    def held():
        gc.collect()
        return {
            "widgets": len(ipywidgets.widget._instances),
            "comms": len(comm.get_comm_manager().comms),
            "views": sum(type(each) in (InboxView, InboxPage, Feed) for each in gc.get_objects()),
            "threads": set(threading.enumerate()) - threads,
            "listeners": (
                len(ax._services.connection.changes._callbacks),
                len(ax._services.connection._close_listeners),
            ),
            "requests": sum(
                type(request.message) is WaitForChange
                for request in list(ax._services.connection.session._pending)
            ),
            "listened to in the host": ax._services.connection.session._endpoint._writer.watchers.wanted(
                CHANGED
            ),
        }

    started(ax, *chain(task("ask")))
    ax.inbox().widget().close()
    threads = set(threading.enumerate())
    before = held()
    for _ in range(200):
        widget = ax.inbox().widget()
        present(widget, "visible")
        assert (shown(widget)["total"], len(ax._services.connection.changes._callbacks)) == (1, 1)
        widget.close()
    del widget
    assert eventually(lambda: held() == before), held()


def test_an_unknown_run_or_subject_is_refused_and_opens_nothing(ax):
    before = set(ipywidgets.widget._instances)
    for widget in (RunGraph, SubjectTimeline):
        with pytest.raises(NotFound, match="missing"):
            widget(ax, "missing")
    assert set(ipywidgets.widget._instances) == before


def test_only_a_widget_that_is_on_screen_is_kept_current(ax):
    widget = RunList(ax)
    present(widget, "hidden")
    assert watching() == []
    started(ax, "start end")
    present(widget, "visible")
    present(widget, "gone", view="another output")
    assert (shown(widget)["total"], watching()) == (1, [widget])
    present(widget, "gone")
    assert watching() == []


def test_displaying_in_a_loop_piles_up_neither_queries_nor_widgets(ax):
    on_screen = InboxView(ax)
    present(on_screen, "visible")
    widgets = [InboxView(ax) for _ in range(40)]
    assert watching() == [on_screen, *widgets[-live.PRESUMED_VISIBLE :]]
    assert live._open == [on_screen, *widgets[-live.SPARE_COPIES :]]


@pytest.mark.parametrize("closing", ["widget", "home"])
def test_closing_frees_the_widget_and_all_that_it_held(home, closing):
    before = set(ipywidgets.widget._instances)
    with axiom_nb.open(home) as ax:
        widget = InboxView(ax)
        present(widget, "visible")
        (widget if closing == "widget" else ax).close()
        assert set(ipywidgets.widget._instances) == before
        freed = weakref.ref(widget)
        del widget
        # A refresh that is under way holds it until it ends.
        assert eventually(lambda: gc.collect() >= 0 and freed() is None)
