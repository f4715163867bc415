"""The processes that are started on demand to run stored source, and the places where that fails.

A place is an interpreter and a folder.
"""

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.protocol.to_workers import StartRunner
from axiom_nb.protocol.work import Role

# After this many runners in a row have ended without doing any work, no more are started in their place.
_TRIES = 3


class _Start(Struct):
    role: Role
    place: list[str]
    # The id of the worker that is starting the process.
    starter: str


class Runners:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        # The runners that have been asked for and have yet to join, by id.
        self._starting: dict[str, _Start] = {}
        # For each place, why each runner failed since a runner last did some work there.
        self._failures: dict[tuple[str, ...], list[str]] = {}

    def start(self, role: Role, place: list[str], starter: str, count: int) -> None:
        """Asks for more runners, until `count` of them are starting."""
        starting = sum((start.role, start.place) == (role, place) for start in self._starting.values())
        for _ in range(count - starting):
            runner = f"{role}-{self._batch.new_id()[:8]}"
            self._starting[runner] = _Start(role, place, starter)
            self._batch.send(starter, StartRunner(runner, role, place))

    def joined(self, runner: str) -> None:
        self._starting.pop(runner, None)

    def starter_left(self, worker: str) -> None:
        self._starting = {id: start for id, start in self._starting.items() if start.starter != worker}

    def exited(self, runner: str, why: str) -> bool:
        """Returns whether the runner exited before it had joined."""
        if start := self._starting.pop(runner, None):
            self.failed(start.place, why)
        return start is not None

    def failed(self, place: list[str], why: str) -> None:
        self._failures.setdefault(tuple(place), []).append(why)

    def worked(self, place: list[str]) -> None:
        self._failures.pop(tuple(place), None)

    def forget_failures(self) -> None:
        self._failures.clear()

    def why_unusable(self, place: list[str]) -> str | None:
        failures = self._failures.get(tuple(place), [])
        return failures[-1] if len(failures) >= _TRIES else None
