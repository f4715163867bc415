"""The kernel of one attempt: forked if it has a parent, and otherwise started cold."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync
from nbclient import NotebookClient

from axiom_nb.actions.notebook.kernels.forked import ForkedKernelManager, manager_options
from axiom_nb.actions.notebook.kernels.launch import NATIVE, no_ipykernel
from axiom_nb.actions.notebook.kernels.private_apis import use_kernel_spec
from axiom_nb.actions.notebook.protocol import Request, Scratch, console_tail
from axiom_nb.model.failures import described
from axiom_nb.model.steps import Failure
from axiom_nb.platform.processes import kill_descendants, kill_tree

_POLL_S = 0.005
_ERROR_CLASSES = (
    "' '.join(each.__module__.partition('.')[0] + '.' + each.__name__"
    " for each in __import__('sys').last_type.__mro__)"
)


class Kernel:
    def __init__(self, request: Request) -> None:
        self._request, self.scratch = request, Scratch(Path(request["scratch"]))
        self.language: str = request["kernel_spec"]["language"]
        self.manager: Any = None
        self.failure: Failure | None = None
        self._starter: Any = None
        self._pid = 0

    @property
    def is_crashed(self) -> bool:
        """Whether a process of ours was killed, which is not the notebook's failure."""
        return isinstance(self.manager, ForkedKernelManager) and self.manager.is_abandoned

    def start(self) -> None:
        """Returns before the kernel is ready, so that the driver can work meanwhile."""
        request, folder = self._request, os.path.dirname(self._request["path"])
        self.scratch.outputs.touch()
        self.scratch.console.touch()
        if request["parent"]:
            with suppress(OSError):
                (forked := self._manager(ForkedKernelManager)).fork(
                    request["parent"], self.scratch, folder, request["environment"]
                )
                self.manager, self._pid = forked, forked.pid
        if not self.manager:
            self._start_cold(folder)
        if self._pid:
            self.scratch.kernel_pid.write_text(str(self._pid))

    def connect(self, client: Any) -> None:
        """Gives nbclient's `client` its connection, and imports what is to be preloaded."""
        self._starter = client
        try:
            if isinstance(self.manager, ForkedKernelManager):
                self.manager.wait_until_listening()
            client.start_new_kernel_client()
        except RuntimeError as error:
            self.died("before the first cell", error)
        for module in self._request["preload"]:
            self.run(f"__import__({module!r})", f"while preloading {module!r}, before the first cell")

    def run(self, code: str, place: str, expressions: dict[str, str] | None = None) -> dict[str, str]:
        """Runs code of our own, which leaves no trace, and gives the text of each expression that has one."""
        if self.failure:
            return {}
        try:
            sent = self._starter.kc.execute(code, silent=True, user_expressions=expressions)
            reply = self._starter.wait_for_reply(sent)["content"]
        except RuntimeError as error:
            self.died(place, error)
            return {}
        if reply["status"] == "error":
            self.failure = described(reply["ename"], f"{reply['evalue']} ({self.where(place)})")
        results = reply.get("user_expressions") or {}
        return {name: each["data"]["text/plain"] for name, each in results.items() if "data" in each}

    def error_classes(self, name: str) -> list[str]:
        """The class and the bases of the error that a cell has just raised. Only Python kernels tell."""
        if self._request["kernel_spec"]["language"].lower() != "python":
            return []
        # For a moment after an error, a kernel drops the requests that it gets.
        replies = (self.run("", "after an error", {"classes": _ERROR_CLASSES}) for _ in range(5))
        found = next((reply["classes"] for reply in replies if reply), "")
        classes = re.findall(r"[\w.]+", found)
        return classes if classes and classes[0].endswith(f".{name}") else []

    def shut_down(self) -> None:
        """Lets it flush its files and run its exit handlers."""
        if isinstance(self.manager, ForkedKernelManager):
            self.manager.end(self._starter.kc)
        else:
            run_sync(self.manager.request_shutdown)()
            run_sync(self.manager.finish_shutdown)(pollinterval=_POLL_S)

    def kill(self) -> None:
        """Ends it with all that it started. A signal handler may call this."""
        if isinstance(self.manager, ForkedKernelManager):
            if not self.is_crashed:
                self.manager.end()
            if not self.is_crashed:
                return
        kill_descendants(os.getpid())
        if self._pid:  # Where orphans cannot be adopted, a dead kernel's children are still in its group.
            kill_tree(self._pid)

    def close(self) -> None:
        # nbclient leaves tasks behind, which must not wake up among the next job's sockets.
        if tasks := asyncio.all_tasks(loop := ensure_event_loop()):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks))
        if self._starter and self._starter.kc:
            self._starter.kc.stop_channels()
        if self.manager and not isinstance(self.manager, ForkedKernelManager):
            run_sync(self.manager.cleanup_resources)()

    def died(self, place: str, error: RuntimeError) -> None:
        """Both nbclient and jupyter_client raise this for a kernel that is gone, or never answered."""
        message = f"The kernel died {self.where(place)} ({error}). It crashed, exited or ran out of memory."
        with self.scratch.console.open("rb") as console:
            tail = console_tail(console.fileno())
        if "No module named ipykernel_launcher" in tail:
            message, tail = no_ipykernel(self._request["kernel_spec"]["argv"][0]), ""
        self.failure = described("KernelDied", f"{message} {tail}".strip())

    def where(self, place: str) -> str:
        return f"{place} of {os.path.basename(self._request['path'])}"

    def _manager(self, kind: type[AsyncKernelManager]) -> Any:
        name = self._request["kernel_name"]
        options = manager_options(self.scratch, is_native=name == NATIVE)
        return kind(kernel_name=name, **options)

    def _start_cold(self, folder: str) -> None:
        self.manager = self._manager(AsyncKernelManager)
        use_kernel_spec(self.manager, KernelSpec(**self._request["kernel_spec"]))
        try:
            with self.scratch.console.open("ab") as console:
                NotebookClient(cast(Any, {}), km=self.manager).start_new_kernel(
                    cwd=folder, env=self._request["environment"], stdout=console, stderr=console
                )
            self._pid = getattr(self.manager.provisioner, "pid", None) or 0
        except OSError as error:
            message = f"The kernel {self.manager.kernel_name!r} cannot start: {error}. Install it again."
            self.failure = described("KernelDied", message)
