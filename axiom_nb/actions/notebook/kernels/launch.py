"""Works out which kernel a notebook runs on, and with which variables."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import Template

from axiom_nb.actions.notebook.files import kernel_name
from axiom_nb.model import remedies
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import InvalidInput, NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.secrets.storage import REFERENCE, resolved

NATIVE = "python3"
_IPYKERNEL = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
_OUR_PYTHON = ("python", "python3", f"python3.{sys.version_info.minor}")
# Holds the `axiom_nb` of an environment that does not have the package.
STANDALONE = Path(__file__).with_name("standalone")
CLOUDPICKLE_VARIABLE = "AXIOM_CLOUDPICKLE"


@dataclass
class Launch:
    name: str
    # As in a `kernel.json`, with its folder.
    spec: JsonObject
    environment: dict[str, str]
    # The same without the variables that hold secrets.
    public_environment: dict[str, str]
    warnings: list[str] = field(default_factory=list)

    @property
    def is_python(self) -> bool:
        return bool(self.spec["language"].lower() == "python")

    @property
    def python_command(self) -> list[str] | None:
        """The interpreter and its options, if the kernel is plain ipykernel on this machine."""
        argv: list[str] = self.spec["argv"]
        command = argv[: -len(_IPYKERNEL)]
        is_plain = argv[len(command) :] == _IPYKERNEL and "kernel_provisioner" not in self.spec["metadata"]
        is_python = command and os.path.basename(command[0]).startswith("python")
        return command if is_plain and is_python and all(w.startswith("-X") for w in command[1:]) else None


def launch_of(settings: Notebook, notebook: JsonObject, home: Home) -> Launch:
    templates = settings.environment
    own = resolved(home, templates)
    python, warnings = _interpreter(settings)
    name = NATIVE if settings.interpreter else kernel_name(settings, notebook)
    spec = kernel_spec(name, python, own)
    inherited = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(python), *os.get_exec_path()])}

    def environment(given: Mapping[str, str]) -> dict[str, str]:
        of_spec = {k: Template(v).safe_substitute({**inherited, **given}) for k, v in spec["env"].items()}
        merged = {**inherited, **of_spec, **given}
        if spec["language"].lower() == "python" and spec["argv"][:1] != [sys.executable]:
            merged |= standalone_environment(merged)
        return merged

    public = {name: value for name, value in own.items() if not REFERENCE.search(templates[name])}
    return Launch(name, spec | {"env": {}}, environment(own), environment(public), warnings)


def standalone_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that let a Python without this package import `axiom_nb`."""
    path = os.pathsep.join(filter(None, [str(STANDALONE), variables.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, CLOUDPICKLE_VARIABLE: _folder_of("cloudpickle")}


def kernel_spec(name: str, python: str, variables: Mapping[str, str]) -> JsonObject:
    """`python3` is always ipykernel under that interpreter, whatever else is installed by that name."""
    if name == NATIVE:
        spec = {"display_name": "Python 3 (ipykernel)", "language": "python", "env": {}, "metadata": {}}
        return spec | {"argv": [python, *_IPYKERNEL]}
    from jupyter_client.kernelspec import KernelSpec, KernelSpecManager

    roots = [*variables.get("JUPYTER_PATH", "").split(os.pathsep), variables.get("JUPYTER_DATA_DIR")]
    specs = KernelSpecManager(ensure_native_kernel=False)
    own = Path(python).parent.parent / "share" / "jupyter" / "kernels"
    specs.kernel_dirs = [*(f"{root}/kernels" for root in roots if root), *specs.kernel_dirs, str(own)]
    if name.lower() not in (installed := specs.find_kernel_specs()):
        names = ", ".join(sorted({*installed, NATIVE}))
        raise NotFound(f"There is no kernel {name!r}. Install it, or {remedies.CHOOSE_KERNEL} {names}.")
    try:
        found: JsonObject = KernelSpec.from_resource_dir(installed[name.lower()]).to_dict()
    except Exception as error:
        raise InvalidInput(f"The kernel {name!r} has a bad kernel.json: {error}. Install it again.") from None
    argv = [python if n == 0 and word in _OUR_PYTHON else word for n, word in enumerate(found["argv"])]
    return found | {"argv": argv, "resource_dir": installed[name.lower()]}


def require_interpreter(python: str) -> None:
    if not os.path.isfile(python) or not os.access(python, os.X_OK):
        raise NotFound(
            f"There is no Python at {python}. Create that environment, or {remedies.CORRECT_PYTHON}"
        )


def no_ipykernel(python: str) -> str:
    return f"{python} has no ipykernel. Install it with: {python} -m pip install ipykernel"


@cache
def _folder_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return str(Path(spec.origin).parents[1])


def _interpreter(settings: Notebook) -> tuple[str, list[str]]:
    if chosen := settings.interpreter:
        require_interpreter(chosen)
        return chosen, []
    if not (python := settings.python) or os.path.exists(python):
        return python or sys.executable, []
    return sys.executable, [f"{python}, which defined this notebook, is gone. {sys.executable} ran it."]
