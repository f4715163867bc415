"""The widgets as a user meets them: in JupyterLab, in Chromium."""

import json
import re

import nbformat
import pytest
from PIL import Image
from playwright.sync_api import expect

import axiom_nb
from axiom_nb import File
from axiom_nb.widgets.view import STATIC
from tests.browser.helpers.looks import expect_accessible, screenshots
from tests.browser.helpers.reports import expect_confined, hostile_report
from tests.graphs import act, chain, graph, join, receive, region, split, task
from tests.scripted_servers import Service

MARKUP = "<img src=x onerror=window.injected=1><b>bold</b>"
FORM = [
    {"name": "ok", "type": "boolean", "required": True, "label": "Release"},
    {"name": "amount", "type": "number", "required": True, "label": "Amount"},
    {
        "name": "speed",
        "label": "Speed",
        "defaultValue": "slow",
        "options": [{"value": "slow"}, {"value": "fast"}],
    },
    {"name": "note", "widget": "textarea", "label": "Note"},
    {"name": "tags", "type": "object", "label": "Tags"},
]
DRAW_AND_REMOVE = """async ([snapshot, times]) => {
    for (let time = 0; time < times; time++) {
        const [element, connection] = [document.createElement("div"), views.connect(() => {})];
        connection.receive(snapshot);
        const unmount = views.mount(document.body.appendChild(element), connection);
        await new Promise((resolve) => setTimeout(resolve));
        if (!element.querySelector("form")) throw Error("The inbox was not drawn.");
        unmount();
        element.remove();
    }
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 100)));
}"""


def show(notebook, ax, run):
    ax.settle()
    return notebook.run(f"ax.run({run.id!r})")


def expect_nodes(output, statuses):
    for node, status in statuses.items():
        expect(output.locator(f'[data-node="{node}"]')).to_have_attribute("data-status", status)


def button(output, name):
    return output.get_by_role("button", name=name, exact=True)


def test_answering_a_task_in_the_inbox_moves_the_run_graph(lab, home):
    workflow = graph(*chain(task("ask", outputs=FORM), act("ship", inputs={"speed": "context.speed"})))
    drawing = lab.run(
        f"import axiom_nb; ax = axiom_nb.open({str(home)!r}); ax.define({workflow!r})\n"
        "@ax.action\ndef ship(speed): return {'sent': speed}\n"
        "run = ax.start('flow', subject='order/1'); run"
    )
    inbox = lab.run("ax.inbox()")
    expect_nodes(drawing, {"ask": "waiting", "ship": "unvisited"})
    expect(drawing).to_contain_text("Waiting for an answer")

    inbox.get_by_label("Yes").check()
    inbox.get_by_label("Amount").fill("12.5")
    inbox.get_by_label("Speed").select_option("fast")
    inbox.get_by_label("Tags").fill('["gift"]')
    button(inbox, "Submit").click()

    expect_nodes(drawing, {"ask": "completed", "ship": "completed", "end": "completed"})
    expect(drawing.locator("[data-taken=true]")).to_have_count(3)
    expect(inbox.get_by_role("status")).to_contain_text("Answered by you.")
    drawing.locator("[data-node=ship]").click()
    expect(drawing.get_by_label("Output")).to_contain_text('"sent": "fast"')
    lab.run("assert [run.context[key] for key in ('ok', 'amount', 'tags')] == [True, 12.5, ['gift']]")
    lab.run("ax.close()")
    expect(lab.page.locator(".ax")).to_have_count(0)
    lab.clear()


def test_an_invalid_answer_shows_inline_and_typing_outlives_updates(notebook, ax):
    ax.define(graph(*chain(task("ask", outputs=FORM))))
    ax.start("flow", subject="order/1")
    inbox = notebook.run("ax.inbox()")
    amount = inbox.get_by_label("Amount")
    inbox.get_by_label("No", exact=True).check()
    amount.fill("lots")
    amount.press("Enter")
    expect(amount).to_have_accessible_description("Must be a number, not 'lots'")

    ax.start("flow", subject="order/2")
    expect(inbox).to_contain_text("2 open tasks")
    expect(amount).to_be_focused()
    ax.inbox()[0].complete({"ok": True, "amount": 1}, by="reviewer")
    expect(inbox.get_by_role("status")).to_contain_text("Answered by reviewer.")
    expect(inbox.get_by_label("Not sent").get_by_label("Amount")).to_have_value("lots")
    expect(button(inbox, "Submit")).to_have_count(0)
    button(inbox, "Discard what I typed").click()
    expect(amount).to_have_count(0)


