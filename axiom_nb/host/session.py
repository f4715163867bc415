"""One process's link to a home, which outlasts any host."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import orjson

from axiom_nb.host import machines
from axiom_nb.host.attaching import address, attachment
from axiom_nb.host.endpoint import Endpoint, Mailbox, Request
from axiom_nb.model.errors import AxiomError, HomeError, HomeLost, UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.rows import as_plain
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.platform import forks, interrupts
from axiom_nb.platform.locks import try_lock
from axiom_nb.platform.pins import Pin
from axiom_nb.protocol.messages import Command, Message
from axiom_nb.protocol.old_names import NAMES

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock

_RETRY_S, _CHECK_S = 0.02, 1.0
# A host may have a long journal to fold, or a migration to run, before it listens.
_OPENING_PATIENCE_S = 600


R = TypeVar("R")


class Reply(Generic[R]):
    """The answer to one request. Leaving its `with` block abandons the request, as Ctrl-C does."""

    def __init__(self, session: "Session", name: str, args: JsonObject) -> None:
        self._session = session
        self._arrived = threading.Lock()
        self._arrived.acquire()
        self.request = Request(name, args, self._respond)

    message: Message[R]

    def result(self) -> R:
        """Waits for the reply."""
        self.arrives(None)
        return self.message.read_reply(self.value)

    def __enter__(self) -> "Reply[R]":
        return self

    def __exit__(self, *_: object) -> None:
        self._session._abandon(self.request)

    def arrives(self, timeout: float | None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            left = _CHECK_S if deadline is None else min(deadline - time.monotonic(), _CHECK_S)
            if self._arrived.acquire(timeout=max(left, 0)):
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
    def __init__(self, home: Home, clock: "Clock | None", may_host: Callable[[], bool] | None = None) -> None:
        """With `may_host`, it takes over only when that says so, and otherwise waits for another to."""
        self.home, self._clock, self._may_host = home, clock, may_host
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
        self._trouble: Exception | None = None
        self.loss: HomeLost | None = None

    @property
    def hosting(self) -> bool:
        return self._endpoint is not None and not isinstance(self._endpoint, attachment.Attachment)

    @property
    def connected(self) -> bool:
        return self._endpoint is not None

    def is_stale(self) -> bool:
        """Whether the home's path no longer leads to the home that was opened."""
        is_lost = getattr(self._endpoint, "is_lost", bool)
        return bool(self.loss or (self._pin and not self._pin.status()) or is_lost())

    @overload
    def call(self, name: Message[R], /) -> R: ...
    @overload
    def call(self, name: str, /, **args: Json) -> Json: ...
    def call(self, name: Any, /, **args: Json) -> Json:
        """Carries out a command once, whichever host does it. It is on disk when this returns."""
        if isinstance(name, Message):
            return name.read_reply(self._wait(self.begin(name)))
        return self._wait(self.begin(name, args, receipt=True))

    def ask(self, name: str, /, **args: Json) -> Json:
        """For a request that does no harm if it is repeated."""
        return self._wait(self.begin(name, args))

    def read(self, query: str, /, **params: Json) -> list[Json]:
        """The rows of one of the store's named queries."""
        rows: list[Json] = self.ask("read", query=query, params=params)
        return rows

    def begin(self, name: Message[R] | str, args: Any = None, receipt: bool = False) -> Reply[R]:
        if isinstance(name, Message):
            args = as_plain(name.checked_copy())
            if "capabilities" in args:
                args["offer"] = args.pop("capabilities")
            typed: Reply[R] = self.begin(NAMES[type(name)], args, isinstance(name, Command))
            typed.message = name
            return typed
        if self._forked:
            with self._connecting:
                if self._forked:
                    self._connect()
                    self._forked = False
        # What reaches the engine is its own copy, and can be stored, whether hosted or attached.
        reply: Reply[R] = Reply(self, name, _copied(args))
        with self._lock:
            if self.loss:
                raise HomeLost(str(self.loss))
            if self._closed:
                raise HomeError(f"The home {self.home.folder} has been closed. Open it again.")
            if receipt and not self.hosting:
                reply.request.receipt = secrets.token_hex(16)
            self._pending[reply.request] = True
            if self._endpoint:
                self._endpoint.send(reply.request, self._deliver)
        return reply

    def post(self, name: str, args: JsonObject, respond: Callable[[Json], None]) -> None:
        """For a worker. It may be lost with the host; the worker is then told to `rejoin`."""
        if self.hosting and (endpoint := self._endpoint):  # No lock: the writer's own thread posts too.
            return endpoint.send(Request(name, args, respond), self._deliver)
        with self._lock:
            if self._endpoint:
                self._endpoint.send(Request(name, args, respond), self._deliver)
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

    def _wait(self, reply: Reply[Any]) -> Json:
        with reply:
            reply.arrives(None)
            return reply.value

    def _deliver(self, messages: list[Json]) -> None:
        try:
            if mailbox := self.mailbox:
                mailbox(messages)
        except Exception:  # They are committed, so the worker joins again, and is given what it lacks.
            logging.getLogger("axiom_nb").exception("A worker could not take its messages.")
            self.post("missed", {}, lambda _: None)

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
            elif self._trouble:
                raise HomeError(str(self._trouble))

    def _connect(self) -> None:
        started = time.monotonic()
        while not self._closed and not self._try_to_connect():
            interrupts.allow()
            waited, host = time.monotonic() - started, address.look_up(self.home)
            if host and waited > attachment.PATIENCE_S and not self._may_host:
                raise attachment.silent(host)
            if waited > (attachment.PATIENCE_S if self._may_host else _OPENING_PATIENCE_S):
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
                    self._endpoint, self._trouble = endpoint, None
                    if not (self._pin or self.home.in_memory):
                        with suppress(OSError):  # The host is about to say that it has lost the home.
                            self._pin = Pin(self.home.database)
                    for request in list(self._pending):
                        request.resent = True
                        endpoint.send(request, self._deliver)
            if closed:
                endpoint.close()
        self._deliver([("rejoin",)])
        return True

    def _host(self) -> Endpoint | None:
        try:
            if (self._may_host and not self._may_host()) or not (lock := try_lock(self.home.host_lock)):
                return None
            try:
                # Imported here, since a process that only attaches needs neither the engine nor DuckDB.
                from axiom_nb.host.clock import Clock
                from axiom_nb.host.host import Host

                return Host(self.home, self._clock or Clock(), lock, self._lost)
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
                self._trouble = error
                time.sleep(_CHECK_S)
        if loss:
            self.loss = loss
            self.close()
            self.on_loss()


def _copied(args: JsonObject) -> JsonObject:
    try:
        copied: JsonObject = orjson.loads(orjson.dumps(args))
    except orjson.JSONEncodeError as error:
        raise UnstorableValue(f"An argument cannot be stored: {error}.") from None
    return copied
