"""Calls into CPython itself: threads' frames, exceptions in other threads, and the parser.

On Python 3.11 the collector can start inside some, and any finalizer that it calls lets another thread run.
"""

import ast
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from axiom_nb.platform.collector import CollectorPaused


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first. For a frame of another thread, use `stacks`."""
    while frame:
        yield frame
        frame = frame.f_back


def stacks() -> dict[int, list[FrameType]]:
    """The frames of each thread. Python would crash if one of them ended while it was being reached."""
    with CollectorPaused():
        return {thread: list(frames_from(top)) for thread, top in sys._current_frames().items()}


def raise_in_thread(ident: int, error: type[BaseException]) -> None:
    """The thread raises it at its next line of Python."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(error))


def parse(source: str | bytes, filename: str = "<unknown>") -> ast.Module:
    """Before 3.11.8, a parse that another thread's parse interrupts raises SystemError."""
    with CollectorPaused():
        return ast.parse(source, filename)


def literal_eval(source: str | ast.AST) -> Any:
    with CollectorPaused():
        return ast.literal_eval(source)
