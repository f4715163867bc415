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
    """Which jobs have begun, kept where it outlives this process."""

    def mark(self, job: int, durably: bool) -> int: ...

    def unmark(self, slot: int) -> None: ...


def ignore(reply: Json) -> None:
    """For a post whose reply does not matter."""
