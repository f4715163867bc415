"""The host's side of attaching: it listens on loopback, and admits those who show its token."""

import hmac
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.server import address, forks
from axiom_nb.server.channel import Channel
from axiom_nb.server.endpoint import Endpoint, Mailbox, Request
from axiom_nb.server.replies import packed

_GREETING_PATIENCE_S = 30


class Listener:
    def __init__(self, home: Home, host: Endpoint, disconnected: Callable[[Mailbox], None]) -> None:
        self._home, self._host, self._disconnected = home, host, disconnected
        self._channels: set[Channel] = set()
        self._closing = False
        self._socket = socket.create_server((address.LOOPBACK, 0))
        forks.keep_from_children(self._socket.fileno())
        self._address = address.publish(home, self._socket.getsockname()[1])
        self._thread = threading.Thread(target=self._accept, name="axiom-listener", daemon=True)
        self._thread.start()

    @property
    def guests(self) -> int:
        """How many processes are attached."""
        return len(self._channels)

    def close(self) -> None:
        self._closing = True
        self._home.host_address.unlink(missing_ok=True)
        # The one way to end a blocked accept() that works on every system.
        with suppress(OSError):
            socket.create_connection((address.LOOPBACK, self._address.port), timeout=1).close()
        self._thread.join(1)
        forks.forget(self._socket.fileno())
        self._socket.close()
        for channel in list(self._channels):
            channel.hang_up()

    def _accept(self) -> None:
        while not self._closing:
            with suppress(OSError):
                self._channels.add(channel := Channel(self._socket.accept()[0]))
                threading.Thread(target=self._admit, args=[channel], name="axiom-peer", daemon=True).start()

    def _admit(self, channel: Channel) -> None:
        with closing(channel), suppress(OSError):
            try:
                if hmac.compare_digest(channel.greeting(_GREETING_PATIENCE_S), self._address.token.encode()):
                    channel.greet(self._address.countersign)
                    self._serve(channel)
            finally:
                self._channels.discard(channel)

    def _serve(self, channel: Channel) -> None:
        requests: dict[int, Request] = {}
        mailbox = partial(channel.send, "mail")

        def respond(id: int, reply: Json) -> None:
            if requests.pop(id, None) and not self._closing:  # When closing, the next host gets it again.
                channel.send("reply", id, *packed(reply))

        try:
            for kind, id, *content in channel.messages():
                if kind == "request":
                    name, args, receipt, resent = content
                    request = requests[id] = Request(name, args, partial(respond, id), receipt, resent)
                    self._host.send(request, mailbox)
                elif abandoned := requests.pop(id, None):
                    self._host.abandon(abandoned)
        finally:
            for request in list(requests.values()):
                self._host.abandon(request)
            self._disconnected(mailbox)
