"""The process that drives notebooks, one after another. When it ends, so do all of its kernel's processes."""

import gc
import json
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import psutil

from axiom_nb.actions.notebook.protocol import DriverState, Request
from axiom_nb.model.failures import raised
from axiom_nb.platform import posix
from axiom_nb.platform.processes import adopt_orphans
from axiom_nb.protocol.work import Outcome

if TYPE_CHECKING:
    from axiom_nb.actions.notebook.execution import Execution
    from axiom_nb.actions.notebook.workflows.execution import WaitForNext

# Optional imports that papermill would pay for and not use. jsonschema builds rfc3987_syntax's parsers,
# which JupyterLab installs, for seconds on import; the others are for notebooks in remote storage.
_UNUSED_MODULES = ("rfc3987_syntax", "pyarrow.fs", "boto3", "azure", "gcsfs", "github")
_POLL_S = 0.2
# A driver that a notebook's large outputs have grown past this size exits, and a new one is started.
_MOST_BYTES = 500 * 1024 * 1024


class _Server:
    def __init__(self, caller: int) -> None:
        self._caller = caller
        # Nothing else may write to the pipe that the answers take.
        self._answers = open(os.dup(1), "w")  # noqa: SIM115
        os.dup2(2, 1)
        self._execution: Execution | None = None

    def serve(self) -> NoReturn:
        adopt_orphans()
        threading.Thread(target=self._stop_without_caller, daemon=True).start()
        new_execution = _import_executions()
        gc.freeze()
        signal.signal(signal.SIGTERM, self._stop)
        for line in sys.stdin.buffer:
            request: Request = json.loads(line)
            self._execution = execution = new_execution(request, self._wait_for_next)
            try:
                outcome = execution.run()
            except Exception as error:
                outcome = {"error": raised(error)}
            # From here a request to stop waits, since the job is ending anyway.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self._finish(outcome, is_last=False)
            del line, request, outcome, execution
        os._exit(0)

    def _wait_for_next(self, outcome: Outcome) -> Request | None:
        """Ends the job but keeps its kernel. Returns the run's next job, or None if none has come in time."""
        self._answer(outcome, "waiting")
        request: Request | None = json.loads(sys.stdin.buffer.readline() or b"null")
        return request

    def _stop(self, *_: object) -> NoReturn:
        """Reports a crash. If the worker sent the signal itself, it reads that as a cancellation."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self._finish({"crashed": True}, is_last=True)
        os._exit(0)

    def _finish(self, outcome: Outcome, is_last: bool) -> None:
        execution, self._execution = self._execution, None
        if not execution:
            return
        outcome = execution.finish(outcome)
        if os.getppid() != self._caller:
            shutil.rmtree(execution.scratch.folder, ignore_errors=True)
            os._exit(0)
        is_last = is_last or psutil.Process().memory_info().rss > _MOST_BYTES
        if not is_last:
            execution.close()
            signal.signal(signal.SIGTERM, self._stop)
        self._answer(outcome, "exiting" if is_last else "idle")
        if is_last:
            os._exit(0)

    def _answer(self, outcome: Outcome, state: DriverState) -> None:
        print(json.dumps([outcome, state]), file=self._answers, flush=True)

    def _stop_without_caller(self) -> None:
        while os.getppid() == self._caller:
            time.sleep(_POLL_S)
        posix.signal_main_thread(signal.SIGTERM)


def _import_executions() -> "Callable[[Request, WaitForNext], Execution]":
    unused = [name for name in _UNUSED_MODULES if name not in sys.modules]
    # None in `sys.modules` makes an import fail at once, as if the module were not installed.
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    from axiom_nb.actions.notebook.execution import Execution
    from axiom_nb.actions.notebook.resumable import ResumableExecution
    from axiom_nb.actions.notebook.workflows.execution import WorkflowExecution

    for name in unused:
        del sys.modules[name]

    def new_execution(request: Request, wait_for_next: "WaitForNext") -> Execution:
        if "segment" in request:
            return WorkflowExecution(request, wait_for_next)
        return ResumableExecution(request) if "checkpoints" in request else Execution(request)

    return new_execution


if __name__ == "__main__":
    _Server(int(sys.argv[1])).serve()
