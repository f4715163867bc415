"""Keeps Python's garbage collector from scanning the objects of a busy engine again and again."""

import gc
import time

# The number of new objects between two collections while the engine is busy. Python's own is some hundreds.
_RAISED_THRESHOLD = 500_009
# The threshold is raised for batches of more than this many facts, and restored this long after the last.
_LARGE_BATCH, RESTORE_AFTER_S = 500, 1

_usual_threshold = gc.get_threshold()[0]


class GcThreshold:
    """The process is the user's, so the threshold is always put back as it was found."""

    def __init__(self) -> None:
        # Zero unless this writer has raised the threshold.
        self.raised_until = 0.0

    def raise_for(self, facts: int) -> None:
        global _usual_threshold
        if facts > _LARGE_BATCH:
            self.raised_until = time.monotonic() + RESTORE_AFTER_S
            if 0 < (threshold := gc.get_threshold()[0]) < _RAISED_THRESHOLD:
                _usual_threshold = threshold
                gc.set_threshold(_RAISED_THRESHOLD)

    def restore_if_due(self) -> None:
        if self.raised_until and self.raised_until < time.monotonic():
            self.restore()

    def restore(self) -> None:
        if self.raised_until and gc.get_threshold()[0] == _RAISED_THRESHOLD:
            gc.set_threshold(_usual_threshold)
        self.raised_until = 0


class CollectorPaused:
    """Turns the collector off for a `with` block."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()
