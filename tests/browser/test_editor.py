"""The screens that edit workflows, flow files, actions and subscriptions, in JupyterLab with no kernel."""

import json
import os
import time

import nbformat
import pytest
from playwright.sync_api import expect

import axiom_nb
from tests.browser.helpers.editing import (
    MARKUP,
    add,
    click,
    command,
    field,
    node,
    open_file,
    open_page,
    open_workflow,
    publish,
    question,
    shown,
)
from tests.browser.helpers.looks import expect_accessible, screenshots
from tests.graphs import act, chain, default, edge, graph, task, wait
from tests.graphs import node as graph_node

# JupyterLab's side bars leave a panel 420 pixels of this.
NARROW = 750
PAUSE = graph(*chain(wait("pause")))
# For each edge's label, the nodes that cover any of it.
COVERED_LABELS = """(canvas) => [...canvas.querySelectorAll("[data-edge] text")].flatMap((text) => {
    const a = text.getBoundingClientRect();
    return [...canvas.querySelectorAll("[data-node]")].filter((node) => {
        const b = node.getBoundingClientRect();
        return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    }).map((node) => `${text.textContent} by ${node.dataset.node}`);
})"""


@pytest.fixture
def page(lab_page, lab_folder):
    lab_page.evaluate("sessionStorage.clear()")
    return lab_page


@pytest.fixture
def folder(lab_folder):
    return lab_folder


@pytest.fixture
def home(served_folder):
    return served_folder / ".axiom"


def stored(ax, name):
    [(text,)] = ax.sql("SELECT content FROM revisions WHERE name = ? ORDER BY revision DESC LIMIT 1", [name])
    return json.loads(text)


def write_notebook(path, *sources):
    cells = list(map(nbformat.v4.new_code_cell, sources))
    cells[0].metadata["tags"] = ["parameters"]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return path


def change_on_disk(file, duration):
    """JupyterLab ignores a change of less than half a second in a file's time."""
    file.write_text(json.dumps(graph(*chain(wait("pause", duration)))))
    os.utime(file, (later := max(time.time(), file.stat().st_mtime) + 5, later))


# Workflows


def test_a_workflow_is_drawn_published_started_and_seen_to_finish(page, folder):
    command(page, "axiom-nb:open-dashboard")
    click(panel := shown(page), "Make a home here")
    click(panel, "Workflows", "tab")
    click(panel, "New workflow")
    field(panel, "Id").fill("review")
    field(panel, "Name").fill("Review")
    node(panel, "start").click()
    click(panel, "Add input")
    field(panel.get_by_role("group", name="input 1"), "Name").fill("amount")
    field(panel, "Type").select_option("number")
    add(panel, "Task")
    field(panel, "Name").fill("Release it?")
    click(panel, "Add field")
    field(panel.get_by_role("group", name="field 1"), "Name").fill("note")

    add(panel, "Emit")
    expect(node(panel, "emit")).to_have_attribute("data-severity", "error")
    field(panel, "Event type").fill("order.released")
    expect(panel.get_by_label("Problems")).to_have_text("No problems")
    publish(panel)
    expect(panel.locator(".ax-header:visible")).to_contain_text("revision 1")

    click(panel, "Start a run…")
    field(panel, "Subject").fill("order/17")
    field(panel, "amount").fill("many")
    click(panel.locator("form"), "Start")
    expect(panel).to_contain_text("Must be a number")
    field(panel, "amount").fill("900")
    click(panel.locator("form"), "Start")
    expect(node(panel, "task")).to_have_attribute("data-status", "waiting")

    with axiom_nb.open(folder / ".axiom", execute=False) as ax:
        ax.inbox()[0].complete({"note": "fine"})
        expect(node(panel, "end")).to_have_attribute("data-status", "completed")
        [run] = ax.runs()
        assert (run.status, run.context["amount"], run.context["note"]) == ("completed", 900, "fine")
        assert ax.sql("SELECT ref FROM events WHERE type = 'order.released'").fetchall() == [("order/17",)]


