"""What `ctx` is built on. A function, a notebook's cell and a notebook run by hand each have their own kind.

A notebook's kernel imports this, so it must need no library that the kernel's environment may lack.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar

from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.model.specs import StepSpec
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.replay.handles import Step
from axiom_nb.replay.runtime import ValueRuntime

if TYPE_CHECKING:
    from axiom_nb.protocol.activations import Opening

_T = TypeVar("_T")
Spec = TypeVar("Spec", bound=StepSpec)

# A step's title, spec and input.
Description = tuple[str, Spec, Json]
Describe = Callable[[], Description[Spec]]
EarlyEnd = Literal["failed", "cancelled"]


class BaseBody(ABC):
    # The run's context.
    payload: JsonObject

    def __init__(self, workflow: str, version: str, opening: "Opening", runtime: ValueRuntime) -> None:
        self.workflow, self.version, self.opening, self.runtime = workflow, version, opening, runtime
        self.now = opening["started_at"]
        self.steps: dict[str, Step[Any]] = {}
        self._repeats: dict[str, int] = {}
        self._order = 0

    def name(self, given: str | None, default: str) -> str:
        """The name for a new step."""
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

    def merge(self, values: JsonObject) -> None:
        if values:
            self.replace_payload(self.payload | values)

    def next_order(self) -> int:
        self._order += 1
        return self._order

    @property
    def most_open(self) -> int:
        """How many items of a map may be open at once."""
        return 1

    def wait_for_any(self, newest: Step[Any]) -> None:
        """Waits for the next of the open steps to end. It may return sooner."""
        self.wait_for(newest)

    @abstractmethod
    def require_turn(self) -> None:
        """Raises unless the caller may take steps now."""

    @abstractmethod
    def open(
        self, kind: type[Spec], name: str, describe: Describe[Spec], read: Callable[[Json], _T]
    ) -> Step[_T]:
        """`read` turns the step's stored output into its result."""

    @abstractmethod
    def mark(self, name: str, compute: Callable[[], Json]) -> Json:
        """What `compute` gave the first time."""

    @abstractmethod
    def previous_run(self, name: str, status: str | None) -> Json:
        """The workflow's last ended run on the subject, as it was the first time."""

    @abstractmethod
    def wait_for(self, step: Step[Any]) -> None: ...

    @abstractmethod
    def cancel(self, steps: list[Step[Any]]) -> None: ...

    @abstractmethod
    def replace_payload(self, payload: JsonObject) -> None: ...

    @abstractmethod
    def end(self, status: EarlyEnd, reason: str) -> NoReturn: ...
