"""How a part tells the parts above it that something has happened, without importing them."""

from collections.abc import Callable
from typing import Generic, ParamSpec

_P = ParamSpec("_P")


class Signal(Generic[_P]):
    """Its listeners are called at once, in the order in which they connected."""

    def __init__(self) -> None:
        self._listeners: list[Callable[_P, object]] = []

    def connect(self, listener: Callable[_P, object]) -> None:
        self._listeners.append(listener)

    def send(self, *args: _P.args, **keywords: _P.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **keywords)
