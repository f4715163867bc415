"""Pauses Python's garbage collector, for work that makes many objects and little garbage."""

import gc


class CollectorPaused:
    """Turns the collector off for a `with` block."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()
