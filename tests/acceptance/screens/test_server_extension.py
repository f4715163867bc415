"""The Jupyter Server extension in a real server, spoken to as the JupyterLab extension does."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import nbformat
import pytest
import websocket

import axiom_nb
from axiom_nb.lab.choices import Choices
from axiom_nb.testing import ManualClock
from tests.browser.helpers.labs import PATIENCE_S, jupyterlab
from tests.graphs import chain, graph, task

READ_ONLY_WHEN_ASKED = """
from jupyter_server.auth import Authorizer

class Wary(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return action == "read" or "X-Read-Only" not in handler.request.headers

c.ServerApp.authorizer_class = Wary
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root, private = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")
    (private / "jupyter_server_config.py").write_text(READ_ONLY_WHEN_ASKED)
    with jupyterlab(root, private, "--ServerApp.base_url=/user/someone/") as server:
        yield server
    assert server.process.returncode == 0


@pytest.fixture
def folder(server, tmp_path):
    (folder := server.root / tmp_path.name).mkdir()
    return folder


def post(server, command, path, headers=None, **args):
    headers = {"Authorization": f"token {server.token}"} if headers is None else headers
    url = f"{server.url}axiom-nb/commands/{command}"
    return httpx.post(
        url, params={"path": path}, json=args, headers=headers, timeout=PATIENCE_S, trust_env=False
    )


def panel(server, view, path, headers=None, **options):
    headers = {"Authorization": f"token {server.token}"} if headers is None else headers
    url = f"{server.url.replace('http', 'ws', 1)}axiom-nb/panels/{view}?path={path}"
    return closing(websocket.create_connection(url, timeout=PATIENCE_S, header=headers, **options))


def hears(socket, key, **wanted):
    while not (found := json.loads(socket.recv()).get(key)) or found | wanted != found:
        pass
    return found


def eventually(holds):
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def with_tasks(home, count):
    with axiom_nb.open(home) as ax:
        ax.define(graph(*chain(task("ask"))))
        for number in range(count):
            ax.start("flow", subject=f"order/{len(ax.runs())}-{number}")


def with_overdue_notebook(folder):
    """Gives the file that the notebook writes."""
    cell = nbformat.v4.new_code_cell("open('ran', 'w').close()")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "watch.ipynb")
    with axiom_nb.open(folder / ".axiom", clock=ManualClock("2020-06-01T00:00:00Z")) as ax:
        ax.schedule("yearly", "0 0 1 1 *", notebook=folder / "watch.ipynb")
    return folder / "ran"


def test_installing_the_package_enables_both_extensions():
    prefix = Path(sys.prefix)
    config = json.loads((prefix / "etc/jupyter/jupyter_server_config.d/axiom_nb.json").read_text())
    assert config["ServerApp"]["jpserver_extensions"] == {"axiom_nb.lab": True}
    extension = prefix / "share/jupyter/labextensions/axiom-nb"
    assert (
        extension / json.loads((extension / "package.json").read_text())["jupyterlab"]["_build"]["load"]
    ).exists()


def test_every_route_needs_jupyters_login_and_the_right_to_execute(server, folder):
    reader = {"Authorization": f"token {server.token}", "X-Read-Only": "1"}
    for headers in ({}, {"Authorization": "token wrong"}, reader):
        assert post(server, "create", folder.name, headers).status_code == 403
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            panel(server, "dashboard", folder.name, headers)
    assert not list(folder.iterdir())


def test_a_login_cookie_is_no_use_to_a_page_of_another_site(server, folder):
    login = httpx.get(server.page("api/me"), timeout=PATIENCE_S, trust_env=False)
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in login.cookies.items())}
    with panel(server, "dashboard", folder.name, cookie) as socket:
        hears(socket, "home", exists=False)
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        panel(server, "dashboard", folder.name, cookie, origin="https://example.org")
    assert post(server, "create", folder.name, cookie).status_code == 403


def test_a_path_cannot_leave_the_root(server):
    assert "not in the folder" in post(server, "create", "../outside").json()["refusal"]["message"]
    with panel(server, "dashboard", "../outside") as socket:
        assert "not in the folder" in hears(socket, "home")["problem"]


