"""The JupyterLab extension and the workflow editor, in Chromium, under a base URL and with no kernel."""

import json
import re

import nbformat
import pytest
from playwright.sync_api import expect

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.browser.labs import browser_page, jupyterlab
from tests.graphs import chain, graph, task, wait

MARKUP = "<img src=x onerror=window.injected=1>"


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    root, private = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")
    with jupyterlab(root, private, "--ServerApp.base_url=/user/someone/") as server:
        yield server
    assert "Traceback" not in server.log.read_text() and server.process.returncode == 0


@pytest.fixture(scope="module")
def page(chromium, server):
    with browser_page(chromium, width=1400, height=900) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(server.page("lab"))
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")
        yield page
        assert not page.evaluate("window.injected")
        assert not [error for error in errors if "axiom" in error]


@pytest.fixture
def folder(page, server, tmp_path):
    """A new folder, which the file browser shows."""
    (folder := server.root / tmp_path.name).mkdir()
    command(page, "filebrowser:go-to-path", path=f"/{folder.name}")
    yield folder
    page.evaluate("[...jupyterapp.shell.widgets('main')].forEach((widget) => widget.dispose())")


@pytest.fixture
def home(folder):
    return folder / ".axiom"


def command(page, name, **arguments):
    page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])


def shown(page):
    return page.locator("#jp-main-dock-panel .ax-lab:visible")


def click(panel, name, role="button"):
    panel.get_by_role(role, name=re.compile(f"^{re.escape(name)}( ?[0-9]+)?$")).click()


def field(panel, label):
    return panel.get_by_label(label, exact=True).locator("visible=true")


def node(panel, id):
    return panel.locator(f'[data-node="{id}"]:visible')


def add(panel, label):
    click(panel.get_by_role("toolbar", name="Add a node"), label)


def open_workflow(page, name):
    command(page, "axiom-nb:open-dashboard")
    click(panel := shown(page), "Workflows", "tab")
    click(panel, name)
    return panel


def open_file(page, file):
    command(page, "docmanager:open", path=f"{file.parent.name}/{file.name}")
    return shown(page)


def inbox_tab(page):
    return page.locator(".jp-SideBar [data-id=axiom-nb-inbox]")


def test_a_workflow_is_drawn_published_started_answered_and_seen_to_finish(page, folder):
    page.locator(".jp-LauncherCard:visible", has_text="Axiom NB").click()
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

    add(panel, "Publish")
    expect(node(panel, "publish")).to_have_attribute("data-severity", "error")
    field(panel, "Event type").fill("order.released")
    expect(panel.get_by_label("Problems")).to_have_text("No problems")
    panel.locator("[data-tone=primary]", has_text="Publish").click()
    expect(panel.locator(".ax-header:visible")).to_contain_text("revision 1")

    click(panel, "Start a run…")
    field(panel, "Subject").fill("order/17")
    field(panel, "amount").fill("many")
    click(panel.locator("form"), "Start")
    expect(panel).to_contain_text("Must be a number")
    field(panel, "amount").fill("900")
    click(panel.locator("form"), "Start")
    expect(node(panel, "task")).to_have_attribute("data-status", "waiting")

    expect(inbox_tab(page)).to_have_attribute("data-axiom-count", "1")
    inbox_tab(page).click()
    field(sidebar := page.locator("#axiom-nb-inbox"), "note").fill("fine")
    click(sidebar, "Submit")
    expect(node(panel, "end")).to_have_attribute("data-status", "completed")
    expect(inbox_tab(page)).not_to_have_attribute("data-axiom-count", "1")

    assert page.evaluate("[...jupyterapp.serviceManager.kernels.running()].length") == 0
    with axiom_nb.open(folder / ".axiom", execute=False) as ax:
        [run] = ax.runs()
        assert (run.status, run.context["amount"], run.context["note"]) == ("completed", 900, "fine")
        assert ax.sql("SELECT ref FROM events WHERE type = 'order.released'").fetchall() == [("order/17",)]


def test_a_schedule_fires_with_no_notebook_open_but_only_once_it_is_kept_running(page, home):
    # It was defined long ago, so a firing is overdue.
    with axiom_nb.open(home, clock=ManualClock("2020-06-01T00:00:00Z")) as ax:
        ax.define(graph(*chain(wait("pause"))))
        ax.schedule("yearly", "0 0 1 1 *", workflow="flow")
    panel = open_workflow(page, "flow")
    click(panel, "Triggers", "tab")
    expect(panel).to_contain_text("nothing fires")
    expect(schedule := panel.get_by_role("group", name="yearly")).to_contain_text("next Fri 2021-01-01")

    field(panel, "Keep running").check()
    expect(schedule).to_contain_text("completed")
    expect(panel).not_to_contain_text("nothing fires")
    click(schedule, "Show the run")
    expect(node(panel, "end")).to_have_attribute("data-status", "completed")
    field(panel, "Keep running").uncheck()
    click(panel, "‹ Back to Workflow")  # noqa: RUF001
    expect(panel).to_contain_text("nothing fires")