def test_a_task_is_chosen_and_rejected_from_the_keyboard(notebook, ax):
    ax.define(graph(*chain(task("ask"))))
    first, second = (ax.start("flow", subject=ref) for ref in ("order/1", "order/2"))
    inbox, keyboard = notebook.run("ax.inbox()"), notebook.page.keyboard
    inbox.get_by_role("option").first.focus()
    keyboard.press("ArrowDown")
    expect(inbox.get_by_role("article")).to_contain_text("order/2")
    for key in (*["Tab"] * 4, "Enter"):
        keyboard.press(key)
    expect(inbox.get_by_label("Reason for rejecting")).to_be_focused()
    keyboard.type("a duplicate\n")
    expect(inbox).to_contain_text("1 open task")
    assert first.status == "waiting"
    assert "a duplicate" in second.failure_reason

    drawing = show(notebook, ax, second)
    button(drawing, "Retry").click()
    expect(inbox).to_contain_text("2 open tasks")
    button(drawing, "Cancel…").click()
    button(drawing, "Cancel this run").click()
    expect_nodes(drawing, {"ask": "cancelled"})


def test_a_runs_link_opens_its_own_task_and_the_inbox_links_back(notebook, ax):
    ax.define(graph(*chain(task("ask", outputs=FORM, inputs={"Customer": "'Acme Ltd'", "Items": "[3, 5]"}))))
    *_, last = [ax.start("flow", subject=f"order/{n}") for n in range(10)]
    output = show(notebook, ax, last)
    output.get_by_role("button", name=re.compile("Open the (inbox|task)")).click()
    expect(output.get_by_role("article")).to_contain_text("order/9")
    expect_accessible(output.locator(".ax"))
    screenshots(output, "inbox")
    button(output.get_by_role("article"), "order/9").click()
    expect(output.get_by_label("Timeline, newest first")).to_contain_text("flow started")


def test_a_subjects_screens_are_accessible(notebook, ax):
    subjects = notebook.run("ax.dashboard('subjects')")
    expect(subjects).to_contain_text("No subjects yet")
    screenshots(subjects, "no-subjects")
    ax.define(graph(*chain(task("ask", outputs=FORM), receive("paid"))))
    ax.start("flow", subject="order/1")
    ax.inbox()[0].complete({"ok": True, "amount": 12}, by="reviewer")
    ax.emit("paid", {"by": "card"}, ref="order/1")
    (subject := ax.subject("order/1")).comment("Shipped on Monday.")
    (subject.workspace / "notes.txt").write_text("Leave it at the door.\n" * 100)
    for press, shown in [
        (subjects.get_by_role("searchbox"), "order/1"),
        (button(subjects, "order/1"), "Shipped on Monday."),
        (subjects.get_by_role("tab", name="Files"), "notes.txt"),
        (button(subjects, "notes.txt"), "Leave it at the door."),
    ]:
        press.click()
        expect(subjects.locator(".ax-page:visible")).to_contain_text(shown)
        expect_accessible(subjects.locator(".ax"))
        screenshots(subjects, f"subject-{shown[:5]}")


def test_markup_shows_as_text(notebook, ax):
    body = f"*Look*: {MARKUP} ![picture](http://127.0.0.1/picture.png) [link](javascript:window.injected=1)"
    field = {"name": "x", "label": MARKUP, "description": MARKUP}
    ask = task("ask", description=MARKUP, body=body, inputs={MARKUP: f"'{MARKUP}'"}, outputs=[field])
    ax.define(graph(*chain(ask | {"name": MARKUP})))
    run = ax.start("flow", subject=MARKUP, title=MARKUP)
    ax.subject(MARKUP).comment(MARKUP)
    drawing = show(notebook, ax, run)
    drawing.locator("[data-node=ask]").click()
    expect(drawing.get_by_label("Input")).to_contain_text(MARKUP)
    outputs = [notebook.run(code) for code in ("ax.inbox()", "ax.runs()", f"ax.subject({MARKUP!r})")]
    for output in (drawing, *outputs):
        expect(output.locator(".ax")).to_contain_text(MARKUP)
        expect(output.locator(".ax b, img, a[href^=javascript]")).to_have_count(0)
    expect(outputs[0].locator("em")).to_have_text("Look")
    assert notebook.page.evaluate("window.injected") is None


