"""The part of the facade that defines actions and workflows from Python functions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from axiom_nb.actions.library import Function
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.actions.python.signature import workflow_inputs
from axiom_nb.client import entries, origins
from axiom_nb.client.actions import NotebookAction
from axiom_nb.client.callables import Action, P, R, Workflow, by_name
from axiom_nb.client.defining import IfActive
from axiom_nb.client.entries import Names
from axiom_nb.client.function_changes import FollowingChanges
from axiom_nb.client.function_drafts import Draft, plain
from axiom_nb.client.function_names import Claim, choose, claim
from axiom_nb.model.errors import (
    InvalidInput,
    require_choice,
    require_names,
    require_options,
    unapproved,
    unknown,
)
from axiom_nb.model.values import JsonObject, ValuesMode
from axiom_nb.replay.context import version_number
from axiom_nb.stored_code import run_setup

_Setup = TypeVar("_Setup", bound=Callable[[], object])
_T = TypeVar("_T")


class ActionOptions(entries.ActionSettings, total=False):
    name: str | None
    # "process" runs its stored source in a process that outlives this one.
    executor: Literal["process", "dask"] | None
    # What it takes of a Dask worker, such as {"GPU": 1}.
    resources: Mapping[str, float] | None
    environment: Mapping[str, object] | None
    values: ValuesMode | None
    replace: bool


class WorkflowOptions(TypedDict, total=False):
    name: str | None
    # The event types that start it.
    on: Names
    if_active: IfActive
    labels: Names
    version: str
    values: ValuesMode | None
    replace: bool


class Functions(FollowingChanges):
    @overload
    def action(self, function: Callable[P, R], /, **options: Unpack[ActionOptions]) -> Action[P, R]: ...
    @overload
    def action(self, /, **options: Unpack[ActionOptions]) -> Callable[[Callable[P, R]], Action[P, R]]: ...
    def action(self, function: Any = None, /, **options: Unpack[ActionOptions]) -> Any:
        """Makes a function an action, which a workflow runs as a durable step."""
        require_options("ax.action", options, ActionOptions)
        settings = entries.action_settings(options)
        settings |= entries.executor(options.get("executor"), options.get("resources"), ["process", "dask"])
        settings["environment"] = entries.variables(options.get("environment"))
        settings |= entries.values_mode(options.get("values") or self._values)

        def decorate(function: Any) -> Any:
            fields = PythonAction(function := _plain(function, "action"))
            content = settings | {"inputs": fields.inputs, "outputs": fields.outputs}
            self._submit(draft := self._draft("action", function, content, options))
            return Action(draft.name, function, gated=bool(settings["gate"]))

        return decorate if function is None else decorate(function)

    @overload
    def workflow(self, function: Callable[P, R], /, **options: Unpack[WorkflowOptions]) -> Workflow[P, R]: ...
    @overload
    def workflow(
        self, /, **options: Unpack[WorkflowOptions]
    ) -> Callable[[Callable[P, R]], Workflow[P, R]]: ...
    def workflow(self, function: Any = None, /, **options: Unpack[WorkflowOptions]) -> Any:
        """Makes a function of `ctx` a workflow."""
        require_options("ax.workflow", options, WorkflowOptions)
        version_number(version := options.get("version", "0.0.1"))
        require_choice("if_active", if_active := options.get("if_active", "skip"), entries.IF_ACTIVE)
        settings = {"version": version, "labels": require_names("labels", options.get("labels"))}
        settings |= entries.values_mode(options.get("values") or self._values)
        types = require_names("on", options.get("on"))

        def decorate(function: Any) -> Any:
            require_body(function := _plain(function, "workflow"))
            content = settings | ({"inputs": fields} if (fields := workflow_inputs(function)) else {})
            draft = self._draft("workflow", function, content, options)
            if types:
                subscription = entries.subscription(
                    types, None, draft.name, False, if_active, self._home.limits
                )
                draft.subscription = subscription | {"of_workflow": True}
            self._submit(draft)
            return Workflow(draft.name, function)

        return decorate if function is None else decorate(function)

    def setup(self, function: _Setup) -> _Setup:
        """Runs the function now, and once in each process that needs the globals that it makes."""
        self._setting_up += 1
        try:
            run_setup(function)
            self._setups[function.__qualname__] = function
        finally:
            self._setting_up -= 1
        return function

    def provide(self, kind: Callable[..., _T], value: _T) -> None:
        """Registers a component, such as a client, for `ctx.resolve(kind)` in this process."""
        self._library.provide(kind, value)
        self._offer()

    def _draft(
        self, kind: str, function: Function, settings: JsonObject, options: Mapping[str, Any]
    ) -> Draft:
        def stored(name: str) -> JsonObject | None:
            return (self._library.current(kind, name) or {}).get("source")

        def earlier(name: str) -> Claim | None:
            return draft.claim if (draft := self._defined.get((kind, name))) else None

        new = claim(kind, function, options.get("name"), options.get("replace", False))
        name, warnings = choose(new, stored, earlier)
        origins.warn(warnings, again=True)
        return Draft(name, new, function, settings, origins.where())

    def _resolve(self, kind: str, name: str) -> object:
        if kind == "home":
            return self
        if kind == "action" and "path" in (self._library.current(kind, name) or ()):
            return NotebookAction(kind=kind, name=name, revision=self._revision_of(kind, name))
        return by_name(kind, name, self._newest)

    def _newest(self, kind: str, name: str) -> Function:
        revision = self._revision_of(kind, name)
        if not revision or "code" not in (content := self._library.content(kind, name, revision)):
            raise unknown(f"Python {kind}", name, (), "Define it again.")
        if content.get("gate"):
            raise unapproved(name)
        return self._library.function(content)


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
