"""A finished simulation as a home that can only be read, so that every handle and view works on it."""

import threading

from axiom_nb.client import Axiom
from axiom_nb.history.backtests.simulation import Simulation
from axiom_nb.host import Session
from axiom_nb.host.endpoint import Mailbox, Request
from axiom_nb.host.reading import Reading
from axiom_nb.host.writer.loop import as_reply
from axiom_nb.model.errors import Conflict
from axiom_nb.model.home import Home
from axiom_nb.protocol.host_requests import WaitForChange
from axiom_nb.protocol.messages import Query


class _Endpoint:
    def __init__(self, sim: Simulation, home: Home) -> None:
        self._store, self._core, self._lock = sim.store, sim.core, threading.Lock()
        self._handlers = Reading(home, lambda: self._store, lambda: self._core.now).handlers

    def send(self, request: Request, mailbox: Mailbox) -> None:
        message = request.message
        if handler := self._handlers.get(type(message)):
            handler(message, request)
        elif isinstance(message, Query):
            with self._lock:
                result = self._core.apply([request], self._core.now, fire_due=False)
            request.respond(as_reply(result.replies[0]))
        elif not isinstance(message, WaitForChange):
            request.respond(Conflict("A backtest is over, so nothing in it moves or can be changed."))
        elif message.after != self._store.last:
            request.respond(self._store.last)

    def abandon(self, request: Request) -> None:
        request.abandoned.set()

    def is_lost(self) -> bool:
        return False

    def check(self) -> None:
        """There is no host that could have stopped."""

    def close(self) -> None:
        self._store.close()


class _Session(Session):
    def __init__(self, sim: Simulation, home: Home) -> None:
        self._still = _Endpoint(sim, home)
        super().__init__(home, None)

    def _connect(self) -> None:
        self._endpoint = self._still


def still_home(sim: Simulation, home: Home) -> Axiom:
    return Axiom(_Session(sim, home), None)
