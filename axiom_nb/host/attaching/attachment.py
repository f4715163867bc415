"""A connection to the process that hosts the home."""

import socket
import threading
import time
from contextlib import closing

from axiom_nb.host.attaching.address import LOOPBACK, PROTOCOL, Address
from axiom_nb.host.attaching.channel import Channel
from axiom_nb.host.attaching.replies import unpacked
from axiom_nb.host.endpoint import Lost, Mailbox, Request
from axiom_nb.model.errors import HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.platform.collector import CollectorPaused
from axiom_nb.protocol.host_requests import Ping
from axiom_nb.protocol.link import ignore
from axiom_nb.protocol.to_workers import decode_for_worker

# A host that does not answer a ping for this long is suspended or stuck.
TIMEOUT_S = 20
_GREETING_TIMEOUT_S = 2


def silent(host: Address) -> HomeError:
    return HomeError(
        f"The home's host, {host}, has not answered for {TIMEOUT_S} s: it is suspended, or stuck in a call "
        "that holds Python up. Resume it, or end it and another process takes over. What it was already "
        "sent may still be carried out."
    )


class Attachment:
    def __init__(self, home: Home, address: Address, mailbox: Mailbox, lost: Lost) -> None:
        """Raises `OSError` if no host answers there."""
        self._address, self._mailbox, self._lost = address, mailbox, lost
        self._folder = str(home.folder)
        self._requests: dict[int, Request] = {}
        self._numbers: dict[Request, int] = {}
        self._count = 0
        self._pinged_at: float | None = None
        self._channel = Channel(socket.create_connection((LOOPBACK, address.port), _GREETING_TIMEOUT_S))
        try:
            self._channel.greet(address.token)
            if self._channel.greeting(_GREETING_TIMEOUT_S) != address.countersign.encode():
                raise ConnectionRefusedError
            if address.protocol != PROTOCOL:
                raise HomeError(
                    f"The home's host, {address}, runs another version of Axiom NB. "
                    "Install the same version in both, and restart the older process."
                )
        except BaseException:
            self._channel.close()
            raise
        threading.Thread(target=self._listen, name="axiom-attachment", daemon=True).start()

    def send(self, request: Request, mailbox: Mailbox) -> None:
        self._count += 1
        self._requests[self._count], self._numbers[request] = request, self._count
        self._channel.send("request", self._count, request.message, request.receipt, request.resent)

    def abandon(self, request: Request) -> None:
        if number := self._numbers.pop(request, None):
            self._requests.pop(number, None)
            self._channel.send("abandon", number)

    def is_lost(self) -> bool:
        """A host that loses its files closes the connection instead."""
        return False

    def check(self) -> None:
        if (pinged_at := self._pinged_at) is None:
            self._pinged_at = time.monotonic()
            self.send(Request(Ping(), respond=ignore), self._mailbox)
        elif time.monotonic() - pinged_at > TIMEOUT_S:
            raise silent(self._address)

    def close(self) -> None:
        self._channel.hang_up()

    def _listen(self) -> None:
        error = None
        with closing(self._channel), closing(self._channel.messages()) as messages:
            for kind, *content in messages:
                self._pinged_at = None
                if kind == "mail":
                    with CollectorPaused():
                        self._mailbox(decode_for_worker(content[0]))
                elif kind == "lost":
                    # A process that came by the home's new path has lost only the host.
                    error = HomeLost(content[1]) if content[0] == self._folder else None
                    break
                elif request := self._requests.pop(content[0], None):
                    self._numbers.pop(request, None)
                    request.respond(unpacked(*content[1:]))
        self._lost(self, error)
