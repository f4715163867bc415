"""One pass of a workflow's function, parked on a greenlet between activations.

The body gets the results of steps only while it waits, one at a time and in the order of the history.
So all that it can see at any point follows from that order, and is the same live and replayed.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import is_dataclass
from typing import Any, NoReturn, TypeVar

from greenlet import GreenletExit, getcurrent, greenlet
from msgspec.structs import replace

from axiom_nb.model.errors import Conflict, HomeError, InvalidInput, StepFailed
from axiom_nb.model.failures import led_by_line, raised
from axiom_nb.model.specs import ActionSpec, StepSpec
from axiom_nb.model.steps import Step as StepRow
from axiom_nb.model.steps import call_of
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import (
    Activation,
    ActivationOutcome,
    CancelStep,
    Decision,
    Declined,
    MarkStep,
    Opening,
    OpenStep,
    RunBlocked,
    RunEnded,
    RunWarning,
    StepCommand,
    StepResult,
)
from axiom_nb.replay.base import BaseBody, Describe, EarlyEnd, Spec
from axiom_nb.replay.handles import Step
from axiom_nb.replay.history import History
from axiom_nb.replay.runtime import NotProvided, WorkflowRuntime

_T = TypeVar("_T")

# Each greenlet has its own value.
running_body: ContextVar["Body | None"] = ContextVar("running_body", default=None)

# A body that catches its dismissal this often is left where it is.
_DISMISSALS = 100
_NAMES_SHOWN = 10


class Body(BaseBody):
    runtime: WorkflowRuntime

    def __init__(
        self,
        main: Callable[["Body"], object],
        activation: Activation,
        opening: Opening,
        history: History,
        runtime: WorkflowRuntime,
    ) -> None:
        super().__init__(activation.workflow, activation.version, opening, runtime)
        self.run, self.history, self.payload = activation.run, history, opening["context"]
        # The position of the last activation that it took, or None once it will take no more.
        self.position: int | None = None
        self._main = main
        self._results = deque(history.results)
        # The results of steps that this pass has yet to reach, as after a retry.
        self._early: dict[str, StepResult] = {}
        self._ended = {result.name for result in history.results}
        self._dismissals = 0
        self._decision = Decision(self.run, 0, [])
        self._greenlet = greenlet(self._run)

    def activate(self, position: int, results: Iterable[StepResult]) -> Decision:
        self.position, self._decision = position, Decision(self.run, position, [])
        for result in results:
            self._results.append(result)
            self._ended.add(result.name)
        self._greenlet.switch()
        decision = self._decision
        if self.position is None:
            self.dismiss()
        return decision

    def dismiss(self) -> None:
        """Unwinds the body. Whatever its `finally` and `except` blocks try to do is not recorded."""
        self.position, self._decision = None, Decision(self.run, 0, [])
        if self._greenlet:
            self._greenlet.throw(GreenletExit)
        if not self._greenlet:
            # These refer to the body, so all that it holds would wait for the garbage collector.
            self.steps, self._greenlet.gr_context = {}, None

    # What primitives are made of.

    def require_turn(self) -> None:
        if getcurrent() is not self._greenlet:
            raise Conflict(
                "ctx and its steps work only in the workflow's own function, not in an action or another "
                "thread. Let the action return a value, and call ctx with it in the workflow."
            )
        if self.position is None:
            self._dismissals += 1
            if self._dismissals > _DISMISSALS:
                self._greenlet.parent.switch()
            raise GreenletExit

    def open(
        self, kind: type[Spec], name: str, describe: Describe[Spec], read: Callable[[Json], _T]
    ) -> Step[_T]:
        if (recorded := self.history.reach(name, kind.kind)) is None:
            (title, spec, input), earlier = describe(), self.history.dropped.get(name)
            if earlier and earlier.kind == kind.kind == "action" and self._repeats_step(earlier, spec, input):
                # As they were stored, so that the engine sees them to be the same and keeps the step's key.
                arguments, input = call_of(earlier)
                spec = replace(spec, arguments=arguments) if arguments else spec
            self._add_command(OpenStep(name, title, kind.kind, spec, input))
        else:
            self._compare(recorded, describe)
        return self._add_step(kind.kind, name, read)

    def resume(self, name: str) -> Step[Any] | None:
        """The step of that name, if the run has one, whatever it was opened with. Its result is as stored."""
        if name not in self.steps and (recorded := self.history.take(name)):
            self._add_step(recorded.kind, name, lambda output: output)
        return self.steps.get(name)

    def forget(self, name: str) -> None:
        """Frees the name of a step that has ended, so that the step can be opened again."""
        self.history.take(name)
        self.steps.pop(name, None)
        self._early.pop(name, None)
        self._ended.discard(name)
        self._results = deque(result for result in self._results if result.name != name)

    def mark(self, name: str, compute: Callable[[], Json]) -> Json:
        if recorded := self.history.reach(name, "marker"):
            output = recorded.output
        else:
            self._require_no_drift()
            output = compute()
            self._add_command(MarkStep(name, output))
        step = self.steps[name] = Step(self, name, "running", self.runtime.decode)
        step._end("completed", output, None)
        return output

    def previous_run(self, name: str, status: str | None) -> Json:
        subject = self.opening["context"]["subject"]["ref"]
        return self.mark(name, lambda: self.runtime.previous_run(self.workflow, subject, status))

    def wait_for(self, step: Step[Any]) -> None:
        self.require_turn()
        while not step._order:
            if self._results:
                self._hear(self._results.popleft())
            else:
                self._greenlet.parent.switch()

    def wait_for_any(self, newest: Step[Any]) -> None:
        if self._results:
            self._hear(self._results.popleft())
        else:
            self._greenlet.parent.switch()

    @property
    def most_open(self) -> int:
        return max(self.runtime.limits.moves // 2, 1)

    def cancel(self, steps: list[Step[Any]]) -> None:
        self.require_turn()
        for step in steps:
            if not step.done and step.name not in self._ended:
                self._add_command(CancelStep(step.name))
        # It may finish first. Only its result says which, so the body waits for that.
        for step in steps:
            self.wait_for(step)

    def replace_payload(self, payload: JsonObject) -> None:
        self.payload = self._decision.context = payload

    def warn(self, message: str, topic: str | None = None, step: StepRow | None = None) -> None:
        name, n = (step.name, step.n) if step else (None, None)
        self._decision.warnings.append(RunWarning(message, topic or message, name, n))

    def raise_version(self, version: str) -> None:
        self.version = self._decision.version = version

    def end(self, status: EarlyEnd, reason: str, cause: BaseException | None = None) -> NoReturn:
        """If the cause is the error of a step, a retry opens that step again."""
        self.require_turn()
        self._require_no_drift()
        failed = self._failed_step(cause or sys.exception()) if status == "failed" else None
        items = [item._n for item in failed._failed_with] if failed else []
        self._stop(RunEnded(status, reason, (failed and failed._n) or None, items))

    def block(self, why: Any, reason: str) -> NoReturn:
        """Nothing that this activation did is recorded."""
        self._stop(RunBlocked(why, reason), keep_commands=False)

    def _run(self) -> None:
        running_body.set(self)
        try:
            returned = self._main(self)
            self.require_turn()
            if isinstance(returned, (dict, Mapping)) or hasattr(type(returned), "model_fields"):
                self.merge(self.runtime.encode_context(returned, "What the workflow returned"))
            elif is_dataclass(returned):
                self.warn(
                    "The workflow returned a dataclass, which is not kept. Return a dict of its fields."
                )
        except GreenletExit:
            if self.position is not None:
                self.end("failed", "The workflow raised GreenletExit.")
        except BaseException as error:
            self._fail(error)
        else:
            # Unlike `end`, this has nothing to unwind.
            self._require_no_drift()
            self._decision.outcome, self.position = RunEnded("completed"), None

    def _add_step(self, kind: str, name: str, read: Callable[[Json], _T]) -> Step[_T]:
        if self._early and (early := self._early.pop(name, None)):
            self._results.appendleft(early)
        step = self.steps[name] = Step(self, name, "running" if kind == "action" else "waiting", read)
        return step

    def _compare(self, recorded: StepRow, describe: Describe[StepSpec]) -> None:
        with suppress(InvalidInput):  # It could be stored then, so it has changed.
            _, spec, input = describe()
            if self._repeats_step(recorded, spec, input):
                return
        self.warn(
            f"The step {recorded.name!r} was recorded with other inputs than the workflow now gives it, and "
            "the run goes on with the recorded step. The code has changed, or it uses something that differs "
            f"from pass to pass, such as the time. run.fork({recorded.name!r}) does the step afresh.",
            step=recorded,
        )

    def _repeats_step(self, recorded: StepRow, spec: StepSpec, input: Json) -> bool:
        if isinstance(spec, ActionSpec):
            first = [recorded.spec.action, *call_of(recorded)]
            return self.runtime.is_same(first, [spec.action, spec.arguments or [], input])
        return recorded.spec.request() == spec.request() and self.runtime.is_same(recorded.input, input)

    def _fail(self, error: BaseException) -> NoReturn:
        self.require_turn()
        if isinstance(error, HomeError):  # No fault of the run's: it is replayed once the home is back.
            self._stop(Declined(), keep_commands=False)
        if isinstance(error, NotProvided) and self.history.passed_over():
            self.block("missing", f"{error} The run goes on once it is.")
        failure = raised(error)
        reason = f"{failure['type']}: {failure['message']}\n\n{failure.get('traceback', '')}".rstrip()
        self._require_no_drift(f" It raised {failure['type']}: {failure['message']}")
        step = self._failed_step(error)
        self.end("failed", led_by_line(reason, step._failure if step else None, failure), error)

    def _stop(self, outcome: ActivationOutcome, keep_commands: bool = True) -> NoReturn:
        self._decision.outcome, self.position = outcome, None
        if not keep_commands:
            self._decision.commands.clear()
        self._greenlet.parent.switch()
        raise GreenletExit

    def _add_command(self, command: StepCommand) -> None:
        self._require_no_drift()
        commands, limits = self._decision.commands, self.runtime.limits
        if len(commands) >= limits.moves:
            what = f"The workflow made {len(commands) + 1:,} moves without waiting for any step"
            self._stop(RunEnded("failed", str(limits.exceeded("moves", what))), keep_commands=False)
        commands.append(command)

    def _require_no_drift(self, detail: str = "") -> None:
        if names := self.history.passed_over():
            shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (", ..." if names[_NAMES_SHOWN:] else "")
            self.block(
                "drift",
                f"The code of {self.workflow!r} no longer fits this run: it did not reach the recorded step "
                f"{shown}.{detail}\nPut the code back, or guard the change with ctx.migrate_version(), and "
                "define the workflow again. Or cancel the run.",
            )

    def _hear(self, result: StepResult) -> None:
        if (step := self.steps.get(result.name)) is None:
            self._early[result.name] = result
        elif not step._order:
            step._n = result.n
            if result.ended_at > self.now:
                self.now = result.ended_at
            step._report = result.report
            step._end(result.status, result.output, result.error)

    def _failed_step(self, error: BaseException | None) -> Step[Any] | None:
        seen = set()
        while error and id(error) not in seen:
            if isinstance(error, StepFailed) and error.step in self.steps:
                return self.steps[error.step]
            seen.add(id(error))
            error = error.__cause__ or error.__context__
        return None
