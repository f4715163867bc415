"""Sends the messages of notices and the heartbeat, once they are committed and off the writer's thread."""

import shlex
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlencode

from axiom_nb.host.endpoint import Respond
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.operations.notices import LINK_DAYS, LINK_LIFETIME_US, MessageStatus, NoticeMessage
from axiom_nb.model.people.tokens import new_secret, secret_digest
from axiom_nb.protocol.commands import MakeToken, RevokeTokens
from axiom_nb.protocol.messages import Envelope, Message, ToWorker
from axiom_nb.protocol.notices import (
    HeartbeatAttempted,
    MessageAttempted,
    MessagesAttempted,
    SendHeartbeat,
    SendMessages,
)
from axiom_nb.secrets.library_logs import diverted
from axiom_nb.secrets.storage import mask_of, resolved
from axiom_nb.settings import base_url

_TIMEOUT_S = 10
# A script that closes its home just after a failure waits this long for the message to go out.
_CLOSING_TIMEOUT_S = 8
_DELIVERIES_REMEMBERED = 10_000

_Submit = Callable[[Envelope, Respond], None]


class NoticeSender:
    """The engine says what to send and when to try again. Each request gets a thread of its own."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._requests: SimpleQueue[ToWorker | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._is_closed = False
        # An engine that was loaded again after a failed commit may ask for messages that have been sent.
        self._locks: dict[str, threading.Lock] = {}
        self._delivered: OrderedDict[tuple[int, str], None] = OrderedDict()

    def take(self, requests: list[ToWorker]) -> None:
        for request in requests:
            if isinstance(request, SendMessages | SendHeartbeat):
                self._requests.put(request)

    def start(self, submit: _Submit) -> None:
        self._submit = submit
        self._dispatcher = threading.Thread(target=self._dispatch, name="axiom-notices", daemon=True)
        self._dispatcher.start()

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSING_TIMEOUT_S
        self._requests.put(None)
        self._dispatcher.join(_CLOSING_TIMEOUT_S)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._is_closed = True

    def _dispatch(self) -> None:
        while (request := self._requests.get()) is not None:
            work = self._send_messages if isinstance(request, SendMessages) else self._call_heartbeat
            thread = threading.Thread(target=work, args=[request], name="axiom-notice", daemon=True)
            try:
                thread.start()
                self._threads = [*(each for each in self._threads if each.is_alive()), thread]
            except RuntimeError:  # The process can start no more threads.
                thread.run()

    def _call_heartbeat(self, request: SendHeartbeat) -> None:
        try:
            import httpx

            from axiom_nb.platform.certificates import ssl_context

            url = resolved(self._home, {"url": request.url})["url"].strip()
            # Only the status is read, since a body could be endless.
            with (
                diverted("httpx"),
                httpx.Client(timeout=_TIMEOUT_S, follow_redirects=True, verify=ssl_context()) as client,
                client.stream("GET", url) as response,
            ):
                error = None if response.is_success else f"The service answered {response.status_code}."
        except Exception as fault:
            error = self._described(fault)
        self._call(HeartbeatAttempted(error))

    def _send_messages(self, request: SendMessages) -> None:
        # The error of each recipient who could not be reached. They get no later message before that one.
        unreachable: dict[str, str] = {}
        with self._locks.setdefault(request.notice, threading.Lock()):
            for message in request.messages:
                if self._is_closed:
                    return
                try:
                    status, error = self._send(request.address, message, unreachable)
                except Exception as fault:
                    status, error = "pending", self._described(fault)
                self._call(MessageAttempted(request.notice, message.n, status, message.reached, error))
            self._call(MessagesAttempted(request.notice))

    def _send(
        self, address: str, message: NoticeMessage, unreachable: dict[str, str]
    ) -> tuple[MessageStatus, str | None]:
        """Adds those who get the message to its `reached`."""
        from axiom_nb.actions.reports import texts

        if not (recipients := texts.recipients(self._home, address, message.person)):
            return "withdrawn", None
        errors: list[str] = []
        for key, service in recipients.items():
            if key in message.reached:
                continue
            if key not in unreachable and (message.n, key) not in self._delivered:
                link, token_id = self._link(message)
                body = f"{message.body}\n\n{link}" if link else message.body
                delivery = texts.send_text(self._home, service, message.title, body)
                if delivery.reached_anybody:
                    self._remember(message.n, key)
                    errors += delivery.failures
                else:
                    unreachable[key] = " ".join(delivery.failures)
                    if token_id:
                        self._call(RevokeTokens(token_id))
            if (message.n, key) in self._delivered:
                message.reached = [*message.reached, key]
            else:
                errors.append(unreachable[key])
        is_done = recipients.keys() <= set(message.reached)
        status: MessageStatus = "pending" if not is_done else "partly-sent" if errors else "sent"
        return status, " ".join(dict.fromkeys(errors)) or None

    def _link(self, message: NoticeMessage) -> tuple[str | None, str | None]:
        """The message's last paragraph, and the id of the token that is in it."""
        url = base_url(self._home)
        if url and message.person:
            return self._personal_link(url, message.person, message.task_id)
        if message.person or message.kind in ("task", "recovered"):
            return None, None
        if url:
            return f"{url}/problems" + (f"#run={message.run_id}" if message.run_id else ""), None
        command = ["axiom-nb", *(["show", message.run_id] if message.run_id else ["status"])]
        return f"To see more: {shlex.join([*command, '--home', str(self._home.folder)])}", None

    def _personal_link(self, url: str, person: str, task_id: str | None) -> tuple[str, str]:
        secret = new_secret()
        token = self._call(MakeToken(secret_digest(secret), "person", person, [], LINK_LIFETIME_US))
        if not isinstance(token, dict):
            raise token if isinstance(token, AxiomError) else HomeError("The home has been closed.")
        place = urlencode({"token": secret} | ({"task": task_id} if task_id else {}))
        note = f"This link lets whoever has it answer as you for {LINK_DAYS} days, so do not pass it on."
        return f"{url}/inbox#{place}\n\n{note}", token["id"]

    def _remember(self, n: int, key: str) -> None:
        self._delivered[n, key] = None
        if len(self._delivered) > _DELIVERIES_REMEMBERED:
            self._delivered.popitem(last=False)

    def _described(self, fault: Exception) -> str:
        text = str(fault) if isinstance(fault, AxiomError) else f"{type(fault).__name__}: {fault}"
        return mask_of(self._home).text(text)

    def _call(self, message: Message[Any]) -> object:
        """The reply, or the error that refused it. The engine asks again for whatever it did not record."""
        replies: SimpleQueue[object] = SimpleQueue()
        self._submit(Envelope(message), replies.put)
        while not self._is_closed:
            with suppress(Empty):
                return replies.get(timeout=1)
        return None
