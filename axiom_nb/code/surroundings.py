"""What a body needs from the process that runs it."""

from typing import Any, Protocol

from axiom_nb.model.errors import NotFound
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject


class NotProvided(NotFound):
    """No component of that type has been registered in this process."""


class Surroundings(Protocol):
    @property
    def limits(self) -> Limits: ...

    def encode(self, value: object, what: str, limit: str = "value_bytes") -> Json:
        """The value as plain JSON, with its tables and files put away."""

    def decode(self, value: Json) -> Any:
        """A private copy, with its tables and files as themselves."""

    def component(self, kind: object) -> Any:
        """Raises `NotProvided`."""

    def previous_run(self, workflow: str, subject: str, status: str | None) -> JsonObject | None: ...
