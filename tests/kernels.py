"""Real kernels, for tests of code that lives in cells."""

import os
import signal
import subprocess
import sys

import pytest
from jupyter_client.manager import start_new_kernel

OPEN = "import axiom_nb\nax = axiom_nb.open()"


class Kernel:
    def __init__(self, folder, name="work.ipynb"):
        (notebook := folder / name).touch()
        environment = {**os.environ, "JPY_SESSION_NAME": str(notebook), "AXIOM_HOME": str(folder / "home")}
        self._manager, self._client = start_new_kernel(cwd=str(folder), env=environment)

    def run(self, *cells, may_fail=False):
        """What the cells printed."""
        shown = []

        def keep(message):
            if message["msg_type"] == "stream":
                shown.append(message["content"]["text"])

        for cell in cells:
            reply = self._client.execute_interactive(
                cell, output_hook=keep, timeout=120, stop_on_error=False
            )["content"]
            if reply["status"] != "ok" and not may_fail:
                raise RuntimeError(f"{reply['ename']}: {reply['evalue']}")
        return "".join(shown)

    def kill(self):
        """Only the kernel itself, as the system does when memory runs out."""
        os.kill(self._manager.provisioner.pid, signal.SIGKILL)
        self._manager.provisioner.process.wait()

    def restart(self):
        self._manager.restart_kernel()
        self._client.wait_for_ready(120)

    def close(self):
        self._client.stop_channels()
        self._manager.shutdown_kernel()


@pytest.fixture
def kernels(tmp_path):
    started = []
    yield lambda *name: started.append(Kernel(tmp_path, *name)) or started[-1]
    for kernel in started:
        kernel.close()


def script(folder, *parts):
    """Runs them as a script that has opened the folder's home."""
    (folder / "job.py").write_text("\n".join([OPEN, *parts]))
    environment = {**os.environ, "AXIOM_HOME": "home"}
    done = subprocess.run(
        [sys.executable, "job.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done
