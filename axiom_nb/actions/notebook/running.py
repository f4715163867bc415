"""Runs one notebook: finds it a driver, and a parent to fork its kernel from."""

import os
import secrets
from collections.abc import Hashable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

import orjson

from axiom_nb.actions.notebook import kept_kernels
from axiom_nb.actions.notebook.checkpoints import FIXED_HASH_SEED, Checkpoints
from axiom_nb.actions.notebook.drivers import Driver, drivers
from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.actions.notebook.kernels import imports
from axiom_nb.actions.notebook.kernels.launch import Launch, launch_of
from axiom_nb.actions.notebook.kernels.parents import (
    CAN_FORK,
    ParentKey,
    depends_on_folder,
    lease_parent,
    parents,
)
from axiom_nb.actions.notebook.protocol import Request, Scratch
from axiom_nb.actions.output import LIMITS_VARIABLE, OUTPUT_VARIABLE, VALUES_VARIABLE
from axiom_nb.model.contents import Notebook
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.failures import raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import SEGMENT_KEY, CellCall, Segment
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE, Job, Outcome
from axiom_nb.secrets.storage import KEY_VARIABLE, key_file, mask_of
from axiom_nb.values import MARKER, decode


def run_notebook(
    job: Job, settings: Notebook, home: Home, stop: StopFlag, segment: Segment | None = None
) -> Outcome:
    """Never raises. On return every process of the notebook has been killed, unless its kernel is kept."""
    traces: Outcome = {}
    try:
        path, notebook = Path(settings.path), notebook_of(settings)
        if not path.parent.is_dir():
            raise InvalidInput(f"{path.name} runs in {path.parent}, which is gone. Define it again.")
        copy = _executed_copy(job, settings, notebook, home)
        traces["notebook"] = str(copy.relative_to(home.folder))
        if job.get("arguments"):
            raise InvalidInput(f"The notebook action {job['name']!r} takes its inputs by name only.")
        launch = _launch(settings, notebook, home)
        with ExitStack() as stack:
            kept = segment and kept_kernels.take((home.folder, job["run_id"]), _brought(job, segment))
            # A new driver and a new parent start side by side.
            lease = kept or kept_kernels.new_lease()
            stack.callback(lease.close)
            request = _request(job, settings, notebook, launch, home, lease.scratch, copy)
            if not kept and (key := _parent_key(job, settings, notebook, launch)):
                _choose_parent(request, key, home, stop, lease.resources)
            if settings.checkpoint and launch.is_python:
                request["checkpoints"] = list_name(job, settings)
                request["environment"] |= checkpoints_of(job, settings, home).environment
                request |= {"segment": segment} if segment else {}
            outcome: Outcome = {"error": stopped()} if stop.is_set() else lease.driver.run(request, stop)
            if segment and lease.driver.state == "waiting" and not stop.is_set():
                lease.awaited = _awaited(job, segment, outcome["output"][SEGMENT_KEY]["call"])
                kept_kernels.keep((home.folder, job["run_id"]), lease)
                stack.pop_all()
        if launch.warnings:
            outcome["warnings"] = [*launch.warnings, *outcome.get("warnings", ())]
        return traces | outcome
    except Exception as error:
        return traces | {"error": raised(error)}


def list_name(job: Job, settings: Notebook) -> str:
    """Which of its run's lists of checkpoints a job uses. A retry with the same inputs uses the same one."""
    return "" if settings.of_workflow else job["idempotency_key"].rpartition(":")[2]


def checkpoints_of(job: Job, settings: Notebook, home: Home) -> Checkpoints:
    return Checkpoints(home, job["run_id"], list_name(job, settings))


def notebook_of_segment(segment: Segment, home: Home) -> JsonObject:
    """A workflow's run keeps the notebook that it began with, so each segment names the stored copy."""
    notebook: JsonObject = orjson.loads(decode(segment["notebook"], home).path.read_bytes())
    return notebook


def shared_copy(home: Home, run_id: str, checkpoints: str) -> Path:
    """The executed copy that goes with that list of checkpoints. Its name has the form that pruning knows."""
    name = digest([run_id, checkpoints])
    return home.notebooks / f"{int(name[:12], 16)}-{name[12:24]}.ipynb"


def warm_up(settings: Notebook, home: Home) -> None:
    """Whatever is in the way, such as a secret that is not set yet, is for the first job to report."""
    with suppress(AxiomError, OSError):
        notebook = notebook_of(settings)
        if key := _parent_key(None, settings, notebook, _launch(settings, notebook, home)):
            with lease_parent(key, home.folder, settings.path), drivers.lease(None, Driver):
                pass


