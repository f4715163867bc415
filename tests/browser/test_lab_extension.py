"""Schedules, problems, events and plots in JupyterLab's own panels, with no kernel."""

import re

import pytest
from playwright.sync_api import expect

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.browser.helpers.looks import dark_theme, expect_accessible, screenshots
from tests.browser.helpers.panels import card, click, dashboard, field, look, schedule_from_toolbar, shown
from tests.graphs import chain, graph, wait
from tests.schedule_screens import write

MARKUP = "<img src=x onerror=window.injected=1>"
TRIGGER = "import axiom_nb\nwith axiom_nb.open().trigger('watch') as t:\n    t.emit('seen', ref='file/1')"
_EDIT_NOTEBOOK = """async ([source, save]) => {
    const { context } = [...jupyterapp.shell.widgets("main")].find((widget) => widget.context);
    context.model.sharedModel.getCell(1).setSource(source);
    if (save) await context.save();
}"""
# Keeps the page's sockets, so that a test can cut them.
_KEEP_SOCKETS = """() => {
    const settings = jupyterapp.serviceManager.serverSettings;
    window.sockets = [];
    settings.WebSocket = class extends WebSocket {
        constructor(...args) { super(...args); sockets.push(this); }
    };
}"""
pytestmark = pytest.mark.usefixtures("lab_folder")


@pytest.fixture
def page(lab_page):
    yield lab_page
    lab_page.evaluate("sessionStorage.clear()")


@pytest.fixture
def home(served_folder):
    return served_folder / ".axiom"


def test_a_failing_schedule_is_counted_everywhere_and_its_traceback_is_one_click_away(
    page, ax, clock, lab_folder
):
    ax.schedule("nightly", "0 2 * * *", notebook=write(lab_folder / "nightly.ipynb", "rows = 0", "1 / rows"))
    clock.advance("P2D")
    status = page.locator("#jp-main-statusbar .ax-lab-problems")
    expect(status).to_have_text("Axiom NB: 1 problem")
    page.reload()
    expect(page.locator(".jp-SideBar [data-id=axiom-nb-inbox]")).to_have_attribute("data-axiom-problems", "1")
    expect(toast := page.locator(".jp-Notification-Toast-error")).to_have_count(1)
    click(toast, "Show")

    problems = (panel := shown(page)).get_by_role("region", name="Problems")
    expect(problems).to_contain_text("ZeroDivisionError")
    look(panel, "problems")
    click(problems, "Show the error")
    expect(panel.get_by_label("Traceback").first).to_contain_text("1 / rows")
    expect(panel.get_by_label("Traceback").first).to_be_visible()
    expect(card(panel, "nightly").locator(".ax-sc-name")).to_contain_text("failing")
    look(panel, "firings")
    click(panel, "History", "tab")
    field(panel, "Plot").select_option("Failures by cause")
    expect(panel.locator(".ax-chart svg")).to_contain_text("nightly, cell 2, line 1")

    status.click()
    click(problems, "Dismiss")
    expect(problems).to_contain_text("dismissed")
    expect(status).to_be_hidden()
    assert ax.problems() == []


