"""A notebook's question outlives every process, and is answered on the inbox page."""

import re
import subprocess
import sys
from contextlib import suppress

import psutil
from playwright.sync_api import expect

import axiom_nb
from tests.acceptance.notebook_runs import START, completed, printed, write_cells
from tests.browser.helpers.approvers import PHONE, button
from tests.browser.helpers.labs import new_page

STARTS_A_RUN = """
import sys, axiom_nb
ax = axiom_nb.open(sys.argv[1])
ax.start(ax.notebook_workflow("weekly", sys.argv[2]), subject="models/churn")
ax.settle()
print("waiting", flush=True)
input()
"""


def test_a_question_is_answered_under_serve_after_every_process_was_killed(browser, home, tmp_path):
    path = write_cells(
        tmp_path / "weekly.ipynb",
        START,
        "ran('train'); auc = 0.91; print('trained')",
        "answer = ctx.ask('Deploy it?', form={'note': str}, values={'auc': auc})",
        "print('deployed', auc, answer['note'])",
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STARTS_A_RUN, home, path], **pipes) as first:
        assert first.stdout.readline() == "waiting\n"
        for process in [first, *psutil.Process(first.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):  # It may end by itself once its parent has.
                process.kill()

    command = [sys.executable, "-m", "axiom_nb.cli", "serve", "--port", "0", "--home", home]
    with subprocess.Popen(command, **pipes) as serve:
        try:
            url = re.search(r"http://\S+", serve.stdout.readline())[0]
            with axiom_nb.open(home, execute=False) as ax:
                [task], page = ax.inbox(), new_page(browser, **PHONE)
                page.goto(ax.tokens.make("person", "approver").link(url, task))
                expect(page.locator("body")).to_contain_text("0.91")
                page.get_by_label("note").fill("fine")
                button(page, "Submit").click()
                run = ax.run(task.run_id).wait(120)
                completed(run)
                assert printed(run) == ["", "trained\n", "", "deployed 0.91 fine\n"]
        finally:
            serve.terminate()
    assert len(list((home / "notebooks").glob("*.ipynb"))) == 1
    assert (tmp_path / "ran").read_text().split() == ["start", "train"]
