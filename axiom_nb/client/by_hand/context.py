"""`axiom_nb.context()`, and the `ctx` of a notebook that a person runs. That one records nothing."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from axiom_nb.actions import current
from axiom_nb.actions.notebook.workflows import context as in_run
from axiom_nb.client import opening
from axiom_nb.client.by_hand.prompts import prompt_for_answer, prompt_for_payload
from axiom_nb.client.methods import services_of
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.errors import Conflict, StepFailed, unapproved
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.specs import PublishSpec, StepSpec, TaskSpec, TimerSpec, WaitSpec
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Opening
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.replay.base import BaseBody, Describe, EarlyEnd, Spec
from axiom_nb.replay.context import Context
from axiom_nb.replay.handles import Step
from axiom_nb.replay.maps import rows_of
from axiom_nb.replay.starting import name_of
from axiom_nb.services import homes
from axiom_nb.services.debugging.direct_calls import BY_HAND, finished, new_job
from axiom_nb.services.functions.callables import Action

_T = TypeVar("_T")


def context() -> Context:
    """The `ctx` of the notebook that calls this, whether it runs as a workflow or by hand."""
    return in_run.context() if JOB_VARIABLE in os.environ else _by_hand()


@cache
def _by_hand() -> Any:
    current.step_by_hand = _Step(new_job("notebook"), Home(homes.find_folder(None)), StopFlag(), {})
    return _Proxy(_Context(_Body(), restored=False))


class _Proxy(in_run.NotebookContext):
    """It refuses the same things as in a run, so that a notebook which works by hand works there too."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def _current(self) -> Context:
        return self._context


class _Step(current.CurrentStep):
    """Its folders are temporary, and last as long as the kernel."""

    @cached_property
    def _temporary(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="axiom-by-hand-")

    def _made(self, name: str) -> Path:
        (folder := Path(self._temporary.name, name)).mkdir(exist_ok=True)
        return folder

    @property
    def folder(self) -> Path:
        return self._made("files")

    @property
    def workspace(self) -> Path:
        return self._made("workspace")

    def progress(self, done: float, total: float) -> None:
        """There is no run view to show it in."""


class _Context(Context):
    def execute(self, action: Any, inputs: Mapping[str, Any] | None = None, **options: Any) -> Any:
        name = action if isinstance(action, str) else getattr(action, "name", None) or action.__name__
        if options.get("gate"):
            raise unapproved(name)
        if isinstance(action, Action):  # Calling it refuses a gated one.
            result = finished(action(**(inputs or {})))
        else:
            result = services_of(opening.nearest()).direct_calls.execute(name, inputs or {})
        if options.get("merge") and result is not None:
            self._body.merge(as_mapping(result, name))
        return result

    def map(self, action: object, inputs: Any, **options: Any) -> list[Any]:
        results: list[Any] = []
        for index, row in enumerate(rows_of(inputs)):
            try:
                results.append(self.execute(action, row, gate=options.get("gate")))
            except Exception as error:
                if not options.get("return_exceptions"):
                    raise
                name = f"{name_of('action', action)}[{index}]"
                results.append(StepFailed(name, type(error).__name__, str(error)))
        return results

    def call(self, workflow: object, inputs: Mapping[str, Any] | None = None, **options: Any) -> NoReturn:
        raise Conflict(
            f"A run would call the workflow {name_of('workflow', workflow)!r} here. By hand there is no "
            "parent run, so start this notebook as a workflow, or try the child with ax.start()."
        )


class _Body(BaseBody):
    def __init__(self) -> None:
        now = time.time_ns() // 1000
        subject = {"id": BY_HAND, "ref": BY_HAND, "name": BY_HAND}
        self.payload = {"subject": subject, "subjectId": BY_HAND, "ref": BY_HAND}
        opening = Opening(
            run_id=BY_HAND, context=self.payload, seed=str(now), started_at=now, inputs={}, rules=None
        )
        super().__init__(BY_HAND, "0.0.1", opening, _Runtime())
        self._outputs: dict[Step[Any], Json] = {}

    def name(self, given: str | None, default: str) -> str:
        """A cell may be run any number of times, so a name can be used again."""
        return given or default

    def open(
        self, kind: type[Spec], name: str, describe: Describe[Spec], read: Callable[[Json], _T]
    ) -> Step[_T]:
        _, spec, input = describe()
        step = self.steps[name] = Step(self, name, "waiting", read)
        self._outputs[step] = self._outcome(spec, input)
        return step

    def mark(self, name: str, compute: Callable[[], Json]) -> Json:
        step = self.steps[name] = Step(self, name, "running", self.runtime.decode)
        step._end("completed", output := compute(), None)
        return output

    def previous_run(self, name: str, status: str | None) -> Json:
        return None

    def end(self, status: EarlyEnd, reason: str) -> NoReturn:
        raise Conflict(f"A run would end here as {status}: {reason}")

    def wait_for(self, step: Step[Any]) -> None:
        if step in self._outputs:
            self.now = time.time_ns() // 1000
            step._end("completed", self._outputs.pop(step), None)

    def replace_payload(self, payload: JsonObject) -> None:
        self.payload = payload

    def require_turn(self) -> None:
        """Any thread may use it."""

    def cancel(self, steps: list[Step[Any]]) -> None:
        """Every step has ended."""

    def _outcome(self, spec: StepSpec, input: Json) -> Json:
        match spec:
            case TaskSpec():
                return prompt_for_answer(spec, input)
            case TimerSpec():
                print(f"Run by hand, so it does not sleep for {_length(spec.duration_us)}.")
                return None
            case PublishSpec():
                print(f"Run by hand, so the event {spec.event_type!r} is not published.")
                return self._event(spec.event_type, spec.ref, input or {})
            case WaitSpec():
                return self._event(spec.event_type, BY_HAND, prompt_for_payload(spec.event_type))
        raise Conflict(f"A step of the kind {spec.kind!r} needs a run. Start this notebook as a workflow.")

    def _event(self, type: str, ref: str | None, payload: Json) -> JsonObject:
        event = {"id": BY_HAND, "type": type, "source": BY_HAND, "ref": ref}
        return event | {"payload": payload, "receivedAt": to_iso(self.now)}


def _length(duration_us: int) -> str:
    return str(timedelta(microseconds=duration_us)).removesuffix(", 0:00:00")


class _Runtime:
    """Nothing is stored, so values stay as they are."""

    limits = DEFAULT_LIMITS

    def encode(self, value: Any, what: str = "", limit: str = "") -> Any:
        return value

    encode_event = encode_shown = load = decode = encode

    def encode_call(
        self,
        callee: str,
        step: str,
        arguments: Sequence[object],
        inputs: Mapping[Any, object],
        kind: str = "action",
    ) -> tuple[list[Json], JsonObject]:
        return [*arguments], dict(inputs)

    def encode_context(self, context: Any, what: str = "") -> JsonObject:
        return dict(context)

    decode_context = encode_context

    def notice_context(self, context: JsonObject) -> None:
        """Nothing is converted."""
