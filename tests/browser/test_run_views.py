"""A run, the list of runs and two runs side by side, in JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.acceptance.notebook_runs import Flow, completed
from tests.browser.helpers.approvers import button
from tests.browser.helpers.looks import expect_accessible, screenshots
from tests.graphs import act, chain, graph

TRAIN = "ran('train'); weights = [0.5, 1.5]; axiom_nb.output(auc=0.91)"
STYLED = (
    "import pandas\n"
    "pandas.DataFrame({'region': ['north', '<script>parent.injected = 1</script>']})"
    ".style.set_caption('Sales')"
)
CLOSE_NOTEBOOK = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.shutdown();
    panel.dispose();
    jupyterapp.shell.activateById([...jupyterapp.shell.widgets("main")][0].id);
}"""


def show(notebook, run):
    return notebook.run(f"ax.run({run.id!r})").locator(".ax")


def look_at(view, name):
    expect_accessible(view)
    screenshots(view, name)


@pytest.fixture
def flow(ax, lab_server, tmp_path):
    """Its notebook is in a folder that JupyterLab shows."""
    (folder := lab_server.root / tmp_path.name / "weekly").mkdir(parents=True)
    return Flow(ax, folder)


def test_a_failed_notebook_shows_its_variables_opens_at_its_cell_and_goes_on_there_once_fixed(notebook, flow):
    run = flow.run(TRAIN, STYLED, "total = sum(weigths)", "axiom_nb.output(total=total)")
    view, page = show(notebook, run), notebook.page
    failed = view.get_by_label("Cell 4", exact=True)
    expect(view).to_contain_text("3 of 5 code cells finished")
    expect(failed.locator(".ax-traceback")).to_contain_text("NameError")
    button(failed, "Variables").click()
    expect(failed.get_by_role("row").filter(has_text="weights")).to_contain_text("[0.5, 1.5]")
    look_at(view, "notebook-failed")

    button(failed, "Open at the failed cell").click()
    page.wait_for_function("jupyterapp.shell.currentWidget.title.label.startsWith('weekly at cell 4')")
    try:
        expect(page.get_by_text("Loaded the variables as they were after cell 3.")).to_be_visible()
        notebook.run("assert weights == [0.5, 1.5] and 'total' not in globals()")
    finally:
        page.evaluate(CLOSE_NOTEBOOK)

    flow.write(TRAIN, STYLED, "total = sum(weights)", "axiom_nb.output(total=total)")
    view.get_by_label("Cell 3", exact=True).get_by_role("button").click()
    table = view.frame_locator("iframe")
    expect(table.get_by_role("table", name="Sales")).to_contain_text("north")
    expect(view).not_to_contain_text("Styler at")
    assert not page.evaluate("window.injected")
    screenshots(view, "notebook-styled")
    button(view, "Retry with the current file").click()
    expect(view).to_contain_text("5 of 5 code cells finished")
    assert completed(run.wait(120))["total"] == 2 and flow.ran["train"] == 1


def test_two_runs_open_side_by_side_from_the_list(notebook, flow):
    flow.define("depth = 1", "print('score', depth / 4); axiom_nb.output(auc=depth / 4, rows=10)")
    for depth in (2, 3):
        flow.start(f"model/{depth}", depth=depth)
    view = notebook.run("ax.runs()").locator(".ax")
    for depth in (2, 3):
        view.get_by_label(f"Compare {flow.name} — model/{depth}").check()
    look_at(view, "run-list")
    button(view, "Compare").click()
    differing = view.get_by_label("Outputs").locator("[data-differs=true] pre")
    expect(differing).to_have_text(["0.5", "0.75"])
    expect(view.get_by_label("Inputs").locator("pre")).to_have_text(["2", "3"])
    printed = view.get_by_label("Executed notebooks").locator("[data-differs=true] [data-kind=text]")
    expect(printed).to_contain_text(["score 0.5", "score 0.75"])
    look_at(view, "two-runs")
    button(view, "Only differences").click()
    expect(view.get_by_label("Outputs")).not_to_contain_text("rows")


