"""`ctx`: everything that a function workflow can do or look at."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, NoReturn, Unpack, cast, overload
from uuid import UUID

from axiom_nb.model.errors import InvalidInput, require_choice, require_text, unknown
from axiom_nb.model.logs import clipped
from axiom_nb.model.runs import ENDED
from axiom_nb.model.times import Duration, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.replay.asking import AskOptions
from axiom_nb.replay.base import BaseBody
from axiom_nb.replay.handles import Match, Step
from axiom_nb.replay.runtime import NotProvided
from axiom_nb.replay.starting import (
    CallOptions,
    ExecuteOptions,
    Inputs,
    MapOptions,
    Model,
    PayloadChange,
    Predicate,
    Start,
    T,
    WaitOptions,
)
from axiom_nb.replay.views import Event, Payload, PreviousRun, Subject

if TYPE_CHECKING:
    from axiom_nb.replay.body import Body

_REASON_BYTES = 8 * 1024


class Context:
    """Each primitive blocks, and returns or raises. Under `ctx.start` it returns a `Step` at once."""

    _not_storable = "Pass an action plain values: only the workflow's own function can use ctx."

    def __init__(self, body: BaseBody, restored: bool) -> None:
        self._body, self._restored = body, restored
        self._decoded: tuple[JsonObject, Payload] | None = None
        self.start = Start(body)

    # To look at. During a replay each shows what it showed at this point the first time.

    @property
    def run_id(self) -> str:
        return self._body.opening["run_id"]

    @property
    def workflow(self) -> str:
        return self._body.workflow

    @property
    def version(self) -> str:
        return self._body.version

    @property
    def status(self) -> str:
        """A body sees its run only while it is running."""
        return "running"

    @property
    def payload(self) -> dict[str, Any]:
        """The run's context: its inputs, and whatever has been merged in."""
        if self._decoded is None or self._decoded[0] is not self._body.payload:
            self._body.runtime.notice_context(self._body.payload)
            self._decoded = self._body.payload, Payload(self._body.payload, self._body.runtime.load)
        return self._decoded[1]

    @cached_property
    def event(self) -> Event:
        """The event that started the run. With none, it is empty, and false."""
        view = self._body.opening["context"].get("event")
        return Event(self._body.runtime.decode(view) if isinstance(view, dict) else {})

    @cached_property
    def events(self) -> list[Event]:
        """Every event that started the run, oldest first. Only `debounce` and `batch` give more than one."""
        opening = self._body.opening
        if "events" in opening["inputs"] or "events" not in opening["context"]:
            return [self.event] if self.event else []
        return [Event(view) for view in self._body.runtime.decode(opening["context"]["events"])]

    @cached_property
    def subject(self) -> Subject:
        return Subject(self._body.opening["context"]["subject"])

    @property
    def step_names(self) -> list[str]:
        return list(self._body.steps)

    def contains_step(self, name: str) -> bool:
        return name in self._body.steps

    def get_step(self, name: str) -> Step[Any]:
        if name not in self._body.steps:
            raise unknown("step", name, self._body.steps, "ctx.step_names lists those started so far.")
        return self._body.steps[name]

    # Steps.

    @overload
    def execute(
        self, action: Callable[..., T], inputs: Inputs = None, **options: Unpack[ExecuteOptions]
    ) -> T: ...
    @overload
    def execute(self, action: str, inputs: Inputs = None, **options: Unpack[ExecuteOptions]) -> Any: ...
    def execute(self, action: Any, inputs: Inputs = None, **options: Unpack[ExecuteOptions]) -> Any:
        """Runs an action, given as a function or by name, and returns its result."""
        return self.start.execute(action, inputs, **options).result()

    def map(self, action: object, inputs: Any, **options: Unpack[MapOptions]) -> list[Any]:
        """Runs an action for each dict of a list or row of a DataFrame, and returns the results in order."""
        return self.start._map(action, inputs, options)

    def call(self, workflow: object, inputs: Inputs = None, **options: Unpack[CallOptions]) -> dict[str, Any]:
        """Runs another workflow as a child of this run, and returns the child's final context."""
        return self.start.call(workflow, inputs, **options).result()

    def wait_for_event(self, type: str, **options: Unpack[WaitOptions]) -> Event:
        """Returns the first matching event that this run has not had, even one that came early."""
        return self.start.wait_for_event(type, **options).result()

    def sleep(self, duration: Duration, *, name: str | None = None) -> None:
        """A durable timer."""
        self.start.sleep(duration, name=name).result()

    @overload
    def ask(self, title: str, *, form: type[Model], **options: Unpack[AskOptions]) -> Model: ...
    @overload
    def ask(self, title: str, *, form: Inputs = None, **options: Unpack[AskOptions]) -> dict[str, Any]: ...
    def ask(self, title: str, *, form: Any = None, **options: Unpack[AskOptions]) -> Any:
        """Puts a task in the inbox, and returns its answer in the form's shape."""
        return self.start.ask(title, form=form, **options).result()

    def modify_payload(self, fn: PayloadChange, *, name: str | None = None) -> dict[str, Any]:
        """Applies `fn` to a copy of the payload, once. Its result replaces the payload."""
        return self.start.modify_payload(fn, name=name).result()

    def publish(
        self, type: str, payload: object = None, *, ref: str | None = None, name: str | None = None
    ) -> Event:
        """Emits exactly one event. The ref defaults to the subject's."""
        return self.start.publish(type, payload, ref=ref, name=name).result()

    def all_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Match:
        """Succeeds when every step has matched, and fails at the first that does not."""
        return self.start.all_match(predicate, *steps, name=name).result()

    def any_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Match:
        """Succeeds at the first step that matches, and fails when all have finished without."""
        return self.start.any_match(predicate, *steps, name=name).result()

    def none_match(self, predicate: Predicate, *steps: Step[Any], name: str | None = None) -> Match:
        """Succeeds when all have finished without a match, and fails at the first match."""
        return self.start.none_match(predicate, *steps, name=name).result()

    def cancel_step(self, name: str) -> None:
        """Cancels that step, and the body goes on. No effect on a finished step."""
        self.get_step(name).cancel()

    def fail(self, reason: object = "The workflow failed itself.") -> NoReturn:
        self._body.end("failed", clipped(str(reason), _REASON_BYTES))

    def cancel(self, reason: object = "The workflow cancelled itself.") -> NoReturn:
        self._body.end("cancelled", clipped(str(reason), _REASON_BYTES))

    def migrate_version(self, change_id: str, version: str) -> bool:
        """Whether this run takes a change to the code: false if it had passed this point without it."""
        body, name = self._function_body, f"migrate:{require_text('change_id', change_id)}"
        body.require_turn()
        wanted, current = version_number(version), version_number(body.version)
        if name in body.steps:
            return version_number(body.steps[name].result()) >= wanted
        if not body.history.holds(name):
            if wanted == current:
                return True
            if wanted < current:
                raise InvalidInput(f"The run is at version {body.version}, and cannot go back to {version}.")
            if body.history.ahead:
                return False
        recorded = body.mark(name, lambda: version)
        body.raise_version(max(recorded, body.version, key=version_number))
        return version_number(recorded) >= wanted

    def previous_run(self, status: str | None = None) -> PreviousRun | None:
        """This workflow's last ended run on the subject, as it was the first time this was asked."""
        require_choice("status", status, [None, *ENDED])  # type: ignore[list-item]
        body = self._body
        if not (found := body.previous_run(body.name(None, "previous_run"), status)):
            return None
        times = {key: to_datetime(found[key]) for key in ("started_at", "ended_at")}
        return PreviousRun(found | times, context=body.runtime.decode_context(found["context"]))

    def resolve(self, kind: Callable[..., T]) -> T:
        """The component that `ax.provide(kind, value)` registered in this process. It records nothing."""
        self._body.require_turn()
        try:
            component: T = self._function_body.runtime.component(kind)
        except NotProvided as error:
            if self._restored:  # The process that had it is gone, which is no reason to fail.
                self._function_body.block("missing", f"{error} The run goes on once it is.")
            raise
        return component

    # The same on every replay.

    def now(self) -> datetime:
        """When the last step that the body has seen ended, or else when the run started."""
        return to_datetime(self._body.now)

    def random(self) -> float:
        return self._random.random()

    def uuid(self) -> UUID:
        return UUID(bytes=self._random.randbytes(16), version=4)

    @cached_property
    def _random(self) -> Random:
        return Random(self._body.opening["seed"])

    @property
    def _function_body(self) -> "Body":
        """For what a notebook's `ctx` does not offer."""
        return cast("Body", self._body)

    def __repr__(self) -> str:
        return f"<Context of {self.workflow!r} run {self.run_id}>"


def version_number(version: object) -> tuple[int, ...]:
    """For comparing: `1.10` is above `1.9`, and `1.0` is `1`."""
    if not isinstance(version, str) or not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18})*", version):
        raise InvalidInput(f"A version is text of numbers and dots, such as '1.2.0', not {version!r}.")
    parts = [int(part) for part in version.split(".")]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)
