"""Pauses Python's garbage collector, for work that makes many objects or that it must not interrupt."""

import gc
import os
import time

# A Ctrl-C can come at the very edge of a block and leave its pause behind, so none counts for longer.
_LONGEST_S = 10

# When each pause began.
_pauses: dict["CollectorPaused", float] = {}
_was_enabled = False


class CollectorPaused:
    """Turns the collector off for a `with` block. It stays off until every thread has left its block."""

    def __enter__(self) -> None:
        global _was_enabled
        _pauses[self] = time.monotonic()
        if gc.isenabled():
            _was_enabled = True
            gc.disable()

    def __exit__(self, *_: object) -> None:
        global _was_enabled
        _pauses.pop(self, None)
        for other, began in list(_pauses.items()):
            if time.monotonic() - began > _LONGEST_S:
                _pauses.pop(other, None)
        # No call comes between this test and `enable`, so no other thread does.
        if _was_enabled and not _pauses:
            _was_enabled = False
            gc.enable()


def _resume_in_child() -> None:
    """The threads that paused the collector do not exist in a forked child."""
    for pause in list(_pauses):
        pause.__exit__()


os.register_at_fork(after_in_child=_resume_in_child)