def test_looking_at_a_home_executes_nothing_even_if_it_was_kept_running_elsewhere(server, folder, tmp_path):
    ran = with_overdue_notebook(folder)
    Choices(tmp_path).keep(folder / ".axiom", True)
    with panel(server, "count", folder.name) as count, panel(server, "dashboard", folder.name) as dashboard:
        hears(count, "state", count=0)
        hears(dashboard, "home", exists=True, kept=False)
        with axiom_nb.open(folder / ".axiom", execute=False) as ax:
            ax.settle()
            assert (
                not ax._services.connection.session.hosting and not ax._services.schedules.status().executing
            )
            assert not ax.sql("FROM firings").fetchall() and not ran.exists()


def test_a_home_is_kept_running_by_the_next_server_too_with_no_browser(tmp_path_factory):
    root, private = tmp_path_factory.mktemp("lab").resolve(), tmp_path_factory.mktemp("jupyter")
    ran = with_overdue_notebook(root)
    Choices(private).keep(root / ".axiom", True)
    with jupyterlab(root, private) as server:
        eventually(ran.exists)
        assert post(server, "keep", "", folder=str(root / ".axiom"), wanted=False).json()["refusal"] is None
        assert not (root / ".axiom" / "host.json").exists()
    assert Choices(private).kept() == set() and server.process.returncode == 0


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_kept_server_reports_activity_if_it_may_and_else_warns(tmp_path_factory, is_allowed):
    root, private = tmp_path_factory.mktemp("lab").resolve(), tmp_path_factory.mktemp("jupyter")
    with_tasks(root / ".axiom", 0)
    Choices(private).keep(root / ".axiom", True)
    options = ["--ServerApp.shutdown_no_activity_timeout=3600"]
    (private / "jupyter_server_config.py").write_text(f"c.AxiomNB.report_activity = {is_allowed}")
    with jupyterlab(root, private, *options) as server, panel(server, "count", "") as socket:
        assert hears(socket, "home", kept=True)["may_be_stopped"] is not is_allowed

        def last_activity():
            return httpx.get(server.page("api/status"), trust_env=False).json()["last_activity"]

        before = last_activity()
        eventually(lambda: not is_allowed or last_activity() > before)


def test_a_choice_does_not_pass_to_a_copy_or_to_another_home_at_its_path(tmp_path):
    (home := tmp_path / "a").mkdir()
    (choices := Choices(tmp_path / "data")).keep(home, True)
    shutil.copytree(home, tmp_path / "copy")
    assert choices.kept() == {home}
    shutil.rmtree(home)
    home.mkdir()
    assert choices.kept() == set()


def test_the_count_follows_other_processes_and_does_not_keep_the_home_open(server, folder):
    home = folder / ".axiom"
    with panel(server, "count", folder.name) as socket:
        hears(socket, "home", exists=False)
        assert not home.exists()
        with_tasks(home, 2)
        hears(socket, "state", count=2)
        eventually(lambda: not (home / "host.json").exists())
        with_tasks(home, 1)
        hears(socket, "state", count=3)


def test_a_panel_follows_a_home_that_is_deleted_and_made_again(server, folder):
    with_tasks(home := folder / ".axiom", 2)
    with panel(server, "inbox", folder.name) as socket:
        assert hears(socket, "state")["page"]["state"]["total"] == 2
        shutil.rmtree(home)
        hears(socket, "home", exists=False)
        with_tasks(home, 1)
        socket.send(json.dumps({"presence": "visible"}))
        while hears(socket, "state")["page"]["state"]["total"] != 1:
            socket.send(json.dumps({"presence": "visible"}))


def test_a_home_that_cannot_be_opened_says_why(server, folder):
    (home := folder / ".axiom").mkdir()
    (home / "settings.toml").write_text("[limits")
    with panel(server, "dashboard", folder.name) as socket:
        assert "settings.toml cannot be read" in hears(socket, "home")["problem"]
        (home / "settings.toml").unlink()
        hears(socket, "state", tab="runs")


def test_loading_the_extension_imports_no_database():
    code = "import sys, axiom_nb.lab.extension; print(*{'duckdb', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
