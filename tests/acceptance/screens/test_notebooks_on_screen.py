"""What views show of work that is under way, of stale notebooks and of reports."""

import threading
from base64 import b64decode

import nbformat
import pytest

import axiom_nb
from axiom_nb.widgets.schedules import NotebookSchedules
from tests.graphs import act, chain, graph, task
from tests.schedule_screens import Screen
from tests.scripted_servers import Service
from tests.serving import ok, refused, served
from tests.widgets import after, eventually, follow, present, pushed, result, shown, started


def write(path, *sources):
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))), path)
    return path


def pollers():
    return [thread for thread in threading.enumerate() if thread.name == "axiom-view"]


def test_a_running_steps_log_and_progress_are_pushed_with_no_commit_and_only_while_it_runs(ax):
    turn = threading.Semaphore(0)

    @ax.action
    def work():
        for done in (1, 2):
            turn.acquire(timeout=60)
            print(f"0%\r\x1b[1mrow {done}\x1b[0m")
            axiom_nb.current_step().progress(done, 2)
        turn.acquire(timeout=60)

    ax.define(graph(*chain(act("work"))))
    present(widget := ax.start("flow", subject="order/1").widget(), "visible")
    result(widget, "select", node="work")
    for done in (1, 2):
        turn.release()
        wanted = [([done, 2], f"row {done}")]
        pushed(
            widget,
            lambda state, wanted=wanted: [(a["progress"], a["line"]) for a in state["under_way"]] == wanted,
        )
    pushed(widget, lambda state: state["selected"]["visit"]["attempts"][0]["log"] == "row 1\nrow 2\n")
    present(widget, "hidden")
    assert eventually(lambda: not pollers())
    present(widget, "visible")
    assert len(pollers()) == 1
    turn.release()
    pushed(widget, lambda state: state["run"]["status"] == "completed" and state["under_way"] == [])
    assert eventually(lambda: not pollers())


def test_a_firing_that_runs_shows_its_cell_and_its_log_so_far(ax, tmp_path):
    wait = f"print('begun')\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.05)"
    ax.schedule("daily", "0 6 * * *", notebook=write(tmp_path / "watch.ipynb", "import os, time", wait))
    present(widget := ax.dashboard(), "visible")
    follow(widget, "firings", name="daily")
    result(widget, "schedule_fire", name="daily")
    pushed(widget, lambda state: [(row.get("cell"), row["log"]) for row in state["rows"]] == [(2, "begun\n")])
    (tmp_path / "go").touch()
    pushed(widget, lambda state: state["rows"][0]["outcome"] == "completed")
    assert eventually(lambda: not pollers())


def test_a_queued_step_says_what_it_waits_for(ax):
    release = threading.Event()
    ax.action(name="fetch", concurrency=1)(lambda: {"ok": release.wait(60)})
    ax.define(graph(*chain(act("fetch"))))
    _, second = (ax.start("flow", subject=ref) for ref in ("order/1", "order/2"))
    state = after(second.widget(), "select", node="fetch")
    release.set()
    cause = "a free place under the concurrency limit 1 of 'fetch'"
    assert state["run"]["reasons"] == [f"“fetch” is waiting for {cause}."]
    assert (state["selected"]["visit"]["waiting_for"], state["queued"]) == (cause, ["fetch"])


def test_a_stale_action_says_so_everywhere_and_a_retry_can_take_its_file(ax, tmp_path):
    ax.notebook_action("sales", path := write(tmp_path / "sales.ipynb", "1 / 0"), retry=1)
    run, widget = started(ax, *chain(act("sales"))), ax.dashboard()

    def stale():
        return (
            follow(widget, "actions")["rows"][0]["stale"],
            follow(widget, "action", name="sales")["stale"],
            follow(widget, "run", run_id=run.id)["run"]["stale"],
        )

    assert stale() == (None, None, [])
    write(path, "1 / 1")
    assert stale() == ("sales.ipynb", "sales.ipynb", [{"name": "sales", "file": "sales.ipynb"}])
    assert after(widget, "select", node="sales")["selected"]["visit"]["action"] == "sales"
    result(widget, "retry", upgrade=True)
    assert (run.wait(60).status, stale()) == ("completed", (None, None, []))

    write(path, "1 / 2")
    with served(ax) as server:
        assert ok(server.client("owner").get("/action-types/sales"))["stale"] is True
    assert [(each.name, each.stale) for each in NotebookSchedules(ax, path).state().users] == [
        ("sales", True)
    ]
    follow(widget, "action", name="sales")
    state = after(widget, "store_notebook", kind="action", name="sales")
    assert (state["stale"], state["definition"]["revision"]) == (None, 3)


