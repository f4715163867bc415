"""The content of one revision of a definition, with one class for each kind.

The stored form is a JSON object, whose digest identifies the revision. It is read here once, and after that
the engine tells the kinds apart by their class.
"""

from collections.abc import Iterator
from typing import Any, Literal, Self, TypedDict

from msgspec import Struct

from axiom_nb.model.data.fields import Field
from axiom_nb.model.definitions import TimeInput, is_function
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.notebook_workflows import is_notebook
from axiom_nb.model.operations.notices import Occasion
from axiom_nb.model.options.caching import CacheSettings
from axiom_nb.model.options.flow_control import BatchLimits, run_settings
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.specs import GateSettings
from axiom_nb.model.values import JsonObject

_NO_RUN_SETTINGS = dict.fromkeys(["concurrency", "priority", "timeout_us"])


class RateLimit(TypedDict):
    count: int
    per_us: int


class PythonCode(Struct, frozen=True):
    """A user's Python function, and where it can run."""

    digest: str
    # The interpreter and the folder in which its stored source runs.
    place: list[str]
    # Why no other process can rebuild it from its stored source, or None if any can.
    why_not_portable: str | None
    # The names of the setup functions that run before it.
    setups: list[str]


class Agent(Struct, frozen=True):
    # The names of actions, and of toolsets with "@" before them.
    allowed_tools: list[str]
    # The command-line program that runs it, if any.
    engine: str | None


class Content(Struct, frozen=True, kw_only=True, tag=True):
    stored: JsonObject

    @classmethod
    def read(cls, stored: JsonObject) -> Self:
        """Each field takes the stored key of the same name, and keeps its default if that is null."""
        fields = {name: stored[name] for name in cls.__struct_fields__ if stored.get(name) is not None}
        return cls(**fields | cls._derived_fields(stored) | {"stored": stored})

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        return {}


class Executable(Content, frozen=True, kw_only=True):
    """Something that a worker runs."""

    code: PythonCode | None = None
    agent: Agent | None = None
    executor: str | None = None
    timeout_us: int | None = None
    concurrency: int | None = None

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        is_agent = stored.get("mode") == "agent"
        return {
            "code": _python_code(stored) if "code" in stored else None,
            "agent": Agent(stored["allowed_tools"], stored["engine"]) if is_agent else None,
        }


class ActionContent(Executable, frozen=True, kw_only=True):
    inputs: list[Field] = []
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


class GraphContent(Content, frozen=True, kw_only=True):
    """A workflow that is drawn as a graph. `stored` is its document."""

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
    inputs: JsonObject = {}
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


def read_workflow(stored: JsonObject) -> WorkflowContent:
    if is_notebook(stored):
        return NotebookContent.read(stored)
    return FunctionContent.read(stored) if is_function(stored) else GraphContent.read(stored)


def _python_code(stored: JsonObject) -> PythonCode:
    """A function that is given to a backtest has no stored source."""
    source = stored.get("source") or {}
    why_not = None if source.get("available") else str(source.get("why_not"))
    return PythonCode(stored["code"], stored.get("place", []), why_not, list(_setups(source)))


def _setups(source: JsonObject) -> Iterator[str]:
    for setup in source.get("setups", ()):
        yield from _setups(setup["source"])
        yield setup["source"]["name"]
