"""Holds Ctrl-C back while a home is being opened or closed, since half of either would leave it locked."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# A second Ctrl-C this long after the first goes through, in case the work is stuck.
_INSIST_S = 3
_pressed_at: list[float] = []


@contextmanager
def deferred() -> Iterator[None]:
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual) or usual is _hold:
        yield
        return
    signal.signal(signal.SIGINT, _hold)
    try:
        yield
    finally:
        was_pressed = bool(_pressed_at)
        _pressed_at.clear()
        signal.signal(signal.SIGINT, usual)
        if was_pressed:
            usual(signal.SIGINT, None)


def allow() -> None:
    """Raises a deferred Ctrl-C. Call it in a wait that may safely be cut short."""
    if _pressed_at and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


def _hold(number: int, frame: FrameType | None) -> None:
    _pressed_at.append(time.monotonic())
    if _pressed_at[-1] - _pressed_at[0] > _INSIST_S:
        raise KeyboardInterrupt
