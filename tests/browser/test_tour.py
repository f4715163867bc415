"""The demo's tour, taken in JupyterLab as a new user takes it."""

import pytest
from playwright.sync_api import expect

from axiom_nb.demo import lay_out
from axiom_nb.services import homes
from tests.browser.conftest import Notebook, own_workspace
from tests.browser.helpers.approvers import button
from tests.browser.helpers.labs import new_page
from tests.browser.helpers.looks import screenshots

RUN_CELL = """async (index) => {
    jupyterapp.shell.currentWidget.content.activeCellIndex = index;
    await jupyterapp.commands.execute("notebook:run-cell");
}"""
SOURCES = """jupyterapp.shell.currentWidget.content.widgets.map(
    ({ model }) => (model.type === "code" ? model.sharedModel.source : ""))"""
SESSION = "jupyterapp.shell.currentWidget.sessionContext"
RED = "[data-mime-type='application/vnd.jupyter.stderr']"


class Tour:
    def __init__(self, page):
        self.page, self.sources, self.next = page, page.evaluate(SOURCES), 0

    def skip_to(self, text):
        self.next = next(n for n in range(self.next, len(self.sources)) if text in self.sources[n])

    def run_through(self, text):
        """Runs the cells up to the next one that has the text, and gives that one's output."""
        first = self.next
        self.skip_to(text)
        self.next += 1
        for index in range(first, self.next):
            if self.sources[index]:
                self.page.evaluate(RUN_CELL, index)
                assert self.page.locator(RED).all_inner_texts() == []
        return self.page.locator(".jp-Notebook .jp-Cell").nth(self.next - 1).locator(".jp-OutputArea").first


@pytest.mark.timeout(600)
def test_the_tour_shows_no_warning_and_has_a_task_to_answer_each_time(browser, lab_server):
    place = lay_out(lab_server.root / "axiom-demo", None).parent
    homes.prepare(place / ".axiom")
    page = new_page(browser, width=1100, height=1500)
    Notebook.at(page, lab_server.page(f"{own_workspace()}/tree/axiom-demo/tour.ipynb"))
    tour = Tour(page)

    def answer(inbox):
        inbox.get_by_label("Decision").select_option("wait")
        screenshots(inbox, "tour-inbox")
        button(inbox, "Submit").click()
        expect(inbox.get_by_role("status")).to_contain_text("Answered by you.")

    try:
        run = tour.run_through('ax.fire("every-morning")')
        expect(run).to_contain_text("targets.csv")
        screenshots(run, "tour-failed")
        expect(tour.run_through("run.retry()")).to_contain_text("completed")
        mail = tour.run_through("mailbox")
        expect(mail.locator("b")).to_have_text(["The schedule 'every-morning' failed", "Sales, US"])
        screenshots(mail, "tour-mail")
        subject = tour.run_through('ax.subject("sales")')
        subject.get_by_role("tab", name="Reports").click()
        expect(subject.frame_locator("iframe").get_by_role("table")).to_contain_text("teapot")
        screenshots(subject, "tour-report")
        answer(tour.run_through("ax.inbox()"))
        expect(tour.run_through("corrected/")).to_contain_text("completed")
        expect(tour.run_through("load_file")).to_contain_text("completed")

        # After a restart, the first code cell is all that has to be run again.
        page.evaluate(f"{SESSION}.restartKernel()")
        tour = Tour(page)
        tour.run_through("axiom_nb.open")
        tour.skip_to("faulty/")
        answer(tour.run_through("ax.inbox()"))
    finally:
        page.evaluate(f"{SESSION}.shutdown()")
