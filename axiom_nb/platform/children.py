"""Runs a function in a forked copy of this process."""

import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from typing import IO, NoReturn

from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform.processes import kill_group, kill_tree

_POLL_S, _PARENT_POLL_S = 0.005, 0.2


def run_in_child(work: Callable[[], bytes], stop: StopFlag) -> bytes:
    """Returns what `work` returns, or nothing if the child died or was stopped."""
    parent = os.getpid()
    with tempfile.TemporaryFile() as result:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About threads.
            child = os.fork()
        if child == 0:
            _work_and_exit(work, result, parent)
        ended = status = 0
        try:
            while not ended and not stop.wait(_POLL_S):
                ended, status = os.waitpid(child, os.WNOHANG)
        finally:
            if not ended:
                kill_tree(child)
                os.kill(child, signal.SIGKILL)  # It may not have made its group yet.
                os.waitpid(child, 0)
        result.seek(0)
        return result.read() if ended and not status else b""


def _work_and_exit(work: Callable[[], bytes], result: IO[bytes], parent: int) -> NoReturn:
    try:
        os.setsid()
        threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
        result.write(work())
        result.flush()
        os._exit(0)
    finally:
        os._exit(1)


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_S)
    kill_group(os.getpid())