def stop_idle_processes() -> None:
    """Ends the processes that wait for notebooks to run."""
    kept_kernels.end_all()
    parents.close_idle()
    drivers.close_idle()


def _executed_copy(job: Job, settings: Notebook, notebook: JsonObject, home: Home) -> Path:
    """Each attempt has its own, except that attempts which go on from one another's cells share one."""
    copy = home.notebooks / f"{job['id']}-{secrets.token_hex(6)}.ipynb"
    if settings.checkpoint:
        copy = shared_copy(home, job["run_id"], list_name(job, settings))
    home.notebooks.mkdir(parents=True, exist_ok=True)
    if not copy.exists():
        copy.write_bytes(orjson.dumps(mask_of(home).notebook(notebook)))
    return copy


def _launch(settings: Notebook, notebook: JsonObject, home: Home) -> Launch:
    if settings.checkpoint:  # Sets then keep their order from one kernel to the next.
        settings = settings.changed(environment=FIXED_HASH_SEED | settings.environment)
    return launch_of(settings, notebook, home)


def _awaited(job: Job, segment: Segment, call: CellCall) -> Hashable:
    return job["revision"], segment["notebook"]["digest"], call["cell"], call["name"]


def _brought(job: Job, segment: Segment) -> Hashable:
    name = segment["result"]["name"] if "result" in segment else None
    return job["revision"], segment["notebook"]["digest"], segment["cell"], name


def _request(
    job: Job,
    settings: Notebook,
    notebook: JsonObject,
    launch: Launch,
    home: Home,
    scratch: Scratch,
    copy: Path,
) -> Request:
    exact = settings.values == "exact" and not job.get("first_rules")
    ours = {
        KEY_VARIABLE: str(key_file(home)),
        HOME_VARIABLE: str(home.folder.absolute()),
        LIMITS_VARIABLE: orjson.dumps(home.limits).decode(),
        JOB_VARIABLE: orjson.dumps({key: value for key, value in job.items() if key != "inputs"}).decode(),
        OUTPUT_VARIABLE: str(scratch.outputs),
        VALUES_VARIABLE: "exact" if exact else "json",
    }
    return {
        "job": job,
        "home": ours[HOME_VARIABLE],
        "limits": asdict(home.limits),
        "key_file": ours[KEY_VARIABLE],
        "scratch": str(scratch.folder),
        "path": settings.path,
        "notebook": notebook,
        "copy": str(copy.absolute()),
        "exact": exact,
        "kernel_name": launch.name,
        "kernel_spec": launch.spec,
        # As in JupyterLab, the kernel is told which notebook it runs.
        "environment": launch.environment | {"JPY_SESSION_NAME": settings.path} | ours,
        "parent": None,
        "cell_timeout_us": settings.cell_timeout_us,
        "cell_attempts": settings.attempts,
        "preload": imports.preloads(notebook, settings.preload) if launch.is_python else [],
    }


def _parent_key(
    job: Job | None, settings: Notebook, notebook: JsonObject, launch: Launch
) -> ParentKey | None:
    if not CAN_FORK or not settings.fork or not (command := launch.python_command):
        return None
    preload = imports.preloads(notebook, settings.preload)
    ahead = imports.imports_ahead(notebook)
    # Checkpoints import it, and so do parameters that have an annotation or a value that is not JSON.
    has_markers = job and MARKER.encode() in orjson.dumps(job["inputs"])
    if settings.values == "exact" or settings.checkpoint or has_markers:
        ahead = list(dict.fromkeys(["axiom_nb", *ahead]))
    if settings.checkpoint:
        ahead = [ahead[0], imports.CHECKPOINTS, *ahead[1:]]
    folder, environment = os.path.dirname(settings.path), launch.public_environment
    # An untested library may look at its folder as it is imported. On Dask that is always empty.
    is_untested = any(name.partition(".")[0] not in imports.FORK_SAFE for name in preload)
    is_bound = (is_untested and not (job and job.get("remote"))) or depends_on_folder(folder, environment)
    return ParentKey(command, environment, preload, ahead, folder if is_bound else None)


def _choose_parent(request: Request, key: ParentKey, home: Home, stop: StopFlag, stack: ExitStack) -> None:
    # Whatever keeps a parent from starting is reported by the kernel that then starts cold.
    with suppress(OSError):
        parent = stack.enter_context(lease_parent(key, home.folder, request["path"]))
        parent.wait(stop)
        folder = os.path.dirname(request["path"])
        if parent.facts and parent.suits(folder, key.environment, request["environment"]):
            request["parent"] = str(parent.socket)
            request["preload"] = [name for name in request["preload"] if name not in parent.facts["imported"]]
