"""One execution of a notebook by papermill. Only the driver imports this."""

import asyncio
import re
import time
from pathlib import Path
from typing import Any

import nbformat
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import CellExecutionError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from axiom_nb import secrets
from axiom_nb.actions.notebook.cell_warnings import CellWarnings
from axiom_nb.actions.notebook.executed_copy import ExecutedCopy
from axiom_nb.actions.notebook.kernels.kernel import Kernel
from axiom_nb.actions.notebook.kernels.launch import CLOUDPICKLE_VARIABLE
from axiom_nb.actions.notebook.kernels.library_service import LibraryService
from axiom_nb.actions.notebook.numbering import Numbering, number_of
from axiom_nb.actions.notebook.parameters.injection import with_parameters
from axiom_nb.actions.notebook.protocol import Request, Scratch
from axiom_nb.actions.output import collected_outputs
from axiom_nb.model.data.markers import is_converted, json_form
from axiom_nb.model.failures import described, raised
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.logs import Log
from axiom_nb.model.steps import Failure
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.values import UnreadableValue, blocked_by, conversion_warning

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class _Client(PapermillNotebookClient):  # type: ignore[misc]
    """Leaves it to the execution which cells run, and which of the kernel's messages are not outputs."""

    def papermill_execute_cells(self) -> None:
        self.nb_man.run_cells()

    def process_message(self, message: JsonObject, *arguments: Any) -> Any:
        return None if self.nb_man.handle(message) else super().process_message(message, *arguments)


