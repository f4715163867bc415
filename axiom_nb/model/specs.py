"""A step's spec says what the step is to do. There is one class for each kind of step.

The kind is stored in a column of its own beside the spec, and chooses the class when a step is read back.
"""

from typing import ClassVar, Literal, TypedDict

from msgspec import Struct, to_builtins

from axiom_nb.model.data.fields import Field
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.rows import as_plain
from axiom_nb.model.values import Json, JsonObject

# The `kind` of each class below, and "marker" for a step that has no spec.
StepKind = Literal["action", "task", "timer", "wait", "publish", "marker", "group", "workflow"]
Scope = Literal["hybrid", "subject", "any"]
# `when`, and the fields of the `TaskSpec` that asks for the approval. `people/asking.py` makes it.
GateSettings = JsonObject

_BY_KIND: dict[str, "type[StepSpec]"] = {}


class StepSpec(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    kind: ClassVar[StepKind]

    # If a retry opened this step, the number of the step that it repeats.
    repeats: int | None = None
    # In a fork, the id of the run whose result this step reuses.
    reused_from: str | None = None

    def __init_subclass__(cls) -> None:
        _BY_KIND[cls.kind] = cls

    @property
    def is_wait(self) -> bool:
        """Whether the step waits for a person, an event or time."""
        return False

    def request(self) -> tuple[Json, ...]:
        """What the step asks for. If that changes, a replay warns, and a fork does not reuse the result."""
        shared = StepSpec.__struct_fields__
        return tuple(getattr(self, name) for name in self.__struct_fields__ if name not in shared)


def stored_spec(spec: StepSpec) -> JsonObject:
    """The fields that differ from their defaults."""
    stored: JsonObject = to_builtins(spec, enc_hook=as_plain)
    return stored


def read_spec(kind: str, stored: JsonObject) -> StepSpec:
    return _BY_KIND[kind](**stored)


class NewReport(TypedDict):
    title: str
    # The marker of the stored HTML file.
    file: JsonObject
    # The number of addresses that it is to be sent to.
    addresses: int


class ActionSpec(StepSpec, frozen=True):
    """The step's input is the action's inputs, and its output is the action's result."""

    kind = "action"

    action: str
    # With `outputs` the result is always a mapping, and the required ones are checked.
    outputs: list[Field] | None = None
    # Arguments that were given by position. If the engine knows the action's parameters, it moves the
    # arguments into the step's input, and lists their names in `positional`.
    arguments: list[Json] | None = None
    positional: list[str] | None = None
    # These three override the action's own settings.
    retry: RetryPolicy | None = None
    timeout_us: int | None = None
    on_crash: Literal["retry", "fail"] | None = None
    # The step must pass this gate as well as the action's own.
    gate: GateSettings | None = None
    # The number of the step whose idempotency key this step uses, if that is not its own.
    key: int | None = None
    # For an item of `ctx.map`, the name of the marker step that stands for the whole map.
    map: str | None = None
    # The report that the action made.
    report: NewReport | None = None
    # For a step that sends a report: the index of the action's address, and the step that made the report.
    send_to: int | None = None
    report_of: int | None = None
    # For an action with a cache: the digest of its key, and after a hit the run that computed the result.
    cache_key: str | None = None
    cached_from: str | None = None

    def request(self) -> tuple[Json, ...]:
        """Only forks use this. A replay compares just the action and its inputs."""
        return self.action, self.arguments, self.outputs, self.gate


class TaskSpec(StepSpec, frozen=True):
    """The step's input is the values to show, and its output is the checked answers, by field name.

    With a mapping or a quorum, the output is their result instead.
    """

    kind = "task"

    title: str
    form: list[Field]
    description: str | None = None
    body: str | None = None
    # A JSON Schema that the answers must also satisfy.
    schema: JsonObject | None = None
    # The last `answers` and their `faults`, if the task asks for them to be corrected.
    refused: JsonObject | None = None
    # Whether its node in a graph has a timeout edge.
    timeout_edge: bool = False
    # `people/asking.py` reads the rest from the user's settings.
    groups: list[str] | None = None
    users: list[str] | None = None
    excluded: list[str] | None = None
    priority: str | None = None
    timeout_us: int | None = None
    claim_timeout_us: int | None = None
    escalate_to: dict[str, list[str]] | None = None
    quorum: dict[str, int] | None = None
    outcomes: list[str] | None = None
    mapping: str | None = None
    conflict: str | None = None
    delivery: Literal["local", "cloudevents"] | None = None
    # These are only passed on to the work service. The last two are for gates.
    scope: str | None = None
    template_id: str | None = None
    payload_type: str | None = None
    resolution_type: str | None = None
    scores: JsonObject | None = None
    experiences: list[Json] | None = None
    reversible: bool | None = None
    parameters: JsonObject | None = None

    @property
    def is_wait(self) -> bool:
        return True

    def request(self) -> tuple[Json, ...]:
        return (self.title,)


class TimerSpec(StepSpec, frozen=True):
    kind = "timer"

    duration_us: int

    @property
    def is_wait(self) -> bool:
        return self.duration_us > 0


class WaitSpec(StepSpec, frozen=True):
    """The step's output is the event, as expressions see it."""

    kind = "wait"

    event_type: str
    scope: Scope
    # An expression over `event`, whose value as text must equal `key`. A key of None never matches.
    event_key: str | None = None
    key: str | None = None
    # Expressions that must all be true.
    match: list[str] | None = None
    # Values that the payload must have.
    payload: JsonObject | None = None
    # What the engine derived from those two to index the wait. It is empty if nothing could be derived.
    match_key: list[str] | None = None
    # How far back an event may have arrived. None means since the run started.
    lookback_us: int | None = None
    timeout_us: int | None = None

    @property
    def is_wait(self) -> bool:
        return True

    def request(self) -> tuple[Json, ...]:
        return self.event_type, self.key, self.match, self.payload


class PublishSpec(StepSpec, frozen=True):
    """The step's input is the payload, and its output is the event."""

    kind = "publish"

    event_type: str
    ref: str | None


class GroupSpec(StepSpec, frozen=True):
    """A step that stands for other steps, such as a region. Its decider ends it, unless it times out."""

    kind = "group"

    timeout_us: int | None = None


class WorkflowSpec(StepSpec, frozen=True):
    """The step runs a child. Its input is the child's inputs, and its output is the child's final context."""

    kind = "workflow"

    workflow: str
    # The ref of the child's subject. The default is the parent's ref, a slash, and the step's name.
    subject: str | None = None
    # The required ones are checked.
    outputs: list[Field] | None = None
    timeout_us: int | None = None
    # The child's id, which the engine sets.
    child: str | None = None

    def request(self) -> tuple[Json, ...]:
        return self.workflow, self.subject
