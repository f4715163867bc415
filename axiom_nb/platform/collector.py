"""Pauses Python's garbage collector, for work that makes many objects or that it must not interrupt."""

import gc
import os
import sys
import time

# A Ctrl-C can come at the very edge of a block and leave its pause behind, so none counts for longer.
_LONGEST_S = 10
# Python 3.12 freezes some hundreds of its own objects. A program that calls `gc.freeze` has thousands.
_FROZEN_BY_PYTHON = 2000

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


class Importing(CollectorPaused):
    """A pause for many imports. Modules never become garbage, so their objects skip the young generations.

    The collector would otherwise scan them all twice, which is a tenth of the time to a first run.
    """

    def __enter__(self) -> None:
        self._modules = len(sys.modules)
        if gc.isenabled():  # The program's own garbage must not skip them too.
            gc.collect(1)
        super().__enter__()

    def __exit__(self, *_: object) -> None:
        # Unfreezing puts every object in the oldest generation. It would also undo the program's own freeze.
        if len(sys.modules) > self._modules and gc.get_freeze_count() < _FROZEN_BY_PYTHON:
            gc.freeze()
            gc.unfreeze()
        super().__exit__()


def _resume_in_child() -> None:
    """The threads that paused the collector do not exist in a forked child."""
    for pause in list(_pauses):
        pause.__exit__()


os.register_at_fork(after_in_child=_resume_in_child)
