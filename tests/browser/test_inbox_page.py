"""The inbox page as an approver meets it: from a link, on a phone, in Chromium."""

import base64
from urllib.parse import urlsplit

import pandas
from playwright.sync_api import expect

from axiom_nb import File
from axiom_nb.api import Server, listen
from tests.browser.helpers.approvers import button, fits_the_phone, start
from tests.browser.helpers.labs import PATIENCE_S
from tests.browser.helpers.reports import expect_confined, hostile_report
from tests.graphs import act, task
from tests.scripted_servers import Service

MARKUP = "<img src=x onerror=window.injected=1><b>bold</b>"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


def test_two_people_approve_a_two_of_three_gate(ax, visit):
    paid = []

    @ax.action(gate={"reason": "Pay the supplier?", "candidateGroups": "finance", "quorum": (2, 3)})
    def pay(amount):
        paid.append(amount)

    run = start(ax, act("pay", inputs={"amount": 900}))
    dana, lee, sam = map(visit, ["dana", "lee", "sam"])
    expect(dana.get_by_role("definition")).to_have_text("900")
    button(sam, "Reject…").tap()
    sam.get_by_label("Reason for rejecting").fill("Too much")
    button(sam, "Vote against").tap()
    expect(dana.get_by_label("Votes")).to_contain_text("sam: Too much")

    button(dana, "Approve").tap()
    expect(dana.get_by_role("article")).to_contain_text("You voted in favour")
    expect(button(dana, "Approve")).to_have_count(0)
    expect(lee.get_by_label("Votes")).to_contain_text("1 of 2 approvals")
    assert (run.status, paid, fits_the_phone(lee)) == ("waiting", [], True)

    button(lee, "Approve").tap()
    expect(lee.get_by_role("status")).to_contain_text("Approved. “Pay the supplier?” for order/1.")
    expect(dana.locator("main")).to_contain_text("Nothing else is waiting")
    assert (run.wait(PATIENCE_S).status, paid) == ("completed", [900])
    voters = "select (votes->>'$[*].by') from tasks"
    assert ax.sql(voters).fetchall() == [(["sam", "dana", "lee"],)]


def test_markup_in_a_title_a_body_and_values_shows_as_text(ax, visit, tmp_path):
    (path := tmp_path / "<img src=x onerror=window.injected=1>.html").write_text(MARKUP)
    ask = task(
        "ask",
        description=f"About {MARKUP}",
        body=f"*Look*: {MARKUP} ![picture](http://127.0.0.1/a.png) [link](javascript:window.injected=1)",
        inputs={MARKUP: "context.text", "file": "context.file", "table": "context.table"},
        outputs=[{"name": "x", "label": MARKUP, "description": MARKUP}],
        outcomes=[MARKUP],
    )
    start(
        ax,
        ask | {"name": MARKUP},
        MARKUP,
        text=MARKUP,
        file=File(path),
        table=pandas.DataFrame({MARKUP: [MARKUP]}),
    )
    page = visit(MARKUP)
    for row in (0, 1):
        button(page.get_by_role("listitem").nth(row), "Open").tap()
    for part in (
        "header",
        "h4",
        ".ax-description",
        ".ax-markdown",
        "dt",
        "dd",
        "pre",
        "th",
        "td",
        ".ax-choices",
    ):
        expect(page.locator(part).first).to_contain_text(MARKUP)
    expect(page.locator("em")).to_have_text("Look")
    expect(page.locator("img, b, a[href^=javascript]")).to_have_count(0)
    assert page.evaluate("window.injected") is None
    assert fits_the_phone(page)


def test_a_task_is_claimed_and_answered_by_keyboard_alone(ax, visit):
    form = [{"name": "amount", "type": "number", "required": True, "label": "Amount"}]
    ask = task(
        "ask", outputs=form, outcomes=["pay", "hold"], timeout="P2D", claimTimeout="PT4H", escalateTo="board"
    )
    run, lee, page = start(ax, ask), visit("lee"), visit("dana")
    article, amount, keyboard = page.get_by_role("article"), page.get_by_label("Amount"), page.keyboard
    expect(article).to_contain_text("Escalates 5 Jan 2026, 04:00 unless it is claimed")
    expect(article).to_contain_text("Expires 7 Jan 2026, 00:00")
    for key in [*["Tab"] * 6, "Enter"]:
        keyboard.press(key)
    expect(button(page, "Release claim")).to_be_focused()
    expect(article).not_to_contain_text("Escalates")
    expect(lee.get_by_role("article")).to_contain_text("Only dana can answer this")

    for _ in range(4):
        keyboard.press("Shift+Tab")
    keyboard.type("lots\n")
    expect(amount).to_have_accessible_description("Must be a number, not 'lots'")
    expect(page.get_by_label("hold")).to_have_accessible_description("Is required")
    expect(amount).to_be_focused()
    amount.fill("12.5")
    for key in ("Tab", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("Answered by you.")
    expect(page.get_by_role("status")).to_be_focused()
    assert (run.context["amount"], run.context["outcome"]) == (12.5, "hold")


def test_a_file_is_shown_and_downloaded(ax, visit, tmp_path):
    (path := tmp_path / "chart.gif").write_bytes(PIXEL)
    start(ax, task("ask", inputs={"chart": "context.chart"}), chart=File(path))
    page = visit("dana")
    expect(page.get_by_alt_text("chart.gif")).to_have_js_property("naturalWidth", 1)
    with page.expect_download() as download:
        button(page, "Download").tap()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("chart.gif", PIXEL)


def test_a_report_among_a_tasks_values_opens_and_its_script_reaches_nothing(ax, visit, tmp_path):
    @ax.workflow
    def flow(ctx):
        ctx.ask("Send it?", values={"report": ctx.start.execute("sales").report})

    with Service() as server:
        hostile_report(ax, tmp_path, server)
        ax.start("flow", subject="shop/1")
        page = visit("dana")
        button(page, "Open").tap()
        expect_confined(page.get_by_role("article"), ax.subject("shop/1").reports[0].file, server)
        assert fits_the_phone(page)


def test_the_page_outlasts_a_reload_and_a_restart_but_not_its_token(ax, visit, server):
    start(ax, task("ask", outputs=[{"name": "note", "label": "Note"}]))
    page = visit("dana")
    expect(page).to_have_url(f"{server.url}/inbox#task={ax.inbox()[0].id}")
    page.get_by_label("Note").fill("Half a thought")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("Half a thought")
    server.close()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    ax.start("flow", subject="order/2")
    with Server(ax, listen("127.0.0.1", urlsplit(server.url).port)):
        expect(page.locator("header")).to_contain_text("2 open tasks")
        expect(page.get_by_label("Note")).to_have_value("Half a thought")
        ax.tokens.revoke("dana")
        expect(page.locator("main")).to_have_text(
            "The token is unknown here, has expired or was revoked. Ask for a new one."
        )
        page.evaluate("sessionStorage.clear()")
        page.goto(server.url)
        expect(page.locator("main")).to_contain_text("Follow the link")
