"""A real JupyterHub under a path prefix, with its own proxy and its idle culler."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.browser.helpers.labs import prepare_jupyter
from tests.jobs import eventually

PROXY = Path(__file__).parent / "node_modules" / ".bin" / "configurable-http-proxy"
PASSWORD = secrets.token_hex(16)


@dataclass
class Hub:
    url: str
    folder: Path
    token: str

    def root_of(self, user):
        return self.folder / "home" / user

    def api(self, method, path, **options):
        headers = {"Authorization": f"token {self.token}"}
        return httpx.request(method, f"{self.url}hub/api/{path}", headers=headers, timeout=60, **options)

    def server_of(self, user):
        return self.api("GET", f"users/{user}").json()["servers"].get("")

    def log_in(self, page, user):
        page.goto(self.url)
        page.get_by_label("Username").fill(user)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")

    @contextmanager
    def culling(self, idle_s):
        command = [sys.executable, "-m", "jupyterhub_idle_culler", f"--timeout={idle_s}", "--cull-every=1"]
        environment = os.environ | {"JUPYTERHUB_API_TOKEN": self.token}
        with subprocess.Popen([*command, f"--url={self.url}hub/api"], env=environment) as culler:
            try:
                yield
            finally:
                culler.terminate()


@contextmanager
def jupyterhub(folder, settings_by_user):
    """Each user's server gets a folder of its own, and these settings of Jupyter Server's."""
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        public, internal, proxy_api = (f"http://127.0.0.1:{port.getsockname()[1]}" for port in ports)
    hub = Hub(f"{public}/jupyter/", folder, secrets.token_hex(16))
    for user, settings in settings_by_user.items():
        (private := hub.root_of(user) / ".jupyter").mkdir(parents=True)
        prepare_jupyter(private)
        quiet = json.loads((file := private / "jupyter_server_config.json").read_text())
        del quiet["ServerApp"]["port"]
        file.write_text(json.dumps(quiet | settings))
    scopes = ["list:users", "read:users", "read:servers", "delete:servers", "tokens"]
    config = {
        "JupyterHub": {
            "bind_url": hub.url,
            "hub_bind_url": internal,
            "authenticator_class": "dummy",
            "spawner_class": "simple",
            "services": [{"name": "test", "api_token": hub.token}],
            "load_roles": [{"name": "test", "services": ["test"], "scopes": scopes}],
            "activity_resolution": 0,
        },
        "ConfigurableHTTPProxy": {"api_url": proxy_api, "command": [str(PROXY)]},
        "Authenticator": {"allow_all": True},
        "DummyAuthenticator": {"password": PASSWORD},
        "SimpleLocalProcessSpawner": {"home_dir_template": str(hub.root_of("{username}"))},
        "Spawner": {
            "cmd": [sys.executable, "-m", "jupyterhub.singleuser"],
            "environment": {"JUPYTERHUB_ACTIVITY_INTERVAL": "1", "JUPYTER_PATH": ".jupyter"},
            "http_timeout": 120,
        },
    }
    (folder / "jupyterhub_config.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "jupyterhub", "--config=jupyterhub_config.json"]
    with (log := folder / "hub.log").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        eventually(lambda: process.poll() is not None or "is now running" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield hub
    finally:
        process.terminate()
        process.wait(60)
