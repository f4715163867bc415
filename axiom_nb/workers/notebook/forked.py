"""A kernel that a warm parent has forked, behind the interface of Jupyter's kernel manager."""

import json
import selectors
import socket
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.manager import AsyncKernelManager

from axiom_nb.workers.notebook.protocol import Scratch

# As under papermill: how long a kernel has to flush its files and run its exit handlers.
EXIT_S = 5
_LOOK_AGAIN_S = 0.2


class Client(AsyncKernelClient):
    """Jupyter's client, less a thread for heartbeats and a fixed wait of 0.2 s."""

    def start_channels(self, *_: Any, **__: Any) -> None:
        super().start_channels(hb=False)

    def stop_channels(self) -> None:
        for channel in (self.shell_channel, self.iopub_channel, self.stdin_channel, self.control_channel):
            channel.close()

    async def wait_for_ready(self, timeout: float | None = None) -> None:  # type: ignore[override]
        """Output is lost until the subscription has reached the kernel, which any output shows it has."""
        for _ in range(int((timeout or 60) / _LOOK_AGAIN_S)):
            with suppress(Empty):
                self.kernel_info()
                await self.iopub_channel.get_msg(timeout=_LOOK_AGAIN_S)  # type: ignore[misc]
                return
            if not await self._async_is_alive():
                break
        raise RuntimeError("Kernel did not answer")


class ForkedKernelManager(AsyncKernelManager):
    """The kernel and all that it starts last only as long as the connection to its supervisor."""

    pid = 0
    # The supervisor was killed, and so has not cleaned up.
    is_abandoned = False
    _has_ended = False

    def fork(self, parent: str, scratch: Scratch, folder: str, environment: Mapping[str, str]) -> None:
        """Raises `OSError` if the parent has gone, in which case nothing has run."""
        self.client_factory = Client
        self.write_connection_file(jupyter_session=environment.get("JPY_SESSION_NAME", ""))
        request = {"folder": folder, "environment": dict(environment), "console": str(scratch.console)}
        self._unread, self._supervisor = b"", socket.socket(socket.AF_UNIX)
        try:
            self._supervisor.connect(parent)
            self._supervisor.sendall(
                f"{json.dumps(request | {'connection_file': self.connection_file})}\n".encode()
            )
            if not (pid := self._next_line(None)).isdigit():
                raise ConnectionError("The parent did not fork.")
        except OSError:
            self._supervisor.close()
            raise
        self.pid = int(pid)

    def wait_until_listening(self) -> None:
        """A client that connects earlier waits for ZeroMQ's next try."""
        if self._next_line(None) != b"ready":
            raise RuntimeError("Kernel died as it started")

    @property
    def has_kernel(self) -> bool:
        return True

    async def _async_is_alive(self) -> bool:
        return not self._wait(0)

    is_alive = _async_is_alive  # type: ignore[assignment]

    def end(self, client: Any = None) -> None:
        """With a client, the kernel first gets to exit by itself."""
        if client and not self._has_ended:
            client.shutdown()
            self._wait(EXIT_S)
        with suppress(OSError), self._supervisor:
            if not self._has_ended:
                self._supervisor.shutdown(socket.SHUT_WR)
                self._supervisor.settimeout(EXIT_S)
                while self._supervisor.recv(64):  # Until the supervisor has gone too.
                    pass
        self._has_ended = True

    def _wait(self, seconds: float) -> bool:
        while not self._has_ended and self._next_line(seconds):
            pass
        return self._has_ended

    def _next_line(self, seconds: float | None) -> bytes:
        with selectors.PollSelector() as waiting:
            waiting.register(self._supervisor, selectors.EVENT_READ)
            while b"\n" not in self._unread:
                if not waiting.select(seconds):
                    return b""
                part = b""
                with suppress(ConnectionError):
                    part = self._supervisor.recv(64)
                if not part:
                    self._has_ended = self.is_abandoned = True
                    return b""
                self._unread += part
        line, _, self._unread = self._unread.partition(b"\n")
        self._has_ended |= line == b"ended"
        return line


def connection_options(scratch: Scratch, is_native: bool) -> dict[str, Any]:
    """Sockets in a private folder need no free ports, but not every kernel can use them."""
    transport, ip = ("ipc", str(scratch.folder / "socket")) if is_native else ("tcp", "127.0.0.1")
    return {"connection_file": str(scratch.connection), "transport": transport, "ip": ip}
