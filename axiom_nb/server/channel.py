"""One end of a connection between a host and an attached process: lists of JSON messages, one to a line."""

import base64
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue

import orjson

from axiom_nb.model import errors
from axiom_nb.model.values import Json
from axiom_nb.server import forks

_GREETING_BYTES = 1024


class Channel:
    """Sending never blocks, so a peer that has stopped reading holds up nobody."""

    def __init__(self, connection: socket.socket) -> None:
        forks.keep_from_children(connection.fileno())
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self._lines = connection, connection.makefile("rb", buffering=1 << 16)
        self._outgoing: SimpleQueue[Json] = SimpleQueue()

    def greet(self, secret: str) -> None:
        self._socket.sendall(secret.encode() + b"\n")

    def greeting(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        line = self._lines.readline(_GREETING_BYTES)
        self._socket.settimeout(None)
        return line.strip()

    def send(self, *message: Json) -> None:
        self._outgoing.put(message)

    def messages(self) -> Iterator[Json]:
        """Starts sending, and yields what arrives until the connection ends."""
        sender = threading.Thread(target=self._send_all, name="axiom-sender", daemon=True)
        sender.start()
        try:
            with suppress(OSError):
                for line in self._lines:
                    if line.endswith(b"\n"):  # Otherwise the peer died in mid-sentence.
                        yield from orjson.loads(line)
        finally:
            self.hang_up()
            sender.join()

    def hang_up(self) -> None:
        self._outgoing.put(None)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        forks.forget(self._socket.fileno())
        self._lines.close()
        self._socket.close()

    def _send_all(self) -> None:
        with suppress(OSError):
            while batch := self._next_batch():
                self._socket.sendall(orjson.dumps(batch, _as_text, orjson.OPT_APPEND_NEWLINE))

    def _next_batch(self) -> list[Json]:
        batch = [self._outgoing.get()]
        while not self._outgoing.empty():
            batch.append(self._outgoing.get())
        return [] if None in batch else batch


def _as_text(value: bytes) -> str:
    return base64.b64encode(value).decode()


def packed(reply: Json) -> tuple[str, Json]:
    """A reply's form and content, for sending."""
    if isinstance(reply, errors.AxiomError):
        return "error", [type(reply).__name__, str(reply), vars(reply)]
    return "bytes" if isinstance(reply, bytes) else "value", reply


def unpacked(form: str, content: Json) -> Json:
    if form == "error":
        error = getattr(errors, content[0], errors.AxiomError)(content[1])
        vars(error).update(content[2])
        return error
    return base64.b64decode(content) if form == "bytes" else content
