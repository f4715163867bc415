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
from axiom_nb.platform import posix
from axiom_nb.platform.interpreter import frames_from
from axiom_nb.stored_code.private_apis import executed_cells

# A server sets this, so that its callers' definitions are not attributed to the server's own script.
on_behalf_of: ContextVar[str | None] = ContextVar("on_behalf_of", default=None)
_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)

_PACKAGE = f"{Path(__file__).parents[1]}/"


def shell() -> Any:
    """IPython's shell, or None if this process is not IPython."""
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
        return f"user {posix.user_id()}"


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gathers what `warn` is given in this context, for a caller that would not see a Python warning."""
    token = _collected.set(collected := list[str]())
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn(messages: Iterable[object], again: bool = False) -> None:
    """Each warning points at the user's own line. With `again` it is shown even if it has been before."""
    if (collected := _collected.get()) is not None:
        collected.extend(map(str, messages))
        return
    for message in messages:
        frame = callers_frame()
        if again and shell() and not in_cell():
            file, line = f"In [{cell()}]", 0
        else:
            file, line = (frame.f_code.co_filename, frame.f_lineno) if frame else (origin(), 0)
        names = frame.f_globals if frame else {}
        shown = None if again else names.setdefault("__warningregistry__", {})
        warnings.warn_explicit(str(message), AxiomWarning, file, line, names.get("__name__", "sys"), shown)


def say(line: str) -> None:
    """A script prints to standard error, since its standard output may be another program's input."""
    print(line, file=sys.stdout if shell() else sys.stderr)


def callers_frame() -> FrameType | None:
    """The innermost frame outside this package."""
    frames = frames_from(sys._getframe())
    return next((frame for frame in frames if not frame.f_code.co_filename.startswith(_PACKAGE)), None)


def call_path() -> object:
    """A value that is equal for two calls only if their whole call stacks are the same."""
    return [(frame.f_code, frame.f_lasti) for frame in frames_from(sys._getframe())]


def cell() -> int | None:
    """The number of the cell that is running, or that ran last."""
    return max(executed_cells(ipython).values(), default=None) if (ipython := shell()) else None


def in_cell() -> bool:
    ipython = shell()
    return bool(ipython) and any(
        each.f_globals is ipython.user_global_ns for each in frames_from(sys._getframe())
    )


def where() -> str:
    """Names the cell or the line that the user must run to repeat the current definition."""
    frame, cells = callers_frame(), executed_cells(shell()) if shell() else ()
    if frame and frame.f_code.co_filename not in cells:
        return f"the definition in {frame.f_code.co_filename}, line {frame.f_lineno},"
    return f"the cell that defines it (In [{cell()}])"
