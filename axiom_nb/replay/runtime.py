"""What a body needs from the process that runs it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from axiom_nb.model.errors import NotFound
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject


class NotProvided(NotFound):
    """No component of that type has been registered in this process."""


class ValueRuntime(Protocol):
    """Stores and loads the values that pass through `ctx`."""

    @property
    def limits(self) -> Limits: ...

    def encode(self, value: object, what: str, limit: str = "value_bytes") -> Json:
        """The value as plain JSON, with its tables and files put away."""

    # The next four store values in the workflow's mode.

    def encode_event(self, payload: object, what: str) -> Json: ...

    def encode_shown(self, shown: Mapping[str, object], what: str) -> Json: ...

    def encode_call(
        self,
        callee: str,
        step: str,
        arguments: Sequence[object],
        inputs: Mapping[Any, object],
        kind: str = "action",
    ) -> tuple[list[Json], JsonObject]: ...

    def encode_context(self, context: object, what: str) -> JsonObject: ...

    def load(self, value: Json) -> Any:
        """A private copy of a stored value. If it cannot be read, the run is blocked."""

    def decode(self, value: Json) -> Any:
        """As `load`, for a step's result."""

    def decode_context(self, context: JsonObject) -> dict[str, Any]:
        """Its arrays and objects are loaded only when they are asked for."""

    def notice_context(self, context: JsonObject) -> None:
        """Warns of what was converted on its way into the context, which the function is about to read."""


class WorkflowRuntime(ValueRuntime, Protocol):
    def is_same(self, first: Json, second: Json) -> bool:
        """Whether two stored values are. One object can be pickled in several ways."""

    def warn_from_thread(self, run: int, message: str) -> None: ...

    def component(self, kind: object) -> Any:
        """Raises `NotProvided`."""

    def previous_run(self, workflow: str, subject: str, status: str | None) -> JsonObject | None: ...
