"""Widgets whose kernel goes away, and typed text that outlives it."""

import re

from playwright.sync_api import expect

from tests.browser.helpers.looks import expect_accessible
from tests.graphs import chain, graph, task

RESTART = "jupyterapp.shell.currentWidget.sessionContext.restartKernel()"
STOPPED = "This view has stopped, because its kernel was restarted or shut down."


def test_every_widget_says_that_its_kernel_has_gone_and_typed_text_returns_with_the_cell(lab, ax, home):
    ax.define(graph(*chain(task("ask", outputs=[{"name": "note", "label": "Note"}]))))
    run = ax.start("flow", subject="order/1")
    opening = f"import axiom_nb; ax = axiom_nb.open({str(home)!r}, execute=False)"
    lab.run(opening)
    cells = ["ax.inbox()", "ax.subject('order/1')", "ax.dashboard()", f"ax.run({run.id!r})"]
    inbox, subject, *others = map(lab.run, cells)
    inbox.get_by_label("Note").fill("Half an answer")
    subject.get_by_label("Comment").fill("Half a comment")

    lab.page.evaluate(RESTART)
    for output in (inbox, subject, *others):
        expect(output.get_by_role("alert")).to_contain_text(STOPPED)
    inbox.get_by_role("button", name="Submit").click()
    expect(inbox.locator("form").get_by_role("alert")).to_contain_text("Nothing was sent.")
    expect_accessible(inbox.locator(".ax"))
    assert run.status == "waiting"

    lab.run(opening)
    inbox, subject = map(lab.run, cells[:2])
    expect(inbox.get_by_label("Note")).to_have_value("Half an answer")
    expect(subject.get_by_label("Comment")).to_have_value("Half a comment")
    expect(inbox.get_by_role("alert")).to_have_count(0)

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    # A kernel that has time to close its widgets leaves their tables in their place.
    stopped = re.compile(f"{STOPPED}|Run the cell for the live view")
    expect(inbox).to_contain_text(stopped, use_inner_text=True)
