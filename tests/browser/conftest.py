"""One real JupyterLab, one kernel and one Chromium page, shared by all browser tests."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

# Generous, because only a failing test waits this long.
PATIENCE_S = int(os.environ.get("AXIOM_TEST_PATIENCE", 60))

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
QUIET_LAB = {
    "ServerApp": {
        "ip": "127.0.0.1",
        "port": 0,
        "allow_root": True,
        "jpserver_extensions": {"jupyter_lsp": False},
    },
    "LabApp": {
        "open_browser": False,
        "expose_app_in_browser": True,
        "news_url": None,
        "extension_manager": "readonly",
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
}
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}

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


class Notebook:
    def __init__(self, page):
        self.page = page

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
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel)
    nbformat.write(notebook, root / "orders.ipynb")
    (private / "jupyter_server_config.json").write_text(json.dumps(QUIET_LAB))
    for plugin, settings in SETTINGS.items():
        file = private / "lab" / "user-settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token, log = secrets.token_hex(16), private / "lab.log"
    environment = os.environ | dict.fromkeys(folders, str(private)) | {"JUPYTER_TOKEN": token}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab"], cwd=root, env=environment, stdout=output, stderr=output
        )
    try:
        # The server writes this page once it listens, after the file that has its port.
        deadline = time.monotonic() + PATIENCE_S
        while not (private / f"jpserver-{server.pid}-open.html").exists():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        port = json.loads((private / f"jpserver-{server.pid}.json").read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/orders.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE_S)


@pytest.fixture(scope="module")
def lab(chromium, lab_url):
    """Playwright runs an event loop on this thread, so it must stop before other modules' tests begin."""
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 1100, "height": 1500}, locale="en-GB", timezone_id="UTC")
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(lab_url)
        page.wait_for_function(_KERNEL_IS_READY)
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        yield Notebook(page)
        browser.close()


@pytest.fixture
def notebook(lab, ax, home):
    """An empty notebook, whose `ax` is attached to the home that the test hosts."""
    lab.run(f"import axiom_nb; ax = axiom_nb.open({str(home)!r}, execute=False)")
    yield lab
    lab.run("ax.close()")
    lab.clear()
