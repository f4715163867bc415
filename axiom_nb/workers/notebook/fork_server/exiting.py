"""Ends a forked kernel as Python would, without the work that only copies the parent's pages."""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import sys
from contextlib import suppress


class QuickExit:
    def __init__(self) -> None:
        self._exit = ctypes.PyDLL(None).exit
        self._known: set[str] = set()
        atexit.register(self._run)  # Before any other, so that it runs last.

    def note_modules(self) -> None:
        self._known = {*getattr(sys, "stdlib_module_names", ()), *sys.modules}

    def _run(self) -> None:
        """IPython has dropped the notebook's variables by now, and its threads and exit handlers have run."""
        # A module that the notebook imported may hold anything, so Python takes that apart itself.
        if not self._known or any(name.partition(".")[0] not in self._known for name in list(sys.modules)):
            gc.unfreeze()
            return
        gc.collect()
        files = [each for each in gc.get_objects() if io.IOBase in type(each).__mro__ or _is_file(each)]
        # One that wraps another, as a GzipFile does, writes to it as it closes.
        for file in sorted(files, key=lambda file: (not hasattr(file, "encoding"), _is_file(file))):
            with suppress(Exception):
                file.close()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        self._exit(0)


def _is_file(value: object) -> bool:
    return type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