def test_a_stale_schedule_says_so_and_is_stored_again_from_its_notebooks_panel(ax, tmp_path):
    ax.schedule("daily", "0 6 * * *", notebook=(path := write(tmp_path / "watch.ipynb", "1")), timeout=5)
    ax.schedule("live", "0 6 * * *", notebook=path, live=True)
    panel, widget = Screen(NotebookSchedules(ax, path)), ax.dashboard("schedules")

    def stale():
        rows = [*panel.rows(), *after(widget, "turn", offset=0)["rows"]]
        return [row["stale"] for row in (*rows, follow(ax.dashboard(), "firings", name="daily")["schedule"])]

    assert stale() == [None] * 5
    write(path, "2")
    assert stale() == ["watch.ipynb", None, "watch.ipynb", None, "watch.ipynb"]
    panel.do("store_notebook", name="daily")
    content = ax._services.library.current("schedule", "daily").stored
    assert (stale(), content["notebook"]["cells"][0]["source"], content["timeout_us"]) == (
        [None] * 5,
        "2",
        5e6,
    )


def test_a_run_that_a_missing_file_blocked_is_retried_from_its_view(ax, tmp_path):
    (tmp_path / "a.txt").write_text("kept")
    ax.action(name="make")(lambda: {"file": axiom_nb.File(tmp_path / "a.txt")})
    ax.action(name="use")(lambda file: {"text": file.path.read_text()})
    run = started(ax, *chain(act("make"), task("ask"), act("use", inputs={"file": "context.file"})))
    (stored := run.context["file"].path).rename(tmp_path / "away")
    ax.inbox()[0].approve()
    ax.settle()
    widget = run.widget()
    assert shown(widget)["run"]["status"] == "blocked"
    (tmp_path / "away").rename(stored)
    result(widget, "retry")
    assert run.wait(60).context["text"] == "kept"


@pytest.mark.parametrize("style", ["graph", "function"])
def test_a_report_is_listed_and_served_and_its_sending_branches_off_from_its_step(ax, tmp_path, style):
    path = write(tmp_path / "sales.ipynb", "region = 'EU'", "print(region)")
    with Service() as hook, served(ax) as server:
        address = hook.url.replace("http", "json")
        ax.notebook_action(
            "sales", path, report={"title": "Sales, {region}", "to": [address, f"{address}/2"]}
        )
        if style == "graph":
            ax.define(graph(*chain(act("sales", inputs={"region": "context.region"}), task("ask"))))
        else:

            @ax.workflow
            def flow(ctx, region):
                ctx.execute("sales", {"region": region})
                ctx.ask("Fine?", name="ask")

        for region in ("EU", "US"):
            run = ax.start("flow", subject="shop/1", inputs={"region": region})
            ax.settle()
            ax.inbox()[0].approve()
            run.wait(60)

        state = shown(run.widget())
        edges = {(edge["source"], edge["target"]) for edge in state["drawing"]["edges"]}
        assert edges - {("start", "sales"), ("ask", "end")} == {
            ("sales", target) for target in ("ask", "sales/send", "sales/send#2")
        }
        assert [n["status"] for n in state["drawing"]["nodes"] if n["type"] == "send"] == ["completed"] * 2
        assert [report["title"] for report in state["reports"]] == ["Sales, US"]
        assert len(follow(ax.dashboard(), "action", name="sales")["uses"]) == 2

        titles, html = ["Sales, US", "Sales, EU"], ax.subject("shop/1").reports[0].file.path.read_bytes()
        widget = ax.subject("shop/1").widget()
        assert [row["title"] for row in shown(widget)["rows"] if row["kind"] == "report"] == titles
        rows = after(widget, "show", part="reports")["rows"]
        assert [(row["title"], row["file"]["shows_as"]) for row in rows] == [(t, "report") for t in titles]
        assert b64decode(result(widget, "read", path=rows[0]["file"]["path"], start=0)) == html

        owner, route = server.client("owner"), "/subjects/shop%2F1/reports"
        first = ok(owner.get(route, params={"limit": 1}))
        listed = first["items"] + ok(owner.get(route, params={"cursor": first["next"]}))["items"]
        assert [report["title"] for report in listed] == titles
        got = owner.get(file := f"{route}/{listed[0]['file']['digest']}")
        assert (got.content, got.headers["content-type"]) == (html, "application/octet-stream")
        assert got.headers["content-disposition"].startswith("attachment")
        refused(server.client("person", "dana").get(file), 403)
        refused(owner.get(f"{route}/{'0' * 64}"), 404, "has no report")
