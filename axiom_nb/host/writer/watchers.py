"""The callers who are waiting for a commit, or for a run to end."""

import threading
from collections.abc import Hashable

from axiom_nb.host.endpoint import Respond
from axiom_nb.model.values import Json

# Stands for any commit. A run's id stands for that run ending or becoming blocked.
CHANGED = 0


class Watchers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, list[Respond]] = {}

    def add(self, what: Hashable, respond: Respond) -> None:
        with self._lock:
            self._waiting.setdefault(what, []).append(respond)

    def discard(self, what: Hashable, respond: Respond) -> None:
        with self._lock:
            if others := [each for each in self._waiting.pop(what, ()) if each is not respond]:
                self._waiting[what] = others

    def wanted(self, what: Hashable) -> bool:
        return what in self._waiting

    def tell(self, what: Hashable, reply: Json) -> None:
        with self._lock:
            told = self._waiting.pop(what, ())
        for respond in told:
            respond(reply)
