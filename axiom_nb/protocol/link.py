"""What a worker needs from the layers above it."""

from collections.abc import Callable
from typing import Protocol

from axiom_nb.model.errors import AxiomError
from axiom_nb.model.values import Json
from axiom_nb.protocol.messages import Message, R, WorkerCommand

# Is called with None once a command has been committed, or with the error that refused it.
Acknowledge = Callable[[AxiomError | None], None]


def ignore(reply: object) -> None:
    """For a message whose reply does not matter."""


class Link(Protocol):
    """A worker's connection to the engine."""

    def post(self, message: WorkerCommand, respond: Acknowledge = ignore) -> None:
        """Never blocks. If the message is refused or lost, the worker is sent `Rejoin`."""

    def call(self, message: Message[R], /) -> R: ...

    def read(self, query: str, /, **params: Json) -> list[Json]: ...


class Marks(Protocol):
    """Records what is running, in a place that survives a crash of this process.

    A mark is a job's id, or a run's number for its function. The same number negated says that it is loading.
    """

    def mark(self, job: int, durably: bool) -> int: ...

    def unmark(self, slot: int) -> None: ...


class NoMarks:
    """For a process whose crash nothing recovers from."""

    def mark(self, job: int, durably: bool) -> int:
        return 0

    def unmark(self, slot: int) -> None:
        """Nothing was marked."""
