"""The part of the facade that defines actions and workflows from Python functions."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, overload

from axiom_nb.client import entries, origins
from axiom_nb.client.callables import Action, P, R, Workflow, by_name
from axiom_nb.client.defining import Defining, IfActive
from axiom_nb.client.entries import Names, entry
from axiom_nb.code.context import version_number
from axiom_nb.code.source import StoredSource, capture, code_of, pinned, run_setup
from axiom_nb.code.source.stored import without_digests
from axiom_nb.code.source.versions import edited_since_import
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import (
    InvalidInput,
    require_choice,
    require_names,
    require_options,
    unapproved,
    unknown,
)
from axiom_nb.model.values import JsonObject, ValuesMode
from axiom_nb.server import Session
from axiom_nb.workers.library import Function, here
from axiom_nb.workers.python import PythonAction
from axiom_nb.workers.signature import workflow_inputs

if TYPE_CHECKING:
    from axiom_nb.engine.clock import Clock

_Setup = TypeVar("_Setup", bound=Callable[[], object])
_T = TypeVar("_T")

# A script has no cells, so this stands for the end of one.
_END_OF_SCRIPT_S = 1.0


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


@dataclass
class _Draft:
    """A function on its way to the catalog. It stays a draft while it uses names that are not defined yet."""

    kind: str
    name: str
    function: Function
    settings: JsonObject
    replace: bool
    subscription: JsonObject | None = None
    # Taken now, since a script has lost its name by the time Python exits.
    origin: str = field(default_factory=origins.origin)
    # The digest of what has been stored for it so far.
    stored: str | None = None
    warned: bool = False


class Functions(Defining):
    def __init__(self, session: Session, clock: "Clock | None") -> None:
        super().__init__(session, clock)
        self._setups: dict[str, Callable[[], object]] = {}
        self._drafts: dict[tuple[str, str], _Draft] = {}
        self._drafting = threading.RLock()
        if shell := origins.shell():
            shell.events.register("post_run_cell", self._cell_ended)
            self._on_close(lambda: shell.events.unregister("post_run_cell", self._cell_ended))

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
            name = _name(options.get("name"), function)
            self._submit(_Draft("action", name, function, content, options.get("replace", False)))
            return Action(name, function, gated=bool(settings["gate"]))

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
            name = _name(options.get("name"), function)
            content = settings | ({"inputs": fields} if (fields := workflow_inputs(function)) else {})
            draft = _Draft("workflow", name, function, content, options.get("replace", False))
            if types:
                subscription = entries.subscription(types, None, name, False, if_active, self._home.limits)
                draft.subscription = subscription | {"of_workflow": True}
            self._submit(draft)
            return Workflow(name, function)

        return decorate if function is None else decorate(function)

    def setup(self, function: _Setup) -> _Setup:
        """Runs the function now, and once in each process that needs the globals that it makes."""
        run_setup(function)
        self._setups[function.__qualname__] = function
        return function

    def provide(self, kind: Callable[..., _T], value: _T) -> None:
        """Registers a component, such as a client, for `ctx.resolve(kind)` in this process."""
        self._library.provide(kind, value)
        self._offer()

    def _submit(self, draft: _Draft) -> None:
        with self._drafting:
            self._drafts.pop((draft.kind, draft.name), None)
            source = self._capture(draft)
            # Storing a known name now would make a revision that lasts only until the cell ends.
            is_known = source["unbound"] and self._revision_of(draft.kind, draft.name)
            if not is_known:
                self._store_draft(draft, source)
            if source["unbound"]:
                self._drafts[draft.kind, draft.name] = draft
                if not origins.shell():
                    timer = threading.Timer(_END_OF_SCRIPT_S, self._cell_ended)
                    timer.daemon = True
                    timer.start()

    def _cell_ended(self, result: object = None) -> None:
        if not self._closing.locked():
            self._complete_definitions(insist=False)

    def _complete_definitions(self, insist: bool = True) -> None:
        if not self._drafts:
            return
        with self._drafting:
            for key, draft in list(self._drafts.items()):
                source = self._capture(self._drafts.pop(key))
                if not source["unbound"] or (insist and not draft.stored):
                    self._store_draft(draft, source)
                if source["unbound"]:
                    self._drafts[key] = draft
                    if insist and not draft.warned:
                        draft.warned = True
                        origins.warn([source["why_not"]])

    def _capture(self, draft: _Draft) -> StoredSource:
        return capture(draft.function, setups=list(self._setups.values()))

    def _store_draft(self, draft: _Draft, source: StoredSource) -> None:
        trouble = None if source["unbound"] else source["why_not"]
        if trouble and draft.settings.get("executor"):
            raise InvalidInput(f"{draft.name!r} cannot run in another process. {trouble}")
        if draft.settings.get("executor") == "dask" and ["home", ""] in source["references"].values():
            raise InvalidInput(f"{draft.name!r} uses the home's handle, which a Dask worker cannot reach.")
        code = code_of(draft.kind, draft.name, source)
        content = draft.settings | {"code": code, "source": source, "place": here()}
        # A run must stay on its helpers and constants as they are now. An action always takes the newest.
        self._library.live[code] = (
            pinned(draft.function, source) if draft.kind == "workflow" else draft.function
        )
        self._offer()
        module = inspect.getmodule(draft.function) if source["module"] else None
        # A released revision that lacks only the digests is completed in place.
        bare = without_digests(source)
        amend = draft.stored or digest(
            content | {"code": code_of(draft.kind, draft.name, bare), "source": bare}
        )
        found = [entry(draft.kind, draft.name, content, getattr(module, "__file__", None), amend=amend)]
        if draft.subscription:
            found.append(entry("subscription", draft.name, draft.subscription, found[0]["file"]))
        self._store(found, draft.origin, draft.replace)
        if draft.stored or "modules" in source:
            self._library.forget_contents()
        draft.stored = digest(content)
        origins.warn(edited_since_import(source))
        if trouble:
            origins.warn([f"{trouble} Until then it runs only while this process lives."])

    def _revision_of(self, kind: str, name: str) -> int | None:
        found = (
            d["revision"] for d in self._session.ask("definitions") if (d["kind"], d["name"]) == (kind, name)
        )
        return next(found, None)

    def _resolve(self, kind: str, name: str) -> object:
        return self if kind == "home" else by_name(kind, name, self._newest)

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
    return function._function if isinstance(function, Action | Workflow) else function


def _name(given: str | None, function: Function) -> str:
    name = given if given is not None else getattr(function, "__name__", "<lambda>")
    if name == "<lambda>":
        raise InvalidInput("This function has no name of its own. Give it one with name=.")
    return name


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
