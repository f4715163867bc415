"""The host's side of attaching: it listens on loopback, and admits those who show its token."""

import hmac
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from axiom_nb.host.attaching import address
from axiom_nb.host.attaching.channel import Channel
from axiom_nb.host.attaching.replies import packed
from axiom_nb.host.endpoint import Endpoint, Mailbox, Request
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.platform import forks
from axiom_nb.protocol.messages import decode

_GREETING_TIMEOUT_S, _DISMISSAL_S = 30, 1


class Listener:
    def __init__(self, home: Home, host: Endpoint, disconnected: Callable[[Mailbox], None]) -> None:
        self._home, self._host, self._disconnected = home, host, disconnected
        self._channels: set[Channel] = set()
        self._closing, self._publishing = False, threading.Lock()
        self._socket = socket.create_server((address.LOOPBACK, 0))
        forks.keep_from_children(self._socket.fileno())
        self._address = address.new(home, self._socket.getsockname()[1])
        address.publish(home, self._address)
        self._thread = threading.Thread(target=self._accept, name="axiom-listener", daemon=True)
        self._thread.start()

    def count_attached(self) -> int:
        return len(self._channels)

    def renew_address(self) -> address.Address | None:
        """Returns the address of another host, if one has taken the home."""
        if (found := address.look_up(self._home)) and found.token != self._address.token:
            return None if self._closing else found
        with self._publishing:
            if not self._closing:
                address.publish(self._home, self._address)
        return None

    def dismiss(self, reason: str) -> None:
        """Tells the attached processes that the home at this path is no longer the one that they opened."""
        for channel in (told := list(self._channels)):
            channel.send("lost", str(self._home.folder), reason)
        deadline = time.monotonic() + _DISMISSAL_S
        while self._channels.intersection(told) and time.monotonic() < deadline:
            time.sleep(0.005)

    def close(self) -> None:
        with self._publishing:
            self._closing = True
        if (found := address.look_up(self._home)) and found.token == self._address.token:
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
                try:
                    threading.Thread(
                        target=self._admit, args=[channel], name="axiom-peer", daemon=True
                    ).start()
                except RuntimeError:  # No more threads can be started. The caller tries again.
                    self._channels.discard(channel)
                    channel.close()

    def _admit(self, channel: Channel) -> None:
        with closing(channel), suppress(OSError):
            try:
                if hmac.compare_digest(channel.greeting(_GREETING_TIMEOUT_S), self._address.token.encode()):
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

        def receive(id: int, plain: JsonObject, receipt: str | None, resent: bool) -> None:
            try:
                message = decode(plain)
            except InvalidInput as refusal:
                return channel.send("reply", id, *packed(refusal))
            requests[id] = request = Request(message, receipt, resent, respond=partial(respond, id))
            return self._host.send(request, mailbox)

        try:
            for kind, id, *content in channel.messages():
                if kind == "request":
                    receive(id, *content)
                elif abandoned := requests.pop(id, None):
                    self._host.abandon(abandoned)
        finally:
            for request in list(requests.values()):
                self._host.abandon(request)
            self._disconnected(mailbox)
