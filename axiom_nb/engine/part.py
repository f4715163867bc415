"""What the parts of the core have in common."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol, TypeVar

from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_Method = TypeVar("_Method", bound=Callable[..., Json])


class Reader(Protocol):
    """The core's only window on what is stored."""

    def read(self, query: str, /, **params: Json) -> list[Json]: ...

    def scan(self, query: str, /) -> Iterable[Json]: ...

    def fold(self) -> None: ...


class Part:
    def __init__(self, core: "Core") -> None:
        self.core = core


def command(method: _Method) -> _Method:
    """Lets callers invoke a method by its name. If it refuses, it must do so before it changes anything."""
    method.is_command = True  # type: ignore[attr-defined]
    return method
