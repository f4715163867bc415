"""One real JupyterLab for all browser tests, and for each module one Chromium with the pages that it uses."""

import os
import shutil
from uuid import uuid4

import nbformat
import pytest

from axiom_nb.api import Server, listen
from tests.browser.helpers.approvers import PHONE
from tests.browser.helpers.firefox import firefox_tab
from tests.browser.helpers.labs import chromium_browser, jupyterlab, new_page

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


def program(name):
    """A missing program skips the test, except in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"There is no {name} on PATH")
    return path


def own_workspace():
    """The path of a JupyterLab page that restores nothing that another page left open."""
    return f"lab/workspaces/{uuid4().hex}"


@pytest.fixture(scope="session")
def chromium():
    return os.environ.get("AXIOM_TEST_CHROMIUM") or program("chromium")


@pytest.fixture(scope="module")
def browser(chromium):
    with chromium_browser(chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_tab(program("firefox-esr"), tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    """A JupyterLab under a base URL, as JupyterHub serves it. It shares nothing with the user's own."""
    root, private = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")
    with jupyterlab(root, private, "--ServerApp.base_url=/user/someone/") as server:
        yield server


@pytest.fixture(scope="module")
def lab_url(lab_server):
    """The address of an empty notebook."""
    return lab_server.page(empty_notebook(lab_server.root).replace("lab", own_workspace(), 1))


@pytest.fixture(scope="module")
def lab(browser, lab_url):
    return Notebook.at(new_page(browser, width=1100, height=1500), lab_url)


@pytest.fixture(scope="module")
def lab_page(browser, lab_server):
    """JupyterLab with no notebook and no kernel, for the extension's panels."""
    page, errors = new_page(browser, width=1400, height=900), []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.goto(lab_server.page(own_workspace()))
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => {})")
    yield page
    assert not page.evaluate("window.injected")
    assert not [error for error in errors if "axiom" in error]


@pytest.fixture
def served_folder(lab_server, tmp_path):
    (folder := lab_server.root / tmp_path.name).mkdir()
    return folder


@pytest.fixture
def lab_folder(lab_page, served_folder, request):
    """A new folder, which the file browser of `lab_page` shows. Its panels are closed after the test."""
    if "ax" in request.fixturenames:  # Otherwise the server might host the home, on its own clock.
        request.getfixturevalue("ax")
    Notebook(lab_page).command("filebrowser:go-to-path", path=f"/{served_folder.name}")
    yield served_folder
    lab_page.evaluate("[...jupyterapp.shell.widgets('main')].forEach((widget) => widget.dispose())")


@pytest.fixture
def notebook(lab, ax, home):
    """An empty notebook, whose `ax` is attached to the home that the test hosts."""
    lab.run(f"import axiom_nb; ax = axiom_nb.open({str(home)!r}, execute=False)")
    yield lab
    lab.run("ax.close()")
    lab.clear()
    lab.page.evaluate("sessionStorage.clear()")


@pytest.fixture
def server(ax):
    with Server(ax, listen("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def visit(browser, server, ax):
    """Follows that person's link to the inbox page, on a phone of their own unless a `device` is given."""
    pages, errors = [], []

    def visit(name, task=None, device=PHONE, url=server.url):
        pages.append(page := new_page(browser, **device))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(ax.tokens.make("person", name, groups="finance").link(url, task))
        return page

    yield visit
    for page in pages:
        page.close()
    assert errors == []
