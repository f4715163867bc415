"""The commands that change a home, and their replies. `engine/dispatch_table.py` names each one's handler.

A `depth` is the length of the chain of events and starts that led to the command.
"""

from typing import NotRequired, Self, TypedDict

from msgspec import Struct, field

from axiom_nb.model.definitions import DefinitionKey, Kind
from axiom_nb.model.events import NewEvent
from axiom_nb.model.people.tokens import StoredToken, TokenRole
from axiom_nb.model.runs import RunStart
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.casehub import Result
from axiom_nb.protocol.host_requests import PrunedCounts
from axiom_nb.protocol.messages import Command

# Events.


class EventCounts(Struct):
    accepted: int
    duplicates: int
    last_id: str | None


class Emit(Command[EventCounts]):
    events: list[NewEvent]

    def checked_copy(self) -> Self:
        """Each event was checked and copied as it was made, and doing so again would slow every one."""
        return self


class PollResult(Struct, frozen=True):
    """How a source's poll went, apart from its events."""

    # False if part of the poll failed, in which case `SourceFailed` follows.
    is_complete: bool = True
    # Names the items that were skipped because they no longer exist.
    skipped: str | None = None
    # How long the next poll must wait, to stay within a rate limit.
    pause_us: int = 0


class CommitTrigger(Command[EventCounts]):
    """Stores a trigger's events and its new cursor together."""

    name: str
    # How often the cursor had moved when the trigger read it.
    moves: int
    value: Json
    events: list[NewEvent]
    poll: PollResult = PollResult()


class RecordEventFile(Command[None]):
    # A row of the table `event_files`.
    state: JsonObject


class SourceFailed(Command[None]):
    name: str
    error: str
    # Given when the source's service has asked for a pause.
    wait_us: int | None = None


# Runs.


class EventName(Struct):
    id: str
    source: str | None = None


class StartRun(Command[RunStart]):
    workflow: str
    subject: str
    inputs: JsonObject = field(default_factory=dict)
    title: str | None = None
    labels: list[str] = field(default_factory=list)
    # The stored event to start it with.
    event: EventName | None = None
    # Starting again with the same key returns the earlier run.
    key: str | None = None
    depth: int = 0
    # Its steps ignore the cache.
    refresh: bool = False
    # None takes the workflow's own.
    priority: int | None = None


class CancelRun(Command[None]):
    id: str
    reason: str | None = None


class RetryRun(Command[None]):
    id: str
    upgrade: bool = False
    depth: int = 0


class UpgradeRun(Command[None]):
    id: str


class ForkRun(Command[RunStart]):
    id: str
    # The step to do again. None, with `inputs`, does only what they change.
    step: str | None
    upgrade: bool = False
    depth: int = 0
    # Later steps are reused too, where their inputs are unchanged.
    only: bool = False
    # Further steps to do again.
    also: list[str] = field(default_factory=list)
    # These replace some of the run's inputs.
    inputs: JsonObject = field(default_factory=dict)
    # The numbers of the steps that are meant, where a graph has visited one of those names several times.
    visits: list[int] = field(default_factory=list)


class ClearCache(Command[None]):
    # None stands for every action.
    action: str | None = None


# Definitions.


class Entry(TypedDict):
    """One definition to store."""

    kind: Kind
    name: str
    content: JsonObject
    file: NotRequired[str | None]
    alias: NotRequired[str | None]
    enabled: NotRequired[bool | None]
    # Replaces what was defined elsewhere, even if the command as a whole does not.
    replace: NotRequired[bool]
    # If the newest revision has this digest, it is completed in place and no new revision is made.
    amend: NotRequired[str | None]
    # A source starts afresh from this cursor.
    cursor: NotRequired[Json]


class NewRevisions(Struct):
    # One for each entry.
    revisions: list[int]
    warnings: list[str]
    # Those that the command named, and the subscriptions of workflows that no longer have `on=`.
    removed: list[DefinitionKey] = field(default_factory=list)


class Define(Command[NewRevisions]):
    """Stores all of the entries and makes all of the removals, or does nothing."""

    entries: list[Entry]
    origin: str | None = None
    replace: bool = False
    remove: list[DefinitionKey] = field(default_factory=list)
    # Makes the checks and gives the reply, but changes nothing.
    dry_run: bool = False


class SetPaused(Command[None]):
    name: str
    kind: Kind | None
    paused: bool


class RemoveDefinition(Command[None]):
    name: str
    kind: Kind | None


class Fire(Command[None]):
    """Fires a schedule, or polls a source, as soon as possible."""

    name: str
    depth: int = 0
    # The instant to fire for. The default is now.
    at: int | None = None
    # These are added to the schedule's own.
    inputs: JsonObject = field(default_factory=dict)


class StartBackfill(Command[str]):
    """The reply is its id."""

    name: str
    # Ranges of that cron line's instants, in order and with both ends included, and how many they hold.
    cron: str
    timezone: str
    ranges: list[list[int]]
    total: int
    # Also fires an instant that has succeeded.
    force: bool = False
    concurrency: int = 1
    depth: int = 0


class CancelBackfill(Command[None]):
    """A firing that has begun goes on."""

    id: str


class CancelQueuedFirings(Command[None]):
    """Empties a schedule's backlog. A firing that has begun goes on."""

    name: str


# Tasks and gates.


class Who(Struct):
    name: str
    # None if they are not known.
    groups: list[str] | None
    # False for the home's owner, who acts without being a candidate.
    named: bool


class MappingRequest(TypedDict):
    """A schema to check and a jq program to run. Neither may run on the writer's thread."""

    schema: JsonObject | None
    program: str | None
    value: JsonObject


class ClaimTask(Command[None]):
    id: str
    who: Who


class ReleaseTask(Command[None]):
    id: str
    who: Who


class AnswerTask(Command[MappingRequest | None]):
    """If the reply is a request, nothing has changed. The caller runs it, and answers again with `mapped`."""

    id: str
    answers: Json
    outcome: str | None
    who: Who
    # The schema's `faults`, or else the mapping's `values` or `error`.
    mapped: JsonObject | None = None


class RejectTask(Command[None]):
    id: str
    reason: str | None
    who: Who


class SetWorkService(Command[None]):
    url: str
    tenant: str
    secret: str | None


class ResultsApplied(Struct):
    done: int
    accepted: int
    # What the caller must run for the next result, before sending that again with `mapped`.
    mapping: MappingRequest | None


class ApplyWorkResults(Command[ResultsApplied]):
    """Applies the work service's events in order, and stops before one that needs a mapping."""

    results: list[Result]


# Subjects.


class SubjectChanges(TypedDict, total=False):
    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: JsonObject


class UpdateSubject(Command[None]):
    ref: str
    changes: SubjectChanges


class AddComment(Command[None]):
    ref: str
    author: str
    text: str


# Upkeep.


class RecordPruning(Command[None]):
    """The host has removed old history. Committing this also tells every view to look again."""

    counts: PrunedCounts


# Tokens of the HTTP API.


class MakeToken(Command[StoredToken]):
    digest: str
    role: TokenRole
    name: str
    groups: list[str]
    lifetime_us: int | None


class RevokeTokens(Command[list[StoredToken]]):
    # One token's id, or the name that any number of tokens carry.
    which: str
