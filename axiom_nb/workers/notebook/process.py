"""The process that runs one notebook. However it ends, it takes the kernel's process tree with it."""

import os
import select
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import orjson
import psutil

from axiom_nb.model.failures import raised
from axiom_nb.model.work import JOB_VARIABLE, Outcome
from axiom_nb.workers.notebook.request import LENT, Plan, Request, Scratch, write_whole
from axiom_nb.workers.processes import adopt_orphans, kill_descendants, kill_tree

# Optional imports that papermill would pay for and not use. jsonschema builds rfc3987_syntax's parsers,
# which JupyterLab installs, for seconds on import; the others are for notebooks in remote storage.
_UNUSED_MODULES = ("rfc3987_syntax", "pyarrow.fs", "boto3", "azure", "gcsfs", "github")
_POLL_SECONDS, _KERNEL_CHECK_SECONDS = 0.2, 5


def main(scratch: Scratch) -> NoReturn:
    plan: Plan = orjson.loads(scratch.plan.read_bytes())
    adopt_orphans()
    unused = [name for name in _UNUSED_MODULES if name not in sys.modules]
    # None in `sys.modules` makes an import fail at once, as if the module were not installed.
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    from axiom_nb.workers.notebook.execution import Execution
    from axiom_nb.workers.notebook.kernel import Kernel

    for name in unused:
        del sys.modules[name]
    execution: Execution | None = None

    def finish(outcome: Outcome) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        kill_descendants(os.getpid())
        with suppress(FileNotFoundError):
            # Where orphans cannot be adopted, a dead kernel's children are still in its group.
            kill_tree(int(scratch.kernel_pid.read_text()))
        try:
            write_whole(scratch.outcome, orjson.dumps(outcome | execution.record() if execution else outcome))
        finally:
            if (is_lent := scratch.borrower()) or os.getppid() != plan["caller"]:
                shutil.rmtree(scratch.folder, ignore_errors=True)
                os._exit(LENT if is_lent else 0)
        os._exit(0)

    # The worker knows whether it sent the signal itself; from anyone else, it is a crash.
    signal.signal(signal.SIGTERM, lambda *_: finish({"crashed": True}))
    threading.Thread(target=_stop_without, args=(plan["caller"], scratch), daemon=True).start()
    try:
        kernel, is_ahead = Kernel(plan, scratch), JOB_VARIABLE not in os.environ
        if is_ahead and not kernel.is_python:  # No other can be told of its job once it runs.
            finish({"declined": True})
        kernel.start()
        if is_ahead and not kernel.failure:
            scratch.ready.touch()
        while not select.select([sys.stdin], [], [], _KERNEL_CHECK_SECONDS)[0]:
            if is_ahead and not kernel.is_well:
                finish({"declined": True})
        if not scratch.request.exists():  # The worker has gone, and its end of the pipe with it.
            signal.pause()
        request: Request = orjson.loads(scratch.request.read_bytes())
        if is_ahead:
            kernel.catch_up(request["job"])
            if kernel.failure:  # The cause may have passed, so a new one gets to try.
                finish({"declined": True})
        execution = Execution(request, kernel)
        outcome = execution.run()
    except Exception as error:
        outcome = {"error": raised(error)}
    finish(outcome)


def _stop_without(caller: int, scratch: Scratch) -> None:
    while psutil.pid_exists(borrower) if (borrower := scratch.borrower()) else os.getppid() == caller:
        time.sleep(_POLL_SECONDS)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    main(Scratch(Path(sys.argv[1])))
