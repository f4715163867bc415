"""The code that this process can run: live functions, and stored source that it has rebuilt."""

import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

from axiom_nb.model.contents import ActionContent, Content, PythonCode, WorkflowContent, read_content
from axiom_nb.model.definitions import Kind
from axiom_nb.model.values import Json
from axiom_nb.protocol.link import Link, Marks
from axiom_nb.protocol.queries import GetCursor, GetDefinition, GetRevision
from axiom_nb.replay.runtime import NotProvided
from axiom_nb.stored_code import differences, is_current, restore
from axiom_nb.stored_code.restoring import Resolve

Function = Callable[..., Any]

_CACHED_CONTENTS = 1024
# A rebuilt function is never freed. Past this many, further ones are left to a fresh process.
_MOST_RESTORED = 2000

# Collects the warnings about the functions that the running job uses, as its tools or by calling them.
module_warnings: ContextVar[list[str] | None] = ContextVar("module_warnings", default=None)


def collect_module_warnings() -> list[str]:
    """An empty list that gets those of the caller's next job or turn."""
    if (warnings := module_warnings.get()) is None or warnings:  # An unused list serves again.
        module_warnings.set(warnings := [])
    return warnings


def here() -> list[str]:
    """The interpreter and the folder, which stored source must find as it left them."""
    try:
        return [sys.executable, os.getcwd()]
    except FileNotFoundError:
        return [sys.executable, "/"]


class Library:
    def __init__(self, link: Link, resolve: Resolve) -> None:
        self._link, self._resolve = link, resolve
        # By the digest of their source.
        self.live: dict[str, Function] = {}
        # Those of them that now use other helpers or values than their stored source has.
        self.unlike_source: set[str] = set()
        self._restored: dict[str, Function] = {}
        self._restoring: dict[str, threading.RLock] = {}
        self._contents: dict[tuple[str, str, int], Content] = {}
        self._components: dict[object, object] = {}
        self._missed_component = False
        # Both by code.
        self._is_current: dict[str, bool] = {}
        self._differences: dict[str, list[str]] = {}
        # For a runner: the interpreter and folder that it was started for, and how this process spells them.
        self._started_for: tuple[list[str], list[str]] | None = None

    def stand_for(self, place: list[str]) -> None:
        """A link or a `..` gives one place several spellings, and the engine knows only the one."""
        self._started_for = place, here()

    def place(self) -> list[str]:
        now = here()
        return self._started_for[0] if self._started_for and self._started_for[1] == now else now

    def content(self, kind: str, name: str, revision: int) -> Content:
        if (found := self._contents.get(key := (kind, name, revision))) is None:
            if len(self._contents) >= _CACHED_CONTENTS:
                self.forget_contents()
            stored = self._link.call(GetRevision(cast(Kind, kind), name, revision))
            found = self._contents[key] = read_content(kind, stored)
        return found

    def action(self, name: str, revision: int) -> ActionContent:
        return self.content("action", name, revision).as_a(ActionContent)

    def workflow(self, name: str, revision: int) -> WorkflowContent:
        return cast(WorkflowContent, self.content("workflow", name, revision))

    def current(self, kind: str, name: str) -> Content | None:
        """The content of the newest revision, unless it has been removed."""
        found = self._link.call(GetDefinition(cast(Kind, kind), name))
        return read_content(kind, found.content) if found else None

    def cursor(self, name: str) -> Json:
        return self._link.call(GetCursor(name)).value

    def forget_contents(self) -> None:
        """A revision is completed in place once the names that it uses have been defined."""
        self._contents = {}

    def look_again(self) -> None:
        """Forgets what is known of the project's modules. Checking them for every job would cost too much."""
        self._is_current, self._differences = {}, {}

    def can_run(self, code: PythonCode) -> bool:
        if code.digest in self.live:
            return True
        if code.place != self.place() or self._has_no_room_for(code):
            return False
        if (found := self._is_current.get(code.digest)) is None:
            found = is_current(code.source)
            if code.digest in self._restored:  # Until then, loading another function may import its modules.
                self._is_current[code.digest] = found
        return found

    def why_unfit(self, code: PythonCode) -> str:
        """Says why `can_run` is false."""
        if self._has_no_room_for(code):
            return f"The process has rebuilt {len(self._restored):,} functions from their stored source."
        if is_current(code.source):
            return f"The process has moved to {self.place()[1]}."
        return f"The process holds an older import of a module that {code.source['name']!r} uses."

    def has_loaded(self, code: PythonCode) -> bool:
        return code.digest in self.live or code.digest in self._restored

    def load(self, code: PythonCode, marks: Marks, owner: int) -> None:
        """Runs its imports and setups under a mark of their own, so that a crash there is known as such."""
        slot = marks.mark(-owner, durably=False)
        try:
            self._function(code)
        finally:
            marks.unmark(slot)

    def function(self, code: PythonCode) -> Function:
        function = self.live.get(code.digest) or self._function(code)
        if (found := self._differences.get(code.digest)) is None:
            found = self._differences[code.digest] = differences(code.source)
        if found and (warnings := module_warnings.get()) is not None:
            warnings += found
        return function

    def _has_no_room_for(self, code: PythonCode) -> bool:
        return len(self._restored) >= _MOST_RESTORED and code.digest not in self._restored

    def _function(self, code: PythonCode) -> Function:
        if found := self.live.get(code.digest) or self._restored.get(code.digest):
            return found
        with self._restoring.setdefault(code.digest, threading.RLock()):
            if code.digest not in self._restored:
                self._restored[code.digest] = restore(code.source, self._resolve)
            return self._restored[code.digest]

    def provide(self, kind: object, value: object) -> None:
        self._components[_identity(kind)] = value

    def component(self, kind: object) -> Any:
        if (key := _identity(kind)) not in self._components:
            self._missed_component = True
            name = getattr(kind, "__name__", kind)
            raise NotProvided(f"No {name} has been provided in this process. Call ax.provide({name}, value).")
        return self._components[key]

    def take_missed_component(self) -> bool:
        """Whether a missing component has been asked for since the last call."""
        missed, self._missed_component = self._missed_component, False
        return missed


def _identity(kind: object) -> object:
    """A class from a cell is a new object each time the cell runs, and again when it is rebuilt."""
    if isinstance(kind, type) and kind.__module__.startswith(("__main__", "axiom_stored_")):
        return kind.__name__
    return kind