def test_the_timeline_and_the_list_update_and_a_comment_is_kept(notebook, ax):
    ax.define(graph(*chain(receive("paid", "order.paid"))))
    ax.start("flow", subject="order/1")
    timeline, runs = notebook.run("ax.subject('order/1')"), notebook.run("ax.runs()")
    expect(runs.locator(".ax-status")).to_have_text("waiting")
    timeline.get_by_label("Comment").fill("Paid by card")
    ax.emit("order.paid", {"amount": 900}, ref="order/1")
    expect(runs.locator(".ax-status")).to_have_text("completed")
    expect(timeline).to_contain_text("flow ended")
    button(timeline, "Comment").click()
    entries = ["Paid by card", "flow ended", "order.paid.*amount: 900", "flow started"]
    expect(timeline.get_by_role("listitem")).to_have_text([re.compile(entry) for entry in entries])
    expect(timeline.get_by_label("Comment")).to_have_value("")


def test_a_parallel_run_shows_its_branches_and_a_regions_progress(notebook, ax):
    each = region("each", *chain(task("check")), forEach="[1, 2, 3]")
    ax.define(graph(split("s"), each, receive("paid"), join("j", "s"), "start s each j end", "s paid j"))
    drawing = show(notebook, ax, ax.start("flow", subject="order/1"))
    branches = drawing.get_by_label("Branches").locator(".ax-status")
    expect(branches).to_have_text(["waiting", "waiting"])
    expect(drawing.locator("[data-node=each]")).to_contain_text("0 of 3 done")
    ax.emit("paid", ref="order/1")
    ax.inbox()[0].complete({})
    expect(branches).to_have_text(["waiting", "arrived"])
    expect(drawing.locator("[data-node=each]")).to_contain_text("1 of 3 done")
    drawing.locator('[data-node="each/check"]').click()
    expect(drawing).to_contain_text("Visit 2 of 2")


def test_a_cleared_output_stops_its_queries(notebook):
    watching = "from axiom_nb.widgets import live; print(sum(w._feed.following for w in live._open))"
    expect(notebook.run("ax.inbox()")).to_contain_text("Nothing is waiting")
    expect(notebook.run(watching)).to_have_text("1")
    notebook.clear()
    # The front end's word may reach the kernel after the next cell does.
    assert any(notebook.run(watching).inner_text().strip() == "0" for _ in range(50))


def test_a_functions_concurrent_steps_stand_side_by_side(notebook, ax):
    @ax.workflow
    def flow(ctx):
        ctx.publish("begun", name="first")
        for step in [ctx.start.ask(name, name=name) for name in ("left", "right")]:
            step.result()

    drawing = show(notebook, ax, ax.start("flow", subject="order/1"))
    expect_nodes(drawing, {"first": "completed", "left": "waiting", "right": "waiting"})
    first, left, right = (
        drawing.locator(f"[data-node={n}]").bounding_box() for n in ("first", "left", "right")
    )
    assert first["x"] + first["width"] < left["x"] == pytest.approx(right["x"], abs=10)
    assert right["y"] - left["y"] > left["height"]


def test_a_gates_output_is_opened_downloaded_and_approved_in_a_notebook(notebook, ax, tmp_path):
    (path := tmp_path / "report.txt").write_text("A line of the report\n" * 150_000)

    @ax.action(gate={"when": "after"})
    def report():
        return {"report": File(path)}

    ax.define(graph(*chain(act("report"))))
    run, inbox = ax.start("flow", subject="order/1"), notebook.run("ax.inbox()")
    button(inbox, "Open").click()
    expect(inbox.get_by_label("report.txt")).to_contain_text("A line of the report")
    with notebook.page.expect_download() as download:
        button(inbox, "Download").click()
    assert download.value.path().read_bytes() == path.read_bytes()
    button(inbox, "Claim").press("Enter")
    expect(inbox).to_contain_text("claimed by")
    button(inbox, "Approve").press("Enter")
    expect(inbox).to_contain_text("Approved by you.")
    assert run.context["report"].name == "report.txt"


