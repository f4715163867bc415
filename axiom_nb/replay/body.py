"""One pass of a workflow's function, parked on a greenlet between turns.

The body hears of endings only while it waits for a step, one at a time and in the order history has them.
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

from axiom_nb.model.errors import Conflict, HomeError, InvalidInput, StepFailed, require_text
from axiom_nb.model.failures import raised
from axiom_nb.model.steps import Step as StepRow
from axiom_nb.model.steps import StepKind, call_of
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Activation, Decision, Opening, RunWarning, StepCommand, StepResult
from axiom_nb.replay.handles import Step
from axiom_nb.replay.history import History
from axiom_nb.replay.runtime import NotProvided, WorkflowRuntime

_T = TypeVar("_T")

# Each greenlet has its own value.
running_body: ContextVar["Body | None"] = ContextVar("running_body", default=None)

# A body that catches its dismissal this often is left where it is.
_DISMISSALS = 100
_NAMES_SHOWN = 10
# The parts of a spec that say what a task, a timer, a wait or an event is for.
_REQUEST = ("title", "duration_us", "event_type", "ref", "key", "match", "payload")


class Body:
    def __init__(
        self,
        main: Callable[["Body"], object],
        turn: Activation,
        opening: Opening,
        history: History,
        around: WorkflowRuntime,
    ) -> None:
        self.run, self.workflow, self.version = turn["run"], turn["workflow"], turn["version"]
        self.opening, self.history, self.around = opening, history, around
        self.payload = opening["context"]
        self.now = opening["started_at"]
        self.steps: dict[str, Step[Any]] = {}
        # The position of the last turn that it took, or None once it will take no more.
        self.position: int | None = None
        self._main = main
        self._endings = deque(history.endings)
        # Endings of steps that this pass has yet to reach, as after a retry.
        self._early: dict[str, StepResult] = {}
        self._ended = {ending["name"] for ending in history.endings}
        self._repeats: dict[str, int] = {}
        self._order = self._dismissals = 0
        self._decision: Decision = {}
        self._greenlet = greenlet(self._run)

    def take_turn(self, turn: Activation, endings: Iterable[StepResult]) -> Decision:
        self._decision = {"run": turn["run"], "position": turn["position"], "moves": []}
        self.position = turn["position"]
        for ending in endings:
            self._endings.append(ending)
            self._ended.add(ending["name"])
        self._greenlet.switch()
        decision = self._decision
        if self.position is None:
            self.dismiss()
        return decision

    def dismiss(self) -> None:
        """Unwinds the body. Whatever its `finally` and `except` blocks try to do is not recorded."""
        self.position, self._decision = None, {}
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

    def name(self, given: str | None, default: str) -> str:
        self.require_turn()
        if given is not None:
            if require_text("A step's name", given) in self.steps:
                raise InvalidInput(
                    f"This run already has a step named {given!r}. Give each step its own name."
                )
            return given
        while True:
            self._repeats[default] = count = self._repeats.get(default, 0) + 1
            if (name := default if count == 1 else f"{default}#{count}") not in self.steps:
                return name

    def open(
        self,
        kind: StepKind,
        name: str,
        describe: Callable[[], tuple[str, Json, Json]],
        read: Callable[[Json], _T],
    ) -> Step[_T]:
        """`describe` gives the title, spec and input."""
        if (recorded := self.history.reach(name, kind)) is None:
            title, spec, input = describe()
            earlier = self.history.dropped.get(name)
            if earlier and earlier.kind == kind == "action" and self._repeats_step(earlier, spec, input):
                # As they were stored, so that the engine sees them to be the same and keeps the step's key.
                arguments, input = call_of(earlier)
                spec |= {"arguments": arguments} if arguments else {}
            self._move(
                {"do": "open", "name": name, "kind": kind, "title": title, "spec": spec, "input": input}
            )
        else:
            self._compare(recorded, describe)
            if early := self._early.pop(name, None):
                self._endings.appendleft(early)
        step = self.steps[name] = Step(self, name, "running" if kind == "action" else "waiting", read)
        return step

    def mark(self, name: str, compute: Callable[[], Json]) -> Json:
        """What `compute` gave the first time."""
        if recorded := self.history.reach(name, "marker"):
            output = recorded.output
        else:
            self._require_no_drift()
            output = compute()
            self._move({"do": "mark", "name": name, "output": output})
        step = self.steps[name] = Step(self, name, "running", self.around.decode)
        step._end("completed", output, None)
        return output

    def wait_for(self, step: Step[Any]) -> None:
        self.require_turn()
        while not step._order:
            if self._endings:
                self._hear(self._endings.popleft())
            else:
                self._greenlet.parent.switch()

    def cancel(self, steps: list[Step[Any]]) -> None:
        self.require_turn()
        for step in steps:
            if not step.done and step.name not in self._ended:
                self._move({"do": "cancel", "name": step.name})
        # It may finish first. Only its ending says which, so the body waits for that.
        for step in steps:
            self.wait_for(step)

    def replace_payload(self, payload: JsonObject) -> None:
        self.payload = self._decision["context"] = payload

    def merge(self, values: JsonObject) -> None:
        if values:
            self.replace_payload(self.payload | values)

    def warn(self, message: str, topic: str | None = None, step: StepRow | None = None) -> None:
        name, n = (step.name, step.n) if step else (None, None)
        warning = RunWarning(message=message, topic=topic or message, step=name, n=n)
        self._decision.setdefault("warnings", []).append(warning)

    def raise_version(self, version: str) -> None:
        self.version = self._decision["version"] = version

    def next_order(self) -> int:
        self._order += 1
        return self._order

    def end(self, ending: Decision, cause: BaseException | None = None) -> NoReturn:
        self.require_turn()
        self._require_no_drift()
        if ending["end"] == "failed" and (culprit := self._culprit(cause or sys.exception())):
            ending["culprit"] = culprit
        self._stop(ending)

    def block(self, why: Any, reason: str) -> NoReturn:
        """Nothing that this turn did is recorded."""
        self._stop({"moves": [], "blocked": why, "reason": reason})

    def _run(self) -> None:
        running_body.set(self)
        try:
            returned = self._main(self)
            self.require_turn()
            if isinstance(returned, Mapping) or hasattr(type(returned), "model_fields"):
                self.merge(self.around.encode_context(returned, "What the workflow returned"))
            elif is_dataclass(returned):
                self.warn(
                    "The workflow returned a dataclass, which is not kept. Return a dict of its fields."
                )
        except GreenletExit:
            if self.position is not None:
                self.end({"end": "failed", "reason": "The workflow raised GreenletExit."})
        except BaseException as error:
            self._fail(error)
        else:
            # Unlike `end`, this has nothing to unwind.
            self._require_no_drift()
            self._decision["end"], self.position = "completed", None

    def _compare(self, recorded: StepRow, describe: Callable[[], tuple[str, Json, Json]]) -> None:
        with suppress(InvalidInput):  # It could be stored then, so it has changed.
            if self._repeats_step(recorded, *describe()[1:]):
                return
        self.warn(
            f"The step {recorded.name!r} was recorded with other inputs than the workflow now gives it, and "
            "the run goes on with the recorded step. The code has changed, or it uses something that differs "
            f"from pass to pass, such as the time. run.fork({recorded.name!r}) does the step afresh.",
            step=recorded,
        )

    def _repeats_step(self, recorded: StepRow, spec: Json, input: Json) -> bool:
        if recorded.kind == "action":
            first = [recorded.spec["action"], *call_of(recorded)]
            return self.around.is_same(first, [spec["action"], spec.get("arguments", []), input])
        same_request = all(recorded.spec.get(key) == spec.get(key) for key in _REQUEST)
        return same_request and self.around.is_same(recorded.input, input)

    def _fail(self, error: BaseException) -> NoReturn:
        self.require_turn()
        if isinstance(error, HomeError):  # No fault of the run's: it is replayed once the home is back.
            self._stop({"moves": [], "declined": True})
        if isinstance(error, NotProvided) and self.history.passed_over():
            self.block("missing", f"{error} The run goes on once it is.")
        failure = raised(error)
        reason = f"{failure['type']}: {failure['message']}\n\n{failure.get('traceback', '')}".rstrip()
        self._require_no_drift(f" It raised {failure['type']}: {failure['message']}")
        self.end({"end": "failed", "reason": reason}, error)

    def _stop(self, stderr_tail: Decision) -> NoReturn:
        self._decision.update(stderr_tail)
        self.position = None
        self._greenlet.parent.switch()
        raise GreenletExit

    def _move(self, move: StepCommand) -> None:
        self._require_no_drift()
        moves, limits = self._decision["moves"], self.around.limits
        if len(moves) >= limits.moves:
            what = f"The workflow made {len(moves) + 1:,} moves without waiting for any step"
            self._stop({"moves": [], "end": "failed", "reason": str(limits.exceeded("moves", what))})
        moves.append(move)

    def _require_no_drift(self, detail: str = "") -> None:
        if names := self.history.passed_over():
            shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (", ..." if names[_NAMES_SHOWN:] else "")
            self.block(
                "drift",
                f"The code of {self.workflow!r} no longer fits this run: it did not reach the recorded step "
                f"{shown}.{detail}\nPut the code back, or guard the change with ctx.migrate_version(), and "
                "define the workflow again. Or cancel the run.",
            )

    def _hear(self, ending: StepResult) -> None:
        if (step := self.steps.get(ending["name"])) is None:
            self._early[ending["name"]] = ending
        elif not step._order:
            step._n = ending["n"]
            if ending["ended_at"] > self.now:
                self.now = ending["ended_at"]
            step._report = ending.get("report")
            step._end(ending["status"], ending["output"], ending["error"])

    def _culprit(self, error: BaseException | None) -> int | None:
        seen = set()
        while error and id(error) not in seen:
            if isinstance(error, StepFailed) and error.step in self.steps:
                return self.steps[error.step]._n
            seen.add(id(error))
            error = error.__cause__ or error.__context__
        return None
