"""Defines actions and workflows from Python functions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal

from axiom_nb.actions.library import Function, Library
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.actions.python.signature import Signature, workflow_inputs
from axiom_nb.model.contents import ActionContent, code_in, notebook_in
from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import (
    InvalidInput,
    require_names,
    require_options,
    unapproved,
    unknown,
)
from axiom_nb.model.options.flow_control import GatheringOptions, RunOptions, run_settings
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import JsonObject, ValuesMode
from axiom_nb.replay.context import version_number
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.entries import IfActive, Names
from axiom_nb.services.functions.callables import Action, NotebookAction, Workflow, by_name
from axiom_nb.services.functions.changes import ChangeTracker
from axiom_nb.services.functions.drafts import Draft, Drafts, plain
from axiom_nb.services.functions.names import Claim, choose, claim
from axiom_nb.services.process.execution import Execution
from axiom_nb.services.stored_values import StoredValues
from axiom_nb.stored_code import run_setup


class ActionOptions(entries.ActionSettings, total=False):
    name: str | None
    # "process" runs its stored source in a process that outlives this one.
    executor: Literal["process", "dask"] | None
    # The resources that it needs of a Dask worker, such as {"GPU": 1}.
    resources: Mapping[str, float] | None
    environment: Mapping[str, object] | None
    values: ValuesMode | None
    replace: bool


class WorkflowOptions(RunOptions, GatheringOptions, total=False):
    name: str | None
    # The event types that start it.
    on: Names
    if_active: IfActive
    labels: Names
    version: str
    values: ValuesMode | None
    replace: bool


class Functions:
    def __init__(
        self,
        connection: Connection,
        library: Library,
        execution: Execution,
        definitions: Definitions,
        values: StoredValues,
    ) -> None:
        self._library, self._execution, self._values, self._home = library, execution, values, connection.home
        self._drafts = Drafts(connection, library, execution, definitions)
        self._changes = ChangeTracker(connection, library, execution, definitions, self._drafts)

    def action_decorator(self, options: ActionOptions) -> Callable[[Any], Any]:
        require_options("ax.action", options, ActionOptions)
        settings = entries.action_settings(options)
        settings |= entries.executor(options.get("executor"), options.get("resources"), ["process", "dask"])
        settings["environment"] = entries.variables(options.get("environment"))
        settings |= entries.values_mode(options.get("values") or self._values.mode)

        def decorate(function: Any) -> Any:
            fields = PythonAction(function := _plain(function, "action"))
            content = settings | {"inputs": fields.inputs, "outputs": fields.outputs}
            if "cache" in content:
                content["cache"] = settings["cache"] | {"path_inputs": Signature(function).path_inputs()}
            if not fields.takes_any_input:
                entries.require_key_is_input(content, [field["name"] for field in fields.inputs])
            self._submit(draft := self._draft("action", function, content, options))
            return Action(draft.name, function, gated=bool(settings["gate"]))

        return decorate

    def workflow_decorator(self, options: WorkflowOptions) -> Callable[[Any], Any]:
        require_options("ax.workflow", options, WorkflowOptions)
        version_number(version := options.get("version", "0.0.1"))
        settings = {"version": version, "labels": require_names("labels", options.get("labels"))}
        settings |= entries.values_mode(options.get("values") or self._values.mode)
        settings |= run_settings(options)
        subscription = entries.own_subscription("unnamed", options, self._home.limits)

        def decorate(function: Any) -> Any:
            require_body(function := _plain(function, "workflow"))
            content = settings | ({"inputs": fields} if (fields := workflow_inputs(function)) else {})
            draft = self._draft("workflow", function, content, options)
            draft.subscription = subscription and subscription | {"start": [draft.name]}
            self._submit(draft)
            return Workflow(draft.name, function)

        return decorate

    def set_up(self, function: Callable[[], object]) -> None:
        self._changes.running_setups += 1
        try:
            run_setup(function)
            self._drafts.setups[function.__qualname__] = function
        finally:
            self._changes.running_setups -= 1

    def provide(self, kind: object, value: object) -> None:
        self._library.provide(kind, value)
        self._execution.announce_capabilities()

    def follow_cells(self) -> None:
        self._changes.follow_cells()

    def store_changes(self) -> None:
        """Stores the functions that were waiting for names, and the actions whose helpers have changed."""
        self._changes.store_changes()

    def after_fork(self) -> None:
        self._drafts.after_fork()

    def _submit(self, draft: Draft) -> None:
        self._drafts.submit(draft)
        self._changes.follow_script(draft)

    def _draft(
        self, kind: Kind, function: Function, settings: JsonObject, options: Mapping[str, Any]
    ) -> Draft:
        def stored(name: str) -> StoredSource | None:
            return code.source if (code := code_in(self._library.current(kind, name))) else None

        def earlier(name: str) -> Claim | None:
            return draft.claim if (draft := self._drafts.defined.get((kind, name))) else None

        new = claim(kind, function, options.get("name"), options.get("replace", False))
        name, warnings = choose(new, stored, earlier)
        origins.warn(warnings, again=True)
        return Draft(name, new, function, settings, origins.where())

    def resolve(self, kind: str, name: str) -> object:
        """What stored source gets for an action or a workflow that it names."""
        if kind == "action" and notebook_in(self._library.current(kind, name)):
            return NotebookAction(kind=kind, name=name, revision=self._drafts.revision_of(kind, name))
        return by_name(kind, name, self._newest)

    def _newest(self, kind: str, name: str) -> Function:
        revision = self._drafts.revision_of(kind, name)
        content = self._library.content(kind, name, revision) if revision else None
        if not (code := code_in(content)):
            raise unknown(f"Python {kind}", name, (), "Define it again.")
        if isinstance(content, ActionContent) and content.gate:
            raise unapproved(name)
        return self._library.function(code)


def _plain(function: Any, kind: str) -> Any:
    if not callable(function):
        raise InvalidInput(f"@ax.{kind} takes its options by keyword, as in @ax.{kind}(name={function!r}).")
    return plain(function)


def require_body(function: Function) -> None:
    name = getattr(function, "__name__", "workflow")
    if (
        inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
        or inspect.isgeneratorfunction(function)
    ):
        raise InvalidInput(
            f"Write the workflow as a plain `def {name}(ctx):`, with no async, await or yield. Each ctx call "
            "waits by itself, ctx.start runs steps side by side, and actions may be async."
        )
    try:
        inspect.signature(function).bind_partial(None)
    except TypeError:
        raise InvalidInput(
            f"A workflow takes ctx first, as in `def {name}(ctx):`. Any other parameters are its inputs."
        ) from None
