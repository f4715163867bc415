"""Runs one notebook: finds it a driver, and a parent to fork its kernel from."""

import os
import secrets
import shutil
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

import orjson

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
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.failures import raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE, Job, Outcome
from axiom_nb.secrets.storage import KEY_VARIABLE, key_file, mask_of
from axiom_nb.values import MARKER


def run_notebook(job: Job, content: JsonObject, home: Home, stop: StopFlag) -> Outcome:
    """Never raises, and returns only when every process that the notebook started has been killed."""
    kept: Outcome = {}
    try:
        path, notebook = Path(content["path"]), notebook_of(content)
        if not path.parent.is_dir():
            raise InvalidInput(f"{path.name} runs in {path.parent}, which is gone. Define it again.")
        home.notebooks.mkdir(parents=True, exist_ok=True)
        copy = home.notebooks / f"{job['id']}-{secrets.token_hex(6)}.ipynb"
        copy.write_bytes(orjson.dumps(mask_of(home).notebook(notebook)))
        kept["notebook"] = str(copy.relative_to(home.folder))
        if job.get("arguments"):
            raise InvalidInput(f"The notebook action {job['name']!r} takes its inputs by name only.")
        launch = launch_of(content, notebook, home)
        with ExitStack() as stack:
            # A new driver and a new parent start side by side.
            driver = stack.enter_context(drivers.lease(None, Driver))
            stack.callback(shutil.rmtree, (scratch := Scratch()).folder, ignore_errors=True)
            request = _request(job, content, notebook, launch, home, scratch, copy)
            if key := _parent_key(job, content, notebook, launch):
                _choose_parent(request, key, home, stop, stack)
            outcome: Outcome = {"error": stopped()} if stop.is_set() else driver.run(request, stop)
        if launch.warnings:
            outcome["warnings"] = [*launch.warnings, *outcome.get("warnings", ())]
        return kept | outcome
    except Exception as error:
        return kept | {"error": raised(error)}


def warm_up(content: JsonObject, home: Home) -> None:
    """Whatever is in the way, such as a secret that is not set yet, is for the first job to report."""
    with suppress(AxiomError, OSError):
        notebook = notebook_of(content)
        if key := _parent_key(None, content, notebook, launch_of(content, notebook, home)):
            with lease_parent(key, home.folder, content["path"]), drivers.lease(None, Driver):
                pass


def stop_idle_processes() -> None:
    """Ends the processes that wait for notebooks to run."""
    parents.close_idle()
    drivers.close_idle()


def _request(
    job: Job,
    content: JsonObject,
    notebook: JsonObject,
    launch: Launch,
    home: Home,
    scratch: Scratch,
    copy: Path,
) -> Request:
    exact = content.get("values") == "exact" and not job.get("first_rules")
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
        "path": content["path"],
        "notebook": notebook,
        "copy": str(copy.absolute()),
        "exact": exact,
        "kernel_name": launch.name,
        "kernel_spec": launch.spec,
        # As in JupyterLab, the kernel is told which notebook it runs.
        "environment": launch.environment | {"JPY_SESSION_NAME": content["path"]} | ours,
        "parent": None,
        "preload": imports.preloads(notebook, content.get("preload") or []) if launch.is_python else [],
    }


def _parent_key(
    job: Job | None, content: JsonObject, notebook: JsonObject, launch: Launch
) -> ParentKey | None:
    if not CAN_FORK or content.get("fork") is False or not (command := launch.python_command):
        return None
    preload = imports.preloads(notebook, content.get("preload") or [])
    ahead = imports.imports_ahead(notebook)
    # The parameters import it, for an annotation or a value that is not JSON.
    if content.get("values") == "exact" or (job and MARKER.encode() in orjson.dumps(job["inputs"])):
        ahead = list(dict.fromkeys(["axiom_nb", *ahead]))
    folder, environment = os.path.dirname(content["path"]), launch.public_environment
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
