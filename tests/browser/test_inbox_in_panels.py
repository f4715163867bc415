"""The inbox and a subject's page in JupyterLab's own panel, with no kernel."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers.approvers import button
from tests.browser.test_lab_extension import _KEEP_SOCKETS, dashboard
from tests.graphs import chain, edge, graph, task

pytestmark = pytest.mark.usefixtures("lab_folder")


@pytest.fixture
def home(served_folder):
    return served_folder / ".axiom"


def test_a_reconnection_keeps_the_task_in_view_its_answer_and_a_typed_comment(lab_page, ax):
    ax.define(graph(*chain(task("ask", outputs=[{"name": "note", "label": "Note"}]))))
    first, second = (ax.start("flow", subject=f"order/{n}") for n in (1, 2))
    lab_page.evaluate(_KEEP_SOCKETS)
    panel = dashboard(lab_page, "Inbox")

    def reconnect():
        before = lab_page.evaluate("sockets.map((socket) => socket.close()).length")
        lab_page.wait_for_function("(before) => sockets.length > before", arg=before)
        expect(panel).not_to_contain_text("Reconnecting")

    panel.get_by_role("option", name="order/2").click()
    (article := panel.get_by_role("article")).get_by_label("Note").fill("Half an answer")
    reconnect()
    button(article, "order/2").click()
    (comment := panel.get_by_role("textbox", name="Comment")).fill("Half a comment")
    reconnect()
    comment.press("Control+Enter")
    expect(panel.get_by_label("Timeline, newest first")).to_contain_text("Half a comment")
    panel.get_by_role("button", name="Back to Inbox").click()
    button(article, "Submit").click()
    expect(article.get_by_role("status")).to_contain_text("Answered by you. “ask” for order/2.")
    assert (first.status, second.context["note"]) == ("waiting", "Half an answer")


def test_a_timeline_gives_the_cause_of_a_failure_with_no_json_key(lab_page, ax):
    ax.define(graph(edge("start", "end", "false")))
    assert "isDefault" in ax.start("flow", subject="order/1").wait().failure_reason
    panel = dashboard(lab_page, "Subjects")
    button(panel.get_by_role("region", name="Subjects"), "order/1").click()
    expect(panel.get_by_label("Timeline, newest first")).to_contain_text("none is the default edge")
