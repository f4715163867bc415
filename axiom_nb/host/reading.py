"""Answers the requests that only read the store."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from axiom_nb.host.endpoint import Handlers, Request
from axiom_nb.host.upkeep.backups import export
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol import parameters
from axiom_nb.protocol.host_requests import Export, GetTime, ReadFigures, ReadNamed, ReadRecords, ReadSql
from axiom_nb.store import Store

_M = TypeVar("_M")


class Reading:
    def __init__(self, home: Home, store: Callable[[], Store], now: Callable[[], int]) -> None:
        self._limits, self._store = home.limits, store
        self.handlers: Handlers = {
            ReadNamed: on_own_thread(self._read),
            ReadSql: on_own_thread(self._sql),
            ReadRecords: on_own_thread(self._records),
            ReadFigures: on_own_thread(self._figures),
            Export: on_own_thread(self._export),
            GetTime: lambda _, request: request.respond(now()),
        }

    def _read(self, message: ReadNamed, stop: StopFlag) -> list[Json]:
        if message.fold:
            self._store().fold()
        return self._store().read(message.query, **message.params)

    def _records(self, message: ReadRecords, stop: StopFlag) -> list[JsonObject]:
        return self._store().records(message.query, message.params, stop)

    def _sql(self, message: ReadSql, stop: StopFlag) -> bytes:
        return self._store().query(message.query, parameters.unpacked(message.params), stop, self._limits)

    def _figures(self, message: ReadFigures, stop: StopFlag) -> bytes:
        return self._store().figures(message.query, message.params, stop, self._limits)

    def _export(self, message: Export, stop: StopFlag) -> None:
        export(self._store(), Path(message.folder), stop)


def on_own_thread(work: Callable[[_M, StopFlag], object]) -> Callable[[_M, Request], None]:
    """A handler that answers on a new thread, where neither a long query nor Ctrl-C can harm the engine.

    The flag that `work` is given is set if the request is abandoned.
    """

    def answer(message: _M, request: Request) -> None:
        try:
            reply = work(message, request.abandoned)
        except AxiomError as error:
            reply = error
        except Exception as error:
            reply = HomeError(f"The home could not be read: {error!r}")
        request.respond(reply)

    return lambda *args: threading.Thread(target=answer, args=args, name="axiom-reader", daemon=True).start()
