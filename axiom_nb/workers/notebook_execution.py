"""One execution of a notebook by papermill. Only the process that runs the notebook imports this."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from axiom_nb.model.errors import NotFound
from axiom_nb.model.failures import described
from axiom_nb.model.logs import Log
from axiom_nb.model.steps import Failure
from axiom_nb.model.work import Outcome
from axiom_nb.workers.notebook_parameters import INJECTED, with_parameters
from axiom_nb.workers.notebook_request import Request, Scratch, write_whole
from axiom_nb.workers.output import collected_outputs, home_of_job
from axiom_nb.workers.secrets import mask_of

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SAVE_SECONDS = 1
# A Unix socket's path holds about 100 bytes.
_LONGEST_SOCKET_FOLDER = 80


class Execution(NotebookExecutionManager):  # type: ignore[misc]
    """Hears from papermill as each cell starts and ends."""

    nb: Any

    def __init__(self, request: Request, scratch: Scratch) -> None:
        notebook = json.loads(Path(request["copy"]).read_bytes())
        notebook["metadata"]["papermill"] = {"input_path": request["path"], "parameters": {}}
        super().__init__(_as_node(notebook), progress_bar=False, autosave_cell_every=_SAVE_SECONDS)
        self._request, self._scratch, self._home = request, scratch, home_of_job()
        self._log = Log(self._home.limits.log_bytes)
        self._place = "before the first cell"
        self._failure: Failure | None = None
        self._seconds: dict[int, float] = {}
        self._running: tuple[int, float] | None = None
        self._next_save = 0.0

    def run(self) -> Outcome:
        kernel = _kernel(self._request["kernel"] or self._own_kernel(), self._scratch)
        language = kernel.kernel_spec.language
        self.nb = _as_node(with_parameters(self.nb, self._request["inputs"], language, self._home))
        self.nb.metadata.papermill.parameters = self._request["inputs"]
        self.nb.metadata.kernelspec = {"name": kernel.kernel_name, "display_name": kernel.kernel_name}
        self.notebook_start()
        try:
            self._execute(kernel, self._request["preload"] if language.lower() == "python" else [])
        except RuntimeError as error:
            # Both nbclient and jupyter_client report a kernel that is gone, or never answered, this way.
            message = f"The kernel died {self._where()} ({error}). It crashed, exited or ran out of memory."
            self._failure = described("KernelDied", f"{message} {self._scratch.last_words()}".strip())
        if self._failure:
            return {"error": self._failure}
        return {"output": collected_outputs(self.nb, self._home)}

    def record(self) -> Outcome:
        """Saves the executed copy as it stands, and gives the timings and the log."""
        self._end_timing()
        self._write()
        return {"cells": list(self._seconds.items()), "log": self._log.text()}

    def _execute(self, kernel: Any, preload: list[str]) -> None:
        client = PapermillNotebookClient(
            self,
            km=kernel,
            stdout_file=self._log,
            stderr_file=self._log,
            # A busy machine can take far longer than the default to pass on a cell's output.
            iopub_timeout=120,
            shell_timeout_interval=1,
        )
        try:
            client.start_new_kernel(cwd=os.path.dirname(self._request["path"]))
        except OSError as error:
            message = f"The kernel {kernel.kernel_name!r} cannot start: {error}. Install it again."
            self._failure = described("KernelDied", message)
            return
        if pid := getattr(kernel.provisioner, "pid", None):
            write_whole(self._scratch.kernel_pid, str(pid).encode())
        client.start_new_kernel_client()
        for module in preload:
            self._place = f"while preloading {module!r}, before the first cell"
            reply = client.wait_for_reply(client.kc.execute(f"__import__({module!r})", silent=True))[
                "content"
            ]
            if reply["status"] == "error":
                self._failure = described(reply["ename"], f"{reply['evalue']} ({self._where()})")
                return
        client.execute(cleanup_kc=True)
        self.notebook_complete()

    def _own_kernel(self) -> str:
        return str(self.nb.metadata.get("kernelspec", {}).get("name", NATIVE_KERNEL_NAME))

    def _where(self) -> str:
        return f"{self._place} of {os.path.basename(self._request['path'])}"

    def cell_start(self, cell: Any, cell_index: int, **options: Any) -> None:
        if INJECTED in cell.metadata.tags:
            self._place = "in the parameters"
        elif cell.cell_type == "code" and cell.source.strip():
            # Numbered as in the user's notebook, which has no injected cell.
            number = int(cell.id.removeprefix("cell-"))
            self._place, self._running = f"in cell {number}", (number, time.perf_counter())
        super().cell_start(cell, cell_index, **options)

    def cell_exception(self, cell: Any, cell_index: int, exception: Any) -> None:
        # As under plain papermill, `sys.exit(0)` ends a notebook early and well.
        if exception.ename == "SystemExit" and exception.evalue in ("", "0", "None"):
            return
        shown = [output.traceback for output in cell.outputs if output.output_type == "error"]
        traceback = _COLOUR.sub("", "\n".join(shown[-1] if shown else []))
        self._failure = described(
            exception.ename, f"{exception.evalue.strip()} ({self._where()})".strip(), traceback
        )
        super().cell_exception(cell, cell_index)

    def cell_complete(self, cell: Any, cell_index: int, **options: Any) -> None:
        self._end_timing()
        super().cell_complete(cell, cell_index, **options)

    def _end_timing(self) -> None:
        if self._running:
            number, began = self._running
            self._seconds[number], self._running = time.perf_counter() - began, None

    def save(self, **options: Any) -> None:
        """Papermill saves twice for each cell; saving now and then keeps a long notebook's cost linear."""
        if (began := time.monotonic()) >= self._next_save:
            self._write()
            self._next_save = began + max(_SAVE_SECONDS, 10 * (time.monotonic() - began))

    def _write(self) -> None:
        write_whole(Path(self._request["copy"]), json.dumps(mask_of(self._home).notebook(self.nb)).encode())


def _as_node(notebook: Any) -> Any:
    return nbformat.from_dict(notebook)  # type: ignore[no-untyped-call]


def _kernel(name: str, scratch: Scratch) -> Any:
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
