"""Keeps Python's garbage collector from scanning the objects of a busy engine again and again."""

import gc
import time

# The number of new objects between two collections while the engine is busy. Python's own is some hundreds.
_RAISED_THRESHOLD = 500_009
# The runs of a batch hold about this many objects for each fact, and none of those is garbage.
_OBJECTS_A_FACT, _MOST_FACTS = 100, 20_000
# The threshold is raised for batches of more than this many facts, and restored this long after the last.
_LARGE_BATCH, RESTORE_AFTER_S = 500, 1

# The threshold that the process had, and the one that a writer last set.
_usual = _raised = gc.get_threshold()[0]


class GcThreshold:
    """The process is the user's, so the threshold is always put back as it was found."""

    def __init__(self) -> None:
        # Zero unless this writer has raised the threshold.
        self.raised_until = 0.0

    def raise_for(self, facts: int) -> None:
        global _usual, _raised
        if facts > _LARGE_BATCH:
            self.raised_until = time.monotonic() + RESTORE_AFTER_S
            wanted = _RAISED_THRESHOLD + _OBJECTS_A_FACT * min(facts, _MOST_FACTS)
            if 0 < (threshold := gc.get_threshold()[0]) < wanted:
                _usual, _raised = _usual if threshold == _raised else threshold, wanted
                gc.set_threshold(wanted)

    def restore_if_due(self) -> None:
        if self.raised_until and self.raised_until < time.monotonic():
            self.restore()

    def restore(self) -> None:
        if self.raised_until and gc.get_threshold()[0] == _raised:
            gc.set_threshold(_usual)
        self.raised_until = 0
