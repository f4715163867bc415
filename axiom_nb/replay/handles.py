"""A body's handles on its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from axiom_nb.model.errors import (
    GateExpired,
    GateRejected,
    StepCancelled,
    StepFailed,
    StepTimeout,
    TaskRejected,
)
from axiom_nb.model.steps import Failure
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from axiom_nb.replay.base import BaseBody

T_co = TypeVar("T_co", covariant=True)
Combinator = Literal["all_match", "any_match", "none_match"]

_UNREAD: Any = object()
_ERRORS = {
    kind.__name__: kind for kind in (StepTimeout, StepCancelled, TaskRejected, GateRejected, GateExpired)
}


class Step(Generic[T_co]):
    """A durable step. It is seen to end only while the body waits, so every replay sees the same."""

    _not_storable = "Pass its result() instead."
    # On the first item of a map to fail, the others that did.
    _failed_with: Sequence["Step[Any]"] = ()

    def __init__(self, body: "BaseBody", name: str, status: str, read: Callable[[Json], T_co]) -> None:
        self._body, self._name, self._status, self._read = body, name, status, read
        self._output: Json = None
        self._report: Json = None
        self._value: T_co = _UNREAD
        self._failure: Failure | None = None
        # The step's number in history, and its place among the endings that the body has seen.
        self._n = self._order = 0
        self._listeners: list[Callable[[Step[Any]], None]] = []

    @property
    def name(self) -> str:
        return self._name

    @property
    def status(self) -> str:
        """`running` or `waiting`, then `completed`, `failed`, `timed-out` or `cancelled`."""
        return self._status

    @property
    def done(self) -> bool:
        return self._order > 0

    @property
    def succeeded(self) -> bool:
        return self._status == "completed"

    @property
    def error(self) -> StepFailed | None:
        """What `result()` raises."""
        if not self.done or self._status == "completed":
            return None
        cause = self._failure or {"type": "StepCancelled", "message": f"{self._name!r} was cancelled."}
        return _ERRORS.get(cause["type"], StepFailed)(self._name, cause["type"], cause["message"])

    def result(self) -> T_co:
        """Waits for the step to end, and returns its value or raises `StepFailed`."""
        self._body.wait_for(self)
        if self._status != "completed" and (error := self.error):
            raise error
        if self._value is _UNREAD:
            self._value = self._read(self._output)
            if self._value is not self._output:  # A long run would otherwise hold every result twice.
                self._output = None
        return self._value

    @property
    def report(self) -> Any:
        """Waits as `result()` does, and gives the `File` of the report that the step made, or None."""
        self._body.wait_for(self)
        if error := self.error:
            raise error
        return self._body.runtime.load(self._report)

    def cancel(self) -> None:
        """No effect on a step that has finished."""
        self._body.cancel([self])

    def __repr__(self) -> str:
        return f"<Step {self._name!r} {self._status}>"

    def _leaves(self) -> list["Step[Any]"]:
        return [self]

    def _end(self, status: str, output: Json, failure: Failure | None) -> None:
        self._status, self._output, self._failure = status, output, failure
        self._order = self._body.next_order()
        listeners, self._listeners = self._listeners, []
        for listener in listeners:
            listener(self)


@dataclass(frozen=True)
class Match:
    """A combinator's outcome: the members that had finished when it was decided, in the order they did."""

    succeeded: bool
    matched: list[Step[Any]]
    unmatched: list[Step[Any]]

    def __bool__(self) -> bool:
        return self.succeeded


class Combination(Step[Match]):
    """Records nothing: the order of its members' endings decides it the same way on every replay."""

    def __init__(
        self,
        body: "BaseBody",
        name: str,
        kind: Combinator,
        predicate: Callable[[Step[Any]], object],
        members: Sequence[Step[Any]],
    ) -> None:
        super().__init__(body, name, "waiting", lambda outcome: outcome)
        self._kind, self._predicate, self._members = kind, predicate, list(dict.fromkeys(members))
        self._matched: list[Step[Any]] = []
        self._unmatched: list[Step[Any]] = []
        if not self._members:
            self._decide(kind != "any_match")
        finished = sorted(
            (member for member in self._members if member.done), key=lambda member: member._order
        )
        for member in self._members:
            if not member.done:
                member._listeners.append(self._hear)
        for member in finished:
            self._hear(member)

    @property
    def succeeded(self) -> bool:
        return super().succeeded and bool(self._output)

    def cancel(self) -> None:
        """Cancels every member that has not finished."""
        self._body.require_turn()
        if not self.done:
            self._end("cancelled", None, None)
        self._body.cancel(self._leaves())

    def _leaves(self) -> list[Step[Any]]:
        return [leaf for member in self._members for leaf in member._leaves()]

    def _hear(self, member: Step[Any]) -> None:
        if self.done:
            return None
        try:
            matches = bool(self._predicate(member))
        except StepFailed as error:  # As from `lambda step: step.result() > 3`, on a step that failed.
            if error.step != member.name:
                return self._fail(error)
            matches = False
        except Exception as error:
            return self._fail(error)
        (self._matched if matches else self._unmatched).append(member)
        if matches != (self._kind == "all_match"):
            self._decide(self._kind == "any_match")
        elif len(self._matched) + len(self._unmatched) == len(self._members):
            self._decide(self._kind != "any_match")
        return None

    def _decide(self, succeeded: bool) -> None:
        self._end("completed", Match(succeeded, self._matched, self._unmatched), None)

    def _fail(self, error: Exception) -> None:
        self._end("failed", None, {"type": type(error).__name__, "message": f"Its predicate raised: {error}"})
