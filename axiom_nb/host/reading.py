"""The services that only read a home."""

import threading
from collections.abc import Callable
from pathlib import Path

from axiom_nb.host.endpoint import Request
from axiom_nb.host.upkeep.backups import export
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.protocol import parameters
from axiom_nb.store import Store


class Reading:
    def __init__(self, home: Home, store: Callable[[], Store], now: Callable[[], int]) -> None:
        self._limits, self._store = home.limits, store
        self.services: dict[str, Callable[..., None]] = {
            "read": self._read,
            "sql": self._sql,
            "records": self._records,
            "figures": self._figures,
            "export": self._export,
            "now": lambda request: request.respond(now()),
        }

    def _read(self, request: Request, query: str, params: Json, fold: bool = True) -> None:
        def read() -> Json:
            if fold:
                self._store().fold()
            return self._store().read(query, **params)

        aside(request, read)

    def _records(self, request: Request, query: str, params: Json) -> None:
        aside(request, lambda: self._store().records(query, params, request.abandoned))

    def _sql(self, request: Request, query: str, params: Json) -> None:
        aside(
            request,
            lambda: self._store().query(query, parameters.unpacked(params), request.abandoned, self._limits),
        )

    def _figures(self, request: Request, query: str, params: Json) -> None:
        aside(request, lambda: self._store().figures(query, params, request.abandoned, self._limits))

    def _export(self, request: Request, folder: str) -> None:
        aside(request, lambda: export(self._store(), Path(folder), request.abandoned))


def aside(request: Request, work: Callable[[], Json]) -> None:
    """On a thread of its own, where neither a long query nor Ctrl-C can harm the engine."""

    def run() -> None:
        try:
            reply = work()
        except AxiomError as error:
            reply = error
        except Exception as error:
            reply = HomeError(f"The home could not be read: {error!r}")
        request.respond(reply)

    threading.Thread(target=run, name="axiom-reader", daemon=True).start()
