"""The widgets in Jupyter Notebook 7."""

from playwright.sync_api import expect

from tests.browser.conftest import Notebook, empty_notebook
from tests.browser.helpers.labs import jupyterlab, new_page
from tests.graphs import chain, graph, task


def test_a_task_is_answered_in_the_inbox_and_the_run_s_graph_follows(browser, ax, home, tmp_path_factory):
    ax.define(graph(*chain(task("ask", outputs=[{"name": "note", "label": "Note"}]))))
    run = ax.start("flow", subject="order/1")
    root, private = tmp_path_factory.mktemp("notebook"), tmp_path_factory.mktemp("jupyter")
    with jupyterlab(root, private, app="notebook") as server:
        page = new_page(browser, width=1100, height=1500)
        notebook = Notebook.at(page, server.page(empty_notebook(root).replace("lab/tree", "notebooks")))
        assert page.evaluate("jupyterapp.name") == "Jupyter Notebook"
        notebook.run(f"import axiom_nb; ax = axiom_nb.open({str(home)!r}, execute=False)")
        drawing, inbox = notebook.run(f"ax.run({run.id!r})"), notebook.run("ax.inbox()")
        inbox.get_by_label("Note").fill("Fine")
        inbox.get_by_role("button", name="Submit", exact=True).click()
        expect(drawing.locator('[data-node="end"]')).to_have_attribute("data-status", "completed")
    assert run.context["note"] == "Fine"
