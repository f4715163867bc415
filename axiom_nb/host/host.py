"""The process that holds a home's file and runs its engine."""

import threading
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from functools import partial

from axiom_nb.engine.core import Command, Core
from axiom_nb.engine.outbox import COURIER
from axiom_nb.host import machines, opening
from axiom_nb.host.attaching.listener import Listener
from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Lost, Mailbox, Request
from axiom_nb.host.outbox_sender import OutboxSender
from axiom_nb.host.reading import Reading
from axiom_nb.host.upkeep.service import Upkeep
from axiom_nb.host.upkeep.sweeper import Sweeper
from axiom_nb.host.worker_monitor import WorkerMonitor
from axiom_nb.host.writer.loop import WorkerTransport, Writer
from axiom_nb.host.writer.watchers import CHANGED
from axiom_nb.model.errors import HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform.locks import Lock
from axiom_nb.platform.pins import home_lost


class Host:
    """A request is one of the core's commands, or else one of the services here."""

    def __init__(self, home: Home, clock: Clock, lock: Lock, lost: Lost) -> None:
        self._home, self._lock, self._closing = home, lock, StopFlag()
        self._loss = home_lost(home.folder)
        # Of the workers that failed to take some messages.
        self._missed: set[Mailbox] = set()
        self._services: dict[str, Callable[..., None]] = {
            **Reading(home, lambda: self._writer.store, clock._now_us).services,
            "settle": lambda request: self._when(request, self._writer.is_quiet),
            "room": lambda request: self._when(request, Core.has_room),
            "halt": self._halt,
            "change": self._change,
            "guests": lambda request: request.respond(self._listener.guests),
            "ping": lambda request: request.respond(None),
        }
        with ExitStack() as parts:
            parts.callback(lock.release)
            machines.refuse_if_hosted_elsewhere(home)
            home.host_address.unlink(missing_ok=True)
            self._staffing = staffing = WorkerMonitor(home)
            staffing.joined(COURIER, (courier := OutboxSender(home)).take)
            staff = WorkerTransport(staffing.deliver, staffing.roll_call)
            self._writer = writer = Writer(home, clock, staff, partial(opening.prepare, home))
            parts.callback(writer.close)
            courier.start(writer.submit)
            parts.callback(courier.close)
            parts.callback(Sweeper(home, clock, writer).close)
            threading.Thread(
                target=staffing.watch, args=[writer.submit], name="axiom-staff", daemon=True
            ).start()
            parts.callback(staffing.close)
            self._services |= (upkeep := Upkeep(home, writer, clock)).services
            parts.callback(upkeep.close)
            self._services |= opening.Arrivals(home, writer, self._closing).services
            self._listener = Listener(home, self, staffing.disconnected)
            parts.callback(self._listener.close)
            parts.callback(self._closing.set)
            threading.Thread(target=self._watch, args=[lost], name="axiom-host", daemon=True).start()
            self._parts = parts.pop_all()

    def send(self, request: Request, mailbox: Mailbox) -> None:
        if service := self._services.get(request.name):
            try:
                return service(request, **request.args)
            except Exception as error:
                return request.respond(HomeError(f"The host could not begin {request.name!r}: {error!r}."))
        if request.name == "missed":
            self._missed.add(mailbox)
            return request.respond(None)
        if request.name == "join":
            self._staffing.joined(request.args["worker"], mailbox)
        command = Command(request.name, request.args, request.receipt, request.resent)
        return self._writer.submit(command, request.respond)

    def abandon(self, request: Request) -> None:
        request.abandoned.set()
        self._writer.watchers.discard(self._watched_by(request), request.respond)

    def check(self) -> None:
        pass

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
        """A commit looks at the files itself. This is for a home that is idle, and for its lock."""
        wake = threading.Event()
        with self._closing.calling(wake.set), self._writer.lost.calling(wake.set):
            while not wake.wait(machines.HEARTBEAT_S) and self._holds_home():
                while self._missed:
                    self._missed.pop()([("rejoin",)])
        if not self._closing.is_set():
            lost(self, self._loss if self.is_lost() else None)

    def _holds_home(self) -> bool:
        try:
            self._writer.storage.check(thoroughly=True)
            # Another host would begin an in-memory home anew.
            if not (self._home.in_memory or self._lock.is_at(self._home.host_lock)):
                return False
            if other := self._listener.renew_address():
                self._loss = home_lost(self._home.folder, f"was taken over by {other} on {other.machine!r}")
                self._writer.store.give_up_files()
                return False
        except HomeLost:
            return False
        except (HomeError, OSError):  # A full disk, say, which the next commit reports.
            pass
        return True

    def _when(self, request: Request, condition: Callable[[Core], bool]) -> None:
        def probe(core: Core) -> bool:
            try:
                if holds := condition(core):
                    request.respond(None)
            except Exception as error:
                request.respond(HomeError(f"The engine met an error of its own: {error!r}."))
                raise
            return holds or request.abandoned.is_set()

        self._writer.probe(probe)

    def _halt(self, request: Request, id: str) -> None:
        """Answers when the run next ends or becomes blocked, or at once if that may have been missed."""
        if request.resent:
            request.respond(None)
        else:
            self._writer.watchers.add(id, request.respond)

    def _change(self, request: Request, after: int) -> None:
        self._writer.watchers.add(CHANGED, request.respond)
        if (last := self._writer.store.last) != after:
            self._writer.watchers.discard(CHANGED, request.respond)
            request.respond(last)

    def _watched_by(self, request: Request) -> Hashable:
        return request.args["id"] if request.name == "halt" else CHANGED
