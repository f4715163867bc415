"""Collects the Python warnings that users' code raises on a worker, where nobody would see them."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from msgspec import Struct

from axiom_nb.model.logs import clipped

_MOST_WARNINGS, _WARNING_BYTES = 20, 2000
_sink: ContextVar["RaisedWarnings | None"] = ContextVar("raised_warnings", default=None)


class _Unused(Warning):
    """A category that nothing raises."""


class RaisedWarnings(Struct):
    """Gets the warnings of the code that `collect_warnings` was called for. Filters apply as usual."""

    # It is given each text once.
    found: Callable[[str], None]
    printed: bool = True
    _seen: tuple[str, ...] = ()

    def add(self, text: str) -> bool:
        """Returns whether it is to be printed as well."""
        if text in self._seen or len(self._seen) >= _MOST_WARNINGS:
            return False
        self._seen += (text,)
        _forget_shown()
        self.found(clipped(text, _WARNING_BYTES))
        return self.printed


def collect_warnings(sink: RaisedWarnings) -> None:
    """Sends the warnings of the calling thread or greenlet to `sink`, for as long as its context lasts."""
    if type(hook := warnings.showwarning) is not _Hook:  # `catch_warnings` puts the old one back.
        hook = warnings.showwarning = _Hook(hook)
    if hook.has_shown:
        hook.has_shown = False
        _forget_shown()
    _sink.set(sink)


class _Hook:
    def __init__(self, show: Callable[..., None]) -> None:
        self._show = show
        # Whether Python may have noted a warning as shown since the last step began.
        self.has_shown = True

    def __call__(self, message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        self.has_shown = True
        if (sink := _sink.get()) is None or sink.add(f"{category.__name__}: {message}"):
            self._show(message, category, *place, **more)


def _forget_shown() -> None:
    """Python shows a line's warning once, until the filters are touched. Every step needs its own."""
    warnings.simplefilter("ignore", _Unused, append=True)
