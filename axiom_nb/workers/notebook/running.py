"""Runs one notebook, an action or a trigger, in a process of its own."""

import secrets
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import orjson

from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.failures import described, raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import Job, Outcome
from axiom_nb.workers.notebook.files import read_notebook
from axiom_nb.workers.notebook.launch import Launch, Recipe, Spares
from axiom_nb.workers.notebook.request import Request, Scratch

_POLL_SECONDS = 0.01
# How long a process that was told to stop may take to kill its kernel and save the executed copy.
_GRACE_SECONDS = 3
spares = Spares()


def run_notebook(
    job: Job, content: JsonObject, home: Home, stop: StopFlag, _unused: object = None
) -> Outcome:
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
            "path": str(path),
            "copy": str(copy.absolute()),
            "inputs": job["inputs"],
            "exact": content.get("values") == "exact",
            "job": orjson.dumps({key: value for key, value in job.items() if key != "inputs"}).decode(),
        }
        if job.get("arguments"):
            raise InvalidInput(f"The notebook action {job['name']!r} takes its inputs by name only.")
        recipe = Recipe.of(content, notebook, home)
        spare = spares and spares.take(recipe)
        if spares and spare and not spare.scratch.ready.exists():
            spares.keep_up(recipe)
        if not spare or (outcome := _run(spare, request, stop)).get("declined"):
            outcome = _run(Launch(recipe, request["job"]), request, stop)
        # Only now, so that it takes no time from this job.
        if spares and job["kind"] == "action" and not stop.is_set():
            with suppress(OSError):
                spares.add(recipe)
        return kept | outcome
    except Exception as error:
        return kept | {"error": raised(error)}


def stop_idle_processes() -> None:
    """Ends the processes that wait for notebooks to run."""
    spares.clear()


def start_ahead(content: JsonObject, home: Home) -> None:
    """Whatever is in the way, such as a secret that is not set yet, is for the first job to report."""
    with suppress(AxiomError, OSError):
        recipe = Recipe.of(content, content.get("notebook") or read_notebook(Path(content["path"])), home)
        if not spares.has(recipe):
            spares.add(recipe)


def _run(launch: Launch, request: Request, stop: StopFlag) -> Outcome:
    with closing(launch):
        launch.give(request)
        return _outcome(launch.process, launch.scratch, stop)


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
