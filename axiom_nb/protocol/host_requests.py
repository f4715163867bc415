"""The requests that the host answers itself, and their replies. `host/host.py` lists who serves them."""

from msgspec import Struct

from axiom_nb.model.runs import RunState
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.messages import HostRequest

# Reading the store.


class ReadNamed(HostRequest[list[Json]]):
    """The rows of one of the store's named queries."""

    query: str
    params: JsonObject
    # False reads only what has been folded already.
    fold: bool = True


class ReadSql(HostRequest[bytes]):
    """A user's query, as an Arrow stream. `parameters.packed` makes the `params`."""

    query: str
    params: Json = None


class ReadRecords(HostRequest[list[JsonObject]]):
    """A view's query, given as text, with one dict for each row."""

    query: str
    params: Json = None


class ReadFigures(HostRequest[bytes]):
    """One of the named queries of plots and exports, as an Arrow stream."""

    query: str
    params: JsonObject


class Export(HostRequest[None]):
    """Writes every view as Parquet into a new folder."""

    folder: str


# Waiting.


class Settle(HostRequest[None]):
    """Is answered when nothing can move without an event, a person or time passing."""


class WaitForRoom(HostRequest[None]):
    """Is answered when the engine's backlog is within its limits."""


class WaitForRun(HostRequest[RunState | None]):
    """Gives the run's state when it next ends or is blocked, or None at once if that may have been missed."""

    id: str
    # With this the caller need not ask for the run's state first.
    only_if_under_way: bool = False


class WaitForChange(HostRequest[int]):
    """Is answered with the number of the last commit, as soon as that differs from `after`."""

    after: int


# The host itself.


class GetTime(HostRequest[int]):
    pass


class Ping(HostRequest[None]):
    pass


class CountAttached(HostRequest[int]):
    """How many other processes are attached."""


class MessagesMissed(HostRequest[None]):
    """The sender's worker failed to take some messages, and must be told to rejoin."""


class GetOpeningWarnings(HostRequest[list[str]]):
    """What a process is told as it opens the home. They are kept until a process that `executes` asks."""

    executes: bool


class OfferInterpreter(HostRequest[None]):
    """Definitions whose own interpreter is gone will use this one."""

    python: str


# Upkeep.


class BackUp(HostRequest[None]):
    folder: str


class Inventory(Struct):
    """What a home's database says of itself and of the things outside it."""

    # The cause for each table that cannot be read. If there is any, nothing else is listed.
    unreadable: dict[str, str]
    # A marker for each stored file, by its name.
    files: dict[str, JsonObject] = {}
    notebooks: list[str] = []
    # For each path and interpreter, the definitions in use that need it.
    paths: dict[str, list[str]] = {}
    interpreters: dict[str, list[str]] = {}
    quarantined: list[str] = []


class TakeInventory(HostRequest[Inventory]):
    pass


class PrunedCounts(Struct):
    runs: int = 0
    events: int = 0
    polls: int = 0
    files: int = 0
    # Why some old events were kept.
    note: str | None = None


class Prune(HostRequest[PrunedCounts]):
    age_us: int
    dry_run: bool


class DeleteRuns(HostRequest[int]):
    # The parameters of the named query `ended_runs`.
    filters: JsonObject
    dry_run: bool
