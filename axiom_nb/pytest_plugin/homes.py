"""The object behind the pytest fixture `ax`: a home for each test, stubs, and what imports have defined."""

import secrets
import shutil
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import msgspec

from axiom_nb.actions.library import here
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.client import Axiom
from axiom_nb.host import Session
from axiom_nb.model.data.spelling import nearest
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Define, Entry
from axiom_nb.protocol.messages import Message
from axiom_nb.services import Services, homes, origins
from axiom_nb.services.definitions import entries
from axiom_nb.testing import ManualClock

_T = TypeVar("_T")

# A stub keeps these settings of the action that it replaces, so that the workflow around it behaves the same.
_KEPT_SETTINGS = (
    "retry",
    "timeout_us",
    "on_crash",
    "concurrency",
    "concurrency_key",
    "gate",
    "rate",
    "values",
)
# These would reach outside services as soon as a test moved the clock, so imports define them paused.
_PAUSED_KINDS = ("source", "notice", "heartbeat")


@dataclass
class Import:
    """The module whose import is making a call."""

    name: str
    namespace: dict[str, Any]

    @classmethod
    def current(cls) -> Self | None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            module = cls(frame.f_globals.get("__name__", "__main__"), frame.f_globals)
            if frame.f_code.co_name == "<module>" and module.name != "__main__" and module.is_loaded():
                return module
        return None

    def is_loaded(self) -> bool:
        # pytest drops one conftest.py from `sys.modules` to import the next.
        in_modules = getattr(sys.modules.get(self.name), "__dict__", None) is self.namespace
        return in_modules or self.name == "conftest"

    def applies(self, without: Collection[str]) -> bool:
        return self.is_loaded() and self.namespace.get("__file__") not in without


class _ObservedSession(Session):
    def __init__(self, clock: ManualClock, before_define: Callable[[Define], Define]) -> None:
        self._before_define = before_define
        super().__init__(homes.in_memory(), clock)

    def call(self, message: Message[_T], /) -> _T:
        sent: Any = self._before_define(message) if isinstance(message, Define) else message
        reply: _T = super().call(sent)
        return reply


class AxiomForTests(Axiom):
    """A home in memory. Outside any test it is the home that takes what imports define."""

    clock: ManualClock

    def __init__(self) -> None:
        self._imported: list[tuple[Import, list[Entry]]] = []
        self._provided: list[tuple[Import, Any, object]] = []
        self._stubs: dict[str, Callable[..., object]] = {}
        self._live: dict[str, Callable[..., Any]] = {}
        self._open_home()

    def stub(self, name: object, result_or_function: object) -> None:
        """Replaces an action for the rest of the test, with a result, an exception or a function."""
        name, definitions = require_text("name", entries.name_of(name)), self._services.definitions
        actions = [each.name for each in definitions.current("action")]
        if name not in actions and (near := nearest(name, actions)):
            origins.warn([f"There is no action {name!r}, so the stub adds one. Did you mean {near!r}?"])
        self._stubs[name] = _as_function(result_or_function)
        old = definitions.newest("action", name)
        definitions.define(entries.entry("action", name, old.content.stored if old else {}), replace=True)

    def provide(self, kind: Callable[..., _T], value: _T) -> None:
        super().provide(kind, value)
        if module := Import.current():
            self._provided.append((module, kind, value))

    def close(self) -> None:
        """The fixture closes the home, so a module's own `with axiom_nb.open()` block must not."""

    def close_for_good(self) -> None:
        self._services.close()

    @contextmanager
    def new_home(self, without: Collection[str]) -> Iterator[Self]:
        """A home with what imports have defined so far, except the imports of the files in `without`."""
        self._services.functions.store_changes()
        outer, outer_clock = self._services, self.clock
        services = self._open_home()
        try:
            services.values.mode = outer.values.mode
            if outer.home.files.exists():
                shutil.copytree(outer.home.files, services.home.files, dirs_exist_ok=True)
            self._repeat_imports(without)
            yield self
        finally:
            services.close()
            self._services, self.clock, self._stubs = outer, outer_clock, {}

    def _open_home(self) -> Services:
        self.clock = ManualClock()
        super().__init__(_ObservedSession(self.clock, self._before_define), self.clock)
        # The functions of imported modules are needed in every later home.
        self._services.library.live = self._live
        self._services.execution.start("process")
        return self._services

    def _repeat_imports(self, without: Collection[str]) -> None:
        for module, kind, value in self._provided:
            if module.applies(without):
                self._services.functions.provide(kind, value)
        # Their warnings have been shown once already.
        with origins.collected_warnings():
            for module, defined in list(self._imported):
                if module.applies(without):
                    self._services.definitions.store(defined, module.namespace.get("__file__"), replace=True)

    def _before_define(self, command: Define) -> Define:
        if Import.current():
            for entry in (entry for entry in command.entries if entry["kind"] in _PAUSED_KINDS):
                entry["enabled"] = False
        self._remember([] if command.dry_run else command.checked_copy().entries)
        changed = [self._stubbed(entry) for entry in command.entries]
        is_stubbed = any(new is not old for new, old in zip(changed, command.entries, strict=True))
        return msgspec.structs.replace(command, entries=changed, replace=True) if is_stubbed else command

    def _remember(self, defined: list[Entry]) -> None:
        # A function that uses a name from further down its module is completed after the import has ended.
        for new in [entry for entry in defined if entry.get("amend")]:
            for old in (entry for _, earlier in self._imported for entry in earlier):
                if digest(old["content"]) == new["amend"]:
                    old["content"] = new["content"]
        if module := Import.current():
            self._imported.append((module, defined))

    def _stubbed(self, entry: Entry) -> Entry:
        if entry["kind"] != "action" or not (function := self._stubs.get(entry["name"])):
            return entry
        self._live[code := secrets.token_hex(16)] = function
        self._services.execution.announce_capabilities()
        real, signature = entry["content"], PythonAction(function)
        content: JsonObject = entries.action_settings({}) | {
            key: real[key] for key in _KEPT_SETTINGS if key in real
        }
        content |= {"code": code, "place": here(), "executor": None, "environment": {}, "outputs": []}
        return entries.entry(
            "action", entry["name"], content | {"inputs": signature.inputs or real.get("inputs", [])}
        )


def _as_function(stub: Any) -> Callable[..., object]:
    is_error = isinstance(stub, BaseException) or (isinstance(stub, type) and issubclass(stub, BaseException))

    def constant(*arguments: object, **inputs: object) -> object:
        if is_error:
            raise stub
        return stub

    return stub if callable(stub) and not is_error else constant
