"""`import axiom_nb` in an environment that does not have the package.

It loads the package's own modules from where they are, so values are stored alike in every environment.
"""

import importlib
import importlib.util
import os
import sys
from typing import Any

_PACKAGE = os.path.abspath(os.path.join(__file__, *[os.pardir] * 5))
_NAMES = {
    "output": "actions.output",
    "File": "values",
    "current_step": "actions.current",
    "context": "actions.notebook.workflows.context",
}

if sys.hexversion < 0x030B0000:
    raise ImportError(f"axiom_nb needs Python 3.11 or newer, and {sys.executable} is older.")


def _attribute(name: str) -> Any:
    module = importlib.import_module(f"axiom_nb.{_NAMES.get(name, 'model.errors')}")
    if not name.startswith("_") and hasattr(module, name):
        return getattr(module, name)
    raise AttributeError(
        f"{sys.executable} does not have Axiom NB, so axiom_nb has no {name!r} here. It has output, File, "
        "current_step and context. For the rest, install the package in that environment."
    )


def _load() -> None:
    spec = importlib.util.spec_from_file_location("axiom_nb", os.path.join(_PACKAGE, "__init__.py"))
    assert spec and spec.loader
    package = sys.modules["axiom_nb"] = importlib.util.module_from_spec(spec)
    stand_ins = importlib.import_module("_axiom_stand_ins").install()
    if "msgspec" not in stand_ins and importlib.util.find_spec("duckdb"):
        spec.loader.exec_module(package)
    else:
        vars(package).update({name: _attribute(name) for name in ("output", "File", "current_step")})
        vars(package)["__getattr__"] = _attribute


_load()
