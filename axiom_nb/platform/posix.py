"""The single calls that only POSIX has. Kernels of other environments import this too."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

read_at, write_at, set_mode, user_id = os.pread, os.pwrite, os.fchmod, os.getuid


def after_fork(in_child: Callable[[], object]) -> None:
    os.register_at_fork(after_in_child=in_child)


def local_socket() -> socket.socket:
    """Its address is a path."""
    return socket.socket(socket.AF_UNIX)


def signal_main_thread(number: int) -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, number)


def lower_priority(thread: int, by: int) -> None:
    """`thread` is a native id. Outside Linux a priority would apply to the whole process."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + by)


def cpu_seconds(thread: threading.Thread) -> float:
    """Only Linux can tell. Elsewhere it is zero."""
    if sys.platform == "linux" and thread.is_alive():
        with suppress(OSError):
            return time.clock_gettime(time.pthread_getcpuclockid(thread.ident or 0))
    return 0