def tab(output, name):
    return output.get_by_role("tab", name=name)


def test_a_run_is_found_in_the_dashboard_and_its_file_downloaded_and_it_is_forked(notebook, ax, tmp_path):
    (report := tmp_path / "report.txt").write_text(MARKUP)
    ax.action(name="write")(lambda: {"report": axiom_nb.File(report)})
    ax.define(graph(*chain(act("write"))))
    for n in (1, 2):
        ax.start("flow", subject=f"order/{n}", labels=[f"batch {n}"]).wait(60)
    board = notebook.run("ax.dashboard()")
    board.get_by_label("Label").select_option("batch 1")
    expect(board).to_contain_text("1 matching run")
    button(board, "flow — order/1").click()
    board.locator("[data-step=write]").click()
    button(board, "report.txt").click()
    expect(board.get_by_label("File").locator("pre")).to_have_text(MARKUP)
    with notebook.page.expect_download() as download:
        button(board, "Download").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("report.txt", MARKUP)
    board.get_by_role("button", name="Back to Run").click()
    button(board, "Fork from here").click()
    expect(board).to_contain_text("forked from")
    tab(board, "Runs").click()
    expect(board).to_contain_text("2 matching runs")


def test_a_subscription_and_an_action_type_are_made_in_the_dashboard(notebook, ax):
    ax.define(graph(*chain(act("greet"))))
    for amount in (100, 900):
        ax.emit("placed", {"amount": amount, "note": MARKUP}, ref=MARKUP)
    board = notebook.run("ax.dashboard()")
    tab(board, "Events").click()
    tab(board, "Subscriptions").click()
    button(board, "New subscription").click()
    board.get_by_label("Name").fill("large")
    board.get_by_label("Event types").fill("placed")
    board.get_by_label("Filter").fill("event.payload.amount > 500")
    expect(board.get_by_label("Preview")).to_contain_text("1 of the last 2 events would match")
    board.get_by_label("Add a workflow").select_option("flow")
    button(board, "Save").click()
    expect(board).to_contain_text("subscription, revision 1")
    expect(board.locator(".ax").locator("img, b")).to_have_count(0)

    ax.emit("placed", {"amount": 600}, ref="order/1")
    tab(board, "Action types").click()
    button(board, "New action type").click()
    form = board.get_by_label("Action type", exact=True)
    form.get_by_label("Name").fill("greet")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("Fill in “Script”.")
    form.get_by_label("Script", exact=True).fill("""echo '{"said": "hello"}'""")
    form.get_by_label("Other settings").fill('{"concurency": 2}')
    button(form, "Save").click()
    expect(board.get_by_role("alert")).to_contain_text("Did you mean 'concurrency'?")
    form.get_by_label("Other settings").fill('{"concurrency": 2}')
    button(form, "Save").click()
    expect(form.locator("td .ax-status")).to_have_text("completed")
    assert ax.runs()[0].context["said"] == "hello"


def write(path, *sources):
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))), path)
    return path


def test_a_long_notebooks_log_cells_and_progress_move_in_another_processs_run_view(notebook, ax, tmp_path):
    cells = [
        "import os, time, axiom_nb\ndef until(name):\n"
        f"    while name not in os.listdir({str(tmp_path)!r}): time.sleep(0.05)",
        "print('Loading', 'orders'); until('a'); print('Loaded', 'all'); until('b')",
        "axiom_nb.current_step().progress(3, 4); print('Fitting', 'trees'); until('c')",
    ]
    ax.notebook_action("train", write(tmp_path / "train.ipynb", *cells))
    ax.define(graph(*chain(act("train"))))
    view = notebook.run(f"ax.run({ax.start('flow', subject='order/1').id!r})")
    now, log = view.get_by_label("Running now"), view.get_by_label("Log")
    expect(now).to_contain_text("cell 2 of 3Loading orders")
    view.locator("[data-node=train]").click()
    expect(view.locator(".ax-cell[aria-current]")).to_contain_text("print('Loading'")
    (tmp_path / "a").touch()
    expect(log).to_contain_text("Loading orders\nLoaded all")
    button(view, "Executed notebook").click()
    running = view.get_by_label("File").locator(".ax-cell[aria-current]")
    expect(running).to_contain_text("Loaded all")
    (tmp_path / "b").touch()
    expect(running).to_contain_text("Fitting trees")
    view.get_by_role("button", name="Back to Run").click()
    expect(view.locator("[data-node=train]")).to_contain_text("cell 3")
    expect(now.get_by_label("Progress")).to_have_js_property("value", 0.75)
    (tmp_path / "c").touch()
    expect_nodes(view, {"end": "completed"})
    expect(now).to_have_count(0)
    expect(log).to_contain_text("Fitting trees")


