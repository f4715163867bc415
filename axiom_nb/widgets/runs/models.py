"""What the run view shows."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import field

from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.events import StoredEvent
from axiom_nb.widgets.previews.notebooks import CellPart
from axiom_nb.widgets.previews.stored_values import StoredFile, Value

PartName = Literal["steps", "inputs", "event", "context"]
# Where a step has its result from, if it did not compute that itself.
Origin = Literal["cached", "reused"] | None


class StaleFile(ReadModel):
    """A notebook whose file differs from the copy that the run has."""

    name: Annotated[str, doc("The name of the action, or of the notebook workflow.")]
    file: str


class RelatedRun(ReadModel):
    id: str
    title: str
    status: str


class Children(ReadModel):
    runs: list[RelatedRun]
    total: int


class Reuse(ReadModel):
    reused: int
    steps: int


class RunHeading(ReadModel):
    id: str
    title: str
    workflow: str
    revision: int
    newest_revision: Annotated[int | None, doc("Null once the workflow has been removed.")]
    labels: list[str]
    schedule: str | None
    forked_from: str | None
    subject: str
    status: str
    started_at: datetime
    ended_at: datetime | None
    reasons: Annotated[list[str], doc("Why it waits, is blocked or has failed.")] = field(
        default_factory=list
    )
    asks: Annotated[bool, doc("Whether it waits for a person.")] = False
    quarantines: Annotated[
        list[str], doc("A sentence for each definition that runs apart after a crash.")
    ] = field(default_factory=list)
    parent: RelatedRun | None = None
    reuse: Annotated[Reuse | None, doc("How many of a fork's steps have the results of an earlier run.")] = (
        None
    )
    stale: list[StaleFile] = field(default_factory=list)


class RegionProgress(ReadModel):
    done: int
    total: int


class MapProgress(ReadModel):
    items: int
    done: int
    failed: int


class Node(ReadModel):
    id: str
    parent: Annotated[str | None, doc("The region that holds it.")]
    type: Annotated[str, doc("The type of a graph's node, or the kind of a step.")]
    title: str
    status: Annotated[str | None, doc("Null until the node is visited.")]
    visits: int
    failures: int
    progress: RegionProgress | None
    origin: Origin
    map: MapProgress | None = None
    warned: Annotated[bool, doc("Whether any of its visits gave a warning.")] = False


class Edge(ReadModel):
    id: str
    source: str
    target: str
    label: str
    exceptional: Annotated[bool, doc("Whether it is for a timeout or an error.")]
    taken: bool


class Drawing(ReadModel):
    nodes: list[Node]
    edges: list[Edge]
    focus: Annotated[str | None, doc("The node where the run is, or where it ended.")]
    note: Annotated[str | None, doc("What was left out.")]


class Branch(ReadModel):
    split: str
    label: str
    node: str
    status: str
    count: int


class Drawn(ReadModel):
    drawing: Drawing
    branches: list[Branch]


class OpenAttempt(ReadModel):
    n: Annotated[int, doc("The attempt's number in the home.")]
    name: Annotated[str, doc("The name of its step.")]
    visit: int
    title: str
    progress: Annotated[list[float] | None, doc("How much is done, and of how much.")]
    cell: Annotated[int | None, doc("The cell that is running.")]
    cells: Annotated[int | None, doc("How many cells its notebook has, if that is known.")]
    line: Annotated[str, doc("The last line of its log.")]


class Attempt(ReadModel):
    n: int
    attempt: int
    worker: str | None
    outcome: str | None
    started_at: datetime | None
    ended_at: datetime | None
    error: str | None
    log: str | None
    notebook: str | None
    progress: list[float] | None = None
    cell: int | None = None
    parts: Annotated[list[CellPart], doc("The source and the newest picture of the running cell.")] = field(
        default_factory=list
    )


class ListedStep(ReadModel):
    name: str
    title: str
    status: str
    origin: Origin


class CellRow(ReadModel):
    number: int
    line: Annotated[str, doc("The line of its source that best tells what it does.")]
    status: str
    seconds: float | None
    is_setup: bool
    steps: Annotated[list[ListedStep], doc("The steps of its ctx calls.")]


class Variable(ReadModel):
    name: str
    type: str
    text: str


class OpenedCell(ReadModel):
    number: int
    parts: list[CellPart]
    has_variables: Annotated[bool, doc("Whether the variables from before it have been saved.")]
    variables: Annotated[list[Variable] | None, doc("Null unless they have been asked for.")]


class NotebookCells(ReadModel):
    file: str
    path: Annotated[str | None, doc("The executed copy, from the home's folder.")]
    attempt: int | None
    has_checkpoints: bool
    total: int
    finished: int
    cells: list[CellRow]
    opened: OpenedCell | None


class Visit(ReadModel):
    n: int
    number: Annotated[int, doc("Which visit to the node it is, from 1.")]
    visits: int
    title: str
    kind: str
    status: str
    started_at: datetime
    ended_at: datetime | None
    action: Annotated[str | None, doc("Null also for a step that sends an action's report.")]
    error: str | None
    traceback: str | None
    input: Value | None
    output: Value | None
    waiting_for: Annotated[str | None, doc("Set while it is queued.")]
    warnings: list[str]
    attempts: list[Attempt]
    cached_from: Annotated[str | None, doc("The run that computed its result.")]
    reused_from: str | None
    map: Annotated[str | None, doc("The map that it is an item of.")]
    notebook: NotebookCells | None = None
    child: RelatedRun | None = None
    # These two are set for a map.
    progress: MapProgress | None = None
    items: list[ListedStep] = field(default_factory=list)


class Selection(ReadModel):
    node: str
    visit: Visit | None


class TimedStep(ReadModel):
    n: int
    name: str
    number: Annotated[int, doc("Which visit to that name it is.")]
    title: str
    kind: str
    status: str
    attempt: int
    started_at: datetime
    ended_at: datetime | None
    origin: Origin
    items: Annotated[int | None, doc("Set for a map.")]
    total: Annotated[int, doc("How many steps the run has.")]


class StepsPart(ReadModel, tag_field="name", tag="steps"):
    steps: list[TimedStep]
    now: Annotated[datetime | None, doc("Set if the home has a clock of its own.")]


class EventPart(ReadModel, tag_field="name", tag="event"):
    event: StoredEvent | None


class InputsPart(ReadModel, tag_field="name", tag="inputs"):
    value: Value | None


class ContextPart(ReadModel, tag_field="name", tag="context"):
    value: Value | None


Part = StepsPart | EventPart | InputsPart | ContextPart


class RunWarning(ReadModel):
    message: str
    step: Annotated[str | None, doc("The first step that gave it, if a step did.")]
    title: str | None
    visit: int | None
    steps: Annotated[int, doc("How many steps gave it.")]
    total: Annotated[int, doc("How many warnings the run has.")]


class Report(ReadModel):
    step_n: int
    title: str
    file: StoredFile


class RunState(ReadModel):
    run: RunHeading
    warnings: list[RunWarning]
    under_way: list[OpenAttempt]
    queued: Annotated[list[str], doc("The names of the steps that have not begun.")]
    reports: list[Report]
    children: Children | None
    selected: Selection | None
    part: Part
    drawing: Drawing
    branches: list[Branch]
    notebook: Annotated[NotebookCells | None, doc("A notebook workflow's cells, in place of a drawing.")]
