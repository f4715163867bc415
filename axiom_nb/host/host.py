"""The process that holds a home's file and runs its engine."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from axiom_nb.engine.core import Core
from axiom_nb.host import machines, opening
from axiom_nb.host.attaching.listener import Listener
from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Handlers, Lost, Mailbox, Request
from axiom_nb.host.notice_sender import NoticeSender
from axiom_nb.host.outbox_sender import OutboxSender
from axiom_nb.host.reading import Reading
from axiom_nb.host.upkeep.service import Upkeep
from axiom_nb.host.upkeep.sweeper import Sweeper
from axiom_nb.host.worker_monitor import WorkerMonitor
from axiom_nb.host.writer.loop import Writer
from axiom_nb.host.writer.storage import Storage
from axiom_nb.host.writer.watchers import CHANGED
from axiom_nb.model.errors import HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform.locks import Lock
from axiom_nb.platform.pins import home_lost
from axiom_nb.protocol.from_workers import Join
from axiom_nb.protocol.host_requests import (
    CountAttached,
    MessagesMissed,
    Ping,
    Settle,
    WaitForChange,
    WaitForRoom,
    WaitForRun,
)
from axiom_nb.protocol.notices import NOTICE_SENDER
from axiom_nb.protocol.to_workers import OUTBOX_SENDER, Rejoin


class Host:
    """It answers each `HostRequest` itself, and passes every other message to the writer."""

    def __init__(self, home: Home, storage: Storage, clock: Clock, lock: Lock, lost: Lost) -> None:
        self._home, self._lock, self._closing = home, lock, StopFlag()
        self._loss = home_lost(home.folder)
        # The mailboxes of the workers that failed to take some messages.
        self._missed: set[Mailbox] = set()
        self._handlers: Handlers = {
            **Reading(home, lambda: self._writer.store, clock._now_us).handlers,
            Settle: lambda _, request: self._answer_when(request, self._writer.is_idle),
            WaitForRoom: lambda _, request: self._answer_when(request, Core.has_room),
            WaitForRun: self._wait_for_run,
            WaitForChange: self._wait_for_change,
            CountAttached: lambda _, request: request.respond(self._listener.count_attached()),
            Ping: lambda _, request: request.respond(None),
        }
        with ExitStack() as parts:
            parts.callback(lock.release)
            parts.callback(storage.close)
            self._monitor = monitor = WorkerMonitor(home)
            monitor.joined(OUTBOX_SENDER, (outbox_sender := OutboxSender(home)).take)
            notice_sender = NoticeSender(home)
            monitor.joined(NOTICE_SENDER, notice_sender.take)
            self._writer = writer = Writer(home, storage, clock, monitor, partial(opening.prepare, home))
            parts.callback(writer.close)
            outbox_sender.start(writer.submit)
            parts.callback(outbox_sender.close)
            notice_sender.start(writer.submit)
            parts.callback(notice_sender.close)
            parts.callback(Sweeper(home, clock, writer).close)
            threading.Thread(
                target=monitor.watch, args=[writer.submit], name="axiom-monitor", daemon=True
            ).start()
            parts.callback(monitor.close)
            self._handlers |= (upkeep := Upkeep(home, writer, clock)).handlers
            parts.callback(upkeep.close)
            self._handlers |= opening.Arrivals(home, writer, self._closing).handlers
            self._listener = Listener(home, self, monitor.disconnected)
            parts.callback(self._listener.close)
            parts.callback(self._closing.set)
            threading.Thread(target=self._watch, args=[lost], name="axiom-host", daemon=True).start()
            self._parts = parts.pop_all()

    def send(self, request: Request, mailbox: Mailbox) -> None:
        message = request.message
        if handler := self._handlers.get(type(message)):
            try:
                return handler(message, request)
            except Exception as error:
                return request.respond(
                    HomeError(f"The host could not begin {type(message).__name__}: {error!r}.")
                )
        if isinstance(message, MessagesMissed):
            self._missed.add(mailbox)
            return request.respond(None)
        if isinstance(message, Join):
            self._monitor.joined(message.worker, mailbox)
        return self._writer.submit(request, request.respond)

    def abandon(self, request: Request) -> None:
        request.abandoned.set()
        if isinstance(request.message, WaitForRun):
            self._writer.watchers.discard(request.message.id, request.respond)
        elif isinstance(request.message, WaitForChange):
            self._writer.watchers.discard(CHANGED, request.respond)

    def check(self) -> None:
        """A host in this process cannot stop answering."""

    def is_lost(self) -> bool:
        with suppress(HomeError):
            try:
                self._writer.storage.check()
            except HomeLost:
                return True
        return False

    def close(self) -> None:
        if self.is_lost():
            self._listener.dismiss(str(self._loss))
        self._parts.close()

    def _watch(self, lost: Lost) -> None:
        """Checks the home's files and its lock regularly. Each commit also checks the files."""
        wake = threading.Event()
        with self._closing.calling(wake.set), self._writer.lost.calling(wake.set):
            while not wake.wait(machines.HEARTBEAT_S) and self._holds_home():
                while self._missed:
                    self._missed.pop()([Rejoin()])
        if not self._closing.is_set():
            lost(self, self._loss if self.is_lost() else None)

    def _holds_home(self) -> bool:
        try:
            self._writer.storage.check(thoroughly=True)
            # An in-memory home is kept even without its lock, since another host would find it empty.
            if not (self._home.in_memory or self._lock.is_at(self._home.host_lock)):
                return False
            if other := self._listener.renew_address():
                self._loss = home_lost(self._home.folder, f"was taken over by {other} on {other.machine!r}")
                self._writer.store.give_up_files()
                return False
        except HomeLost:
            return False
        except (HomeError, OSError):  # The next commit reports an error such as a full disk.
            pass
        return True

    def _answer_when(self, request: Request, condition: Callable[[Core], bool]) -> None:
        def probe(core: Core) -> bool:
            try:
                if holds := condition(core):
                    request.respond(None)
            except Exception as error:
                request.respond(HomeError(f"The engine met an error of its own: {error!r}."))
                raise
            return holds or request.abandoned.is_set()

        self._writer.probe(probe)

    def _wait_for_run(self, message: WaitForRun, request: Request) -> None:
        if request.resent:  # The run may have ended under the earlier host.
            request.respond(None)
            return
        self._writer.watchers.add(message.id, request.respond)
        if message.only_if_under_way and not self._writer.seems_under_way(message.id):
            self._writer.watchers.discard(message.id, request.respond)
            request.respond(None)

    def _wait_for_change(self, message: WaitForChange, request: Request) -> None:
        self._writer.watchers.add(CHANGED, request.respond)
        if (last := self._writer.store.last) != message.after:
            self._writer.watchers.discard(CHANGED, request.respond)
            request.respond(last)
