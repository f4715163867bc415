"""Calls that are not safe beside other threads on Python 3.11, made safe.

There the collector can start inside them, and any finalizer that it calls lets another thread run.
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


def parse(source: str | bytes, filename: str = "<unknown>") -> ast.Module:
    """Before 3.11.8, a parse that another thread's parse interrupts raises SystemError."""
    with CollectorPaused():
        return ast.parse(source, filename)


def literal_eval(source: str | ast.AST) -> Any:
    with CollectorPaused():
        return ast.literal_eval(source)
