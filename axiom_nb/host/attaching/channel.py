"""One end of a connection between a host and an attached process: lists of JSON messages, one to a line.

A message may end in bytes. They follow its line as they are, since a query's result can be a gigabyte.
"""

import socket
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from queue import SimpleQueue

import orjson

from axiom_nb.model.rows import as_journalled
from axiom_nb.model.values import Json
from axiom_nb.platform import forks
from axiom_nb.platform.collector import CollectorPaused

_GREETING_BYTES = 1024
_WITH_BYTES = "bytes"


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

    def messages(self) -> Generator[Json, None, None]:
        """Starts sending, and yields what arrives until the connection ends."""
        sender = threading.Thread(target=self._send_all, name="axiom-sender", daemon=True)
        sender.start()
        try:
            with suppress(OSError):
                for line in self._lines:
                    if line.endswith(b"\n"):  # Otherwise the peer died halfway through the line.
                        yield from self._parsed(line)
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

    def _parsed(self, line: bytes) -> Iterator[Json]:
        with CollectorPaused():
            messages = orjson.loads(line)
        for message in messages:
            if message[0] == _WITH_BYTES:
                if len(data := self._lines.read(message[1])) < message[1]:
                    return
                message = [*message[2:], data]
            yield message

    def _send_all(self) -> None:
        with suppress(OSError):
            while batch := self._next_batch():
                self._send(batch)
                del batch  # It may be large, and the next may be long in coming.

    def _send(self, batch: list[Json]) -> None:
        line = [(_WITH_BYTES, len(m[-1]), *m[:-1]) if type(m[-1]) is bytes else m for m in batch]
        self._socket.sendall(as_journalled(line) + b"\n")
        for message in batch:
            if type(message[-1]) is bytes:
                self._socket.sendall(message[-1])

    def _next_batch(self) -> list[Json]:
        batch = [self._outgoing.get()]
        while not self._outgoing.empty():
            batch.append(self._outgoing.get())
        return [] if None in batch else batch