def test_a_draft_outlives_its_page_and_replaces_a_newer_revision_only_when_told(page, ax):
    ax.define(graph(*chain(wait("pause"), task("ask"))))
    panel = open_workflow(page, "flow")
    node(panel, "pause").click()
    field(panel, "Duration").fill("9 minutes")
    click(panel, "‹ Back to Workflows")  # noqa: RUF001
    ax.define(graph(*chain(wait("pause", "PT1M"))))
    click(panel, "flow")
    expect(node(panel, "pause")).to_contain_text("9 minutes")

    publish(panel)
    expect(question(panel)).to_contain_text("Revision 2 was published while you were editing")
    ax.define(graph(*chain(wait("pause", "PT2M"))))
    click(panel, "Replace it")
    expect(question(panel)).to_contain_text("Revision 3 was published while you were editing")
    click(panel, "Replace it")
    expect(panel).to_contain_text("Published as revision 4")
    click(panel, "Revisions", "tab")
    expect(panel.get_by_label("Node pause changed").locator("[data-sign='+']")).to_contain_text("PT9M")
    expect(panel.get_by_label("Node ask added")).to_be_visible()
    expect_accessible(panel)
    screenshots(panel, "revisions", narrow=NARROW)


def test_a_draft_is_replaced_only_after_a_question_and_undo_brings_it_back(page, ax):
    for duration in ("PT1M", "PT2M"):
        ax.define(graph(*chain(wait("pause", duration))))
    panel = open_workflow(page, "flow")
    (pause := node(panel, "pause")).click()
    field(panel, "Duration").fill("9 minutes")

    click(panel, "Revisions", "tab")
    click(panel, "Open revision 1 in the editor")
    expect(question(panel)).to_contain_text("your unpublished changes")
    expect(pause).to_contain_text("9 minutes")
    click(panel, "Open revision 1")
    expect(pause).to_contain_text("1 minute")
    click(panel, "Undo")
    expect(pause).to_contain_text("9 minutes")

    click(panel, "Discard…")
    click(panel, "Discard them")
    expect(pause).to_contain_text("2 minutes")
    click(panel, "Undo")
    expect(pause).to_contain_text("9 minutes")


def test_each_browser_tab_has_its_own_draft_and_a_closed_tabs_draft_is_offered(page, ax):
    # A tab is known by its session storage, so this one page can play several.
    def switch_to_tab(storage):
        page.evaluate("jupyterapp.shell.currentWidget.dispose()")
        left = page.evaluate("({ ...sessionStorage })")
        page.evaluate("(next) => { sessionStorage.clear(); Object.assign(sessionStorage, next) }", storage)
        return left

    field(panel := open_workflow(page, "New workflow"), "Id").fill("first")
    expect(panel).to_contain_text("Unpublished changes")
    first_tab = switch_to_tab({})
    expect(field(open_workflow(page, "New workflow"), "Id")).to_have_value("untitled")
    field(panel, "Id").fill("second")
    expect(question(panel)).to_have_count(0)

    switch_to_tab(first_tab)
    expect(field(open_workflow(page, "New workflow"), "Id")).to_have_value("first")
    publish(panel)
    expect(panel).to_contain_text("Published as revision 1")
    click(panel, "‹ Back to Workflows")  # noqa: RUF001
    click(panel, "New workflow")
    click(question(panel), "Edit them here")
    expect(field(panel, "Id")).to_have_value("second")


