"""Listens on a port and serves one home, on a thread of its own."""

import errno
import socket
import threading
from ipaddress import ip_address
from typing import Self

import uvicorn

from axiom_nb.api.app import App
from axiom_nb.client import Axiom
from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.platform import forks

DEFAULT_PORT = 8642
_CLOSING_TIMEOUT_S = 5


class Server:
    """Serves from the moment it is made. Closing it closes the listener too."""

    def __init__(self, ax: Axiom, listener: socket.socket) -> None:
        self._descriptor = listener.fileno()
        forks.keep_from_children(self._descriptor)
        host, port = listener.getsockname()[:2]
        self.is_local = ip_address(host).is_loopback
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self._uvicorn = _Uvicorn(App(ax))
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=[[listener]], name="axiom-http", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Requests that are under way get a few seconds to finish."""
        forks.forget(self._descriptor)
        self._uvicorn.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Uvicorn(uvicorn.Server):
    def __init__(self, app: App) -> None:
        self._app = app
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_TIMEOUT_S,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for close_stream in self._app.state.stream_closers:
            close_stream()
        await super().shutdown(sockets)


def listen(host: str, port: int | None) -> socket.socket:
    """Without `port` it takes the default port, or a free one if that is busy. Port 0 is any free port."""
    require_text("--host", host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise InvalidInput(f"Nothing can listen on {host!r}: {error}. Check --host and --port.") from None
        if port is not None:
            raise InvalidInput(
                f"The port {port} on {host} is in use. Name another, or --port 0 for any free one."
            ) from None
        return listen(host, 0)
    # Connections inherit this. Without it, a response's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
