"""The questions that the engine answers from memory. `engine/dispatch_table.py` names each one's handler."""

from msgspec import Struct

from axiom_nb.model.definitions import Definition, Kind
from axiom_nb.model.people.tokens import StoredToken
from axiom_nb.model.runs import RunState, Subject, Task
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.messages import Query


class ListDefinitions(Query[list[Definition]]):
    """All that have not been removed."""


class NewestRevision(Struct):
    content: JsonObject
    paused: bool


class GetDefinition(Query[NewestRevision | None]):
    kind: Kind
    name: str


class GetRevision(Query[JsonObject]):
    """The stored content of one revision."""

    kind: Kind
    name: str
    revision: int


class GetWorkflowId(Query[str]):
    """An unknown name is returned as it is, since the runs of a removed workflow can still be listed."""

    name: str


class PeekRunState(Query[RunState | None]):
    """None if the run is not in memory, in which case its stored state is current."""

    id: str


class PeekRunContext(Query[JsonObject | None]):
    """None if the run is not in memory, in which case its stored context is current."""

    id: str


class GetDelays(Query[list[tuple[int | None, str]]]):
    """For each of a run's queued steps, its number and what it waits for. None stands for its function."""

    id: str


class GetTask(Query[Task]):
    id: str

    def read_reply(self, plain: Json) -> Task:
        """The form is the user's JSON, so its fields are neither checked nor trimmed."""
        return Task(**plain)


class SubjectStatus(Subject):
    # Whether it has an active run.
    active: bool = False


class GetSubject(Query[SubjectStatus]):
    ref: str


class Cursor(Struct):
    name: str
    value: Json = None
    moves: int = 0
    moved_at: int | None = None


class GetCursor(Query[Cursor]):
    name: str


class Scheduling(Struct):
    # The engine's time.
    now: int
    # Whether a schedule that fell due would fire.
    executing: bool
    # Whether only notebooks' kernels execute, so that schedules stop when the notebooks close.
    only_in_kernels: bool


class GetScheduling(Query[Scheduling]):
    pass


class FindToken(Query[StoredToken | None]):
    """The token with that digest, unless it has expired."""

    digest: str


class ListTokens(Query[list[StoredToken]]):
    """All that have not expired."""