class Execution(NotebookExecutionManager):  # type: ignore[misc]
    """Runs the cells in order, and keeps papermill's record of each in the executed copy."""

    nb: Any

    def __init__(self, request: Request) -> None:
        super().__init__(None, progress_bar=False, autosave_cell_every=0)
        self.scratch = Scratch(Path(request["scratch"]))
        self._request, self._kernel = request, Kernel(request)
        self._home = Home(
            Path(request["home"]), Limits(**request["limits"]), key_file=Path(request["key_file"])
        )
        self._log = Log(self._home.limits.log_bytes)
        self._warnings, self._numbering = CellWarnings(request, self._kernel, self._log), Numbering()
        self._place = "before the first cell"
        self._failure: Failure | None = None
        self._error_classes: list[str] = []
        self._seconds: dict[int, float] = {}
        # The cell that is running, its number, and when it began.
        self._running: tuple[Any, int, float] | None = None
        self._copy = ExecutedCopy(request, self._home, self._log)
        self._service: LibraryService | None = None
        self._client: Any = None
        # The index of the first cell to run, and whether a cell has ended the notebook with `sys.exit(0)`.
        self._first, self._has_exited = 0, False
        # Set if the job ends for another reason than an error in a cell or the end of the notebook.
        self._outcome: Outcome | None = None
        self._timeout: asyncio.TimerHandle | None = None

    def run(self) -> Outcome:
        # A secret that is replaced while the notebook runs stays masked.
        secrets.mask_of(self._home)
        if CLOUDPICKLE_VARIABLE in self._request["environment"]:
            self._service = LibraryService(self.scratch)
        self._kernel.start()
        self._prepare()
        try:
            if not self._kernel.failure:
                self._execute()
        except RuntimeError as error:
            self._kernel.died(self._place, error)
        if self._outcome is not None:
            return self._outcome
        if self._kernel.is_crashed:
            return {"crashed": True}
        if failure := self._kernel.failure:
            return {"error": failure}
        if self._failure:
            return {"error": self._failure, "error_classes": self._error_classes}
        return self._outputs()

    def _outputs(self) -> Outcome:
        outputs, change = collected_outputs(self.nb, self.scratch.outputs, self._home, self._request["exact"])
        converted = _conversion(self._request["job"], change)
        return {"output": outputs, "converted": converted} if converted else {"output": outputs}

    def finish(self, outcome: Outcome) -> Outcome:
        """Kills what is left, saves the executed copy as it stands, and adds the timings and the log."""
        self._kernel.kill()
        return self._report(outcome)

    def _report(self, outcome: Outcome) -> Outcome:
        if self._running:
            self._running[0].metadata.papermill["status"] = _status_of_cut_off_cell(outcome)
        self._end_timing()
        try:
            self._copy.save()
        except OSError as error:
            outcome = outcome if "output" not in outcome else {"error": raised(error)}
        outcome |= {"cells": list(self._seconds.items()), "log": self._log.text()}
        if found := self._warnings.found:
            outcome["warnings"] = [secrets.mask_of(self._home).text(text) for text in found]
        return outcome

    def close(self) -> None:
        """Leaves nothing behind for the driver's next job."""
        self._copy.close()
        self._end_timing()
        if self._service:
            self._service.close()
        self._kernel.close()
        if self._request["job"].get("remote"):
            secrets.forget(self._home.folder)

    def _prepare(self) -> None:
        request, spec = self._request, self._request["kernel_spec"]
        inputs, first_rules = request["job"]["inputs"], request["job"].get("first_rules", False)
        notebook = with_parameters(
            request["notebook"],
            inputs,
            spec["language"],
            self._home,
            exact=request["exact"],
            first_rules=first_rules,
        )
        kernel = {"name": request["kernel_name"], **{key: spec[key] for key in ("display_name", "language")}}
        ours = {
            "kernelspec": kernel,
            "papermill": {"input_path": request["path"], "parameters": json_form(inputs)},
        }
        self.nb = nbformat.from_dict(notebook | {"metadata": notebook["metadata"] | ours})  # type: ignore[no-untyped-call]
        self._copy.notebook = self.nb
        self._warnings.check_inputs()
        self.notebook_start()

    def _execute(self) -> None:
        self._client = client = _Client(
            self,
            km=self._kernel.manager,
            stdout_file=self._log,
            stderr_file=self._warnings,
            # A busy machine can take far longer than the default to pass on a cell's output.
            iopub_timeout=120,
            shell_timeout_interval=1,
        )
        self._kernel.connect(client)
        if not self._kernel.failure:
            self._before_cells()
        if not self._kernel.failure:
            client.execute(cleanup_kc=False)
            self._kernel.shut_down()
            self.notebook_complete()

    def _before_cells(self) -> None:
        """Called once the kernel is ready."""

    def _after_cell(self, cell: Any) -> None:
        """Called for each cell that has succeeded."""

    def handle(self, message: JsonObject) -> bool:
        """Returns whether a message from the kernel was meant for this execution, and is no output."""
        return False

    def run_cells(self) -> None:
        for index, cell in enumerate(self.nb.cells[self._first :], self._first):
            if self._has_exited or self._kernel.failure:
                return
            self.cell_start(cell, index)
            try:
                self._client.execute_cell(cell, index)
            except CellExecutionError as error:
                self.cell_exception(cell, index, error)
            self.cell_complete(cell, index)
            if self._failure:
                return
            self._after_cell(cell)

    def _cut_off(self, outcome: Outcome) -> None:
        """Ends the job in the middle of a cell. nbclient takes the cancellation for the kernel's death."""
        self._outcome = outcome
        self._client.task_poll_for_reply.cancel()

    def _begin_timing(self, cell: Any, number: int) -> None:
        self._running, self._copy.cell = (cell, number, time.perf_counter()), number
        if timeout_us := self._request["cell_timeout_us"]:
            seconds = timeout_us / SECOND_US
            message = f"The cell timed out after {seconds:g} s ({self._kernel.where(self._place)})."
            outcome = Outcome(error=described("StepTimeout", message))
            self._timeout = ensure_event_loop().call_later(seconds, self._cut_off, outcome)

    def cell_start(self, cell: Any, cell_index: int, **options: Any) -> None:
        if not (number := number_of(cell)):
            self._place = "in the parameters"
        elif cell.cell_type == "code" and cell.source.strip():
            self._place = f"in cell {number}"
        self._warnings.cell_start(cell, self._place)
        if number and cell.cell_type == "code" and cell.source.strip():
            self._begin_timing(cell, number)
        super().cell_start(cell, cell_index, **options)

    def cell_exception(self, cell: Any, cell_index: int, exception: Any) -> None:
        self._numbering.apply(cell)
        # As under plain papermill, `sys.exit(0)` ends a notebook early and well.
        if exception.ename == "SystemExit" and exception.evalue in ("", "0", "None"):
            self._has_exited = True
            return
        if exception.ename == UnreadableValue.__name__ and "_restored(" in cell.source:
            self._outcome = {"blocked": blocked_by(UnreadableValue(exception.evalue))}
        shown = [output.traceback for output in cell.outputs if output.output_type == "error"]
        traceback = _COLOUR.sub("", "\n".join(shown[-1] if shown else []))
        message = f"{exception.evalue.strip()} ({self._kernel.where(self._place)})".strip()
        self._failure = described(exception.ename, message, traceback)
        self._error_classes = self._kernel.error_classes(exception.ename)
        super().cell_exception(cell, cell_index)

    def cell_complete(self, cell: Any, cell_index: int, **options: Any) -> None:
        self._end_timing()
        self._numbering.apply(cell)
        self._warnings.cell_complete(has_failed=bool(self._failure))
        super().cell_complete(cell, cell_index, **options)

    def save(self, **options: Any) -> None:
        """Papermill would save twice for each cell, which makes a long notebook's cost quadratic."""
        self._copy.changed()

    def autosave_cell(self) -> None:
        """Papermill calls this for each message from the kernel."""
        self._copy.changed()

    def _end_timing(self) -> None:
        if self._timeout:
            self._timeout.cancel()
        if self._running:
            cell, number, began = self._running
            self._seconds[number], self._running = time.perf_counter() - began, None
            cell.metadata.papermill["duration"] = self._seconds[number]


def _status_of_cut_off_cell(outcome: Outcome) -> str:
    return "waiting" if "output" in outcome else "interrupted" if outcome.get("crashed") else "failed"


def _conversion(job: Job, of_output: str | None) -> str | None:
    """The warning for the first value that the mode "json" has changed."""
    changes = [("input", v["change"]) for v in job["inputs"].values() if is_converted(v) and "change" in v]
    changes += [("output", of_output)] if of_output else []
    if not changes or job.get("first_rules"):
        return None
    return conversion_warning(f"In the {job['kind']} {job['name']!r}, the {changes[0][0]}", changes[0][1])
