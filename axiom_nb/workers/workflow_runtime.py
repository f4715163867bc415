"""What one run's function gets from the process that runs it."""

from dataclasses import dataclass
from typing import Any

from axiom_nb.code.body import Body
from axiom_nb.code.context import Context
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.turns import Opening
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.workers import values
from axiom_nb.workers.library import Function, Library
from axiom_nb.workers.link import Link


@dataclass(slots=True)
class WorkflowRuntime:
    home: Home
    link: Link
    library: Library
    content: JsonObject
    opening: Opening

    def call(self, function: Function, body: Body) -> object:
        return function(Context(body, restored=self.content["code"] not in self.library.live))

    @property
    def limits(self) -> Limits:
        return self.home.limits

    def encode(self, value: object, what: str, limit: str = "value_bytes") -> Json:
        return values.encode(value, what, self.home, limit)

    def decode(self, value: Json) -> Any:
        return values.decode(value, self.home)

    def component(self, kind: object) -> Any:
        return self.library.component(kind)

    def previous_run(self, workflow: str, subject: str, status: str | None) -> JsonObject | None:
        return next(
            iter(self.link.read("previous_run", workflow=workflow, subject=subject, status=status)), None
        )
