"""One real JupyterLab, one kernel and one Chromium page, shared by all browser tests."""

import os
import shutil

import nbformat
import pytest

from tests.browser.labs import browser_page, jupyterlab

_KERNEL_IS_READY = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)
_RUN_IN_NEW_CELL = """async (source) => {
    const { content: notebook } = jupyterapp.shell.currentWidget;
    notebook.model.sharedModel.addCell({ cell_type: "code", source, metadata: { trusted: true } });
    notebook.activeCellIndex = notebook.widgets.length - 1;
    const cell = notebook.activeCell;
    await cell.ready;
    await jupyterapp.commands.execute("notebook:run-cell");
    const errors = cell.model.outputs.toJSON().filter((output) => output.output_type === "error");
    return [notebook.activeCellIndex, errors.flatMap((error) => error.traceback).join("\\n")];
}"""
_DELETE_CELLS = """() => {
    const cells = jupyterapp.shell.currentWidget.content.model.sharedModel;
    cells.deleteCellRange(1, cells.cells.length);
}"""


def empty_notebook(root):
    """Writes one, and gives its page's path."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel)
    nbformat.write(notebook, root / "orders.ipynb")
    return "lab/tree/orders.ipynb"


class Notebook:
    def __init__(self, page):
        self.page = page

    @classmethod
    def at(cls, page, url):
        page.goto(url)
        page.wait_for_function(_KERNEL_IS_READY)
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        return cls(page)

    def run(self, source):
        """Runs the code in a new cell, and gives that cell's output."""
        index, traceback = self.page.evaluate(_RUN_IN_NEW_CELL, source)
        assert not traceback, traceback
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea").first

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def clear(self):
        self.page.evaluate(_DELETE_CELLS)


@pytest.fixture(scope="session")
def chromium():
    if not (path := os.environ.get("AXIOM_TEST_CHROMIUM") or shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("There is no chromium on PATH, and AXIOM_TEST_CHROMIUM names none")
    return path


@pytest.fixture(scope="session")
def lab_url(chromium, tmp_path_factory):
    """The address of an empty notebook in a JupyterLab that shares nothing with the user's own."""
    root, private = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")
    with jupyterlab(root, private) as server:
        yield server.page(empty_notebook(root))


@pytest.fixture(scope="module")
def lab(chromium, lab_url):
    with browser_page(chromium, width=1100, height=1500) as page:
        yield Notebook.at(page, lab_url)


@pytest.fixture
def notebook(lab, ax, home):
    """An empty notebook, whose `ax` is attached to the home that the test hosts."""
    lab.run(f"import axiom_nb; ax = axiom_nb.open({str(home)!r}, execute=False)")
    yield lab
    lab.run("ax.close()")
    lab.clear()
