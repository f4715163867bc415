"""One class for each kind of definition."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict

from axiom_nb.model.contents.base import Content
from axiom_nb.model.contents.executable import Executable, Notebook
from axiom_nb.model.data.fields import Field
from axiom_nb.model.definitions import TimeInput
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.operations.notices import Occasion
from axiom_nb.model.options.caching import CacheSettings
from axiom_nb.model.options.flow_control import BatchLimits, GatheringOptions, gathering_of, run_settings
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.specs import GateSettings
from axiom_nb.model.values import JsonObject

_NO_RUN_SETTINGS = dict.fromkeys(["concurrency", "priority", "timeout_us"])


class RateLimit(TypedDict):
    count: int
    per_us: int


class ActionContent(Executable, frozen=True, kw_only=True):
    description: str | None = None
    inputs: list[Field] = []
    outputs: list[Field] = []
    retry: RetryPolicy | None = None
    on_crash: Literal["retry", "fail"] = "retry"
    gate: GateSettings | None = None
    rate: RateLimit | None = None
    cache: CacheSettings | None = None
    # The input for each value of which `concurrency` and `rate` count apart.
    concurrency_key: str | None = None


class FunctionContent(Executable, frozen=True, kw_only=True):
    """A workflow that is written as a Python function."""

    version: str | None = None
    labels: list[str] = []
    inputs: list[Field] = []
    priority: int | None = None


class NotebookContent(FunctionContent, frozen=True, kw_only=True):
    """A workflow that is a notebook. Its function is ours: see `notebook_workflows.py`."""

    notebook: Notebook
    # The name of the action that runs its cells.
    action: str
    # How often a live notebook has been stored again, only so that a run reads its file again.
    upgrades: int = 0


class GraphContent(Content, frozen=True, kw_only=True):
    """A workflow that is drawn as a graph. `stored` is its document."""

    name: str | None = None
    nodes: list[JsonObject]
    version: str | int | None = None
    concurrency: int | None = None
    priority: int | None = None
    timeout_us: int | None = None

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        try:
            return _NO_RUN_SETTINGS | run_settings(stored)
        except (InvalidInput, OverflowError):  # An earlier release stored it, and ignored these keys.
            return _NO_RUN_SETTINGS


WorkflowContent = FunctionContent | GraphContent


class ToolsetContent(Content, frozen=True, kw_only=True):
    tools: list[str]


class SubscriptionContent(Content, frozen=True, kw_only=True):
    # The types of event. An empty list stands for all of them.
    on: list[str]
    filter: str | None = None
    # The workflows to start, and whether to offer the event to runs that are waiting.
    start: list[str]
    dispatch: bool
    if_active: Literal["skip", "queue", "latest", "replace"]
    # Whether it was made by `on=` of the workflow with the same name.
    of_workflow: bool = False
    # The ref of the subject to start runs on, in place of each event's own.
    subject: str | None = None
    debounce_us: int | None = None
    batch: BatchLimits | None = None

    @property
    def gathering(self) -> GatheringOptions:
        """The options with which it can be defined again."""
        return gathering_of(self.subject, self.debounce_us, self.batch)


class ScheduleContent(Executable, frozen=True, kw_only=True):
    """It starts a workflow on a subject, or else runs a trigger notebook."""

    cron: str
    timezone: str
    catch_up: Literal["latest", "all", "none"]
    inputs: JsonObject = {}
    time_inputs: dict[str, TimeInput] = {}
    workflow: str | None = None
    subject: str = ""
    expect_within_us: int | None = None


class SourceContent(Executable, frozen=True, kw_only=True):
    type: str
    # The settings of that type.
    inputs: JsonObject = {}
    # The names of secrets.
    secret: str | None = None
    webhook_secret: str | None = None
    # None if it is polled only on request.
    every_us: int | None = None


class NoticeContent(Content, frozen=True, kw_only=True):
    # An Apprise address, which may have `${secret:NAME}` in it.
    address: str
    on: list[Occasion]
    # Names of workflows, schedules and sources. None stands for all of them.
    workflows: list[str] | None = None
    # How long repeats must have stopped before their summary is sent.
    summary_after_us: int


class HeartbeatContent(Content, frozen=True, kw_only=True):
    url: str
    every_us: int


def cells_of_workflow(content: Content) -> str | None:
    """If it is the action that runs a notebook workflow's cells, the name of that workflow."""
    return content.notebook.of_workflow if isinstance(content, ActionContent) and content.notebook else None


def workflows_started(content: Content) -> list[str]:
    """Those that a subscription or a schedule names."""
    if isinstance(content, SubscriptionContent):
        return content.start
    return [content.workflow] if isinstance(content, ScheduleContent) and content.workflow else []


def tools_in(content: Content) -> list[str]:
    """Those that an agent or a toolset names."""
    if isinstance(content, ToolsetContent):
        return content.tools
    return content.agent.allowed_tools if isinstance(content, ActionContent) and content.agent else []


def read_workflow(stored: JsonObject) -> WorkflowContent:
    if "nodes" in stored:
        return GraphContent.read(stored)
    return (NotebookContent if stored.get("style") == "notebook" else FunctionContent).read(stored)


_READERS: dict[str, Callable[[JsonObject], Content]] = {
    "workflow": read_workflow,
    "action": ActionContent.read,
    "toolset": ToolsetContent.read,
    "subscription": SubscriptionContent.read,
    "schedule": ScheduleContent.read,
    "source": SourceContent.read,
    "notice": NoticeContent.read,
    "heartbeat": HeartbeatContent.read,
}


def read_content(kind: str, stored: JsonObject) -> Content:
    return _READERS[kind](stored)
