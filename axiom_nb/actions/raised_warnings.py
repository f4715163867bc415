"""Collects the Python warnings that users' code raises on a worker, where nobody would see them."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from axiom_nb.model.logs import clipped

_MOST_WARNINGS, _WARNING_BYTES = 20, 2000
_sink: ContextVar["RaisedWarnings | None"] = ContextVar("raised_warnings", default=None)


class _Unused(Warning):
    """Nothing raises it."""


class RaisedWarnings:
    """While it is entered, it gets the caller's warnings. Filters apply as usual."""

    def __init__(self, found: Callable[[str], None], printed: bool = True) -> None:
        """`found` gets each text once."""
        self._found, self._printed = found, printed
        self._seen: set[str] = set()

    def __enter__(self) -> None:
        if type(hook := warnings.showwarning) is not _Hook:  # `catch_warnings` puts the old one back.
            hook = warnings.showwarning = _Hook(hook)
        if hook.has_shown:
            hook.has_shown = False
            _forget_shown()
        self._token = _sink.set(self)

    def __exit__(self, *_: object) -> None:
        _sink.reset(self._token)

    def add(self, text: str) -> bool:
        """Returns whether it is to be printed as well."""
        if text in self._seen or len(self._seen) >= _MOST_WARNINGS:
            return False
        self._seen.add(text)
        _forget_shown()
        self._found(clipped(text, _WARNING_BYTES))
        return self._printed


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
