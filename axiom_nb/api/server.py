"""Listens on a port and serves one home, on a thread of its own."""

import errno
import socket
import threading
from ipaddress import ip_address
from typing import Self

import uvicorn

from axiom_nb.api.app import App
from axiom_nb.client import Axiom
from axiom_nb.model.errors import InvalidInput
from axiom_nb.server import forks

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642
_CLOSING_PATIENCE_S = 5


class Server:
    """It accepts connections from when it is made until it is closed."""

    def __init__(self, ax: Axiom, host: str = LOOPBACK, port: int | None = None) -> None:
        """With no `port` it takes the usual one, or a free one if that is busy. Port 0 is any free one."""
        self._socket = _listen(host, port)
        self._descriptor = self._socket.fileno()
        forks.keep_from_children(self._descriptor)
        address, self.port = self._socket.getsockname()[:2]
        self.is_local = ip_address(address).is_loopback
        if ip_address(address).is_unspecified:
            host = socket.gethostname()
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
        self._uvicorn = _Uvicorn(App(ax))
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=[[self._socket]], name="axiom-http", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Requests that are under way get a few seconds to finish."""
        forks.forget(self._descriptor)
        self._uvicorn.should_exit = True
        self._thread.join()
        self._socket.close()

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
            timeout_graceful_shutdown=_CLOSING_PATIENCE_S,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for hang_up in self._app.state.hang_ups:
            hang_up()
        await super().shutdown(sockets)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise InvalidInput(f"Nothing can listen on {host!r}: {error}. Check --host and --port.") from None
        if port is not None:
            raise InvalidInput(
                f"The port {port} on {host} is in use. Name another, or --port 0 for any free one."
            ) from None
        return _listen(host, 0)
    # Connections inherit this. Without it, a response's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
