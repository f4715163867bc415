"""Runs a piece of work in a copy of this process, for suspect code that no other process has."""

import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from typing import IO, NoReturn, TypeVar, cast

import orjson

from axiom_nb.model.rows import as_journalled
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform.processes import kill_group, kill_tree

_T = TypeVar("_T")
_POLL_S, _PARENT_POLL_S = 0.005, 0.2


def fork_warning(name: str) -> str:
    return (
        f"{name!r} was running when a process died, so it ran in a copy of its own process. What it changed "
        f"in memory, such as a global, was not kept. ax.resume({name!r}) lets it run in the process itself."
    )


def in_fork(work: Callable[[], _T], stop: StopFlag) -> _T | None:
    """What `work` returns, which must be JSON. None if the copy died or was stopped."""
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
        return cast(_T, orjson.loads(text)) if ended and not status and (text := result.read()) else None


def _work_and_exit(work: Callable[[], object], result: IO[bytes], parent: int) -> NoReturn:
    try:
        os.setsid()
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        result.write(as_journalled(work()))
        result.flush()
        os._exit(0)
    finally:
        os._exit(1)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_S)
    kill_group(os.getpid())
