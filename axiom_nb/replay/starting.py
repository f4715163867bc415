"""`ctx.start`: each primitive, as a call that opens its step and returns at once."""

from collections.abc import Callable, Mapping
from functools import partial
from types import NoneType
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, overload

from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_options, require_text
from axiom_nb.model.options.flow_control import require_count
from axiom_nb.model.people.asking import Gate, gate_settings
from axiom_nb.model.retry import Retry, retry_policy
from axiom_nb.model.specs import ActionSpec, PublishSpec, Scope, TimerSpec, WaitSpec, WorkflowSpec
from axiom_nb.model.times import SECOND_US, Duration, duration_us, positive_duration_us
from axiom_nb.model.values import Json
from axiom_nb.replay.asking import AskOptions, ask
from axiom_nb.replay.base import BaseBody, Description
from axiom_nb.replay.handles import Combination, Combinator, Match, Step
from axiom_nb.replay.maps import results_of_map, rows_of
from axiom_nb.replay.views import Event, Subject

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")
Model = TypeVar("Model", bound="BaseModel")
Predicate = Callable[[Step[Any]], object]
Inputs = Mapping[str, Any] | None
# `dict` comes first, since the check for a `Mapping` is slow.
_INPUTS = dict, NoneType, Mapping
PayloadChange = Callable[[dict[str, Any]], Mapping[str, Any]]


class ExecuteOptions(TypedDict, total=False):
    name: str | None
    retry: int | Retry | None
    timeout: Duration | None
    # Also merges the result into the payload.
    merge: bool
    # It is met as well as the action's own.
    gate: Gate


class MapOptions(TypedDict, total=False):
    # The most items that are open at once.
    concurrency: int | None
    # Puts each failure among the results as a `StepFailed`, instead of raising the first.
    return_exceptions: bool
    name: str | None
    # These are for each item.
    retry: int | Retry | None
    timeout: Duration | None
    gate: Gate


class CallOptions(TypedDict, total=False):
    # The ref of the child's subject. The default is this run's, a slash, and the step's name.
    subject: str | None
    timeout: Duration | None
    name: str | None


class WaitOptions(TypedDict, total=False):
    # An expression, a list of them, or a dict of payload values.
    match: str | list[str] | Mapping[str, Any] | None
    # An expression over `event`, and the value that it must have.
    key: tuple[str, object] | None
    scope: Scope | None
    # "run-start", "none" or a duration.
    lookback: Duration | None
    timeout: Duration | None
    name: str | None