def test_the_editor_names_what_would_break_a_run_and_asks_before_publishing_it(page, ax):
    @ax.action
    def score(amount: float, currency: str = "EUR"):
        return {"risky": amount > 500}

    ax.define(graph(act("check", "scroe"), "start check", edge("check", "end"), wait("hold"), "hold end"))
    panel = open_workflow(page, "flow")
    node(panel, "hold").click()
    click(panel, "Delete")
    node(panel, "check").click()
    settings = field(panel, "Settings")
    expect(settings).to_contain_text(
        "There is no action 'scroe', so a run would be blocked here. Did you mean"
    )
    field(panel, "Action type").fill("score")
    expect(settings).to_contain_text("needs a value for 'amount'")
    expect(settings).to_contain_text('currency string, default "EUR"')
    expect_accessible(panel)
    screenshots(panel, "editor-problem", narrow=NARROW)
    field(panel, "Expression for amount").press_sequentially("900")
    expect(field(panel, "Problems")).to_have_text("No problems")

    click(panel, "To end")
    field(panel, "Condition").fill("risky")
    expect(settings).to_contain_text("Write context.risky for a value")
    expect(field(panel, "Problems")).to_contain_text("warning")
    field(panel, "Condition").fill("context.risky ==")
    publish(panel)
    expect(question(panel)).to_contain_text("Edge 'check>end': condition")
    screenshots(panel, "editor-question", narrow=NARROW)
    assert [each.revision for each in ax.definitions() if each.kind == "workflow"] == [1]
    field(panel, "Condition").fill("")
    expect(question(panel)).to_have_count(0)
    publish(panel)
    click(panel, "Replace it")
    expect(panel).to_contain_text("Published as revision 2")
    assert ax.start("flow", subject="order/1").wait(30).context["risky"] is True


def test_a_problem_names_a_setting_by_its_label(page, ax):
    ax.define(graph(*chain(graph_node("paid", "receive-event", eventType="order.paid"))))
    node(panel := open_workflow(page, "flow"), "paid").click()
    field(panel, "Timeout").fill("2 days")
    publish(panel)
    expect(panel.get_by_role("alert")).to_contain_text("needs an edge with “Taken on a timeout”")
    expect(panel).not_to_contain_text("isTimeout")


def test_a_length_of_time_is_read_and_typed_in_words_and_stored_as_flow_writes_it(page, ax):
    ax.define(graph(*chain(wait("pause", "PT90M"))))
    node(panel := open_workflow(page, "flow"), "pause").click()
    expect(duration := field(panel, "Duration")).to_have_value("1 hour 30 minutes")
    for text in ("3 months", "1,5 hours"):
        duration.fill(text)
        expect(field(panel, "Settings")).to_contain_text(
            f"{text!r} is not a duration. Write a length of time"
        )
    for text, shown_as in [
        ("PT0.5S", "0.5 seconds"),
        ("1.5h", "1 hour 30 minutes"),
        ("1 week, 2 min", "7 days 2 minutes"),
    ]:
        duration.fill(text)
        expect(node(panel, "pause")).to_contain_text(shown_as)
    publish(panel)
    click(panel, "Replace it")
    expect(panel).to_contain_text("Published as revision 2")
    assert stored(ax, "flow")["nodes"][2]["config"] == {"duration": "P7DT2M"}


def test_a_taken_id_leaves_the_old_id_and_a_new_workflow_id_makes_a_second_workflow(page, ax):
    ax.define(graph(*chain(wait("pause"), wait("rest")), name="Review"))
    node(panel := open_workflow(page, "Review"), "pause").click()
    field(panel, "Id").select_text()
    field(panel, "Id").press_sequentially("rest")
    expect(panel.get_by_role("alert")).to_have_text("“rest” is taken. It stays “pause”.")
    field(panel, "Graph").click(position={"x": 9, "y": 9})
    expect(node(panel, "pause")).to_be_visible()

    field(panel, "Id").fill("copy")
    publish(panel)
    expect(question(panel)).to_contain_text("this publishes a second workflow")
    click(panel, "Publish it")
    expect(panel.locator(".ax-header:visible")).to_contain_text("Review (copy)")
    assert stored(ax, "copy") == stored(ax, "flow") | {"id": "copy", "name": "Review (copy)"}


def test_the_start_form_asks_for_the_subject_once_takes_a_list_and_keeps_what_was_typed(page, ax):
    inputs = [{"name": "subject", "type": "object", "required": True}, {"name": "lines"}]
    ax.define(graph(graph_node("start", "start", inputs=inputs), *chain(task("ask"))))
    node(panel := open_workflow(page, "flow"), "start").click()
    field(panel.get_by_role("group", name="input 2"), "Type").select_option(label="List")
    publish(panel)
    click(panel, "Replace it")
    expect(panel).to_contain_text("Published as revision 2")

    click(panel, "Start a run…")
    form = panel.locator("form")
    expect(form.get_by_label("subject")).to_have_count(1)
    field(form, "Subject").fill("order/17")
    field(form, "lines").fill('{"a": 1}')
    click(form, "Start")
    expect(form).to_contain_text("Must be a list")
    expect_accessible(form)
    screenshots(panel, "start-form", narrow=NARROW)
    click(panel, "‹ Back to Workflows")  # noqa: RUF001
    click(panel, "flow")
    field(form, "lines").fill("[1, 2]")
    click(form, "Start")
    expect(node(panel, "ask")).to_have_attribute("data-status", "waiting")
    [run] = ax.runs()
    assert (run.context["subject"]["ref"], run.context["lines"]) == ("order/17", [1, 2])


