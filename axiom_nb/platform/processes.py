"""Ends whole process trees."""

import ctypes
import os
import signal
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Keeps descendants in this process's tree when their own parent dies. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(pid: int) -> None:
    """Kills everything below a process, in whichever session."""
    found: set[psutil.Process] = set()
    with suppress(psutil.NoSuchProcess):
        # Each process is stopped first, so that none can start another that would be missed.
        while new := set(psutil.Process(pid).children(recursive=True)) - found:
            found |= new
            _signal(new, signal.SIGSTOP)
    _signal(found, signal.SIGKILL)
    if pid == os.getpid():
        psutil.wait_procs(found, timeout=2)


def kill_tree(leader: int) -> None:
    """Kills a process that leads its group, with its descendants and the rest of the group."""
    kill_descendants(leader)
    kill_group(leader)


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _signal(processes: set[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.send_signal(number)
