"""A new user's way from a plain notebook to a scheduled, mailed and resumed run, with nothing but clicks."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.helpers.looks import screenshots
from tests.browser.helpers.panels import card, click, dashboard, field, look, schedule_from_toolbar
from tests.mail import MailServer

CELLS = [
    nbformat.v4.new_markdown_cell("# Weekly sales"),
    nbformat.v4.new_code_cell('region = "North"'),
    nbformat.v4.new_code_cell(
        "print('loaded', file=open('loads.txt', 'a'), flush=True)\nsold = [410, 380, 520]"
    ),
    nbformat.v4.new_code_cell("target = int(open('target.txt').read())"),
    nbformat.v4.new_code_cell("print(f'{region} sold {sum(sold)} of {target}.')"),
]
pytestmark = pytest.mark.usefixtures("lab_folder")


@pytest.fixture
def mail():
    (server := MailServer()).start()
    yield server
    server.stop()


@pytest.fixture
def home(served_folder):
    return served_folder / ".axiom"


def give_account(panel, mail):
    field(panel, "Your mail address").fill("me@example.com")
    field(panel, "Mail server").fill(f"127.0.0.1:{mail.port}")
    field(panel, "Encryption").select_option("insecure")
    look(panel, "mail account")
    field(panel, "Mail server").press("Enter")
    expect(panel).to_contain_text("A test was sent to me@example.com")


def delivered(page, mail, to):
    for _ in range(600):
        if found := [each for each, all in zip(mail.messages, mail.envelopes, strict=False) if all == [to]]:
            return found[0].get_body(("plain", "html")).get_content()
        page.wait_for_timeout(100)
    pytest.fail(f"Nothing was sent to {to}.")


def test_a_plain_notebook_is_scheduled_mailed_and_resumed_at_the_cell_that_failed(lab_page, lab_folder, mail):
    nbformat.write(nbformat.v4.new_notebook(cells=CELLS), path := lab_folder / "sales.ipynb")
    panel = schedule_from_toolbar(lab_page, path)
    field(panel, "Repeat").select_option("Every month")
    field(panel, "region").fill("South")
    panel.get_by_label("Make a report").check()
    field(panel, "Mail the report to").fill("team@example.com")
    field(panel, "If it fails, tell").fill("ana@example.com")
    give_account(panel, mail)
    click(panel, "Save schedule")
    expect(sales := card(panel, "sales")).to_contain_text("report to team@example.com. Tells ana@example.com")
    screenshots(panel, "saved", narrow=1000)
    click(panel, "Keep running")
    try:
        click(sales, "Fire now")
        expect(sales).to_contain_text("FileNotFoundError")
        assert "target.txt" in delivered(lab_page, mail, "ana@example.com")

        (lab_folder / "target.txt").write_text("1200")
        click(sales, "Calendar")
        lab_page.set_viewport_size({"width": 1400, "height": 450})
        field(sales, "To").scroll_into_view_if_needed()
        sales.get_by_role("button", name=re.compile("UTC: failed")).dispatch_event("click")
        expect(panel.get_by_role("button", name="Retry", exact=True)).to_be_in_viewport()
        lab_page.set_viewport_size({"width": 1400, "height": 900})
        screenshots(panel, "failed", narrow=1000)
        click(panel, "Retry")
        expect(panel.locator(".ax-header:visible").first).to_contain_text("completed")
        screenshots(panel, "resumed", narrow=1000)
        assert "South sold 1310 of 1200." in delivered(lab_page, mail, "team@example.com")
        assert (lab_folder / "loads.txt").read_text() == "loaded\n"
        click(panel, "‹ Back to Schedules")  # noqa: RUF001
        expect(sales.locator(".ax-sc-name")).to_contain_text("active")
    finally:
        field(panel, "Keep running").uncheck()


def test_a_notice_and_the_mail_account_are_made_tested_edited_and_removed(lab_page, ax, mail):
    expect(panel := dashboard(lab_page, "Notices")).to_contain_text("Nobody is told")
    screenshots(panel, "no notices", narrow=760)
    click(panel, "New notice")
    field(panel, "Name").fill("team")
    field(panel, "Send to").fill("ana@example.com")
    give_account(panel, mail)
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 1")
    field(panel, "Send to").fill("bo@example.com")
    click(panel, "Save")
    expect(panel).to_contain_text("Saved as revision 2")
    click(panel, "Send a test")
    expect(panel).to_contain_text("The test was sent")
    assert mail.envelopes == [["me@example.com"], ["bo@example.com"]]
    look(panel, "notice")

    click(panel, "Notices", "tab")
    expect(panel.get_by_role("listitem")).to_contain_text("Mail to bo@example.com")
    click(panel, "Remove…")
    expect(panel).to_contain_text("Without it, the notice 'team' cannot be sent")
    look(panel, "notices")
    click(panel, "Remove the account")
    expect(panel.get_by_role("listitem")).to_contain_text("failing")
    click(panel, "Set up a heartbeat")
    expect(field(panel, "URL to call")).to_be_visible()
    look(panel, "heartbeat")
