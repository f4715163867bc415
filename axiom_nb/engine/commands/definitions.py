"""Stores, pauses and removes definitions."""

from collections.abc import Iterator

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog, named
from axiom_nb.engine.dispatch.quarantine import Quarantine
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.schedules.sources import Sources
from axiom_nb.model import remedies
from axiom_nb.model.contents import Content, SubscriptionContent
from axiom_nb.model.definitions import Definition, DefinitionKey, Kind, digest
from axiom_nb.model.errors import Conflict, DefinitionConflict
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Define, Entry, NewRevisions, RemoveDefinition, SetPaused
from axiom_nb.protocol.queries import GetDefinition, GetRevision, NewestRevision

# Firings and cursors are known by name alone, so these two kinds cannot share a name.
_OTHER_FIRING_KIND: dict[Kind, Kind] = {"schedule": "source", "source": "schedule"}


class DefinitionCommands:
    def __init__(
        self, batch: Batch, catalog: Catalog, workers: Workers, quarantine: Quarantine, sources: Sources
    ) -> None:
        self._batch, self._catalog, self._workers = batch, catalog, workers
        self._quarantine, self._sources = quarantine, sources
        if "dispatch" not in catalog.subscriptions.by_name:
            # Every home begins with the subscription that offers all events to waiting runs.
            content: JsonObject = {
                "on": [],
                "filter": None,
                "start": [],
                "dispatch": True,
                "if_active": "skip",
            }
            batch.later(self.define, Define([Entry(kind="subscription", name="dispatch", content=content)]))

    def newest_revision(self, query: GetDefinition) -> NewestRevision | None:
        definitions = self._catalog[query.kind]
        found = definitions.find(query.name)
        return NewestRevision(definitions.newest[query.name].stored, found.paused) if found else None

    def revision(self, query: GetRevision) -> JsonObject:
        content: Content = self._catalog[query.kind].revision(query.name, query.revision)
        return content.stored

    def define(self, command: Define) -> NewRevisions:
        entries, origin = command.entries, command.origin
        new_workflows = {e.get("alias") or e["name"]: e["name"] for e in entries if e["kind"] == "workflow"}
        removed = self._removals(command)
        for entry in entries:
            self._resolve_workflows(entry, new_workflows)
            self._check_alias(entry, removed)
            self._check_firing_name(entry, entries, removed)
            if not (command.replace or entry.get("replace")):
                self._check_origin(entry, origin)
        warnings = [warning for entry in entries for warning in self._rename_warnings(entry, origin, removed)]
        if command.dry_run:
            return NewRevisions([self._next_revision(entry) for entry in entries], warnings, removed)
        for kind, name in removed:
            self.remove(RemoveDefinition(name, kind))
        revisions = [self._store(entry, origin).revision for entry in entries]
        if any(entry["kind"] in _OTHER_FIRING_KIND for entry in entries):
            warnings += self._workers.schedule_warnings()
        return NewRevisions(revisions, warnings, removed)

    def set_paused(self, command: SetPaused) -> None:
        for definition in named(self._catalog.current(command.kind), command.name, command.kind):
            definition.paused = command.paused
            if not command.paused:
                self._quarantine.lift(definition.kind, definition.name)
            self._save(definition)

    def remove(self, command: RemoveDefinition) -> None:
        for definition in named(self._catalog.current(command.kind), command.name, command.kind):
            definition.removed_n, definition.paused = self._batch.next_n(), False
            self._save(definition)

    def _resolve_workflows(self, entry: Entry, new_workflows: dict[str, str]) -> None:
        """Replaces each alias of a workflow in the entry with that workflow's id."""

        def resolved(name: str) -> str:
            if name in new_workflows.values():
                return name
            return new_workflows.get(name) or self._catalog.workflows.require(name).name

        content = entry["content"]
        if entry["kind"] == "subscription":
            content["start"] = [resolved(name) for name in content["start"]]
        elif entry["kind"] == "schedule" and content.get("workflow"):
            content["workflow"] = resolved(content["workflow"])

    def _check_alias(self, entry: Entry, removed: list[DefinitionKey]) -> None:
        if entry["kind"] != "workflow":
            return
        names = {entry["name"], entry.get("alias")} - {None}
        for other in self._catalog.workflows.current():
            is_other = other.name != entry["name"] and ("workflow", other.name) not in removed
            if is_other and (shared := names & {other.name, other.alias}):
                raise Conflict(
                    f"The workflow {other.name!r} is already known as {shared.pop()!r}. "
                    "Choose another name, or remove that one."
                )

    def _check_firing_name(self, entry: Entry, entries: list[Entry], removed: list[DefinitionKey]) -> None:
        name, other = entry["name"], _OTHER_FIRING_KIND.get(entry["kind"])
        if other is None or (other, name) in removed:
            return
        if self._catalog[other].find(name) or _has(entries, other, name):
            raise Conflict(f"{name!r} is the name of a {other}. Give the {entry['kind']} another.")

    def _check_origin(self, entry: Entry, origin: str | None) -> None:
        old = self._catalog[entry["kind"]].find(entry["name"])
        if old is None or old.digest == digest(entry["content"]):
            return
        if (places := {old.origin, old.file} - {None}) and not places & {origin, entry.get("file")}:
            raise DefinitionConflict(
                f"The {old.kind} {old.name!r} was defined in {old.file or old.origin}, with other content. "
                f"{remedies.REPLACE}",
                filter(None, places),
            )

    def _rename_warnings(
        self, entry: Entry, origin: str | None, removed: list[DefinitionKey]
    ) -> Iterator[str]:
        """A new subscription that resembles another from the same place suggests a renamed workflow."""
        subscriptions = self._catalog.subscriptions
        if entry["kind"] != "subscription" or entry["name"] in subscriptions.by_name:
            return
        new = SubscriptionContent.read(entry["content"])
        for other in subscriptions.current() if new.start else ():
            old = subscriptions.newest[other.name]
            is_alike = set(old.on) & set(new.on) and old.filter == new.filter
            stays_here = other.origin == origin and ("subscription", other.name) not in removed
            if stays_here and is_alike and old.start and old.start != new.start:
                yield (
                    f"{old.start[0]!r}, defined here too, also starts on {', '.join(old.on)}, so both "
                    f"will run. If {new.start[0]!r} is its new name, {remedies.REMOVE_OLD_NAME(other.name)}"
                )

    def _next_revision(self, entry: Entry) -> int:
        if (old := self._catalog[entry["kind"]].by_name.get(entry["name"])) is None:
            return 1
        return old.revision + (old.digest not in (digest(entry["content"]), entry.get("amend")))

    def _store(self, entry: Entry, origin: str | None) -> Definition:
        kind, name, now = entry["kind"], entry["name"], self._batch.now
        definitions = self._catalog[kind]
        found = definitions.by_name.get(name) or Definition(kind, name, 0, "", None, None, now)
        if found.digest != (new_digest := digest(entry["content"])):
            found.revision = self._next_revision(entry)
            found.digest, found.alias, found.defined_at = new_digest, entry.get("alias"), now
            found.origin, found.file = origin, entry.get("file")
            definitions.save_revision(found, entry["content"])
        elif found.removed_n or (origin is None and entry.get("replace")):
            # It is back, or `apply` has found it in another file.
            found.origin, found.file = origin, entry.get("file")
        if kind == "source" and ("cursor" in entry or found.removed_n):
            self._sources.restart(name, entry.get("cursor"))
        found.removed_n = None
        if entry.get("enabled") is not None:
            found.paused = not entry["enabled"]
        self._save(found)
        return found

    def _removals(self, command: Define) -> list[DefinitionKey]:
        """A workflow that is defined again without `on=` also loses the subscription that `on=` made."""
        removed = [(kind, name) for kind, name in command.remove if self._catalog[kind].find(name)]
        subscriptions = self._catalog.subscriptions
        for name in (entry["name"] for entry in command.entries if entry["kind"] == "workflow"):
            has_own = subscriptions.find(name) and subscriptions.newest[name].of_workflow
            if has_own and not _has(command.entries, "subscription", name):
                removed.append(("subscription", name))
        return list(dict.fromkeys(removed))

    def _save(self, definition: Definition) -> None:
        self._catalog[definition.kind].save(definition)
        self._workers.reconsider()


def _has(entries: list[Entry], kind: Kind, name: str) -> bool:
    return any((entry["kind"], entry["name"]) == (kind, name) for entry in entries)