def test_a_notebook_is_scheduled_from_its_toolbar_and_each_firing_is_a_run(page, ax, clock, lab_folder):
    source = "import axiom_nb\naxiom_nb.output(said=f'old {region} {limit} {day}')"
    path = write(lab_folder / "sales.ipynb", "region = 'EU'\nlimit: int\nfull = False\nday = ''", source)
    panel = schedule_from_toolbar(page, path)
    field(panel, "Hour").select_option("06")
    click(panel, "Friday")
    expect(panel.get_by_label("Next firings")).to_contain_text("At 06:00, only on Monday, Tuesday")
    field(panel, "region").fill("007")
    click(panel, "Add another parameter")
    field(panel, "Name").fill("my-param")
    field(panel, "Value").fill("1")
    click(panel, "Save schedule")
    expect(field(panel, "limit")).to_have_accessible_description(re.compile("needs a value"))
    expect(panel).to_contain_text("'my-param' cannot be the name of a variable")
    look(panel, "form")
    click(panel, "Remove this parameter")
    field(panel, "limit").fill("5")
    field(panel, "What day gets").select_option("date")
    field(panel, "Retries").select_option("2")
    panel.get_by_label("Make a report").check()
    field(panel, "If it fails, tell").fill("json://127.0.0.1:9/never-called")

    page.evaluate(_EDIT_NOTEBOOK, [source.replace("old", "new"), False])
    click(panel, "Save schedule")
    click(page.locator(".jp-Dialog"), "Save and continue")
    expect(sales := card(panel, "sales")).to_contain_text("next Mon 2026-01-05 06:00 UTC")
    clock.advance("PT7H")
    [run] = ax.runs()
    assert (run.context["said"], len(ax.subject(run.subject).reports)) == ("new 007 5 2026-01-05", 1)
    assert "sales-failures" in [each.name for each in ax.definitions() if each.kind == "notice"]

    page.evaluate(_EDIT_NOTEBOOK, ["print('newer')", True])
    expect(sales).to_contain_text("sales.ipynb has changed")
    screenshots(panel, "notebook", narrow=1000)
    click(sales, "Store the current file")
    expect(sales).not_to_contain_text("has changed")
    sales.get_by_role("button", name="06:00 UTC: completed").click()
    expect(panel.locator(".ax-header:visible")).to_contain_text("completed")


def test_a_schedule_follows_its_notebook_when_that_is_renamed(page, ax, lab_folder):
    panel = schedule_from_toolbar(page, write(lab_folder / "watch.ipynb", "", TRIGGER))
    expect(panel).to_contain_text("This notebook is a trigger")
    panel.get_by_label("Run the file as it is").check()
    click(panel, "Save schedule")
    expect(card(panel, "watch")).to_be_visible()
    paths = [f"{lab_folder.name}/{name}.ipynb" for name in ("watch", "files")]
    page.evaluate("paths => jupyterapp.serviceManager.contents.rename(...paths)", paths)
    expect(card(panel, "watch")).to_contain_text("files.ipynb")
    click(panel, "Fire now")
    expect(card(panel, "watch")).to_contain_text("completed")
    assert ax.sql("SELECT ref FROM events WHERE type = 'seen'").fetchall() == [("file/1",)]


def test_a_schedule_whose_workflow_was_removed_says_so_and_can_be_edited_and_removed(page, ax):
    panel = dashboard(page, "Schedules")
    expect(panel).to_contain_text("Nothing is scheduled yet")
    screenshots(panel, "empty", narrow=760)
    ax.define(graph("start end"))
    ax.define(graph("start end") | {"id": "other", "name": "Other"})
    click(panel, "Add a schedule")
    field(panel, "Workflow").select_option("flow")
    field(panel, "Name of the schedule").fill(MARKUP)
    field(panel, "Repeat").select_option("By a cron line")
    field(panel, "Cron line").fill("0 0 31 2 *")
    expect(preview := panel.get_by_label("Next firings")).to_contain_text("can never fire")
    field(panel, "Cron line").fill("30 2 29 3 *")
    field(panel, "Time zone").fill("Europe/Paris")
    expect(preview.get_by_role("listitem").first).to_have_text("Sun 2026-03-29 03:00 CEST")
    click(panel, "Save schedule")
    expect(schedule := card(panel, MARKUP)).to_contain_text("active")

    ax.remove("flow")
    expect(schedule).to_contain_text("cannot run")
    click(schedule, "Edit")
    field(schedule, "Workflow").select_option("other")
    click(schedule, "Save schedule")
    expect(schedule).to_contain_text("workflow other")
    click(schedule, "Remove…")
    click(schedule, "Remove this schedule")
    expect(panel).to_contain_text("was removed")
    assert ax.sql("FROM schedules").fetchall() == []