def test_removing_says_what_depends_on_it_and_pauses_the_triggers(page, ax):
    ax.script_action("greet", "echo hello")
    ax.define(graph(*chain(act("greet"))))
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    panel = open_page(page, "Action types", "greet", "Remove…")
    expect(question(panel)).to_contain_text("It is used by the workflow 'flow'")
    click(panel, "Remove this action")
    expect(panel).to_contain_text("This action type has been removed")

    click(panel, "Workflows", "tab")
    expect_accessible(panel)
    screenshots(panel, "workflows", narrow=NARROW)
    click(panel, "flow")
    click(panel.locator(".ax-header:visible"), "Remove…")
    expect(question(panel)).to_contain_text("the schedule 'daily', which will be paused")
    screenshots(panel, "removing", narrow=NARROW)
    ax.subscribe("orders", on="order.placed", start="flow")
    click(panel, "Remove this workflow")
    expect(question(panel)).to_contain_text("the subscription 'orders', which will be paused")
    click(panel, "Remove this workflow")
    expect(panel).to_contain_text("the schedule 'daily', which is now paused")
    expect(field(panel, "Id")).to_have_count(0)
    screenshots(panel, "removed", narrow=NARROW)
    assert [each.name for each in ax.definitions() if each.paused] == ["orders", "daily"]


def test_a_small_window_shows_a_tall_canvas_a_nodes_fields_and_every_label(page, ax):
    risky = edge("check", "ask", "context.amount > 500", label="over the usual limit")
    again = edge("ask", "check", "context.again", label="sent back for changes")
    parts = [wait("check"), task("ask"), "start check", risky, default("check", "end"), again]
    workflow = graph(*parts, default("ask", "end"))
    for each, x in zip(workflow["nodes"], (0, 600, 200, 400), strict=True):
        each["position"] = {"x": x, "y": 0}
    ax.define(workflow)
    size, canvas = page.viewport_size, field(panel := open_workflow(page, "flow"), "Graph")
    try:
        page.set_viewport_size({"width": 1280, "height": 640})
        expect(canvas.locator("[data-edge] text")).to_have_count(4)
        expect(canvas).to_be_in_viewport(ratio=1)
        assert canvas.bounding_box()["height"] >= 350
        assert canvas.evaluate(COVERED_LABELS) == []
        screenshots(page.locator("#main"), "short", narrow=1280)

        node(panel, "check").click()
        page.set_viewport_size({"width": 820, "height": 700})
        for label in ("Name", "Duration"):
            expect(field(panel, label)).to_be_in_viewport(ratio=1)
        screenshots(page.locator("#main"), "small", narrow=820)
    finally:
        page.set_viewport_size(size)


