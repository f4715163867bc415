"""Which notebook or script this process is, so that a definition can say where it came from."""

import getpass
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

from axiom_nb.model.errors import AxiomWarning

# Set by a server, whose own script is not where its callers' definitions come from.
on_behalf_of: ContextVar[str | None] = ContextVar("on_behalf_of", default=None)
_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)

_PACKAGE = f"{Path(__file__).parents[1]}/"


def shell() -> Any:
    """IPython's, if this process is IPython."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def in_kernel() -> bool:
    return hasattr(shell(), "kernel")


def origin() -> str:
    if caller := on_behalf_of.get():
        return caller
    if in_kernel():
        names = shell().user_ns
        notebook = names.get("__vsc_ipynb_file__") or names.get("__session__")
        return str(notebook) if notebook else f"a notebook in {Path.cwd()}"
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return os.path.abspath(script) if script and script != "<stdin>" else f"a Python prompt in {Path.cwd()}"


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"user {os.getuid()}"


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gathers what `warn` is given in this context, for a caller that would not see a Python warning."""
    token = _collected.set(collected := list[str]())
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn(messages: Iterable[object]) -> None:
    """Each warning points at the user's own line."""
    if (collected := _collected.get()) is not None:
        collected.extend(map(str, messages))
        return
    for message in messages:
        level = 1
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(str(message), AxiomWarning, stacklevel=level)
