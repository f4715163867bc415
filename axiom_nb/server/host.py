"""The process that holds a home's file and runs its engine."""

import threading
from collections.abc import Callable, Hashable
from contextlib import ExitStack

from axiom_nb.engine.clock import Clock
from axiom_nb.engine.core import Command, Core
from axiom_nb.engine.outbox import COURIER
from axiom_nb.engine.watchers import CHANGED
from axiom_nb.engine.writer import Staff, Writer
from axiom_nb.model.home import Home
from axiom_nb.server.courier import Courier
from axiom_nb.server.endpoint import Mailbox, Request
from axiom_nb.server.listener import Listener
from axiom_nb.server.locks import Lock
from axiom_nb.server.reading import Reading
from axiom_nb.server.staffing import Staffing
from axiom_nb.server.sweeper import Sweeper
from axiom_nb.server.upkeep import Upkeep


class Host:
    """A request is one of the core's commands, or else one of the services here."""

    def __init__(self, home: Home, clock: Clock, lock: Lock) -> None:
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
            home.host_address.unlink(missing_ok=True)
            self._staffing = staffing = Staffing(home)
            staffing.joined(COURIER, (courier := Courier(home)).take)
            self._writer = writer = Writer(home, clock, Staff(staffing.deliver, staffing.roll_call))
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
            self._listener = Listener(home, self, staffing.disconnected)
            parts.callback(self._listener.close)
            self._parts = parts.pop_all()

    def send(self, request: Request, mailbox: Mailbox) -> None:
        if service := self._services.get(request.name):
            return service(request, **request.args)
        if request.name == "join":
            self._staffing.joined(request.args["worker"], mailbox)
        command = Command(request.name, request.args, request.receipt, request.resent)
        return self._writer.submit(command, request.respond)

    def abandon(self, request: Request) -> None:
        request.abandoned.set()
        self._writer.watchers.discard(self._watched_by(request), request.respond)

    def check(self) -> None:
        pass

    def close(self) -> None:
        self._parts.close()

    def _when(self, request: Request, condition: Callable[[Core], bool]) -> None:
        def probe(core: Core) -> bool:
            if holds := condition(core):
                request.respond(None)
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