def test_a_workflow_node_is_drawn_checked_and_runs_its_child_within_the_workflows_limits(page, ax):
    @ax.workflow
    def double(ctx, amount: float):
        return {"doubled": amount * 2}

    field(panel := open_workflow(page, "New workflow"), "Id").fill("parent")
    screenshots(panel, "editor-empty", narrow=NARROW)
    field(panel, "Runs at once").fill("two")
    expect(problems := field(panel, "Problems")).to_contain_text("error")
    field(panel, "Runs at once").fill("2")
    field(panel, "Priority").fill("5")
    field(panel, "Timeout").fill("2 hours")
    add(panel, "Workflow")
    (called := field(settings := field(panel, "Settings"), "Workflow")).fill("parent")
    expect(settings).to_contain_text("always runs itself again")
    called.fill("doubel")
    expect(settings).to_contain_text("There is no workflow 'doubel', so a run would be blocked here. Did you")
    called.fill("double")
    expect(settings).to_contain_text("The workflow 'double' needs a value for 'amount'")
    field(panel, "Expression for amount").fill("21")
    expect(problems).to_have_text("No problems")
    expect(node(panel, "workflow")).to_contain_text("workflow · double")
    screenshots(panel, "workflow-node", narrow=NARROW)
    publish(panel)
    expect(panel).to_contain_text("Published as revision 1")
    assert stored(ax, "parent").items() >= {"concurrency": 2, "priority": 5, "timeout": "PT2H"}.items()
    run = ax.start("parent", subject="order/1").wait(30)
    assert (run.context["doubled"], [each.subject for each in run.children]) == (42, ["order/1/workflow"])
    node(panel, "workflow").click()
    click(settings, "Open")
    expect(panel.locator("pre")).to_contain_text("amount * 2")


def test_a_function_shows_its_source_and_a_notebook_its_cells_and_parameters(page, folder, ax):
    @ax.workflow
    def greet(ctx):
        ctx.ask("<img src=x onerror=window.injected=1>")

    ax.notebook_workflow("weekly", write_notebook(folder / "weekly.ipynb", "limit = 10", "print(limit)"))
    panel = open_workflow(page, "greet")
    expect(panel.locator("pre")).to_contain_text(f'ctx.ask("{MARKUP}")')
    click(panel, "‹ Back to Workflows")  # noqa: RUF001
    expect(panel.get_by_role("row", name="weekly")).to_contain_text("notebook")

    write_notebook(folder / "weekly.ipynb", "limit = 20", "print(limit)")
    click(panel, "weekly")
    expect(panel.locator("pre:visible")).to_have_text(["limit = 10", "print(limit)"])
    click(panel, "Start a run…")
    expect(field(panel, "limit")).to_be_visible()
    expect_accessible(panel)
    screenshots(panel, "notebook-workflow", narrow=NARROW)
    click(panel, "Store the current file")
    expect(panel.locator("pre:visible")).to_have_text(["limit = 20", "print(limit)"])


# Flow files


def test_a_flow_file_is_edited_and_saved_with_all_that_the_editor_does_not_know(page, folder):
    workflow = graph(*chain(wait("pause") | {"name": MARKUP, "x-owner": None}), extra={"big": 2**63 - 1})
    workflow["nodes"][2]["config"] |= {"__proto__": {"ratio": 2.0}, "text": "naïve\u2028"}
    workflow["edges"][0]["style"] = ["dashed"]
    document = {"name": "wrapped", "content": workflow, "kept": True}
    (file := folder / "odd.flow.json").write_text(
        before := json.dumps(document, indent=4, ensure_ascii=False)
    )
    panel = open_file(page, file)
    node(panel, "pause").click()
    field(panel, "Duration").fill("5 minutes")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_text(file.name)
    with page.expect_response(lambda reply: reply.request.method == "PUT" and file.name in reply.url):
        page.keyboard.press("Control+s")
    assert file.read_text() == before.replace("PT0S", "PT5M") + "\n"
    assert not (folder / ".axiom").exists()

    publish(panel)
    expect(panel).to_contain_text("Published as revision 1")
    with axiom_nb.open(folder / ".axiom", execute=False) as ax:
        assert ax.define(file).revision == 1


