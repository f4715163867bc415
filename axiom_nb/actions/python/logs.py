"""Sends what an action prints or logs to its own log, and leaves every other thread's output alone.

`sys.stdout` and `sys.stderr` are never replaced. Their `write` is diverted in place, so logging handlers
and progress bars that already hold one of them are covered too.
"""

import logging
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from axiom_nb.actions.live import Tracker
from axiom_nb.model.values import JsonObject

_FORMAT = logging.Formatter(logging.BASIC_FORMAT)

active_tracker: ContextVar[Tracker | None] = ContextVar("active_tracker", default=None)

_lock = threading.Lock()
_thread = threading.local()
_streams_diverted = 0


def divert_output() -> int:
    """Makes the current streams write to `active_tracker` where it is set, and says how many now do.

    Every attempt calls it, since programs such as pytest swap the streams.
    """
    stdout, stderr = sys.stdout, sys.stderr
    if getattr(_thread, "stdout", None) is not stdout or _thread.stderr is not stderr:
        with _lock:
            _divert_logging()
            for stream in (stdout, stderr, sys.__stdout__, sys.__stderr__):
                _divert_stream(stream)
        _divert_displays()
        _thread.stdout, _thread.stderr = stdout, stderr
    return _streams_diverted


def _divert_stream(stream: Any) -> None:
    global _streams_diverted
    if stream is None or getattr(stream, "_axiom_diverted", None) is stream:
        return
    number = _streams_diverted = _streams_diverted + 1
    writers = [stream.write]

    def writer(_stream: object = None) -> Callable[[str], int]:
        tracker = active_tracker.get()
        # A stream that is newer than the action is the action's own, as under `redirect_stdout`.
        return tracker.log.write if tracker is not None and number <= tracker.streams else writers[0]

    # IPython sets `write` around every cell, which would undo a plain attribute but not a property.
    write = property(writer, lambda _stream, replacement: writers.__setitem__(0, replacement))
    with suppress(AttributeError):
        stream._axiom_diverted = stream
        try:
            stream.__class__ = type(type(stream).__name__, (type(stream),), {"__slots__": (), "write": write})
        except TypeError:
            # Python's own stream classes cannot be swapped.
            stream.write = lambda text: writer()(text)


@cache
def _divert_logging() -> None:
    """A handler of our own on the root logger would turn users' `logging.basicConfig` into a no-op."""
    call_handlers = logging.Logger.callHandlers

    def call_handlers_and_log(logger: logging.Logger, record: logging.LogRecord) -> None:
        log = tracker.log if (tracker := active_tracker.get()) else None
        written = log.written if log else 0
        call_handlers(logger, record)
        # A handler for the console has already put the record in the log.
        if log and log.written == written:
            # Logging never raises into its caller, even for a bad format string.
            with suppress(Exception):
                log.write(_FORMAT.format(record) + "\n")

    logging.Logger.callHandlers = call_handlers_and_log  # type: ignore[method-assign,assignment]


def _divert_displays() -> None:
    """In a kernel, `display()` bypasses the streams. Its hooks are per thread."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell and hasattr(shell.display_pub, "register_hook"):
        shell.display_pub.unregister_hook(_log_display)
        shell.display_pub.register_hook(_log_display)


def _log_display(message: JsonObject) -> JsonObject | None:
    if (tracker := active_tracker.get()) is None:
        return message
    if text := message["content"].get("data", {}).get("text/plain"):
        tracker.log.write(text + "\n")
    return None
