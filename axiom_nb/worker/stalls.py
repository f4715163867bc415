"""A body that keeps its thread without waiting for a step: where it is, and how to stop it."""

import threading
import time
import traceback
from pathlib import Path

from greenlet import GreenletExit

from axiom_nb.platform import posix
from axiom_nb.platform.interpreter import raise_in_thread, stacks
from axiom_nb.stored_code.modules import is_installed
from axiom_nb.worker.bodies import Running

_PACKAGE = f"{Path(__file__).parents[1]}/"
# Of one core. A loop that sleeps takes less, and one that shares the interpreter with a few others, more.
_COMPUTING = 0.05


class Stall:
    def __init__(self, thread: threading.Thread, running: Running, since: float) -> None:
        self._thread, self.running, self.since = thread, running, since
        self.is_interrupted = False
        self._cpu_s = posix.cpu_seconds(self._thread)
        self._cpu_at = time.monotonic()

    @property
    def revision(self) -> tuple[str, int] | None:
        """None once no run waits for it."""
        activation = self.running.activation
        return (activation.workflow, activation.revision) if activation and not self.is_interrupted else None

    def is_computing(self) -> bool:
        return posix.cpu_seconds(self._thread) - self._cpu_s > _COMPUTING * (time.monotonic() - self._cpu_at)

    def line(self) -> str | None:
        """The innermost line that the user wrote."""
        stack = stacks().get(self._thread.ident or 0, ())
        frames = traceback.StackSummary.extract((each, each.f_lineno) for each in stack)
        outside = (frame for frame in frames if not frame.filename.startswith(_PACKAGE))
        if not (frame := next((frame for frame in outside if not is_installed(frame.filename)), None)):
            return None
        return f"line {frame.lineno} of {frame.filename}, in {frame.name}: {frame.line}".removesuffix(": ")

    def interrupt(self) -> None:
        """Unwinds the body as a dismissal does, at its next line of Python."""
        self.is_interrupted = True
        if not self.running.is_loading:  # Other runs may need what it is loading.
            raise_in_thread(self._thread.ident or 0, GreenletExit)