def test_every_type_of_node_can_be_added_connected_and_set(page, folder):
    command(page, "axiom-nb:new-workflow-file")
    panel = shown(page)
    add(panel, "Split")
    add(panel, "Join")
    field(panel, "Branches to wait for").fill("any")
    node(panel, "split").click()
    click(panel, "To Join")
    add(panel, "Action")
    field(panel, "Action type").fill("score")
    panel.get_by_text("Retry", exact=True).click()
    field(panel, "Attempts").fill("3")
    node(panel, "split").click()
    add(panel, "Event")
    field(panel, "Event type").fill("order.paid")
    expect(node(panel, "event")).to_have_attribute("data-severity", "error")
    click(panel, "Fit")
    node(panel, "event").locator("~ .ax-graph-out").drag_to(node(panel, "join"))
    field(panel, "Label").fill("paid")
    node(panel, "join").click()
    add(panel, "Region")
    field(panel, "For each").fill("context.lines")
    click(panel, "Open")
    add(panel, "Wait")
    field(panel, "Duration").fill("soon")
    click(panel.get_by_role("navigation"), "Workflow")
    expect(node(panel, "region")).to_have_attribute("data-severity", "error")
    click(panel, "Undo")
    expect(node(panel, "region")).not_to_have_attribute("data-severity", "error")
    click(panel, "Lay out")
    expect(panel.get_by_label("Problems")).not_to_contain_text("error")

    publish(panel)
    expect(question(panel)).to_contain_text("There is no action 'score'")
    click(panel, "Publish anyway")
    expect(panel).to_contain_text("Published as revision 1")
    saved = json.loads((folder / "untitled.flow.json").read_text())
    nodes = {node["id"]: node for node in saved["nodes"]}
    edges = {f"{edge['source']}>{edge['target']}" for edge in saved["edges"]}
    assert edges == {
        *(
            "start>split",
            "split>action",
            "split>event",
            "action>join",
            "event>join",
            "join>region",
            "region>end",
        )
    }
    assert nodes["action"]["config"]["retry"] == {"maxAttempts": 3}
    assert nodes["join"]["config"] == {"split": "split", "policy": "any"}
    assert nodes["region"]["config"]["nodes"][2]["config"] == {"duration": "PT1H"}
    heights = [nodes[id]["position"]["y"] for id in ("start", "split", "action", "join", "region", "end")]
    assert heights == sorted(set(heights))


def test_text_that_is_not_json_is_repaired_and_then_edited_by_mouse_and_keys(page, folder):
    text = json.dumps(graph(*chain(wait("pause"))))
    (file := folder / "cut.flow.json").write_text(text[:-1])
    panel = open_file(page, file)
    expect(panel.get_by_label("Problems")).to_contain_text("is not JSON")
    field(panel, "JSON of the workflow").fill(text)
    click(panel, "Graph")
    node(panel, "pause").drag_to(canvas := field(panel, "Graph"), target_position={"x": 90, "y": 90}, steps=5)
    panel.locator(".ax-ed-palette [data-type=end]").drag_to(canvas, target_position={"x": 90, "y": 200})
    expect(node(panel, "end-2")).to_have_attribute("data-severity", "error")
    node(panel, "pause").click()
    page.keyboard.press("Delete")
    expect(panel.locator("[data-edge]")).to_have_count(0)
    page.keyboard.press("Control+z")
    node(panel, "pause").click()
    field(panel, "Id").fill("rest")
    click(panel, "JSON")
    edited = json.loads(field(panel, "JSON of the workflow").input_value())
    assert [(edge["source"], edge["target"]) for edge in edited["edges"]] == [
        ("start", "rest"),
        ("rest", "end"),
    ]
    start, _, rest, _ = (each["position"] for each in edited["nodes"])
    assert rest["x"] < start["x"] - 100 and rest["y"] < start["y"]


def test_a_graph_is_first_drawn_where_it_stays(page, folder):
    (file := folder / "still.flow.json").write_text(json.dumps(graph(*chain(wait("pause")))))
    first_view = page.evaluate_handle("""() => ({ seen: new Promise((resolve) => {
        new MutationObserver((_, observer) => {
            const view = document.querySelector('[data-node="pause"]')?.closest(".react-flow__viewport");
            if (view) resolve(view.style.transform), observer.disconnect();
        }).observe(document.body, { childList: true, subtree: true });
    }) })""")
    panel = open_file(page, file)
    node(panel, "pause").hover()
    view = panel.locator(".react-flow__viewport")
    expect(view).not_to_have_css("transform", "matrix(1, 0, 0, 1, 0, 0)")
    assert first_view.evaluate("first => first.seen") == view.evaluate("view => view.style.transform")


