"""The jobs that the engine gives to workers, their outcomes, and what workers say about themselves."""

from typing import Literal, NotRequired, TypedDict

from axiom_nb.model.options.caching import CacheKey
from axiom_nb.model.specs import NewReport
from axiom_nb.model.steps import Failure
from axiom_nb.model.values import Json, JsonObject

# Set for every notebook that the engine runs; holds the job, less its inputs, as JSON.
JOB_VARIABLE = "AXIOM_JOB"
HOME_VARIABLE = "AXIOM_HOME"

# A `process` was opened by a user, and a `kernel` is one that goes when its notebook does. The others are
# started on demand: a `runner` for stored source, a `solo` for one executor="process" job at a time.
Role = Literal["process", "kernel", "runner", "solo"]


# How quarantined code is kept from other work: alone in a solo, or in a fork of the process that has it.
Isolation = Literal["solo", "fork"]


class Job(TypedDict):
    """One attempt of an action, or one execution of a trigger notebook."""

    id: int
    # The definition to run.
    kind: Literal["action", "schedule", "source"]
    name: str
    revision: int
    inputs: JsonObject
    attempt: int
    idempotency_key: str
    # Whether the engine must hear when it begins, to start its timeout.
    timed: bool
    # Whether it must never run twice.
    once: NotRequired[bool]
    isolation: NotRequired[Isolation]
    # For an action:
    run_id: NotRequired[str]
    step: NotRequired[str]
    subject: NotRequired[str]
    subject_id: NotRequired[str]
    # Positional arguments, when a function workflow called the action like a function.
    arguments: NotRequired[list[Json]]
    # Set if its run began in format 1. Its values and parameters then follow that release's rules.
    first_rules: NotRequired[bool]
    # Its run's priority, unless that is 0.
    priority: NotRequired[int]
    # The length of the chain of events that led to it.
    depth: NotRequired[int]
    # For a step that sends the report in `inputs`: which of the action's addresses it goes to.
    send_to: NotRequired[int]
    # For an agent: the revision of each action that it may call. An engine's own tools have none.
    tools: NotRequired[dict[str, int | None]]
    # Set on a Dask worker, from where the home cannot be reached.
    remote: NotRequired[bool]
    # For a trigger notebook: name, dueAt and date.
    schedule: NotRequired[JsonObject]
    # For a source: how often its cursor had moved when `inputs` were read.
    moves: NotRequired[int]


class Usage(TypedDict):
    """What one attempt used of one model."""

    model: str | None
    requests: int | None
    input_tokens: int | None
    output_tokens: int | None
    # None when the model's price is not known.
    cost_usd: float | None


class Outcome(TypedDict, total=False):
    """How a job ended: with `error`, with `crashed`, or else with `output`."""

    output: Json
    error: Failure
    # With `error`: another attempt would go no better; or it must wait at least this long.
    final: bool
    retry_after_us: int
    # With `error`, if it was a Python exception: its class and that class's bases.
    error_classes: list[str]
    # The process that ran it died, so it may run again without using up a retry.
    crashed: bool
    # The worker turned out not to be able to run it, and did not begin.
    declined: bool
    # With `declined`: why it should not be given this revision again.
    unfit: str
    # With `declined`, from a solo: it needs something that only a user's process has.
    needs_user: bool
    # It lacks something that a person can supply, such as a stored file, and did not begin.
    blocked: str
    # Stored with the step or the firing, each text once.
    warnings: list[str]
    # How `values="json"` changed the output. It is a warning, once for each action in a run.
    converted: str
    report: NewReport
    # The key under which the output may be cached.
    cache_key: CacheKey
    log: str
    # The executed copy, relative to the home, and [cell number from 1, seconds] for each cell that ran.
    notebook: str
    cells: list[tuple[int, float]]
    usage: list[Usage]


class SlowActivation(TypedDict):
    """A workflow's function that has kept its thread for long without waiting for a step."""

    run: int
    position: int
    seconds: int
    line: str | None
    # It is still in the imports and setups of its stored source.
    is_loading: bool


class Delays(TypedDict, total=False):
    """The work that a worker holds and that is making no progress."""

    # The ids of the jobs that have not begun, by what they wait for.
    jobs: dict[str, list[int]]
    activations: list[SlowActivation]
    # The name and revision of each workflow whose activations it holds back, and what they wait for.
    workflows: list[tuple[str, int, str]]


class Capabilities(TypedDict):
    """What a worker can run."""

    # The digests of the functions that were defined in its process.
    functions: list[str]
    # The interpreter and the folder in which it can run stored source.
    place: list[str]
    role: Role
    # If it has been given a Dask scheduler: None while it is connected, else why it is not.
    dask: NotRequired[str | None]
