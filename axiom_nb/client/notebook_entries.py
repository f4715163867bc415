"""Checks what users give about a notebook, for a notebook action or a schedule."""

import os
import sys
from collections.abc import Mapping

from axiom_nb.client.entries import Names, variables
from axiom_nb.model.errors import InvalidInput, require_names, require_path, require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.workers.notebook_file import read_notebook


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
