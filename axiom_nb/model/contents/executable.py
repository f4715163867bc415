"""What a worker can run: a Python function, a notebook, an agent, or an action of another mode."""

from collections.abc import Iterator
from typing import Any, TypedDict

from msgspec import Struct

from axiom_nb.model.contents.base import Content
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import JsonObject, ValuesMode

# For a function that is given to a backtest.
_NO_SOURCE = StoredSource(
    available=False, why_not="It has no stored source.", unbound=[], name="", module=None, text="", names=[],
    references={}, folders={}, setups=[],
)  # fmt: skip


class PythonCode(Struct, frozen=True):
    """A user's Python function, and where it can run."""

    digest: str
    # The interpreter and the folder in which its stored source runs.
    place: list[str]
    source: StoredSource

    @property
    def why_not_portable(self) -> str | None:
        """Why no other process can rebuild it from its stored source, or None if any can."""
        return None if self.source["available"] else str(self.source["why_not"])

    @property
    def setups(self) -> list[str]:
        """The names of the setup functions that run before it."""
        return list(_setups(self.source))


class ReportOptions(TypedDict):
    title: str | None
    # Whether it shows the cells' code.
    code: bool
    to: list[str]


class Notebook(Content, frozen=True, kw_only=True):
    """The settings of a notebook that an action, a schedule, a source or a workflow runs."""

    path: str
    # The stored notebook. A live one has none, and is read from its file.
    copy: JsonObject | None = None
    kernel: str | None = None
    # The interpreter that was asked for with `python=`, and the one that defined the notebook.
    interpreter: str | None = None
    python: str | None = None
    environment: dict[str, str] = {}
    preload: list[str] = []
    fork: bool = True
    values: ValuesMode = "json"
    checkpoint: bool = False
    retry: RetryPolicy | None = None
    cell_timeout_us: int | None = None
    report: ReportOptions | None = None
    # For the action that runs a notebook workflow's cells: that workflow, and whether its notebook is live.
    of_workflow: str | None = None
    is_live: bool = False

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        return {"copy": stored.get("notebook")}

    @property
    def attempts(self) -> int:
        return self.retry["max_attempts"] if self.retry else 1


class Agent(Content, frozen=True, kw_only=True):
    prompt: str
    model: str | None = None
    # The command-line program that runs it, if any.
    engine: str | None = None
    # The names of actions, and of toolsets with "@" before them.
    allowed_tools: list[str] = []
    max_steps: int | None = None
    max_budget_usd: float | None = None
    base_url: str | None = None
    price: JsonObject | None = None


class Executable(Content, frozen=True, kw_only=True):
    """Its mode decides which of `code`, `notebook` and `agent` it has. Other modes read their own keys."""

    mode: str
    code: PythonCode | None = None
    notebook: Notebook | None = None
    agent: Agent | None = None
    executor: str | None = None
    # What it needs of a Dask worker.
    resources: dict[str, float] = {}
    environment: dict[str, str] = {}
    values: ValuesMode = "json"
    timeout_us: int | None = None
    concurrency: int | None = None

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        # Only a declared action is stored with its mode.
        mode = stored.get("mode") or ("python" if "code" in stored else "notebook")
        return {
            "mode": mode,
            "code": _python_code(stored) if mode == "python" else None,
            "notebook": Notebook.read(stored) if mode == "notebook" and "path" in stored else None,
            "agent": Agent.read(stored) if mode == "agent" else None,
        }


def code_in(content: Content | None) -> PythonCode | None:
    return content.code if isinstance(content, Executable) else None


def notebook_in(content: Content | None) -> Notebook | None:
    if isinstance(content, Executable):
        return content.notebook
    return content if isinstance(content, Notebook) else None


def report_addresses(content: Content | None) -> list[str]:
    return notebook.report["to"] if (notebook := notebook_in(content)) and notebook.report else []


def _python_code(stored: JsonObject) -> PythonCode:
    return PythonCode(stored["code"], stored.get("place", []), stored.get("source", _NO_SOURCE))


def _setups(source: StoredSource) -> Iterator[str]:
    for setup in source["setups"]:
        yield from _setups(setup["source"])
        yield setup["source"]["name"]
