"""Ends a forked kernel as Python would, but leaves alone the modules that it shares with its parent.

Taking those apart would only copy their pages, and take longer than a short notebook does.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import sys
from contextlib import suppress

# The concrete class under `io.IOBase`, which is far quicker to test for.
_STREAM = io.IOBase.__mro__[1]
_CLOSING_ORDER: dict[type, int] = {
    io.TextIOWrapper: 0,
    io.BufferedWriter: 2,
    io.BufferedRandom: 2,
    io.FileIO: 3,
    io.BytesIO: 3,
}


class QuickExit:
    def __init__(self) -> None:
        # C's own exit flushes the files of compiled libraries, and runs their handlers.
        self._exit = ctypes.PyDLL(None).exit
        self._shared: set[str] = set()
        atexit.register(self._run)  # Before any other, so that it runs last.

    def note_modules(self) -> None:
        self._shared = set(sys.modules)

    def _run(self) -> None:
        """The notebook's threads and exit handlers have run by now, and IPython has dropped its variables."""
        if not self._shared:
            return
        gc.collect()
        for name in sys.modules.keys() - self._shared:
            sys.modules.pop(name, None)
        gc.collect()
        files = [each for each in gc.get_objects() if issubclass(type(each), _STREAM)]
        # One that wraps another, as a GzipFile does, writes to it as it closes.
        for file in sorted(files, key=lambda f: _CLOSING_ORDER.get(type(f), 1)):
            with suppress(Exception):
                file.close()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        self._exit(0)