def test_a_failed_run_shows_its_picture_and_warning_and_is_retried_with_the_current_file(
    notebook, ax, tmp_path
):
    ax.action(name="draw")(lambda: {"plot": Image.new("RGB", (7, 7)), "totals": {1: 2}})
    ax.notebook_action("check", path := write(tmp_path / "check.ipynb", "1 / 0"), retry=1)
    write(path, "1 / 1")
    ax.define(graph(*chain(act("draw"), act("check"))))
    view = show(notebook, ax, ax.start("flow", subject="order/1"))
    expect(view.locator("[data-node]:has(.ax-warning-sign)")).to_have_attribute("data-node", "draw")
    button(view.get_by_label("Warnings"), "draw").click()
    expect(view.get_by_alt_text("plot.png")).to_have_js_property("naturalWidth", 7)
    expect(view.get_by_label("Step", exact=True).get_by_label("Warnings")).to_contain_text('values="exact"')
    view.locator("[data-node=check]").click()
    expect(view.get_by_role("status")).to_contain_text("check.ipynb has changed")
    button(view, "Retry with the current file").click()
    expect_nodes(view, {"end": "completed"})


def test_a_report_opens_on_its_subjects_page_and_its_script_reaches_nothing(notebook, ax, tmp_path):
    with Service() as server:
        hostile_report(ax, tmp_path, server)
        ax.define(graph(*chain(act("sales"))))
        ax.start("flow", subject="shop/1").wait(120)
        view = notebook.run("ax.subject('shop/1')")
        tab(view, "Reports").click()
        expect_confined(view, ax.subject("shop/1").reports[0].file, server)


def test_a_saved_notebook_shows_a_table_that_a_live_one_hides(notebook, ax):
    ax.define(graph("start end"))
    ax.start("flow", subject="order/1").wait(60)
    live = notebook.run("ax.runs()")
    expect(live.locator(".ax")).to_contain_text("order/1")
    expect(live.get_by_text("Run the cell for the live view")).to_be_hidden()
    # The cell as it is saved, with the ids of a kernel that is gone.
    notebook.page.evaluate("""() => {
        const { content } = jupyterapp.shell.currentWidget;
        const saved = JSON.stringify(content.activeCell.model.toJSON()).replace(/[0-9a-f]{32}/g, "gone");
        content.model.sharedModel.addCell({ ...JSON.parse(saved), id: "saved" });
    }""")
    saved = notebook.page.locator(".jp-Notebook .jp-Cell").last
    expect(saved.get_by_role("cell", name="flow — order/1")).to_be_visible()
    expect(saved.locator(".ax")).to_have_count(0)


def test_drawing_and_removing_the_inbox_200_times_leaves_no_node_or_listener_in_the_page(lab, ax):
    ax.define(graph(*chain(task("ask", outputs=FORM))))
    ax.start("flow", subject="order/1")
    snapshot = json.loads(json.dumps(ax.inbox().widget()._snapshot))
    page = lab.page.context.browser.new_page()
    page.add_script_tag(content="window.load = (code) => import(URL.createObjectURL(code))")
    page.evaluate(
        "async (code) => { window.views = await load(new Blob([code], { type: 'text/javascript' })) }",
        (STATIC / "views.js").read_text(),
    )
    tools = page.context.new_cdp_session(page)

    def left_after(times):
        page.evaluate(DRAW_AND_REMOVE, [snapshot, times])
        tools.send("HeapProfiler.collectGarbage")
        return tools.send("Memory.getDOMCounters")

    assert left_after(2) == left_after(200)
    page.close()