def test_a_file_that_changed_on_disk_is_shown_and_its_old_text_is_not_published(page, folder, ax):
    (file := folder / "pause.flow.json").write_text(json.dumps(PAUSE))
    (pause := node(panel := open_file(page, file), "pause")).click()
    change_on_disk(file, "PT1M")
    publish(panel)
    expect(panel.get_by_role("alert")).to_contain_text("the file had changed on disk")
    expect(pause).to_contain_text("1 minute")

    field(panel, "Duration").fill("9 minutes")
    change_on_disk(file, "PT2M")
    os.utime(file, (later := time.time() + 60, later))
    publish(panel)
    page.locator(".jp-Dialog").get_by_role("button").filter(has_text="Re").click()
    expect(pause).to_contain_text("2 minutes")
    expect(panel.locator("[data-tone=primary]")).to_have_attribute("aria-disabled", "false")
    assert [each.name for each in ax.definitions()] == ["dispatch"]
    publish(panel)
    expect(panel).to_contain_text("Published as revision 1")
    assert stored(ax, "flow") == json.loads(file.read_text())


def test_any_json_file_opens_in_the_editor_by_open_with(page, folder, data):
    (folder / "mine.json").write_bytes((data / "flow" / "workflows" / "issue-triage.json").read_bytes())
    command(page, "filebrowser:refresh")
    page.locator(".jp-DirListing-item", has_text="mine.json").click(button="right")
    for item in ("Open With", "Workflow Editor"):
        page.locator(".lm-Menu-item", has_text=item).click()
    node(panel := shown(page), "triage").click()
    assert field(panel, "Graph").evaluate(COVERED_LABELS) == []
    expect_accessible(panel)
    screenshots(panel, "flow-file", narrow=NARROW)


# Actions and subscriptions


def test_a_notebook_action_is_picked_from_the_dashboards_folder_and_saved_again(page, folder, ax):
    write_notebook(folder.parent / "work.ipynb", "where = 'the folder of the server'")
    write_notebook(folder / "work.ipynb", "where = 'here'")
    write_notebook(folder / "reports" / "sales.ipynb", "region = 'EU'")
    panel = open_page(page, "Action types", "New action type")
    field(panel, "Name").fill("work")
    field(panel, "Mode").select_option("notebook")
    picker = field(panel, "Choose a notebook")
    expect(picker.locator("option")).to_have_text(["Choose…", "work.ipynb", "reports/sales.ipynb"])
    picker.select_option("work.ipynb")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 1")
    assert stored(ax, "work")["notebook"]["cells"][0]["source"] == "where = 'here'"

    click(panel, "Save")
    expect(panel).to_contain_text("Nothing had changed")
    write_notebook(folder / "work.ipynb", "where = 'changed'")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 2")
    assert stored(ax, "work")["notebook"]["cells"][0]["source"] == "where = 'changed'"
    expect_accessible(panel)
    screenshots(panel, "action", narrow=NARROW)


def test_an_actions_unknown_setting_is_refused_and_its_unsaved_form_is_kept(page, ax):
    panel = open_page(page, "Action types", "New action type")
    field(panel, "Name").fill("greet")
    click(panel, "Save")
    expect(alert := panel.get_by_role("alert")).to_have_text("Fill in “Script”.")
    field(panel, "Script").fill("echo {{who}}")
    for settings, meant in [('{"retries": 3}', "retry"), ('{"env": {"A": "b"}}', "environment")]:
        field(panel, "Other settings").fill(settings)
        click(panel, "Save")
        expect(alert).to_contain_text(f"Did you mean {meant!r}?")
    assert [each.name for each in ax.definitions()] == ["dispatch"]

    click(panel, "‹ Back to Action types")  # noqa: RUF001
    screenshots(panel, "actions-empty", narrow=NARROW)
    click(panel, "New action type")
    expect(field(panel, "Script")).to_have_value("echo {{who}}")
    field(panel, "Other settings").fill('{"retry": 3}')
    click(panel, "Add an input")
    field(panel, "Name of input 1").fill("who")
    click(panel, "Save")
    expect(alert).to_contain_text("{{who}} stays as it is")
    assert stored(ax, "greet")["retry"]["max_attempts"] == 3
    click(panel, "‹ Back to Action types")  # noqa: RUF001
    expect(panel.get_by_role("row", name="greet")).to_be_visible()
    expect_accessible(panel)


