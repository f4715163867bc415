"""One process's connection to a home. When the host ends, it attaches to the next or becomes the host."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Generic

from axiom_nb.host import machines
from axiom_nb.host.attaching import address, attachment
from axiom_nb.host.endpoint import Endpoint, Mailbox, Request
from axiom_nb.host.starting import start_host
from axiom_nb.model.errors import AxiomError, HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.platform import forks, interrupts
from axiom_nb.platform.locks import try_lock
from axiom_nb.platform.pins import Pin
from axiom_nb.protocol.host_requests import MessagesMissed, ReadNamed
from axiom_nb.protocol.link import Acknowledge, ignore
from axiom_nb.protocol.messages import Command, Message, R, ToWorker, WorkerCommand
from axiom_nb.protocol.to_workers import Rejoin

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock

_RETRY_S, _CHECK_S = 0.02, 1.0
# A host may have a long journal to fold, or a migration to run, before it listens.
_OPENING_TIMEOUT_S = 600


class Reply(Generic[R]):
    """The answer to one request. Leaving its `with` block abandons the request, as Ctrl-C does."""

    def __init__(self, session: "Session", message: Message[R]) -> None:
        self._session, self._message = session, message
        self._arrived, self._has_arrived = threading.Lock(), False
        self._arrived.acquire()
        self.request = Request(message, respond=self._respond)

    def result(self) -> R:
        """Waits for the reply."""
        self.arrives(None)
        return self._message.read_reply(self.value)

    def __enter__(self) -> "Reply[R]":
        return self

    def __exit__(self, *_: object) -> None:
        self._session._abandon(self.request)

    def arrives(self, timeout: float | None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            left = _CHECK_S if deadline is None else min(deadline - time.monotonic(), _CHECK_S)
            if self._has_arrived or self._arrived.acquire(timeout=max(left, 0)):
                self._has_arrived = True
                if isinstance(self.value, AxiomError):
                    raise self.value.with_traceback(None)
                return True
            if left < _CHECK_S:
                return False
            self._session._check()

    def give_up(self) -> None:
        """From another thread: withdraws the request, and ends the wait for it with None."""
        if self._session._abandon(self.request):
            self.value: Json = None
            self._arrived.release()

    def _respond(self, value: Json) -> None:
        if self._session._pending.pop(self.request, None):
            self.value = value
            self._arrived.release()


class Session:
    def __init__(
        self,
        home: Home,
        clock: "Clock | None",
        may_host: Callable[[], bool] | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """With `may_host`, it becomes the host only when that returns True, and otherwise waits for one.

        A new host calls `meanwhile` while the database is being opened.
        """
        self.home, self._clock, self._may_host, self._meanwhile = home, clock, may_host, meanwhile
        # The database that this session first found. Its jobs and handles mean nothing to another.
        self._pin: Pin | None = None
        # Called, on some thread, once the home has been deleted, moved or replaced.
        self.on_loss: Callable[[], object] = lambda: None
        self._reset()
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def _reset(self) -> None:
        self.mailbox: Mailbox | None = None
        self._endpoint: Endpoint | None = None
        self._pending: dict[Request, bool] = {}
        self._lock, self._connecting = threading.RLock(), threading.RLock()
        self._closed = self._forked = False
        self._connection_error: Exception | None = None
        self.loss: HomeLost | None = None

    @property
    def hosting(self) -> bool:
        return self._endpoint is not None and not isinstance(self._endpoint, attachment.Attachment)

    @property
    def connected(self) -> bool:
        return self._endpoint is not None

    def is_stale(self) -> bool:
        """Whether the home's path no longer leads to the home that was opened."""
        endpoint = self._endpoint
        return bool(self.loss or (self._pin and not self._pin.status()) or (endpoint and endpoint.is_lost()))

    def call(self, message: Message[R], /) -> R:
        """Waits for the reply. A command is applied once, whichever host does it, and is then on disk."""
        with self.begin(message) as reply:
            return reply.result()

    def read(self, query: str, /, **params: Json) -> list[Json]:
        """The rows of one of the store's named queries."""
        return self.call(ReadNamed(query, params))

    def begin(self, message: Message[R]) -> Reply[R]:
        """Sends the message without waiting. It is sent again to each new host until it is answered."""
        if self._forked:
            with self._connecting:
                if self._forked:
                    self._connect()
                    self._forked = False
        reply = Reply(self, message.checked_copy())
        with self._lock:
            if self.loss:
                raise HomeLost(str(self.loss))
            if self._closed:
                raise HomeError(f"The home {self.home.folder} has been closed. Open it again.")
            if isinstance(message, Command) and not self.hosting:
                reply.request.receipt = secrets.token_hex(16)
            self._pending[reply.request] = True
            if self._endpoint:
                self._endpoint.send(reply.request, self._deliver)
        return reply

    def post(self, message: WorkerCommand | MessagesMissed, respond: Acknowledge = ignore) -> None:
        """For a worker. The message may be lost with the host, and the worker is then sent `Rejoin`."""
        request = Request(message, respond=respond)
        # The host takes no lock, since the writer's own thread posts too.
        if self.hosting and (endpoint := self._endpoint):
            return endpoint.send(request, self._deliver)
        with self._lock:
            if self._endpoint:
                self._endpoint.send(request, self._deliver)
        return None

    def close(self) -> None:
        with self._lock:
            endpoint, self._endpoint, self._closed = self._endpoint, None, True
        try:
            with self._connecting:
                if endpoint:
                    endpoint.close()
        finally:
            if self._pin:
                self._pin.close()
            closed = HomeError(f"The home {self.home.folder} was closed before it had answered.")
            for request in list(self._pending):
                request.respond(copy(self.loss or closed))

    def after_fork(self) -> None:
        """A child has none of its parent's threads, and must never touch the parent's open database."""
        forks.never_free(self._endpoint)
        self._reset()
        self._forked, self._may_host = True, lambda: False

    def _deliver(self, messages: list[ToWorker]) -> None:
        try:
            if mailbox := self.mailbox:
                mailbox(messages)
        except Exception:  # The messages are committed, so the worker must join again to get them.
            logging.getLogger("axiom_nb").exception("A worker could not take its messages.")
            self.post(MessagesMissed())

    def _abandon(self, request: Request) -> bool:
        if was_pending := self._pending.pop(request, False):
            with self._lock:
                if self._endpoint:
                    self._endpoint.abandon(request)
        return was_pending

    def _check(self) -> None:
        with self._lock:
            if self._endpoint:
                self._endpoint.check()
            elif self._connection_error:
                raise HomeError(str(self._connection_error))

    def _connect(self) -> None:
        started = time.monotonic()
        while not self._closed and not self._try_to_connect():
            interrupts.allow()
            waited, host = time.monotonic() - started, address.look_up(self.home)
            if host and waited > attachment.TIMEOUT_S and not self._may_host:
                raise attachment.silent(host)
            if waited > (attachment.TIMEOUT_S if self._may_host else _OPENING_TIMEOUT_S):
                raise HomeError(f"No process that hosts {self.home.folder} has answered for {waited:.0f} s.")
            time.sleep(_RETRY_S * (5 if self._may_host else 1))

    def _try_to_connect(self) -> bool:
        with self._connecting:
            if self._pin and not self._closed:
                self._pin.check()
            if self._closed or not (endpoint := self._host() or self._attach()):
                return False
            with self._lock:
                if not (closed := self._closed):
                    self._endpoint, self._connection_error = endpoint, None
                    if not (self._pin or self.home.in_memory):
                        with suppress(OSError):  # The host is about to say that it has lost the home.
                            self._pin = Pin(self.home.database)
                    for request in list(self._pending):
                        request.resent = True
                        endpoint.send(request, self._deliver)
            if closed:
                endpoint.close()
        self._deliver([Rejoin()])
        return True

    def _host(self) -> Endpoint | None:
        try:
            if (self._may_host and not self._may_host()) or not (lock := try_lock(self.home.host_lock)):
                return None
            try:
                return start_host(self.home, self._clock, lock, self._lost, self._meanwhile)
            except BaseException:
                lock.release()
                raise
        except OSError as error:
            raise HomeError(f"The home {self.home.folder} cannot be opened: {error}.") from None

    def _attach(self) -> Endpoint | None:
        machines.refuse_if_hosted_elsewhere(self.home, is_locked=True)
        with suppress(OSError):
            if host := address.look_up(self.home):
                return attachment.Attachment(self.home, host, self._deliver, self._lost)
        return None

    def _lost(self, endpoint: Endpoint, loss: HomeLost | None) -> None:
        with self._connecting:
            with self._lock:
                if self._endpoint is not endpoint:
                    return
                self._endpoint = None
            endpoint.close()
        while not loss and not self._closed and not self._endpoint:
            try:
                self._connect()
            except HomeLost as error:
                loss = error
            except Exception as error:
                self._connection_error = error
                time.sleep(_CHECK_S)
        if loss:
            self.loss = loss
            self.close()
            self.on_loss()