def test_firing_with_nothing_running_shows_a_queued_row_and_runs_once(page, home):
    with axiom_nb.open(home, clock=ManualClock("2020-06-01T00:00:00Z")) as ax:
        ax.define(graph(*chain(wait("pause"))))
        ax.schedule("yearly", "0 0 1 1 *", workflow="flow", enabled=False)
    expect(panel := dashboard(page, "Schedules")).to_contain_text("nothing fires")
    click(schedule := card(panel, "yearly"), "Fire now")
    expect(queued := schedule.get_by_label("Queued firings").get_by_role("listitem")).to_have_count(1)
    click(schedule, "Fire now")
    expect(schedule).to_contain_text("It is queued already")
    screenshots(panel, "queued", narrow=760)

    click(panel, "Keep running")
    expect(queued).to_have_count(0)
    expect(schedule.get_by_label("Recent firings").get_by_role("button")).to_have_count(1)
    expect(panel).not_to_contain_text("nothing fires")
    field(panel, "Keep running").uncheck()
    expect(panel).to_contain_text("nothing fires")


def test_a_day_is_run_again_and_a_range_is_backfilled_from_the_calendar(page, ax, clock):
    @ax.workflow
    def sales(ctx):
        if ctx.payload["schedule"]["date"].endswith(("07", "13")):
            raise ValueError("The warehouse has no rows for that day.")

    ax.schedule("sales", "30 6 * * MON-FRI", workflow=sales, timezone="Europe/Berlin")
    ax.schedule("month end", "0 18 L * *", workflow=sales, enabled=False)
    clock.advance("P11D")
    schedule = card(panel := dashboard(page, "Schedules"), "sales")
    expect(schedule.get_by_label("Recent firings").locator("[data-status=failed]")).to_have_count(2)
    click(schedule, "Calendar")
    click(schedule, "6 January 2026: 1 completed")
    click(schedule, "Run this day again")
    expect(schedule).to_contain_text("Asked for 1 firing")
    click(schedule, "1 January 2026: not run")
    schedule.get_by_role("button", name="6 January 2026: 1 completed", exact=True).click(modifiers=["Shift"])
    expect(schedule).to_contain_text("4 firings due, and 2 succeeded")
    look(panel, "calendar")
    click(schedule, "Run 2 firings that did not succeed")
    expect(schedule.get_by_role("button", name="2 January 2026: 1 completed", exact=True)).to_be_visible()
    assert [run.context["schedule"]["date"][-2:] for run in ax.runs()[:4]] == ["02", "01", "06", "15"]
    expect(schedule.get_by_role("group", name="Backfill of 2026-01-01 to 2026-01-02")).to_contain_text(
        "2 of 2 done"
    )

    click(schedule, "Pause")
    field(schedule, "From").fill("2025-12-01")
    click(schedule, "Run 23 firings that did not succeed")
    expect(backfill := schedule.get_by_role("group", name="Backfill of 2025-12")).to_contain_text(
        "0 of 23 done"
    )
    look(panel, "backfill")
    click(backfill, "Cancel the backfill")
    expect(backfill).to_contain_text("cancelled")


def test_an_event_says_why_it_reached_no_subscription(page, ax):
    ax.define(graph("start end"))
    ax.subscribe("large", on="order.placed", filter="event.payload.amuont > 500", start="flow")
    ax.subscribe("typo", on="order.palced", start="flow")
    ax.subscribe("audit", on="order.placed", start="flow", enabled=False)
    ax.emit("order.placed", {"amount": 900}, ref="order/1")
    click(panel := dashboard(page, "Events"), "order.placed")
    for name, reason in {
        "large": "event.payload.amuont is not in this event. Did you mean event.payload.amount?",
        "typo": "It listens for 'order.palced', and this event is 'order.placed'.",
        "audit": "It was paused",
    }.items():
        expect(panel.get_by_role("listitem", name=name)).to_contain_text(reason)
    look(panel, "event")
    click(panel, "Events", "tab")
    expect_accessible(panel)