class Start:
    def __init__(self, body: BaseBody) -> None:
        self._body = body

    @overload
    def execute(
        self, action: Callable[..., T], inputs: Inputs = None, **options: Unpack[ExecuteOptions]
    ) -> Step[T]: ...
    @overload
    def execute(self, action: str, inputs: Inputs = None, **options: Unpack[ExecuteOptions]) -> Step[Any]: ...
    def execute(self, action: Any, inputs: Inputs = None, **options: Unpack[ExecuteOptions]) -> Step[Any]:
        """Runs an action, given as a function or by name."""
        if options:
            require_options("execute", options, ExecuteOptions)
        if not isinstance(inputs, _INPUTS):
            raise InvalidInput(
                f"An action's inputs are a dict of its parameters, not {type(inputs).__name__}."
            )
        return self._call(name_of("An action's name", action), (), inputs or {}, options)

    def call(
        self, workflow: object, inputs: Inputs = None, **options: Unpack[CallOptions]
    ) -> Step[dict[str, Any]]:
        """Runs another workflow as a child of this run. The result is the child's final context."""
        require_options("call", options, CallOptions)
        if inputs is not None and not isinstance(inputs, Mapping):
            raise InvalidInput(
                f"A workflow's inputs are a dict of names to values, not {type(inputs).__name__}."
            )
        body, called = self._body, name_of("A workflow's name", workflow)
        if (subject := options.get("subject")) is not None:
            subject = require_text("subject", subject.ref if isinstance(subject, Subject) else subject)
        spec = WorkflowSpec(workflow=called, subject=subject, timeout_us=_timeout_us(options))
        name = body.name(options.get("name"), called)

        def describe() -> Description[WorkflowSpec]:
            return name, spec, body.runtime.encode_call(called, name, (), inputs or {}, "workflow")[1]

        return body.open(WorkflowSpec, name, describe, body.runtime.decode_context)

    def wait_for_event(self, type: str, **options: Unpack[WaitOptions]) -> Step[Event]:
        """Waits for an event of that type, taking one that has come since the run started if there is one."""
        require_options("wait_for_event", options, WaitOptions)
        body = self._body
        name = body.name(options.get("name"), require_text("An event type", type))
        return body.open(
            WaitSpec,
            name,
            lambda: (f"{name} (awaiting: {type})", self._wait_spec(type, options), None),
            self._event,
        )

    def sleep(self, duration: Duration, *, name: str | None = None) -> Step[None]:
        """A durable timer."""
        name, length = self._body.name(name, "sleep"), duration_us(duration)
        title = f"{name} ({duration if isinstance(duration, str) else f'{length / SECOND_US:g} s'})"
        spec = TimerSpec(duration_us=length)
        return self._body.open(TimerSpec, name, lambda: (title, spec, None), lambda _: None)

    @overload
    def ask(self, title: str, *, form: type[Model], **options: Unpack[AskOptions]) -> Step[Model]: ...
    @overload
    def ask(
        self, title: str, *, form: Inputs = None, **options: Unpack[AskOptions]
    ) -> Step[dict[str, Any]]: ...
    def ask(self, title: str, *, form: Any = None, **options: Unpack[AskOptions]) -> Step[Any]:
        """Puts a task in the inbox. The answer has the form's shape."""
        require_options("ask", options, AskOptions)
        return ask(self._body, title, form, options)

    def modify_payload(self, fn: PayloadChange, *, name: str | None = None) -> Step[dict[str, Any]]:
        """Applies `fn` to a copy of the payload, once. Its result replaces the payload."""
        body = self._body

        def changed() -> Json:
            if not isinstance(payload := fn(body.runtime.decode_context(body.payload)), Mapping):
                raise InvalidInput(
                    f"modify_payload's function must return the new payload, not {type(payload).__name__}."
                )
            return body.runtime.encode_context(payload, "The payload")

        body.replace_payload(body.mark(name := body.name(name, "modify_payload"), changed))
        return body.steps[name]

    def publish(
        self, type: str, payload: object = None, *, ref: str | None = None, name: str | None = None
    ) -> Step[Event]:
        """Emits exactly one event. The ref defaults to the subject's."""
        body = self._body
        name = body.name(name, require_text("An event type", type))

        def describe() -> Description[PublishSpec]:
            about = body.opening["context"]["ref"] if ref is None else require_text("A ref", ref)
            return (
                name,
                PublishSpec(event_type=type, ref=about),
                body.runtime.encode_event(payload, f"The payload of {name!r}"),
            )

        return body.open(PublishSpec, name, describe, self._event)

    def all_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Step[Match]:
        """Succeeds when every step has matched, and fails at the first that does not."""
        return self._combine("all_match", predicate, steps, name)

    def any_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Step[Match]:
        """Succeeds at the first step that matches, and fails when all have finished without."""
        return self._combine("any_match", predicate, steps, name)

    def none_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Step[Match]:
        """Succeeds when all have finished without a match, and fails at the first match."""
        return self._combine("none_match", predicate, steps, name)

    def _map(self, action: object, inputs: object, options: MapOptions) -> list[Any]:
        require_options("map", options, MapOptions)
        body, called, rows = self._body, name_of("An action's name", action), rows_of(inputs)
        if (concurrency := options.get("concurrency")) is not None:
            require_count("concurrency", concurrency)
        body.mark(name := body.name(options.get("name"), called), lambda: {"map": called, "count": len(rows)})
        shared: Any = {key: value for key, value in options.items() if key in ("retry", "timeout", "gate")}

        def open_item(index: int) -> Step[Any]:
            return self._call(
                called, (), rows[index], shared | {"name": f"{name}[{index}]"}, body.steps[name].name
            )

        return results_of_map(body, len(rows), open_item, concurrency, bool(options.get("return_exceptions")))

    def _call(
        self,
        action: str,
        arguments: tuple[object, ...],
        inputs: Mapping[str, Any],
        options: ExecuteOptions,
        map: str | None = None,
    ) -> Step[Any]:
        body, runtime = self._body, self._body.runtime
        name = body.name(options.get("name"), action)

        def describe() -> Description[ActionSpec]:
            timeout_us = retry = gate = None
            if options:
                timeout_us = _timeout_us(options)
                if (policy := options.get("retry")) is not None:
                    retry = retry_policy(policy)
                if settings := gate_settings(options.get("gate")):
                    gate = runtime.encode(settings, f"The gate of {name!r}")
            by_position, by_name = runtime.encode_call(action, name, arguments, inputs)
            spec = ActionSpec(
                action=action,
                arguments=by_position or None,
                retry=retry,
                timeout_us=timeout_us,
                gate=gate,
                map=map,
            )
            return name, spec, by_name

        step = body.open(ActionSpec, name, describe, runtime.decode)
        if options.get("merge"):
            step._listeners.append(partial(self._merge, action))
        return step

    def _merge(self, action: str, step: Step[Any]) -> None:
        if step.succeeded and step._output is not None:
            self._body.merge(as_mapping(step._output, action))

    def _event(self, view: Json) -> Event:
        return Event(self._body.runtime.decode(view))

    def _wait_spec(self, event_type: str, options: WaitOptions) -> WaitSpec:
        runtime, match, key = self._body.runtime, options.get("match"), options.get("key")
        scope = options.get("scope") or ("any" if key else "subject")
        require_choice("scope", scope, ["subject", "hybrid", "any"])
        payload = conditions = event_key = key_text = lookback_us = None
        if isinstance(match, Mapping):
            payload = runtime.encode(match, "match")
        elif callable(match):
            raise InvalidInput(
                "match is checked by the engine, so give an expression or a dict, not a function."
            )
        else:
            conditions = [
                compile_expression(text, runtime.limits).text for text in require_names("match", match)
            ]
        if key is not None:
            if not isinstance(key, tuple | list) or len(key) != 2:
                raise InvalidInput(f"key is a pair such as ('event.payload.order', 17), not {key!r}.")
            event_key = compile_expression(require_text("key", key[0]), runtime.limits).text
            key_text = as_key(runtime.encode(key[1], "The key"))
        if (lookback := options.get("lookback")) not in (None, "run-start"):
            lookback_us = 0 if lookback == "none" else positive_duration_us("lookback", lookback)
        return WaitSpec(
            event_type=event_type,
            scope=scope,
            event_key=event_key,
            key=key_text,
            match=conditions,
            payload=payload,
            lookback_us=lookback_us,
            timeout_us=_timeout_us(options),
        )

    def _combine(
        self, kind: Combinator, predicate: Predicate, steps: tuple[Step[Any], ...], name: str | None
    ) -> Step[Match]:
        name = self._body.name(name, kind)
        if not callable(predicate) or not all(isinstance(step, Step) for step in steps):
            raise InvalidInput(
                f"{kind} takes a predicate and then steps from ctx.start, as in "
                f"ctx.{kind}(lambda step: step.succeeded, *steps)."
            )
        step = self._body.steps[name] = Combination(self._body, name, kind, predicate, steps)
        return step


def name_of(what: str, given: Any) -> str:
    """An action or a workflow may be given as itself or by its name."""
    name = given if isinstance(given, str) else getattr(given, "name", getattr(given, "__name__", given))
    return require_text(what, name)


def _timeout_us(options: Mapping[str, Any]) -> int | None:
    timeout = options.get("timeout")
    return None if timeout is None else positive_duration_us("timeout", timeout)
