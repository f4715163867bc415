"""A kernel that a warm parent has forked, behind the interface of Jupyter's kernel manager."""

import json
import selectors
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from axiom_nb.actions.notebook.kernels.client import Client
from axiom_nb.actions.notebook.kernels.private_apis import ManagerOfOtherProcess
from axiom_nb.actions.notebook.protocol import Scratch
from axiom_nb.platform import posix

# As under papermill: how long a kernel has to flush its files and run its exit handlers.
_EXIT_S = 5


class _Supervisor:
    """The connection to one. See `fork_server.supervisor` for what it says."""

    def __init__(self, parent: str) -> None:
        self.parent, self.socket, self._unread = parent, posix.local_socket(), b""
        try:
            self.socket.connect(parent)
        except OSError:
            self.socket.close()
            raise

    def next_line(self, timeout_s: float | None) -> bytes | None:
        """None if there is none in time, and empty once it has gone."""
        with selectors.PollSelector() as waiting:
            waiting.register(self.socket, selectors.EVENT_READ)
            while b"\n" not in self._unread:
                if not waiting.select(timeout_s):
                    return None
                part = b""
                with suppress(ConnectionError):
                    part = self.socket.recv(64)
                if not part:
                    return b""
                self._unread += part
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def close(self) -> None:
        """Waits until it has killed all that is left, and has gone itself."""
        with suppress(OSError), self.socket:
            self.socket.shutdown(socket.SHUT_WR)
            while self.next_line(_EXIT_S):
                pass


# The supervisor of this process's last kernel, if it can fork another. That spares each job a fork.
_idle: list[_Supervisor] = []


class ForkedKernelManager(ManagerOfOtherProcess):
    """The kernel and all that it starts last only as long as the connection to its supervisor."""

    pid = 0
    # The supervisor was killed, and so has not cleaned up.
    is_abandoned = False
    _supervisor: _Supervisor | None = None

    def fork(self, parent: str, scratch: Scratch, folder: str, environment: Mapping[str, str]) -> None:
        """Raises `OSError` if the parent has gone, in which case nothing has run."""
        self.write_connection_file(jupyter_session=environment.get("JPY_SESSION_NAME", ""))
        request = {
            "folder": folder,
            "environment": dict(environment),
            "console": str(scratch.console),
            "connection_file": self.connection_file,
        }
        if _idle and (_idle[0].parent != parent or _idle[0].next_line(0) is not None):
            _idle.pop().socket.close()
        supervisor = self._supervisor = _idle.pop() if _idle else _Supervisor(parent)
        try:
            supervisor.socket.sendall(f"{json.dumps(request)}\n".encode())
            if not (pid := supervisor.next_line(None) or b"").isdigit():
                raise ConnectionError("The parent did not fork.")
        except OSError:
            self.end()
            raise
        self.pid = int(pid)

    def wait_until_listening(self) -> None:
        """A client that connects earlier waits for ZeroMQ's next try."""
        if self._hear(None) != b"ready":
            raise RuntimeError("Kernel died as it started")

    @property
    def has_kernel(self) -> bool:
        return True

    async def is_alive(self) -> bool:  # type: ignore[override]
        self._hear(0)
        return self._supervisor is not None

    def end(self, client: Any = None) -> None:
        """With a client, the kernel first gets to exit by itself."""
        if client and self._supervisor:
            client.shutdown()
            self._hear(_EXIT_S)
        if supervisor := self._supervisor:
            supervisor.close()
            self._supervisor = None

    def _hear(self, timeout_s: float | None) -> bytes | None:
        line = self._supervisor.next_line(timeout_s) if self._supervisor else None
        if self._supervisor and line == b"idle":
            _idle.append(self._supervisor)
            self._supervisor = None
        elif line in (b"ended", b""):
            self.is_abandoned = not line
            self.end()
        return line


def manager_options(scratch: Scratch, is_native: bool) -> dict[str, Any]:
    """Sockets in a private folder need no free ports, but not every kernel can use them."""
    transport, ip = ("ipc", str(scratch.folder / "socket")) if is_native else ("tcp", "127.0.0.1")
    return {
        "connection_file": str(scratch.connection),
        "transport": transport,
        "ip": ip,
        "client_factory": Client,
    }