def test_the_page_and_an_unsaved_form_outlast_a_reconnection_and_a_reload(page, ax):
    ax.define(graph("start end"))
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    page.evaluate(_KEEP_SOCKETS)
    click(panel := dashboard(page, "Schedules"), "daily")
    expect(panel.get_by_role("button", name="Back to Schedules")).to_be_visible()
    click(panel, "Edit")
    field(panel, "Time zone").fill("Asia/Tokyo")
    page.evaluate("sockets.forEach((socket) => socket.close())")
    expect(panel).to_contain_text("Reconnecting")
    expect(panel).not_to_contain_text("Reconnecting")
    field(panel, "Hour").select_option("07")
    expect(panel.get_by_label("Next firings")).to_contain_text("07:00 JST")

    page.wait_for_function("""async () => {
        const { values } = await jupyterapp.serviceManager.workspaces.list();
        return values.some(({ data }) => JSON.stringify(data).includes("test_the_page_and_an_unsaved"));
    }""")
    page.reload()
    expect(panel.get_by_label("Next firings")).to_contain_text("07:00 JST")
    expect(panel.get_by_role("button", name="Back to Schedules")).to_be_visible()


def test_failures_of_one_line_are_one_cause_whatever_their_messages_name(page, ax):

    @ax.action
    def look_up(customer):
        return {}[customer]

    @ax.workflow
    def bill(ctx):
        look_up(ctx.payload["customer"])

    for name in ("north", "south", "west"):
        ax.start(bill, subject=name, inputs={"customer": name})
    ax.settle()
    field(panel := dashboard(page, "History"), "Plot").select_option("Failures by cause")
    panel.get_by_text("Figures: 1 row").click()
    expect(panel.locator(".ax-history").get_by_role("cell", name="3", exact=True)).to_be_visible()


def test_a_chart_follows_the_theme_and_the_width_and_leads_to_its_runs(page, ax, clock):

    @ax.workflow
    def train(ctx):
        return {"auc": ctx.payload["depth"] / 10}

    for depth in (5, 8, 7):
        ax.start(train, subject="model", inputs={"depth": depth}).wait()
        clock.advance("PT1H")
    field(panel := dashboard(page, "History"), "Plot").select_option("Outputs across runs")
    expect(chart := panel.locator(".ax-chart svg")).to_contain_text("auc")
    label = chart.locator(".role-axis-label text").first
    light = label.evaluate("text => getComputedStyle(text).fill")
    with dark_theme(page):
        expect(label).not_to_have_css("fill", light)
    assert chart.bounding_box()["width"] > 900
    page.set_viewport_size({"width": 760, "height": 900})
    page.wait_for_function("document.querySelector('.ax-chart svg').getBoundingClientRect().width < 480")
    page.set_viewport_size({"width": 1400, "height": 900})

    expect(panel.get_by_role("columnheader", name="Started").locator("visible=true")).to_be_visible()
    expect(panel.get_by_role("cell", name="5 Jan 2026, 02:00").locator("visible=true")).to_be_visible()
    expect(header := panel.locator(".ax-header:visible")).to_contain_text("As of 5 Jan 2026, 03:00")
    last = ax.start(train, subject="model", inputs={"depth": 9}).wait()
    expect(header).to_contain_text("More has happened since")
    click(panel, "Refresh")
    panel.get_by_label(f"Compare run {last.id[:8]}").check()
    chart.locator(".mark-symbol.role-mark path").first.click()
    look(panel, "outputs")
    click(panel, "Compare side by side")
    expect(compared := panel.locator(".ax-page:visible")).to_contain_text("Inputs")
    expect(compared).to_contain_text("0.5")
    expect(compared).to_contain_text("0.9")
