"""Checks what users give about a notebook, for a notebook action or a schedule."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from axiom_nb.actions.notebook.files import kernel_name, notebook_of, read_notebook
from axiom_nb.model import remedies
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import AxiomError, InvalidInput, require_names, require_path, require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.services import origins
from axiom_nb.services.definitions.entries import Names, variables

PathLike = str | os.PathLike[str]
_PROBE = "import importlib.util as u; print('ipykernel', u.find_spec('ipykernel') is not None)"
_PROBE_S = 20


def notebook(
    path: PathLike,
    live: bool,
    kernel: str | None,
    environment: Mapping[str, object] | None,
    preload: Names,
    *,
    python: PathLike | None = None,
    fork: bool = True,
    is_remote: bool = False,
) -> JsonObject:
    """Unused options are left out, so that a definition keeps the digest that it had in format 1."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"A notebook is given by its path, not as {path!r}.")
    if not isinstance(fork, bool):
        raise InvalidInput(f"fork is True or False, not {fork!r}.")
    if python is not None and kernel:
        raise InvalidInput(f"{remedies.KERNEL_OR_PYTHON} since each chooses where the notebook runs.")
    stored = read_notebook(path := require_path(path).absolute())
    content = {
        "path": str(path.resolve()),
        "notebook": None if live else stored,
        "python": sys.executable,
        "kernel": kernel and require_text("kernel", kernel),
        "environment": variables(environment),
        "preload": require_names("preload", preload),
        **({} if python is None else {"interpreter": _interpreter(python)}),
        **({} if fork else {"fork": False}),
    }
    # A Dask worker has kernels and interpreters of its own.
    if not is_remote:
        faults = _kernel_faults(Notebook.read(content), stored)
        origins.warn(f"{path.name} cannot run yet. {fault}" for fault in faults)
    return content


def checkpoint(is_on: object) -> JsonObject:
    if not isinstance(is_on, bool):
        raise InvalidInput(f"checkpoint is True or False, not {is_on!r}.")
    return {"checkpoint": True} if is_on else {}


def warn_of_inputs(settings: Notebook, inputs: JsonObject) -> None:
    """Checks a schedule's inputs against its notebook. An input that cannot be a variable is refused."""
    from axiom_nb.actions.notebook.kernels.launch import NATIVE
    from axiom_nb.actions.notebook.parameters.injection import input_warnings

    found = notebook_of(settings)
    is_python = settings.interpreter or kernel_name(settings, found) == NATIVE
    file = os.path.basename(settings.path)
    origins.warn(input_warnings(found, inputs, "python" if is_python else "unknown", file))


def _interpreter(python: PathLike) -> str:
    if not isinstance(python, str | os.PathLike) or not os.fspath(python):
        raise InvalidInput(
            f"python is the path of an interpreter, such as '.venv/bin/python', not {python!r}."
        )
    path = require_path(python).expanduser()
    if os.sep not in os.fspath(python) and not path.exists():
        path = Path(shutil.which(path) or path)
    # Links are not followed, since a virtual environment's interpreter is one.
    return os.path.abspath(path / "bin" / "python" if path.is_dir() else path)


def _kernel_faults(settings: Notebook, notebook: JsonObject) -> Iterator[str]:
    from axiom_nb.actions.notebook.kernels.launch import kernel_spec, no_ipykernel, require_interpreter

    python = settings.interpreter
    try:
        if not python:
            kernel_spec(kernel_name(settings, notebook), sys.executable, settings.environment)
            return
        require_interpreter(python)
        environment = os.environ | settings.environment
        printed = subprocess.run(
            [python, "-c", _PROBE], env=environment, input=b"", capture_output=True, timeout=_PROBE_S
        ).stdout
    except AxiomError as error:
        yield str(error)
    except (OSError, subprocess.TimeoutExpired):
        yield f"{python} does not start, so {remedies.CORRECT_PYTHON}"
    else:
        if b"ipykernel True" not in printed:
            yield (
                no_ipykernel(python)
                if b"ipykernel False" in printed
                else f"{python} is not a working Python."
            )
