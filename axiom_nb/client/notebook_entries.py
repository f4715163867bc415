"""Checks what users give about a notebook, for a notebook action or a schedule."""

import os
import sys
from collections.abc import Mapping

from axiom_nb.client import origins
from axiom_nb.client.entries import Names, variables
from axiom_nb.model.errors import InvalidInput, require_names, require_path, require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.workers.notebook.files import kernel_name, notebook_of, read_notebook
from axiom_nb.workers.notebook.parameters import input_warnings


def notebook(
    path: str | os.PathLike[str],
    live: bool,
    kernel: str | None,
    environment: Mapping[str, object] | None,
    preload: Names,
) -> JsonObject:
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"A notebook is given by its path, not as {path!r}.")
    content = read_notebook(path := require_path(path).absolute())
    return {
        "path": str(path.resolve()),
        "notebook": None if live else content,
        "python": sys.executable,
        "kernel": kernel and require_text("kernel", kernel),
        "environment": variables(environment),
        "preload": require_names("preload", preload),
    }


def warn_of_inputs(content: JsonObject) -> None:
    """For a schedule, whose inputs are known when it is defined. One that cannot be a variable is refused."""
    found = notebook_of(content)
    language = "python" if kernel_name(content, found) == "python3" else "unknown"
    origins.warn(input_warnings(found, content["inputs"], language, os.path.basename(content["path"])))
