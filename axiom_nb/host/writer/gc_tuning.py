"""Keeps Python's garbage collector from going over the objects of a busy engine again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between two collections, in a rush. Python's own figure is some hundreds.
_RUSH_THRESHOLD = 500_009
_usual_threshold = gc.get_threshold()[0]


def set_rush(is_rush: bool) -> None:
    """In a rush, most steps come and go unseen by the collector. Afterwards it is as the user had it."""
    global _usual_threshold
    if (threshold := gc.get_threshold()[0]) == _RUSH_THRESHOLD:
        if not is_rush:
            gc.set_threshold(_usual_threshold)
    elif is_rush and 0 < threshold < _RUSH_THRESHOLD:
        _usual_threshold = threshold
        gc.set_threshold(_RUSH_THRESHOLD)


@contextmanager
def collector_paused() -> Iterator[None]:
    """The process is the user's, so the collector is left as it was found."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
