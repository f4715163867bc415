"""What a worker needs from the layers above it."""

from collections.abc import Callable
from typing import Protocol

from axiom_nb.model.values import Json, JsonObject


class Link(Protocol):
    """The way to the engine."""

    def post(self, name: str, args: JsonObject, respond: Callable[[Json], None]) -> None:
        """Never blocks. If it is refused or lost, the worker is told to `rejoin`."""

    def ask(self, name: str, /, **args: Json) -> Json: ...

    def read(self, query: str, /, **params: Json) -> list[Json]: ...


class Marks(Protocol):
    """What is running, kept where it outlives this process.

    A mark is a job's id, or a run's number for its body. A second, negative one says that it is loading.
    """

    def mark(self, job: int, durably: bool) -> int: ...

    def unmark(self, slot: int) -> None: ...


class NoMarks:
    """For where no crash is recovered from."""

    def mark(self, job: int, durably: bool) -> int:
        return 0

    def unmark(self, slot: int) -> None:
        """Nothing was marked."""


def ignore(reply: Json) -> None:
    """For a post whose reply does not matter."""