def test_an_actions_retries_cache_and_limit_are_set_in_its_form_and_its_cache_is_cleared(page, folder, ax):
    panel = open_page(page, "Action types", "New action type")
    field(panel, "Name").fill("greet")
    field(panel, "Script").fill("echo hello")
    click(panel, "Add an input")
    field(panel, "Name of input 1").fill("customer")
    for box in ("Try again when", "Reuse the earlier result", "Reuse it for other subjects"):
        panel.get_by_text(box).click()
    field(panel, "Never these errors").fill("ValueError, KeyError")
    field(panel, "Reuse it for").fill("12 hours")
    field(panel, "Files it reads").fill("rates.csv")
    field(panel, "At once").fill("2")
    field(panel, "Counted for").select_option("customer")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 1")
    expect(field(panel, "Reuse it for")).to_have_value("12 hours")
    expect_accessible(panel)
    screenshots(panel, "action-options", narrow=NARROW)
    action = stored(ax, "greet")
    assert (action["retry"]["max_attempts"], action["retry"]["never"]) == (3, ["ValueError", "KeyError"])
    assert (action["concurrency"], action["concurrency_key"]) == (2, "customer")
    cache = {"for_us": 43_200_000_000, "is_by_subject": False, "depends_on": ["rates.csv"]}
    assert action["cache"] == cache | {"folder": str(folder)}

    def is_cached():
        return ax.start("flow", subject="order/1").wait(30).steps[1].cached

    (folder / "rates.csv").touch()
    ax.define(graph(*chain(act("greet", inputs={"customer": "'a'"}))))
    assert (is_cached(), is_cached()) == (False, True)
    click(panel, "Clear cached results")
    expect(panel).to_contain_text("were cleared")
    assert not is_cached()


def test_a_subscription_is_set_to_wait_for_a_pause_and_then_to_collect_batches(page, ax):
    ax.define(graph(*chain(task("ask"))))
    click(panel := open_workflow(page, "flow"), "Triggers", "tab")
    click(panel, "Add a subscription")
    field(panel, "Name").fill("orders")
    field(panel, "Event types").fill("placed")
    field(panel, "If a run is active").select_option("replace")
    field(panel, "How often").select_option("debounce")
    click(panel, "Save")
    expect(panel.get_by_role("alert")).to_have_text("Fill in “Pause”.")
    field(panel, "Pause").fill("30 seconds")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 1")
    assert stored(ax, "orders")["debounce_us"] == 30_000_000

    field(panel, "How often").select_option("batch")
    field(panel, "Batch size").fill("2")
    field(panel, "Longest wait").fill("1 hour")
    field(panel, "Subject").fill("orders")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 2")
    screenshots(panel, "batches", narrow=NARROW)
    for number in (1, 2):
        ax.emit("placed", ref=f"order/{number}")
    assert [(run.subject, len(run.context["events"])) for run in ax.runs()] == [("orders", 2)]


def test_a_filters_preview_lists_rejected_events_with_the_values_that_it_read(page, ax):
    ax.define(graph(*chain(task("ask"))))
    for amount in (100, 900):
        ax.emit("placed", {"amount": amount, "note": MARKUP}, ref=MARKUP)
    click(panel := open_workflow(page, "flow"), "Triggers", "tab")
    click(panel, "Add a subscription")
    field(panel, "Name").fill("large")
    field(panel, "Event types").fill("placed")
    field(panel, "Filter").fill("event.payload.amuont > 500")
    preview = field(panel, "Preview")
    expect(preview).to_contain_text("Did you mean event.payload.amount?")
    expect(preview.get_by_role("row", name="rejected")).to_have_count(2)
    expect_accessible(panel)
    screenshots(panel, "subscription", narrow=NARROW)

    field(panel, "Filter").fill("event.payload.amount > 500")
    expect(preview).to_contain_text("1 of the last 2 events would match")
    expect(preview.get_by_role("row", name="rejected")).to_contain_text("event.payload.amount is 100")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 1")
    ax.emit("placed", {"amount": 600}, ref="order/1")
    assert [run.subject for run in ax.runs()] == ["order/1"]