def test_a_traceback_keeps_its_lines_and_the_panel_moves_on_with_a_retry(notebook, ax):
    mended = []

    @ax.action
    def load():
        if not mended:
            return load_a_table_from_the_warehouse_and_check_that_each_of_its_columns_has_the_right_type()
        return {"rows": 12}

    def load_a_table_from_the_warehouse_and_check_that_each_of_its_columns_has_the_right_type():
        raise OSError("The warehouse is closed.")

    ax.define(graph(*chain(act("load"))))
    view = show(notebook, ax.start("flow", subject="order/1").wait(60))
    panel = view.get_by_label("Step", exact=True)
    traceback = panel.locator(".ax-traceback pre")
    expect(traceback).to_contain_text("raise OSError")
    assert traceback.evaluate("""(pre) => {
        const lines = pre.textContent.split("\\n").length;
        const range = document.createRange();
        range.selectNodeContents(pre);
        const tops = new Set([...range.getClientRects()].map((box) => box.top));
        let scrolls = false;
        for (let each = pre; !each.matches(".ax"); each = each.parentElement) {
            scrolls ||= each.scrollHeight > each.clientHeight + 1;
        }
        return pre.scrollWidth > pre.clientWidth && tops.size === lines && !scrolls;
    }""")
    look_at(view, "run-failed")
    # A click on a bar of the chart chooses one particular visit.
    for count in (0, 1):
        view.locator("[data-step=load]").click()
        expect(panel).to_have_count(count)
    mended.append(True)
    button(view, "Retry").click()
    expect(panel).to_contain_text("Visit 2 of 2")
    expect(panel.get_by_label("Output")).to_contain_text("12")


def test_cached_and_reused_steps_a_map_and_a_child_are_shown_with_links(notebook, ax):
    load = ax.action(lambda: {"regions": ["north", "south", "east"]}, name="load", cache=True)
    ax.action(lambda region: {"size": len(region)}, name="score")
    ax.workflow(lambda ctx: {"sent": True}, name="mail")

    @ax.workflow
    def report(ctx):
        ctx.map("score", [{"region": each} for each in load()["regions"]])
        ctx.call("mail")

    first = ax.start(report, subject="week/1").wait(60)
    view = show(notebook, ax.start(report, subject="week/1").wait(60))
    nodes, panel = view.locator("[data-node]:visible"), view.locator("[aria-label=Step]:visible")
    expect(nodes).to_have_text(
        ["loadaction · cached", "scoremap · completed\N{MULTIPLICATION SIGN}3", "mailworkflow · completed"]
    )
    nodes.first.click()
    expect(panel).to_contain_text(f"cached from the run {first.id[:8]}")
    nodes.nth(1).click()
    expect(panel).to_contain_text("3 of 3 items done")
    look_at(view, "run-pipeline")

    button(view.get_by_label("Child runs"), "mail — week/1/mail").click()
    expect(view).to_contain_text("child of report — week/1")
    button(view, "report — week/1").click()
    nodes.nth(1).click()
    button(panel, "score[1]").click()
    expect(panel.get_by_label("Input")).to_contain_text("south")
    button(panel, "Redo only this step").click()
    expect(view).to_contain_text("reusing 4 of 5 steps")
    nodes.last.click()
    expect(panel).to_contain_text("This fork reuses its result")
    look_at(view, "run-fork")


def test_a_reason_is_worded_for_the_screen_and_a_misspelt_workflow_gets_a_hint(notebook, ax):
    ax.action(lambda: 1, name="fan")
    ax.define(graph(*chain(act("fan"))))
    ax.pause("fan")
    run = ax.start("flow", subject="order/1")
    ax.settle()
    for view in (show(notebook, run), notebook.run("ax.runs()").locator(".ax")):
        expect(view).to_contain_text("Resume it to let it run.")
        expect(view).not_to_contain_text("ax.resume")
    expect(notebook.run("ax.runs(workflow='flwo')").locator(".ax")).to_contain_text("Did you mean 'flow'?")
    assert "Did you mean 'flow'?" in repr(ax.runs(workflow="flwo"))
