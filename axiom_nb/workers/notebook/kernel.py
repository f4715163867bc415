"""The kernel of the process that runs a notebook. It is started before the notebook is known."""

import os
from contextlib import suppress
from queue import Empty
from typing import Any, cast

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

from axiom_nb.model.errors import NotFound
from axiom_nb.model.failures import described
from axiom_nb.model.steps import Failure
from axiom_nb.model.work import JOB_VARIABLE
from axiom_nb.workers.notebook.request import Plan, Scratch, write_whole

# A Unix socket's path holds about 100 bytes.
_LONGEST_SOCKET_FOLDER = 80
_LOOK_AGAIN_S, _POLL_S = 0.5, 0.005


class Kernel:
    def __init__(self, plan: Plan, scratch: Scratch) -> None:
        self._plan, self._scratch = plan, scratch
        self.manager = _manager(plan["kernel"] or NATIVE_KERNEL_NAME, scratch)
        self.language: str = self.manager.kernel_spec.language
        self.is_python = self.language.lower() == "python"
        self._starter: Any = NotebookClient(cast(Any, {}), km=self.manager)
        self.failure: Failure | None = None

    @property
    def client(self) -> Any:
        return self._starter.kc

    @property
    def is_well(self) -> bool:
        return not self.failure and run_sync(self.manager.is_alive)()

    def start(self) -> None:
        try:
            self._starter.start_new_kernel(cwd=os.path.dirname(self._plan["path"]))
            if pid := getattr(self.manager.provisioner, "pid", None):
                write_whole(self._scratch.kernel_pid, str(pid).encode())
            self._starter.start_new_kernel_client()
            _keep_looking(self.client.shell_channel)
        except OSError as error:
            message = f"The kernel {self.manager.kernel_name!r} cannot start: {error}. Install it again."
            self.failure = described("KernelDied", message)
        except RuntimeError as error:
            self.died("before the first cell", error)
        for module in self._plan["preload"] if self.is_python else ():
            self._run(f"__import__({module!r})", f"while preloading {module!r}, before the first cell")
        if self.is_python:  # Most of Python's time to exit goes on collecting what its imports made.
            self._run("__import__('gc').freeze()", "before the first cell")

    def shut_down(self) -> None:
        """Lets it flush its files and run its exit handlers."""
        run_sync(self.manager.request_shutdown)()
        run_sync(self.manager.finish_shutdown)(pollinterval=_POLL_S)

    def catch_up(self, job: str) -> None:
        """For one that was started ahead: it learns of its job, and of modules that have been added since."""
        tell = f"__import__('os').environ[{JOB_VARIABLE!r}] = {job!r}"
        self._run(f"{tell}; __import__('importlib').invalidate_caches()", "before the first cell")

    def died(self, place: str, error: RuntimeError) -> None:
        """Both nbclient and jupyter_client raise this for a kernel that is gone, or never answered."""
        message = f"The kernel died {self.where(place)} ({error}). It crashed, exited or ran out of memory."
        self.failure = described("KernelDied", f"{message} {self._scratch.last_words()}".strip())

    def where(self, place: str) -> str:
        return f"{place} of {os.path.basename(self._plan['path'])}"

    def _run(self, code: str, place: str) -> None:
        if self.failure:
            return
        try:
            reply = self._starter.wait_for_reply(self.client.execute(code, silent=True))["content"]
        except RuntimeError as error:
            self.died(place, error)
        else:
            if reply["status"] == "error":
                self.failure = described(reply["ename"], f"{reply['evalue']} ({self.where(place)})")


def _keep_looking(channel: Any) -> None:
    """nbclient answers an Output widget on the socket that it waits on, which can swallow the wake-up."""
    get_msg = channel.get_msg

    async def get_msg_in_turns(timeout: float | None = None) -> Any:
        while timeout is None:
            with suppress(Empty):
                return await get_msg(_LOOK_AGAIN_S)
        return await get_msg(timeout)

    channel.get_msg = get_msg_in_turns


def _manager(name: str, scratch: Scratch) -> Any:
    specs = KernelSpecManager()
    if name == NATIVE_KERNEL_NAME:
        # With no folders to search, this is ipykernel under our own interpreter, not another `python3`.
        specs.kernel_dirs = []
    elif name.lower() not in (installed := sorted(specs.find_kernel_specs())):
        raise NotFound(
            f"There is no kernel {name!r}. Install it, or choose one with kernel=: {', '.join(installed)}."
        )
    kernel = AsyncKernelManager(
        kernel_name=name, kernel_spec_manager=specs, connection_file=str(scratch.connection)
    )
    # Sockets in a private folder need no free ports, but not every kernel can use them.
    if kernel.ipykernel and len(bytes(scratch.folder)) <= _LONGEST_SOCKET_FOLDER:
        kernel.transport, kernel.ip = "ipc", str(scratch.folder / "socket")
    else:
        kernel.transport, kernel.ip = "tcp", "127.0.0.1"
    return kernel
