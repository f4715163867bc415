"""Errors, in the form in which an outcome carries them."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from traceback import TracebackException

from axiom_nb.model.logs import clipped
from axiom_nb.model.steps import Failure

_PACKAGE = f"{Path(__file__).parents[1]}/"
_MESSAGE_BYTES = 8 * 1024
_TRACEBACK_BYTES = 64 * 1024
_CODE_CHARS = 200
_FRAME = re.compile(
    r"^ *(?:Cell In ?\[(?P<cell>\w+)\], line (?P<cell_line>\d+)"
    r'|File "(?P<file>.*)", line (?P<line>\d+)'
    r"|File (?P<ipython_file>.*?):(?P<ipython_line>\d+))"
    r"(?:, in (?P<name>[^\s(]+).*)?$",
    re.MULTILINE,
)
_LIBRARY = re.compile(
    rf"/(site-packages|dist-packages|lib/python[\d.]+)/|^<frozen |\.px[di]$|\.pyx$|^{re.escape(_PACKAGE)}"
)
# IPython marks the line with an arrow. Python indents it under the frame.
_MARKED_CODE = re.compile(r"^-*> *\d+ (.*)", re.MULTILINE)
_INDENTED_CODE = re.compile(r"\n {4}(.+)")
_LEADING_LINE = re.compile(r"((?:[^\n:]+, line|Line) \d+(?:, in [^\s:]+)?(?:: .*)?)\n")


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


def failing_line(traceback: str | None) -> str | None:
    """The last line of the user's own code in a traceback, as in `Cell 3, line 2: total = 1 / count`.

    It reads both Python's tracebacks and IPython's. Of chained errors, the last one counts.
    """
    frames = list(_FRAME.finditer(traceback or ""))
    for frame in reversed(frames):
        file = frame["file"] or frame["ipython_file"]
        if file and _LIBRARY.search(file):
            continue
        number = frame["cell_line"] or frame["line"] or frame["ipython_line"]
        place = (
            f"Cell {frame['cell']}, line {number}" if frame["cell"] else _place(file, number, frame["name"])
        )
        rest = frame.string[
            frame.end() : next((f.start() for f in frames if f.start() > frame.start()), None)
        ]
        code = _MARKED_CODE.search(rest) or _INDENTED_CODE.match(rest)
        return f"{place}: {code[1].strip()[:_CODE_CHARS]}" if code else place
    return None


def led_by_line(reason: str, *errors: Failure | None) -> str:
    """Puts the user's line above the reason for a run's failure, from the first error that has one."""
    lines = (failing_line(error.get("traceback")) for error in errors if error)
    return "\n".join([*islice(filter(None, lines), 1), reason])


def line_and_cause(reason: str) -> tuple[str | None, str]:
    """Takes a run's failure reason apart. The cause has neither the user's line nor a traceback."""
    if found := _LEADING_LINE.match(reason):
        return found[1], without_traceback(reason[found.end() :])
    return failing_line(reason), without_traceback(reason)


def brief(reason: str, limit_bytes: int) -> str:
    """For a list or a message, whose first line must say what went wrong. The user's line comes last."""
    line, cause = line_and_cause(reason)
    # The cause of a parent's failure already ends with its child's line, which says more than its own.
    has_line = "ChildFailed" in cause and _LEADING_LINE.match(cause.rpartition("\n")[2] + "\n")
    return clipped(cause, limit_bytes) + (f"\n{line}" if line and not has_line else "")


def cause_among(errors: Iterable[Failure | None], reason: str) -> Failure | None:
    """The first of a run's step errors that its failure reason quotes. The run handled the others."""
    return next((e for e in errors if e and e["type"] in reason and e["message"][:200] in reason), None)


def without_traceback(reason: str) -> str:
    return reason.partition("\n\nTraceback (most recent call last)")[0].strip()


def _place(file: str, number: str, function: str | None) -> str:
    # A kernel gives each cell a temporary file, whose name means nothing to its author.
    is_named = not (file.startswith("<") or "ipykernel_" in file)
    place = f"{Path(file).name}, line {number}" if is_named else f"Line {number}"
    return f"{place}, in {function}" if function and function != "<module>" else place
