"""The page that a notice links to, as the person who got the mail meets it."""

import re

from playwright.sync_api import expect

from tests.browser.helpers.labs import new_page
from tests.browser.helpers.looks import expect_accessible, screenshots
from tests.jobs import write_notebook
from tests.operations.conftest import mail
from tests.operations.trouble import body, finished
from tests.serving import served

__all__ = ["mail"]

MARKUP = "<img src=x onerror=window.injected=1>"


def test_the_link_in_a_mail_leads_to_the_traceback_once_an_owner_has_given_a_token(
    browser, ax, clock, mail, tmp_path
):
    @ax.workflow
    def load(ctx):
        raise ValueError(MARKUP)

    with served(ax) as server, new_page(browser, width=900, height=700) as page:
        (ax.home / "settings.toml").write_text(f"[server]\nbase_url = '{server.url}'\n")
        ax.notify("team", mail.address())
        run = finished(ax, "load")
        ax.schedule("daily sales", "0 7 * * *", notebook=write_notebook(tmp_path / "sales.ipynb", "1 / 0"))
        clock.advance("PT7H")
        page.goto(re.search(r"http://\S+", body(mail.messages[0]))[0])
        screen, failure = page.locator(".ax"), page.get_by_role("region", name="Failure")

        page.get_by_label("token").fill(ax.tokens.make("person", "ana").secret)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not an owner")
        expect_accessible(screen)
        screenshots(screen, "problems-refused")
        page.get_by_label("token").fill(ax.tokens.make("owner").secret)
        page.keyboard.press("Enter")
        expect(failure).to_contain_text(re.compile(f"{run.id}.*ValueError: {MARKUP}.*Traceback"))

        page.get_by_role("link", name="Show the error").click()
        expect(failure).to_contain_text(re.compile("Cell 1, line 1: 1 / 0.*ZeroDivisionError.*Traceback"))
        expect(page.get_by_role("listitem")).to_have_count(2)
        expect_accessible(screen)
        screenshots(screen, "problems")
        assert not page.evaluate("window.injected")
