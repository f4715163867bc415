"""This process's connection to a Dask scheduler. It reconnects whenever the connection is lost."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json

TOPIC = "axiom-nb"
_CONNECT_S, _LOOK_AGAIN_S = 10, 1


class Cluster:
    def __init__(self, address: str, security: object, changed: Callable[[], None]) -> None:
        self.address, self._security, self.changed = address, security, changed
        self._client: Any = None
        self._trouble = f"The scheduler at {address} has not answered yet."
        # For each job's ticket, the function that receives the Dask worker's messages about that job.
        self.listeners: dict[str, Callable[[Json], None]] = {}
        # When the scheduler was last asked for its workers, and their addresses.
        self._known_workers: tuple[float, set[str]] = 0.0, set()
        self._closing = threading.Event()
        # A retired cluster has been replaced, and closes when its last job has ended.
        self.retired = False

    @property
    def client(self) -> Any:
        """None while there is no connection."""
        return client if (client := self._client) and client.status == "running" else None

    @property
    def trouble(self) -> str | None:
        return None if self.client else self._trouble

    def connect(self) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InvalidInput("Dask is not installed. Install axiom-nb with its extra `dask`.") from None
        try:
            self._client = Client(
                self.address, security=self._security, timeout=_CONNECT_S, set_as_default=False, name=TOPIC
            )
        except (OSError, ValueError, TypeError) as error:
            raise InvalidInput(f"The Dask scheduler at {self.address} cannot be reached: {error}.") from None
        self._trouble = f"The connection to the scheduler at {self.address} was lost."

    def keep_connected(self) -> None:
        threading.Thread(target=self._keep, name="axiom-dask", daemon=True).start()

    def has_lost(self, worker: str, seen_at: float) -> bool:
        asked_at, workers = self._known_workers
        return asked_at > seen_at and worker not in workers

    def heard(self, event: tuple[float, Json]) -> None:
        ticket, *message = event[1]
        if listener := self.listeners.get(ticket):
            listener(message)

    def close(self) -> None:
        self._closing.set()
        self._disconnect()

    def _keep(self) -> None:
        told = self.trouble
        while not self._closing.is_set() and not (self.retired and not self.listeners):
            try:
                if client := self.client:
                    self._known_workers = time.monotonic(), set(client.nthreads())
                else:
                    self._disconnect()
                    if told == self.trouble:
                        self.connect()
            except InvalidInput as error:
                self._trouble = str(error)
            except Exception:
                self._disconnect()
            if told != (told := self.trouble) and not self._closing.is_set():
                self.changed()
            self._closing.wait(_LOOK_AGAIN_S)
        self._disconnect()

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        with suppress(Exception):
            if client:
                client.close(timeout=_LOOK_AGAIN_S)
