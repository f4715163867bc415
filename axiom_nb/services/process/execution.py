"""Starts and stops this process's worker."""

import sys
from typing import Any

from axiom_nb.actions.library import Library
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.protocol.host_requests import OfferInterpreter
from axiom_nb.protocol.work import Role
from axiom_nb.services.connection import Connection
from axiom_nb.services.process.local_worker import LocalWorker
from axiom_nb.worker.worker import Worker


class Execution:
    def __init__(self, connection: Connection, library: Library) -> None:
        self._session, self._library = connection.session, library
        self._local: LocalWorker | None = None

    @property
    def is_on(self) -> bool:
        """Whether this process executes steps, or did so until the home was closed."""
        return self._local is not None

    def start(self, role: Role, worker_id: str | None = None) -> Worker:
        """Returns the worker that is running already, if there is one."""
        if self._local is None:
            if role in ("process", "kernel"):
                self._session.call(OfferInterpreter(sys.executable))
            self._local = LocalWorker(self._session, self._library, role, worker_id)
        return self._local.worker

    def stop(self) -> None:
        self.leave()
        self._local = None

    def leave(self) -> None:
        """Ends the worker as the home closes. `is_on` stays true, so handles can still load their values."""
        if self._local:
            self._local.end()

    def announce_capabilities(self) -> None:
        """Tells the engine that this process can run something new."""
        if self._local:
            self._local.announce_capabilities()

    def use_dask(self, scheduler: Any) -> None:
        address = (
            getattr(scheduler, "scheduler_address", None)
            or getattr(getattr(scheduler, "scheduler", None), "address", None)
            or scheduler
        )
        if not isinstance(address, str) or not address.strip():
            raise InvalidInput(f"use_dask takes an address, an open client or a cluster, not {scheduler!r}.")
        if self._local is None:
            raise Conflict("This process executes nothing. Call use_dask where the home is open to execute.")
        self._local.worker.use_dask(address, getattr(scheduler, "security", None))
        self.announce_capabilities()

    def after_fork(self) -> None:
        self._local = None
