"""One attempt of an action: what its runner is given, and how it fails."""

import re
from collections.abc import Coroutine
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import orjson
from msgspec import Struct

from axiom_nb.actions.coroutines import run_to_end
from axiom_nb.actions.current import CurrentStep
from axiom_nb.actions.library import Library
from axiom_nb.actions.live import Tracker
from axiom_nb.model.contents import ActionContent, Executable
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import described, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Job, Outcome, Usage
from axiom_nb.secrets.storage import resolved
from axiom_nb.values import replace_stored

_T = TypeVar("_T")

PLACEHOLDER = re.compile(r"\{\{ *inputs\.(?P<input>[^{}\n]*[^{}\s]) *\}\}")


class Failed(Exception):
    """Fails the attempt. `final` says that a retry would fail too, so the step's retries are not used."""

    def __init__(self, kind: str, message: str, *, final: bool = False, retry_after_us: int = 0) -> None:
        super().__init__(message)
        self.outcome: Outcome = {
            "error": described(kind, message),
            "final": final,
            "retry_after_us": retry_after_us,
        }

    @classmethod
    def stopped(cls) -> "Failed":
        return cls(stopped()["type"], stopped()["message"])


class Call(Struct, dict=True):
    job: Job
    # The action, or the schedule whose notebook is to run.
    definition: Executable
    home: Home
    stop: StopFlag
    # The functions that this process can run. A Dask worker has no library.
    library: Library | None = None

    @property
    def content(self) -> JsonObject:
        """The definition as it is stored, with the settings of its mode."""
        return self.definition.stored

    @property
    def action(self) -> ActionContent:
        return self.definition.as_a(ActionContent)

    @cached_property
    def tracker(self) -> Tracker:
        return Tracker(self.home, self.job["id"])

    @property
    def log(self) -> Log:
        return self.tracker.log

    @cached_property
    def usage(self) -> list[Usage]:
        return []

    @cached_property
    def environment(self) -> dict[str, str]:
        """The action's own variables, with their secrets filled in."""
        return resolved(self.home, self.definition.environment)

    @property
    def workspace(self) -> Path:
        return CurrentStep(self.job, self.home, self.stop, {}).workspace

    def until_stopped(self, coroutine: Coroutine[Any, Any, _T]) -> _T:
        if (task := run_to_end(coroutine, self.stop)).cancelled():
            raise Failed.stopped()
        return cast(_T, task.result())

    def input(self, name: str) -> Json:
        """A table or a file is given as its path."""
        if name not in (inputs := self.job["inputs"]):
            given = ", ".join(map(repr, inputs)) or "none"
            raise InvalidInput(
                f"The action {self.job['name']!r} needs the input {name!r}. It was given: {given}."
            )
        return replace_stored(inputs[name], self.home, lambda _, path: str(path))

    def path(self, name: str) -> Path | None:
        """Where the input is, if it is a table or a file."""
        self.input(name)
        found = replace_stored(self.job["inputs"][name], self.home, lambda _, path: path)
        return found if isinstance(found, Path) else None

    def text(self, name: str) -> str:
        """Text as it is, null as nothing, and anything else as JSON."""
        value = self.input(name)
        return value if isinstance(value, str) else "" if value is None else orjson.dumps(value).decode()
