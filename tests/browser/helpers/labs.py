"""Starting a real JupyterLab, and a Chromium page."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

EXTENSIONS = Path(__file__).parents[3] / "extensions"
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
    "JupyterNotebookApp": {"open_browser": False, "expose_app_in_browser": True},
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


@dataclass
class Lab:
    root: Path
    url: str
    token: str
    process: subprocess.Popen
    log: Path

    def page(self, path):
        return f"{self.url}{path}?token={self.token}"


def prepare_jupyter(private):
    """Writes quiet settings into a Jupyter folder, and links this checkout's extensions there."""
    (private / "jupyter_server_config.json").write_text(json.dumps(QUIET_LAB))
    for plugin, settings in SETTINGS.items():
        file = private / "lab" / "user-settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    # Even an editable install holds only a copy of the extensions, which may be older than this checkout's.
    for link, built in {
        "labextensions/axiom-nb": "lab/prebuilt",
        "jupyter_server_config.d": "server",
    }.items():
        (private / link).parent.mkdir(exist_ok=True)
        (private / link).unlink(missing_ok=True)
        (private / link).symlink_to(EXTENSIONS / built)


@contextmanager
def jupyterlab(root, private, *options, app="jupyterlab"):
    """Serves `root`, and shares nothing with the user's own Jupyter: its folders are all `private`."""
    prepare_jupyter(private)
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_PATH", "IPYTHONDIR"]
    token, log = secrets.token_hex(16), private / "lab.log"
    environment = os.environ | dict.fromkeys(folders, str(private)) | {"JUPYTER_TOKEN": token}
    environment.pop("AXIOM_HOME", None)
    command = [sys.executable, "-m", app, *options]
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output)
    try:
        # The server writes this page after the file that has its port.
        deadline = time.monotonic() + PATIENCE_S
        while not (private / f"jpserver-{server.pid}-open.html").exists():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        url = json.loads((private / f"jpserver-{server.pid}.json").read_text())["url"]
        while not _is_listening(urlsplit(url).port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Lab(root, url, token, server, log)
    finally:
        server.terminate()
        server.wait(PATIENCE_S)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium_browser(chromium):
    """Playwright runs an event loop on this thread, so it must stop before other modules' tests begin."""
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


def new_page(browser, width, height, **options):
    options = {"locale": "en-GB", "timezone_id": "UTC"} | options
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(PATIENCE_S * 1000)
    return page


@contextmanager
def browser_page(chromium, **viewport):
    with chromium_browser(chromium) as browser:
        yield new_page(browser, **viewport)
