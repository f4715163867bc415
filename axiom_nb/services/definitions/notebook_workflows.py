"""Checks the options of a notebook workflow, and makes its definitions."""

import ast
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, cast

from axiom_nb.actions.notebook.files import notebook_of, read_notebook
from axiom_nb.model.contents import Content, Notebook, NotebookContent, notebook_in
from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import InvalidInput, require_options, require_text
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import action_name
from axiom_nb.model.options.flow_control import GatheringOptions, RunOptions, run_settings
from axiom_nb.model.options.rates import Rate
from axiom_nb.model.retry import Retry
from axiom_nb.model.times import Duration, positive_duration_us
from axiom_nb.model.values import JsonObject
from axiom_nb.platform.interpreter import literal_eval
from axiom_nb.protocol.commands import Entry
from axiom_nb.replay.context import version_number
from axiom_nb.services.definitions import action_types, entries, notebook_entries
from axiom_nb.services.definitions.action_types import Declaration, Fields
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.definitions.reports import ReportSettings, report_settings

_REFUSED = {
    "gate": "Ask in a cell with ctx.ask(), or give the gate to an action that the notebook executes.",
    "cache": "Each run keeps its own variables. Give the cache to an action that the notebook executes.",
}
_FIELD_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


class NotebookWorkflowOptions(RunOptions, GatheringOptions, total=False):
    # As for `ax.workflow`.
    on: Names
    if_active: Literal["skip", "queue", "latest", "replace"]
    labels: Names
    version: str
    replace: bool
    # How long one cell may execute.
    cell_timeout: Duration | None
    # As for `ax.notebook_action`.
    retry: int | Retry | None
    on_crash: Literal["retry", "fail"] | None
    rate: Rate | None
    description: str | None
    inputs: Fields
    outputs: Fields
    environment: Mapping[str, object] | None
    preload: Names
    live: bool
    kernel: str | None
    python: str | os.PathLike[str] | None
    fork: bool
    report: ReportSettings
    executor: Literal["dask"] | None
    resources: Mapping[str, float] | None
    values: Literal["exact"] | None


def notebook_workflow_entries(
    name: str, path: str | os.PathLike[str], options: NotebookWorkflowOptions, home: Home
) -> list[Entry]:
    """The workflow, then the action that runs its cells, and with `on` its subscription."""
    _check(name, options)
    own = notebook_entries.notebook(
        path,
        options.get("live", False),
        options.get("kernel"),
        options.get("environment"),
        options.get("preload"),
        python=options.get("python"),
        fork=options.get("fork", True),
        is_remote=options.get("executor") is not None,
    )
    own |= report_settings(options.get("report")) | {"values": "exact"}
    declaration = {k: v for k, v in options.items() if k in Declaration.__annotations__ and k != "timeout"}
    action = action_types.declared("notebook", cast(Declaration, declaration), own)
    action |= entries.executor(options.get("executor"), options.get("resources"), ["dask"])
    # Each run keeps its own notebook, so the action has none.
    action |= {"notebook": None, "checkpoint": True, "of_workflow": name, "is_live": own["notebook"] is None}
    action["cell_timeout_us"] = _duration_us("cell_timeout", options.get("cell_timeout"))
    workflow = own | {key: action[key] for key in ("labels", "description", "retry")}
    workflow |= {
        "style": "notebook",
        "version": options.get("version", "0.0.1"),
        "action": action_name(name),
        **run_settings(options),
        "inputs": action["inputs"] or parameters_of(notebook_of(Notebook.read(own))),
    }
    found = [entries.entry("workflow", name, workflow), entries.entry("action", action_name(name), action)]
    if subscription := entries.own_subscription(name, options, home.limits):
        found.append(entries.entry("subscription", name, subscription))
    return found


def with_current_file(content: Content) -> JsonObject:
    """The stored form of a definition that has a copy of a notebook, with that as the file is now."""
    old = notebook_in(content)
    assert old and old.copy
    stored = content.stored | {"notebook": (notebook := read_notebook(old.path))}
    if isinstance(content, NotebookContent) and content.inputs == parameters_of(old.copy):
        stored["inputs"] = parameters_of(notebook)
    return stored


def parameters_of(notebook: JsonObject) -> list[Field]:
    """For forms: the names that are given plain values in the `parameters` cell, else in the first cell."""
    from axiom_nb.actions.notebook.parameters.assignments import is_tagged
    from axiom_nb.actions.notebook.parameters.statements import will_run

    cells = [cell for cell in notebook["cells"] if will_run(cell)]
    fields: dict[str, Field] = {}
    for name, value in _literals([cell for cell in cells if is_tagged(cell)] or cells[:1]):
        kind = _FIELD_TYPES.get(type(value))
        default = value if kind and _is_json(value) else None
        fields.setdefault(name, Field(name=name, type=kind or "any", required=False, defaultValue=default))
    return list(fields.values())


def _literals(cells: list[JsonObject]) -> Iterator[tuple[str, object]]:
    from axiom_nb.actions.notebook.parameters.assignments import statements_of

    for statement in statements_of(cells):
        match statement.node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                with suppress(ValueError, TypeError):
                    if not statement.magics:
                        yield name, literal_eval(value)


def _is_json(value: Any) -> bool:
    return value.encode(errors="ignore").decode() == value if isinstance(value, str) else abs(value) < 2**63


def _check(name: str, options: NotebookWorkflowOptions) -> None:
    require_text("The name of a workflow", name)
    for option, advice in _REFUSED.items():
        if option in options:
            raise InvalidInput(f"A notebook workflow takes no {option}=. {advice}")
    require_options("ax.notebook_workflow", options, NotebookWorkflowOptions)
    if options.get("values") not in (None, "exact"):
        raise InvalidInput("The values of a notebook workflow are always exact. Leave out values=.")
    version_number(options.get("version", "0.0.1"))


def _duration_us(what: str, duration: Duration | None) -> int | None:
    return None if duration is None else positive_duration_us(what, duration)
