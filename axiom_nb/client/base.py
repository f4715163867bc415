"""What every part of the facade stands on: the session, this process's worker, and closing."""

import shutil
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import orjson

from axiom_nb import values
from axiom_nb.actions.current import in_action
from axiom_nb.actions.library import Library
from axiom_nb.client.call_guards import works_for
from axiom_nb.client.changes import Changes
from axiom_nb.client.local_worker import LocalWorker
from axiom_nb.client.secrets import Secrets
from axiom_nb.host import Session
from axiom_nb.model.values import Json, ValuesMode
from axiom_nb.platform import interrupts
from axiom_nb.protocol.work import Role

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock

_PACE_EVERY = 100
# A large value counts as that many events more.
_BYTES_AS_ONE = 100_000


class Base(ABC):
    # Stored source that uses the handle gets the handle of the process that runs it.
    _axiom_reference = ("home", "")

    def __init__(self, session: Session, clock: "Clock | None") -> None:
        self._session, self._clock, self._home = session, clock, session.home
        self._library = Library(session, self._resolve)
        self._local_worker: LocalWorker | None = None
        self._changes = Changes(session)
        self._closers: dict[object, Callable[[], object]] = {}
        self._closing = threading.Lock()
        self._owns_folder = self._home.in_memory
        self._unpaced = 0
        # The mode of what this process defines, and whether it was told to load stored objects.
        self._values: ValuesMode = "json"
        self._trust = False
        session.on_loss = self.close

    @property
    def home(self) -> Path:
        """The home's folder."""
        return self._home.folder

    @property
    def secrets(self) -> Secrets:
        """Values that only actions and trigger notebooks can read."""
        return Secrets(self._home)

    def close(self) -> None:
        """Running actions get a second to finish. What is cut off runs again when the home is next open."""
        # Last to first, and each even if another fails.
        with interrupts.deferred(), ExitStack() as rest:
            if not self._closing.acquire(blocking=False):
                return
            if self._owns_folder:
                rest.callback(shutil.rmtree, self._home.folder, ignore_errors=True)
            for closer in reversed(list(self._closers.values())):
                rest.callback(closer)
            rest.callback(self._changes.wait_for_end)
            rest.callback(self._session.close)
            if self._local_worker:
                rest.callback(self._local_worker.end)
            rest.callback(self._changes.close)
            if not self._session.is_stale():
                self._complete_definitions()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        session = self._session
        state = "closed" if self._closing.locked() else "hosting" if session.hosting else "attached"
        return f"<Axiom {':memory:' if self._home.in_memory else self._home.folder}, {state}>"

    def _call(self, command: str, /, **args: Json) -> Json:
        self._complete_definitions()
        return self._session.call(command, **args)

    def _pace(self, count: int) -> None:
        """Before that many events or starts: waits while the engine has too much to do."""
        self._unpaced += count
        # An action is part of that work, and would wait for itself.
        if self._unpaced >= _PACE_EVERY and not in_action():
            self._unpaced = 0
            self._session.ask("room")

    def _ask(self, request: str, /, **args: Json) -> Json:
        self._complete_definitions()
        return self._session.ask(request, **args)

    def _read(self, query: str, /, **params: Json) -> list[Json]:
        return self._session.read(query, **params)

    def _encode(self, value: object, what: str, exact: bool = False) -> Json:
        encoded = values.encode(value, what, self._home, exact=exact)
        self._unpaced += len(orjson.dumps(encoded)) // _BYTES_AS_ONE
        return encoded

    def _decode(self, value: Json) -> Any:
        # Loading an object runs code from the home, as executing does.
        trusted = self._trust or self._local_worker is not None or works_for(self._home)
        return values.decode(value, self._home, trusted=trusted)

    def _execute(self, role: Role, id: str | None = None) -> None:
        if self._local_worker is None:
            if role in ("process", "kernel"):
                self._session.ask("interpreter", python=sys.executable)
            self._local_worker = LocalWorker(self._session, self._library, role, id)

    def _stop_executing(self) -> None:
        if self._local_worker:
            self._local_worker.end()
            self._local_worker = None

    def _offer(self) -> None:
        """Tells the engine that this process can run something new."""
        if self._local_worker:
            self._local_worker.offer()

    def _watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Calls back, on another thread, soon after each change. Returns what stops that."""
        return self._changes.watch(callback)

    def _on_close(self, callback: Callable[[], object]) -> Callable[[], object]:
        self._closers[key := object()] = callback
        return lambda: self._closers.pop(key, None)

    def _after_fork(self) -> None:
        self._session.after_fork()
        self._local_worker, self._changes, self._owns_folder = None, Changes(self._session), False

    @abstractmethod
    def _resolve(self, kind: str, name: str) -> object:
        """What a name in stored source stands for."""

    @abstractmethod
    def _complete_definitions(self) -> None:
        """Stores the functions that were waiting for names to be defined."""
