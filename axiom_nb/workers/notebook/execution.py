"""One execution of a notebook by papermill. Only the process that runs the notebook imports this."""

import json
import re
import time
from pathlib import Path
from typing import Any

import nbformat
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from axiom_nb.model.failures import described
from axiom_nb.model.logs import Log
from axiom_nb.model.steps import Failure
from axiom_nb.model.work import Outcome
from axiom_nb.workers.notebook.kernel import Kernel
from axiom_nb.workers.notebook.parameters import input_warnings, with_parameters
from axiom_nb.workers.notebook.request import Request, write_whole
from axiom_nb.workers.notebook.statements import INJECTED
from axiom_nb.workers.output import collected_outputs, home_of_job
from axiom_nb.workers.secrets import mask_of

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SAVE_SECONDS = 1


class Execution(NotebookExecutionManager):  # type: ignore[misc]
    """Hears from papermill as each cell starts and ends."""

    nb: Any

    def __init__(self, request: Request, kernel: Kernel) -> None:
        notebook = json.loads(Path(request["copy"]).read_bytes())
        notebook["metadata"]["papermill"] = {"input_path": request["path"], "parameters": {}}
        super().__init__(_as_node(notebook), progress_bar=False, autosave_cell_every=_SAVE_SECONDS)
        self._request, self._kernel, self._home = request, kernel, home_of_job()
        self._log = Log(self._home.limits.log_bytes)
        self._place = "before the first cell"
        self._failure: Failure | None = None
        self._seconds: dict[int, float] = {}
        self._running: tuple[int, float] | None = None
        self._next_save = 0.0
        self._warnings: list[str] = []

    def run(self) -> Outcome:
        kernel, name = self._kernel, self._kernel.manager.kernel_name
        request, job = self._request, json.loads(self._request["job"])
        first_rules, given = job.get("first_rules", False), (self.nb, request["inputs"], kernel.language)
        self.nb = _as_node(
            with_parameters(*given, self._home, exact=request["exact"], first_rules=first_rules)
        )
        if not first_rules and job.get("kind") != "source":
            self._warnings = input_warnings(*given, Path(request["path"]).name)
        self.nb.metadata.papermill.parameters = self._request["inputs"]
        self.nb.metadata.kernelspec = {"name": name, "display_name": name}
        self.notebook_start()
        try:
            if not kernel.failure:
                self._execute()
        except RuntimeError as error:
            kernel.died(self._place, error)
        if failure := kernel.failure or self._failure:
            return {"error": failure}
        return {"output": collected_outputs(self.nb, self._home)}

    def record(self) -> Outcome:
        """Saves the executed copy as it stands, and gives the timings and the log."""
        self._end_timing()
        self._write()
        return {"cells": list(self._seconds.items()), "log": self._log.text()} | (
            {"warnings": self._warnings} if self._warnings else {}
        )

    def _execute(self) -> None:
        client = PapermillNotebookClient(
            self,
            km=self._kernel.manager,
            stdout_file=self._log,
            stderr_file=self._log,
            # A busy machine can take far longer than the default to pass on a cell's output.
            iopub_timeout=120,
            shell_timeout_interval=1,
        )
        client.kc = self._kernel.client
        client.execute(cleanup_kc=False)
        self._kernel.shut_down()
        self.notebook_complete()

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
        message = f"{exception.evalue.strip()} ({self._kernel.where(self._place)})".strip()
        self._failure = described(exception.ename, message, traceback)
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
