"""Errors, in the form in which an outcome carries them."""

from pathlib import Path
from traceback import TracebackException

from axiom_nb.model.logs import clipped
from axiom_nb.model.steps import Failure

_PACKAGE = f"{Path(__file__).parents[1]}/"
_MESSAGE_BYTES = 8 * 1024
_TRACEBACK_BYTES = 64 * 1024


def described(kind: str, message: str, traceback: str = "") -> Failure:
    """A failure that can be stored, whatever text it was given."""
    failure: Failure = {"type": kind, "message": clipped(message, _MESSAGE_BYTES)}
    if traceback:
        failure["traceback"] = clipped(traceback, _TRACEBACK_BYTES)
    return failure


def stopped() -> Failure:
    return described("Cancelled", "The job was told to stop before it had finished.")


def raised(error: BaseException) -> Failure:
    """The failure for an exception, with a traceback of the user's frames if it passed through any."""
    trace = TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(_PACKAGE)]
    return described(type(error).__name__, str(trace), "".join(trace.format()) if trace.stack else "")
