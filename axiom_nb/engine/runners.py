"""The processes that are started on demand to run stored source, and the places where that fails."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.protocol.work import Role

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# After this many in a row have ended with nothing done, no more are started in their place.
_TRIES = 3


@dataclass
class _Start:
    role: Role
    place: list[str]
    # The worker that is starting it.
    starter: str


class Runners(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # Asked for and yet to join, by id.
        self._starting: dict[str, _Start] = {}
        # By place: why each runner failed, since one last did some work there.
        self._failures: dict[tuple[str, ...], list[str]] = {}

    def start(self, role: Role, place: list[str], starter: str, count: int) -> None:
        """Sees to it that this many are on their way."""
        coming = sum((start.role, start.place) == (role, place) for start in self._starting.values())
        for _ in range(count - coming):
            runner = f"{role}-{self.core.new_id()[:8]}"
            self._starting[runner] = _Start(role, place, starter)
            self.core.send(starter, "start_runner", runner, role, place)

    def joined(self, runner: str) -> None:
        self._starting.pop(runner, None)

    def starter_left(self, worker: str) -> None:
        self._starting = {id: start for id, start in self._starting.items() if start.starter != worker}

    def failed(self, place: list[str], why: str) -> None:
        self._failures.setdefault(tuple(place), []).append(why)

    def worked(self, place: list[str]) -> None:
        self._failures.pop(tuple(place), None)

    def try_again(self) -> None:
        self._failures.clear()

    def why_unusable(self, place: list[str]) -> str | None:
        failures = self._failures.get(tuple(place), [])
        return failures[-1] if len(failures) >= _TRIES else None

    @command
    def runner_exited(self, runner: str, why: str) -> None:
        if start := self._starting.pop(runner, None):
            self.failed(start.place, why)
            self.core.registry.workers_changed()