def test_the_triggers_tab_previews_and_edits_a_schedule(page, ax):
    ax.define(graph(*chain(task("ask"))))
    panel = open_workflow(page, "flow")
    click(panel, "Triggers", "tab")
    click(panel, "Add a schedule")
    field(panel, "Cron").fill("0 0 31 2 *")
    expect(preview := panel.get_by_label("Next firings")).to_contain_text("can never fire")
    field(panel, "Cron").fill("30 2 29 3 *")
    field(panel, "Time zone").fill("Europe/Paris")
    expect(preview.locator("code").first).to_have_text("Sun 2026-03-29 03:00 CEST")
    field(panel, "Inputs").fill('{"id": 9007199254740993}')
    click(panel, "Save schedule")

    click(schedule := panel.get_by_role("group", name="flow"), "Edit")
    field(panel, "Cron").fill("0 6 * * *")
    click(panel, "Save schedule")
    expect(schedule).to_contain_text("next Mon 2026-01-05 06:00 CET")
    click(schedule, "Fire now")
    expect(schedule).to_contain_text("started")
    assert ax.runs()[0].context["id"] == 9007199254740993
    click(schedule, "Remove…")
    click(schedule, "Remove it")
    expect(panel).to_contain_text("No schedule starts it")


def test_a_notebook_is_scheduled_as_a_trigger_from_its_toolbar(page, folder, ax, clock):
    source = "import axiom_nb\nwith axiom_nb.open().trigger('watch') as t:\n    t.emit('seen', ref='file/1')"
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), folder / "watch.ipynb"
    )
    no_kernel = {"shouldStart": False, "canStart": False}
    command(page, "docmanager:open", path=f"{folder.name}/watch.ipynb", kernelPreference=no_kernel)
    page.get_by_text("Schedule as trigger").click()
    field(panel := shown(page), "Cron").fill("*/5 * * * *")
    click(panel, "Save schedule")
    expect(schedule := panel.get_by_role("group", name="watch")).to_contain_text("00:05 UTC")
    clock.advance("PT5M")
    expect(schedule).to_contain_text("completed")
    assert ax.sql("SELECT ref FROM events WHERE type = 'seen'").fetchall() == [("file/1",)]

    page.evaluate("""async () => {
        const { context } = [...jupyterapp.shell.widgets("main")].find((widget) => widget.context);
        context.model.sharedModel.getCell(0).setSource("print('new')");
        await context.save();
    }""")
    expect(schedule).to_contain_text("watch.ipynb has changed")
    click(panel, "Store the current file")
    expect(schedule).not_to_contain_text("has changed")
    assert [(each.revision, each.stale) for each in ax.definitions() if each.kind == "schedule"] == [
        (2, False)
    ]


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
    field(panel, "Duration").fill("PT5M")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_text(file.name)
    with page.expect_response(lambda reply: reply.request.method == "PUT" and file.name in reply.url):
        page.keyboard.press("Control+s")
    assert file.read_text() == before.replace("PT0S", "PT5M") + "\n"
    assert not (folder / ".axiom").exists()

    panel.locator("[data-tone=primary]").click()
    expect(panel).to_contain_text("Published as revision 1")
    with axiom_nb.open(folder / ".axiom", execute=False) as ax:
        assert ax.define(file).revision == 1


def test_every_type_of_node_can_be_added_connected_and_set(page, folder):
    command(page, "axiom-nb:new-workflow-file")
    panel = shown(page)
    add(panel, "Split")
    add(panel, "Join")
    field(panel, "Policy").fill("any")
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
    node(panel, "event").locator(".ax-ed-out").drag_to(node(panel, "join"))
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

    panel.locator("[data-tone=primary]").click()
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


def test_a_draft_outlives_its_page_and_replaces_a_newer_revision_only_when_told(page, ax):
    ax.define(graph(*chain(wait("pause"), task("ask"))))
    panel = open_workflow(page, "flow")
    node(panel, "pause").click()
    field(panel, "Duration").fill("PT9M")
    click(panel, "‹ Back to Workflows")  # noqa: RUF001
    ax.define(graph(*chain(wait("pause", "PT1M"))))
    click(panel, "flow")
    expect(node(panel, "pause")).to_contain_text("PT9M")

    panel.locator("[data-tone=primary]").click()
    expect(panel).to_contain_text("Revision 2 was published while you were editing")
    click(panel, "Replace it")
    expect(panel.locator(".ax-header:visible")).to_contain_text("revision 3")
    click(panel, "Revisions", "tab")
    expect(panel.get_by_label("Node pause changed").locator("[data-sign='+']")).to_contain_text("PT9M")
    expect(panel.get_by_label("Node ask added")).to_be_visible()
    click(panel, "Open revision 2 in the editor")
    expect(node(panel, "pause")).to_contain_text("PT1M")
    click(panel, "Discard")
    expect(node(panel, "pause")).to_contain_text("PT9M")


def test_a_function_workflow_shows_its_source_as_text(page, ax):
    @ax.workflow
    def greet(ctx):
        ctx.ask("<img src=x onerror=window.injected=1>")

    panel = open_workflow(page, "greet")
    expect(panel.locator("pre")).to_contain_text(f'ctx.ask("{MARKUP}")')
