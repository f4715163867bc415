"""Stores, lists, pauses and removes definitions of every kind."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from axiom_nb.actions.library import Library
from axiom_nb.actions.notebook import differs_from_file
from axiom_nb.model.contents import (
    ActionContent,
    Content,
    FunctionContent,
    NotebookContent,
    WorkflowContent,
    cells_of_workflow,
    notebook_in,
    read_content,
)
from axiom_nb.model.data.records import Record
from axiom_nb.model.definitions import KINDS, Definition, Kind
from axiom_nb.model.errors import (
    DefinitionConflict,
    InvalidInput,
    NotFound,
    require_choice,
    require_text,
    unknown,
)
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Define, Entry, NewRevisions, RemoveDefinition, SetPaused
from axiom_nb.protocol.queries import GetDefinition, GetWorkflowId, ListDefinitions
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import action_types, entries, notices
from axiom_nb.services.definitions.address_secrets import ADDRESS_KEYS, AddressSecrets
from axiom_nb.services.definitions.entries import content_of
from axiom_nb.services.definitions.event_types import misspelt_event_types
from axiom_nb.services.definitions.notebook_workflows import with_current_file
from axiom_nb.services.definitions.reports import check_addresses
from axiom_nb.services.read_models import Page, Window
from axiom_nb.services.read_models.definitions import RevisionSummary, StoredRevision
from axiom_nb.services.stored_values import StoredValues
from axiom_nb.values import encode_inputs


class Defined(Record):
    kind: Kind
    name: str
    revision: int


class ListedDefinition(Record):
    kind: Kind
    name: str
    revision: int
    paused: bool
    # The notebook or script that defined it, and the file that it was read from.
    origin: str | None
    file: str | None
    defined_at: datetime
    # Whether it runs a stored notebook whose file has changed since.
    stale: bool


class Newest(NamedTuple):
    content: Content
    paused: bool


class Definitions:
    def __init__(self, connection: Connection, library: Library, values: StoredValues) -> None:
        self._connection, self._library, self._values = connection, library, values
        self._home, self._addresses = connection.home, AddressSecrets(connection)
        # A home that only collects definitions for another leaves it to that one to make the secrets.
        self.hides_addresses = True

    # Changing definitions.

    def define(self, entry: Entry, replace: bool = False) -> Defined:
        """Stores one definition, with the calling notebook or script as its origin."""
        return self.store([entry], origins.origin(), replace)[0]

    def store(self, new: list[Entry], origin: str | None, replace: bool) -> list[Defined]:
        """Stores all the definitions or none."""
        reply = self.commit(Define(new, origin, bool(replace)))
        return [
            Defined(kind=each["kind"], name=each["name"], revision=revision)
            for each, revision in zip(new, reply.revisions, strict=True)
        ]

    def commit(self, command: Define) -> NewRevisions:
        kinds = {each["kind"] for each in command.entries} | {kind for kind, _ in command.remove}
        if kinds.isdisjoint(ADDRESS_KEYS) or not self.hides_addresses:
            return self._commit(command)
        with self._addresses.hidden(command.entries, command.dry_run) as new:
            return self._commit(msgspec.structs.replace(command, entries=new))

    def _commit(self, command: Define) -> NewRevisions:
        for each in (new := command.entries):
            if isinstance(action := content_of(each), ActionContent):
                action_types.check_budget(action, self._home)
                check_addresses(action, self._home)
        # `Connection.send` would first store this process's functions, which is done by this very method.
        send = self._connection.session.call
        try:
            reply = send(command)
        except DefinitionConflict as conflict:
            # A notebook that has been renamed or deleted no longer owns its definitions.
            is_owned = any(place[0] != "/" or os.path.exists(place) for place in conflict.places)
            if is_owned or len({each["name"] for each in new if not cells_of_workflow(content_of(each))}) > 1:
                raise
            reply = send(msgspec.structs.replace(command, replace=True))
        origins.warn([*reply.warnings, *misspelt_event_types(new, self._connection)])
        for notice in (each for each in new if each["kind"] == "notice"):
            origins.warn(notices.unknown_names(notice, send(ListDefinitions())))
        return reply

    def set_paused(self, name: object, kind: Kind | None, paused: bool) -> None:
        self._connection.send(SetPaused(_checked_name(name, kind), kind, paused))

    def remove(self, name: object, kind: Kind | None) -> None:
        workflow = self.newest("workflow", name := _checked_name(name, kind))
        with self._addresses.hidden([]):
            self._connection.send(RemoveDefinition(name, kind))
        if workflow and isinstance(workflow.content, NotebookContent) and kind in (None, "workflow"):
            with suppress(NotFound):
                self._connection.send(RemoveDefinition(workflow.content.action, "action"))

    def refresh_notebooks(self, names: Collection[str], kind: Kind = "action") -> None:
        """Stores the notebooks of those definitions again, as their files are now."""
        for old in self.current(kind):
            if old.name not in names:
                continue
            content = self.content(old)
            if self.is_stale(kind, old.name, old.revision):
                stored = with_current_file(content)
            elif isinstance(content, NotebookContent) and not content.notebook.copy:
                # A run of a live notebook reads the file again when it is moved to another revision.
                stored = content.stored | {"upgrades": content.upgrades + 1}
            else:
                continue
            new = [entries.entry(kind, old.name, stored, old.file)]
            # A workflow that is stored without the subscription that its `on=` made would lose it.
            if kind == "workflow" and (own := self.newest("subscription", old.name)):
                new.append(entries.entry("subscription", old.name, own.content.stored))
            self.store(new, old.origin, replace=True)

    # Reading definitions.

    def current(self, kind: Kind | None = None) -> list[Definition]:
        """The definitions that have not been removed, ordered by kind and name."""
        found = (each for each in self._connection.send(ListDefinitions()) if kind in (None, each.kind))
        return sorted(found, key=lambda each: (KINDS.index(each.kind), each.name))

    def listed(self) -> list[ListedDefinition]:
        return [
            ListedDefinition(
                {name: vars(each).get(name) for name in ListedDefinition.__annotations__},
                defined_at=to_datetime(each.defined_at),
                stale=self.is_stale(each.kind, each.name, each.revision),
            )
            for each in self.current()
            if each.kind != "action" or not cells_of_workflow(self.content(each))
        ]

    def named(self, kind: Kind, name: str) -> Definition:
        """A graph is found by its id or by its name."""
        known = {key: each for each in self.current(kind) for key in (each.alias, each.name) if key}
        if name not in known:
            raise unknown(kind, name, known)
        return known[name]

    def newest(self, kind: Kind, name: str) -> Newest | None:
        found = self._connection.send(GetDefinition(kind, name))
        return Newest(read_content(kind, found.content), found.paused) if found else None

    def content(self, definition: Definition) -> Content:
        """The result is cached, so the caller must not change it."""
        return self._library.content(definition.kind, definition.name, definition.revision)

    def workflow(self, definition: Definition) -> WorkflowContent:
        return self._library.workflow(definition.name, definition.revision)

    def is_stale(self, kind: str, name: str, revision: int) -> bool:
        """Whether that revision runs a stored notebook which differs from its file."""
        if kind not in ("action", "schedule", "workflow"):
            return False
        notebook = notebook_in(self._library.content(kind, name, revision))
        return bool(notebook and differs_from_file(notebook))

    def workflow_id(self, workflow: object) -> str:
        """An unknown name is returned as it is, since the runs of a removed workflow can still be read."""
        return self._connection.send(GetWorkflowId(require_text("workflow", entries.name_of(workflow))))

    def misspelling(self, workflow: str) -> str | None:
        """A hint, if no workflow has that name and none that had it has left any runs."""
        known = [name for each in self.current("workflow") for name in (each.name, each.alias) if name]
        if workflow in known or self.revision(workflow, 1):
            return None
        return str(unknown("workflow", workflow, known))

    def revisions(self, workflow: str, window: Window) -> Page[RevisionSummary]:
        """Newest first."""
        return self._connection.read_page(RevisionSummary.from_row, "api_revisions", window, name=workflow)

    def revision(self, workflow: str, number: int) -> StoredRevision | None:
        rows = self._connection.read("api_revision", name=workflow, revision=number)
        return StoredRevision.from_row(rows[0]) if rows else None

    def encode_inputs(self, inputs: Mapping[str, Any] | None, workflow: object) -> JsonObject:
        """The inputs of a run or a schedule, in the values mode of that workflow."""
        if inputs is not None and not isinstance(inputs, Mapping):
            raise InvalidInput(f"inputs is a dict of names to values, not {type(inputs).__name__}.")

        def is_exact() -> bool:
            """A function has a mode of its own. A graph or a notebook takes this process's mode."""
            name = entries.name_of(workflow)
            found = self.newest("workflow", name) if isinstance(name, str) else None
            own = found.content.values if found and isinstance(found.content, FunctionContent) else None
            return (own or self._values.mode) == "exact"

        return encode_inputs(inputs, "The input", self._home, exact=is_exact) if inputs else {}


def _checked_name(name: object, kind: Kind | None) -> str:
    if kind is not None:
        require_choice("kind", kind, KINDS)
    return require_text("A definition's name", entries.name_of(name))
