"""The home's definitions and their revisions. `commands/definitions.py` changes them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.signals import Signal
from axiom_nb.model import remedies
from axiom_nb.model.contents import (
    ActionContent,
    Content,
    HeartbeatContent,
    NoticeContent,
    ScheduleContent,
    SourceContent,
    SubscriptionContent,
    ToolsetContent,
    WorkflowContent,
    read_workflow,
)
from axiom_nb.model.definitions import Definition, Kind, Revision
from axiom_nb.model.errors import unknown
from axiom_nb.model.values import JsonObject

_C = TypeVar("_C", bound=Content)


class Definitions(Generic[_C]):
    """The definitions of one kind."""

    def __init__(self, batch: Batch, kind: Kind, read: Callable[[JsonObject], _C]) -> None:
        self._batch, self.kind, self._read = batch, kind, read
        # These two are by name, and include the definitions that have been removed.
        self.by_name: dict[str, Definition] = {}
        self.newest: dict[str, _C] = {}
        self._revisions: dict[tuple[str, int], _C] = {}
        # A definition was stored, paused, resumed or removed.
        self.changed: Signal[[Definition]] = Signal()

    def current(self) -> Iterator[Definition]:
        """Those that have not been removed."""
        return (definition for definition in self.by_name.values() if definition.removed_n is None)

    def find(self, name: str) -> Definition | None:
        """The definition with exactly that name, unless it has been removed."""
        found = self.by_name.get(name)
        return found if found and found.removed_n is None else None

    def require(self, name: str) -> Definition:
        """The definition with that name or alias."""
        return self.find(name) or named(self.current(), name, self.kind)[0]

    def revision(self, name: str, revision: int) -> _C:
        if (found := self._revisions.get((name, revision))) is None:
            [stored] = self._batch.reader.read("revision", kind=self.kind, name=name, revision=revision)
            found = self._revisions[name, revision] = self._read(stored)
        return found

    def keep(self, definition: Definition, stored: JsonObject) -> None:
        name = definition.name
        self.by_name[name] = definition
        self.newest[name] = self._revisions[name, definition.revision] = self._read(stored)

    def save_revision(self, definition: Definition, stored: JsonObject) -> None:
        self.keep(definition, stored)
        key = self.kind, definition.name, definition.revision
        self._batch.facts.put("revisions", key, Revision(*key, stored, self._batch.now))

    def save(self, definition: Definition) -> None:
        self._batch.facts.put("definitions", (self.kind, definition.name), definition)
        self.changed.send(definition)


class Catalog:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._by_kind: dict[Kind, Definitions[Any]] = {}
        self.workflows: Definitions[WorkflowContent] = self._add("workflow", read_workflow)
        self.actions = self._add("action", ActionContent.read)
        self.toolsets = self._add("toolset", ToolsetContent.read)
        self.subscriptions = self._add("subscription", SubscriptionContent.read)
        self.schedules = self._add("schedule", ScheduleContent.read)
        self.sources = self._add("source", SourceContent.read)
        self.notices = self._add("notice", NoticeContent.read)
        self.heartbeats = self._add("heartbeat", HeartbeatContent.read)
        for row, stored in sorted(batch.reader.read("definitions"), key=lambda pair: pair[0]["name"]):
            self[row["kind"]].keep(Definition(**row), stored)

    def __getitem__(self, kind: Kind) -> Definitions[Any]:
        return self._by_kind[kind]

    def current(self, kind: Kind | None = None) -> list[Definition]:
        """The definitions of that kind, or of every kind, that have not been removed."""
        tables = [self[kind]] if kind else self._by_kind.values()
        return [definition for table in tables for definition in table.current()]

    def _add(self, kind: Kind, read: Callable[[JsonObject], _C]) -> Definitions[_C]:
        table = self._by_kind[kind] = Definitions(self._batch, kind, read)
        return table


def named(definitions: Iterable[Definition], name: str, kind: Kind | None) -> list[Definition]:
    """Those with that name or alias. Raises if there is none."""
    definitions = list(definitions)
    if found := [each for each in definitions if name in (each.name, each.alias)]:
        return found
    known = [text for each in definitions for text in (each.name, each.alias) if text]
    raise unknown(kind or "definition", name, known, str(remedies.LIST_DEFINITIONS))
