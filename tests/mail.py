"""A real SMTP server on this machine."""

import email
import email.policy
import socket

from aiosmtpd.controller import Controller


class MailServer:
    def __init__(self, **options):
        self._options = options
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.messages = []
        # For each message, whom it was delivered to.
        self.envelopes = []
        # Addresses that it has no mailbox for.
        self.unknown = set()
        self._controller = None

    def address(self, to="team@example.com"):
        return f"mailto://127.0.0.1:{self.port}?from=axiom@example.com&to={to}"

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **self._options)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
