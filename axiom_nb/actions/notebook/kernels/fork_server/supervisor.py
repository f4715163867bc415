"""The process above each forked kernel. When the kernel ends or its driver hangs up, it kills what is left.

For each request the driver hears three lines: the kernel's process id, `ready`, and then how it ended.
That is `idle` if it exited well and left nothing, so that another request may follow, and otherwise `ended`.
"""

from __future__ import annotations

import ctypes
import json
import os
import select
import signal
import socket
from collections.abc import Container
from contextlib import suppress
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_children(but: Container[int] = ()) -> bool:
    """Whether there was one to kill."""
    return bool([child for child in _children() if child not in but and _kill(child)])


def supervised(connection: socket.socket) -> dict[str, Any]:
    """Forks for each request, and returns that request in the child."""
    os.setsid()
    adopt_orphans()
    woken, waker = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        while kernel := _fork_when_asked(connection):
            _supervise(kernel, connection, woken)
    except OSError:
        os._exit(1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    os.close(woken)
    os.close(waker)
    return _request(connection)


def _request(connection: socket.socket) -> dict[str, Any]:
    """Only the kernel reads it, since its variables may hold secrets."""
    os.setsid()
    connection.sendall(b"%d\n" % os.getpid())
    with connection.makefile("rb") as lines:
        request: dict[str, Any] = json.loads(lines.readline())
    console = os.open(request["console"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.dup2(console, 1)
    os.dup2(console, 2)
    os.close(console)
    return request


def _fork_when_asked(connection: socket.socket) -> int:
    if not connection.recv(1, socket.MSG_PEEK):
        os._exit(0)
    return os.fork()


def _supervise(kernel: int, connection: socket.socket, woken: int) -> None:
    if _wait(kernel, connection, woken) == 0 and not has_children():
        connection.sendall(b"idle\n")
        return
    _kill_descendants(kernel)
    connection.sendall(b"ended\n")
    os._exit(0)


def _wait(kernel: int, connection: socket.socket, woken: int) -> int | None:
    """The kernel's exit status, or None if the driver hangs up first."""
    waiting = select.poll()
    waiting.register(woken, select.POLLIN)
    waiting.register(connection, select.POLLRDHUP)
    while (ended := os.waitpid(-1, os.WNOHANG))[0] != kernel:
        if not ended[0]:
            if connection.fileno() in dict(waiting.poll()):
                return None
            os.read(woken, 4096)
    return ended[1]


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _kill_descendants(kernel: int) -> None:
    """Orphans become this process's children, so it has no descendants once it has no children."""
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                with suppress(OSError):
                    os.killpg(kernel, signal.SIGKILL)
                if not kill_children():
                    return
                os.wait()


def _kill(pid: int) -> bool:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        return True
    return False


def _children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as status:
            if int(status.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found
