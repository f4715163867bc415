"""Runs one notebook, an action or a trigger, in a process of its own."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import orjson

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import described, raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import HOME_VARIABLE, JOB_VARIABLE, Job, Outcome
from axiom_nb.workers.notebook_file import read_notebook
from axiom_nb.workers.notebook_request import Request, Scratch
from axiom_nb.workers.output import LIMITS_VARIABLE, OUTPUT_VARIABLE
from axiom_nb.workers.secrets import KEY_VARIABLE, key_file, resolved

__all__ = ["read_notebook", "run_notebook"]

_POLL_SECONDS = 0.05
# How long a process that was told to stop may take to kill its kernel and save the executed copy.
_GRACE_SECONDS = 3


def run_notebook(job: Job, content: JsonObject, home: Home, stop: StopFlag) -> Outcome:
    """Never raises, and returns only when every process that the notebook started has been killed."""
    kept: Outcome = {}
    try:
        path = Path(content["path"])
        notebook = content.get("notebook") or read_notebook(path)
        if not path.parent.is_dir():
            raise InvalidInput(f"{path.name} runs in {path.parent}, which is gone. Define it again.")
        home.notebooks.mkdir(parents=True, exist_ok=True)
        copy = home.notebooks / f"{job['id']}-{secrets.token_hex(6)}.ipynb"
        copy.write_bytes(orjson.dumps(notebook))
        kept["notebook"] = str(copy.relative_to(home.folder))
        request: Request = {
            "caller": os.getpid(),
            "path": str(path),
            "copy": str(copy.absolute()),
            "inputs": job["inputs"],
            "kernel": content.get("kernel"),
            "preload": content.get("preload") or [],
        }
        if job.get("arguments"):
            raise InvalidInput(f"The notebook action {job['name']!r} takes its inputs by name only.")
        with tempfile.TemporaryDirectory(prefix="axiom-", ignore_cleanup_errors=True) as folder:
            scratch = Scratch(Path(folder))
            scratch.request.write_bytes(orjson.dumps(request))
            scratch.outputs.touch()
            return kept | _outcome(_start(job, content, home, scratch), scratch, stop)
    except Exception as error:
        return kept | {"error": raised(error)}


def _start(job: Job, content: JsonObject, home: Home, scratch: Scratch) -> subprocess.Popen[bytes]:
    python = content.get("python")
    python = python if python and os.path.exists(python) else sys.executable
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([os.path.dirname(python), *os.get_exec_path()]),
        # As in JupyterLab, the kernel is told which notebook it runs.
        "JPY_SESSION_NAME": content["path"],
        **resolved(home, content.get("environment")),
        KEY_VARIABLE: str(key_file(home)),
        HOME_VARIABLE: str(home.folder.absolute()),
        JOB_VARIABLE: orjson.dumps({key: value for key, value in job.items() if key != "inputs"}).decode(),
        LIMITS_VARIABLE: orjson.dumps(home.limits).decode(),
        OUTPUT_VARIABLE: str(scratch.outputs),
    }
    with scratch.console.open("wb") as console:
        return subprocess.Popen(
            [python, "-m", "axiom_nb.workers.notebook_process", scratch.folder],
            cwd=scratch.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            # Interrupting the calling kernel signals its whole process group.
            start_new_session=True,
        )


def _outcome(process: subprocess.Popen[bytes], scratch: Scratch, stop: StopFlag) -> Outcome:
    from axiom_nb.workers.processes import kill_tree

    try:
        while process.poll() is None and not stop.wait(_POLL_SECONDS):
            pass
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        if process.returncode is None:
            kill_tree(process.pid)
            process.wait()
    if scratch.outcome.exists():
        outcome: Outcome = orjson.loads(scratch.outcome.read_bytes())
    elif process.returncode > 0:
        message = f"The process that runs notebooks could not do its work. {scratch.last_words()}"
        outcome = {"error": described("NotebookProcessError", message)}
    else:
        outcome = {"crashed": True}
    if process.returncode and scratch.kernel_pid.exists():
        kill_tree(int(scratch.kernel_pid.read_text()))
    if stop.is_set() and outcome.pop("crashed", False):
        outcome["error"] = stopped()
    return outcome
