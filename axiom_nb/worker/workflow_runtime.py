"""What one run's function gets from the process that runs it."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, cast

import orjson

from axiom_nb import values
from axiom_nb.actions.library import Function, Library
from axiom_nb.actions.python.signature import Binding, Signature
from axiom_nb.actions.raised_warnings import RaisedWarnings, collect_warnings
from axiom_nb.model.contents import Executable, FunctionContent
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.markers import (
    CONVERTED,
    MARKER_TEXT,
    as_mapping,
    is_converted,
    is_null,
    is_wrapper,
    wrap,
)
from axiom_nb.model.data.names import matched_names, misspelt
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Opening
from axiom_nb.protocol.from_workers import WarnRun
from axiom_nb.protocol.link import Link
from axiom_nb.replay.body import Body, running_body
from axiom_nb.replay.context import Context
from axiom_nb.replay.threads import watch_threads
from axiom_nb.values.comparing import same_stored
from axiom_nb.values.fields import fields_of
from axiom_nb.values.lossy import LIKELY_LOST, MAYBE_LOST


@lru_cache(maxsize=1024)
def _parameters(function: Function) -> tuple[Signature, list[Field]]:
    """Those after `ctx`."""
    return (signature := Signature(partial(function, None))), signature.inputs()


class LocalRuntime:
    """The `WorkflowRuntime` of a function that runs in this process."""

    # A weak proxy, so that a body is freed as soon as it ends.
    _body: Body
    _namespace: Mapping[str, Any] = {}

    def __init__(
        self, home: Home, link: Link, library: Library, content: FunctionContent, opening: Opening
    ) -> None:
        self._home, self._link, self._library, self._opening = home, link, library, opening
        self.limits = home.limits
        self._restored = not (content.code and content.code.digest in library.live)
        self._first_rules = opening["rules"] is None
        self._exact = content.values == "exact" and not self._first_rules
        # Whether the function has been given a None in place of an infinity or a NaN.
        self._lost_number = ""
        self._taken: set[str] = set()

    def call(self, function: Function, body: Body) -> object:
        watch_threads()
        signature, fields = _parameters(function)
        self._body, self._namespace = weakref.proxy(body), signature.namespace
        collect_warnings(RaisedWarnings(body.warn, printed=False))
        if not fields or self._first_rules:
            return function(Context(body, self._restored))
        arguments, keywords = self._bind(signature, fields)
        return function(Context(body, self._restored), *arguments, **keywords)

    def encode(self, value: object, what: str, limit: str = "value_bytes") -> Json:
        return values.encode(value, what, self._home, limit)

    def encode_event(self, payload: object, what: str) -> Json:
        if self._exact and (change := values.encode_output(payload, what, self._home, exact=False)[1]):
            self._body.warn(f"{what} {change}, since events hold only JSON, tables and files.")
        return self.encode(payload, what)

    def encode_shown(self, shown: Mapping[str, object], what: str) -> Json:
        return values.encode(dict(shown), what, self._home, exact=self._exact)

    def encode_call(
        self,
        callee: str,
        step: str,
        arguments: Sequence[object],
        inputs: Mapping[Any, object],
        kind: str = "action",
    ) -> tuple[list[Json], JsonObject]:
        if not self._lost_number and (call := values.plain_copy([[*arguments], inputs], self._home)):
            return call[0], call[1]
        numbered = {str(n): each for n, each in enumerate(arguments)}
        exact = partial(self._is_exact, kind, callee)
        by_position = self._encode_inputs(exact, numbered, f"The arguments of {step!r}")
        return list(by_position.values()), self._encode_inputs(exact, inputs, f"The input of {step!r}")

    def _encode_inputs(
        self, exact: Callable[[], bool], inputs: Mapping[Any, object], what: str
    ) -> JsonObject:
        if not inputs:
            return {}
        stored = values.encode_inputs(inputs, what, self._home, exact=exact, first_rules=self._first_rules)
        if lost := self._lost_number:
            return {k: wrap(CONVERTED, None, nulls=lost) if v is None else v for k, v in stored.items()}
        return stored

    def encode_context(self, context: object, what: str) -> JsonObject:
        if self._exact:
            context = fields_of(context) or {}
        stored, change = values.encode_output(
            context, what, self._home, "context_bytes", exact=self._exact, first_rules=self._first_rules
        )
        if is_wrapper(stored) and self._exact:
            self._body.warn(f"{what} has keys that are not text. A run's context has them as text.")
        elif change and hasattr(context, "items"):  # A model stands for its fields, so that is no change.
            self._body.warn(values.conversion_warning(what, change), topic=what)
        return as_mapping(stored, "value")

    def decode(self, value: Json) -> Any:
        if type(value) not in (dict, list):
            return value
        if (text := orjson.dumps(value)).find(MARKER_TEXT) < 0:
            return orjson.loads(text)
        if type(value) is dict:
            self._notice(value)
        return self.load(value)

    def decode_context(self, context: JsonObject) -> dict[str, Any]:
        self.notice_context(context)
        return cast(dict[str, Any], values.decode_each(context, self.load))

    def load(self, value: Json) -> Any:
        try:
            return values.decode(value, self._home, namespace=self._namespace)
        except values.UnreadableValue as error:
            raise self._block(error) from None

    def notice_context(self, context: JsonObject) -> None:
        if MARKER_TEXT not in orjson.dumps(context):
            return
        self._notice(context)
        for name, value in context.items():
            if is_converted(value) and "change" in value and name not in self._taken:
                self._body.warn(values.conversion_warning("The run's input", value["change"]), topic="inputs")

    def is_same(self, first: Json, second: Json) -> bool:
        return same_stored(first, second, self._home, self._namespace)

    def warn_from_thread(self, run: int, message: str) -> None:
        self._link.post(WarnRun(run, message))

    def component(self, kind: object) -> Any:
        return self._library.component(kind)

    def previous_run(self, workflow: str, subject: str, status: str | None) -> JsonObject | None:
        return next(
            iter(self._link.read("previous_run", workflow=workflow, subject=subject, status=status)), None
        )

    def _bind(self, signature: Signature, fields: list[Field]) -> tuple[list[Any], dict[str, Any]]:
        body, inputs = self._body, self._opening["inputs"]
        names = [field["name"] for field in fields]
        self._taken = set(inputs if signature.takes_any_keyword else matched_names(inputs, names))
        taken = {name: value for name, value in inputs.items() if name in self._taken}
        for warning in misspelt(
            f"the workflow {body.workflow!r}", inputs.keys() - self._taken, fields, inputs
        ):
            body.warn(warning)
        try:
            given = values.decode_call([], taken, self._home, self._namespace)
        except values.UnreadableValue as error:
            raise self._block(error) from None
        binding = Binding(f"The workflow {body.workflow!r}", self._exact)
        arguments, keywords, _ = signature.bind(binding, *given)
        for change in binding.changes:
            self._notice(taken)
            body.warn(values.conversion_warning("The run's input", change), topic="inputs")
        return arguments, keywords

    def _is_exact(self, kind: str, name: str) -> bool:
        """An exact action or workflow takes exact inputs from any workflow."""
        return self._exact or (
            isinstance(callee := self._library.current(kind, name), Executable) and callee.values == "exact"
        )

    def _notice(self, stored: JsonObject) -> None:
        if is_null(stored):
            self._lost_number = LIKELY_LOST
        elif any(is_converted(part) and part.get("nulls") for part in (stored, *stored.values())):
            self._lost_number = self._lost_number or MAYBE_LOST

    def _block(self, error: values.UnreadableValue) -> Exception:
        """Returns the error only to another thread, which cannot block the run."""
        if (body := running_body.get()) and body.runtime is self:
            body.require_turn()
            body.block("missing", values.blocked_by(error))
        return error
