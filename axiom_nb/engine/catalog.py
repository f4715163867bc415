"""The home's definitions and their revisions."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import Definition, Kind, Revision, digest
from axiom_nb.model.errors import Conflict, DefinitionConflict, NotFound, unknown
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_FIRED: set[Kind] = {"schedule", "source"}


class Catalog(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._definitions: dict[tuple[Kind, str], Definition] = {}
        self._contents: dict[tuple[Kind, str, int], JsonObject] = {}
        for row, content in sorted(core.reader.read("definitions"), key=lambda pair: pair[0]["name"]):
            found = self._definitions[row["kind"], row["name"]] = Definition(**row)
            self._contents[found.kind, found.name, found.revision] = content

    def get(self, kind: Kind, name: str) -> Definition | None:
        """The definition, even if it was removed."""
        return self._definitions.get((kind, name))

    def current(self, kind: Kind | None = None) -> Iterator[Definition]:
        return (d for d in self._definitions.values() if d.removed_n is None and kind in (None, d.kind))

    def require(self, kind: Kind, name: str) -> Definition:
        found = self._definitions.get((kind, name))
        return found if found and found.removed_n is None else self._named(name, kind)[0]

    def content(self, definition: Definition) -> JsonObject:
        return self._contents[definition.kind, definition.name, definition.revision]

    @command
    def revision(self, kind: Kind, name: str, revision: int) -> JsonObject:
        if (key := (kind, name, revision)) not in self._contents:
            [self._contents[key]] = self.core.reader.read("revision", kind=kind, name=name, revision=revision)
        return self._contents[key]

    @command
    def definitions(self) -> list[JsonObject]:
        return [asdict(definition) for definition in self.current()]

    @command
    def defined(self, kind: Kind, name: str) -> JsonObject | None:
        if (found := self.get(kind, name)) is None or found.removed_n:
            return None
        return {"content": self.content(found), "paused": found.paused}

    @command
    def workflow_id(self, name: str) -> str:
        """Runs of a removed workflow can still be listed, so an unknown name is passed through."""
        try:
            return self.require("workflow", name).name
        except NotFound:
            return name

    @command
    def define(self, entries: list[JsonObject], origin: str | None, replace: bool) -> JsonObject:
        """Each entry has `kind`, `name` and `content`, and may have `file`, `alias` and `enabled`.

        All are defined, or none. An entry with `amend` completes the newest revision in place.
        A source with `cursor` starts afresh from that.
        """
        coming = {e.get("alias") or e["name"]: e["name"] for e in entries if e["kind"] == "workflow"}
        for entry in entries:
            self._resolve_workflows(entry["kind"], entry["content"], coming)
            self._check_alias(entry)
            self._check_firings(entry, entries)
            if not (replace or entry.get("replace")):
                self._check_origin(entry, origin)
        warnings = [w for entry in entries for w in self._renames(entry, origin)]
        revisions = [self._store(entry, origin).revision for entry in entries]
        for entry in entries:
            self._follow_own_subscription(entry, entries)
        if any(entry["kind"] in _FIRED for entry in entries):
            warnings += self.core.registry.schedule_warnings()
        return {"revisions": revisions, "warnings": warnings}

    @command
    def pause(self, name: str, kind: Kind | None, paused: bool) -> None:
        for definition in self._named(name, kind):
            definition.paused = paused
            if not paused:
                self.core.quarantine.lift(definition.kind, definition.name)
            self._changed(definition)

    @command
    def remove(self, name: str, kind: Kind | None) -> None:
        for definition in self._named(name, kind):
            definition.removed_n, definition.paused = self.core.next_n(), False
            self._changed(definition)

    def _named(self, name: str, kind: Kind | None) -> list[Definition]:
        found = [d for d in self.current(kind) if name in (d.name, d.alias)]
        if not found:
            known = [n for d in self.current(kind) for n in (d.name, d.alias) if n]
            raise unknown(kind or "definition", name, known, "ax.definitions() lists what is defined.")
        return found

    def _resolve_workflows(self, kind: Kind, content: JsonObject, coming: dict[str, str]) -> None:
        def resolved(name: str) -> str:
            return (
                name if name in coming.values() else coming.get(name) or self.require("workflow", name).name
            )

        if kind == "subscription":
            content["start"] = [resolved(name) for name in content["start"]]
        elif kind == "schedule" and content.get("workflow"):
            content["workflow"] = resolved(content["workflow"])

    def _check_alias(self, entry: JsonObject) -> None:
        if entry["kind"] != "workflow":
            return
        names = {entry["name"], entry.get("alias")} - {None}
        for other in self.current("workflow"):
            if other.name != entry["name"] and (shared := names & {other.name, other.alias}):
                raise Conflict(
                    f"The workflow {other.name!r} is already known as {shared.pop()!r}. "
                    "Choose another name, or remove that one."
                )

    def _check_firings(self, entry: JsonObject, entries: list[JsonObject]) -> None:
        """Firings and cursors are known by name alone."""
        for kind in _FIRED - {entry["kind"]} if entry["kind"] in _FIRED else ():
            name = entry["name"]
            if self.defined(kind, name) or any((e["kind"], e["name"]) == (kind, name) for e in entries):
                raise Conflict(f"{name!r} is the name of a {kind}. Give the {entry['kind']} another.")

    def _check_origin(self, entry: JsonObject, origin: str | None) -> None:
        old = self.get(entry["kind"], entry["name"])
        if old is None or old.removed_n or old.digest == digest(entry["content"]):
            return
        if (places := {old.origin, old.file} - {None}) and not places & {origin, entry.get("file")}:
            raise DefinitionConflict(
                f"The {old.kind} {old.name!r} was defined in {old.file or old.origin}, with other content. "
                "Change it there, or pass replace=True (--replace on the command line) to replace it.",
                filter(None, places),
            )

    def _renames(self, entry: JsonObject, origin: str | None) -> Iterator[str]:
        new = entry["content"]
        if entry["kind"] != "subscription" or not new["start"] or self.get("subscription", entry["name"]):
            return
        for other in self.current("subscription"):
            old = self.content(other)
            alike = set(old["on"]) & set(new["on"]) and old["filter"] == new["filter"]
            if other.origin == origin and alike and old["start"] and old["start"] != new["start"]:
                yield (
                    f"{old['start'][0]!r}, defined here too, also starts on {', '.join(old['on'])}, so both "
                    f"will run. If {new['start'][0]!r} is its new name, call ax.remove({other.name!r})."
                )

    def _store(self, entry: JsonObject, origin: str | None) -> Definition:
        kind, name, content, now = entry["kind"], entry["name"], entry["content"], self.core.now
        found = self._definitions.setdefault((kind, name), Definition(kind, name, 0, "", None, None, now))
        if found.digest != (new_digest := digest(content)):
            found.revision += not (entry.get("amend") and entry["amend"] == found.digest)
            found.digest, found.alias, found.defined_at = new_digest, entry.get("alias"), now
            found.origin, found.file = origin, entry.get("file")
            self._contents[key := (kind, name, found.revision)] = content
            self.core.facts.put("revisions", key, Revision(*key, content, now))
        elif found.removed_n:
            found.origin, found.file = origin, entry.get("file")
        if kind == "source" and ("cursor" in entry or found.removed_n):
            self.core.sources.restart(name, entry.get("cursor"))
        found.removed_n = None
        if entry.get("enabled") is not None:
            found.paused = not entry["enabled"]
        self._changed(found)
        return found

    def _follow_own_subscription(self, entry: JsonObject, entries: list[JsonObject]) -> None:
        """A workflow redefined without `on=` loses the subscription that `on=` made."""
        own = self.get("subscription", entry["name"]) if entry["kind"] == "workflow" else None
        kept = any(e["kind"] == "subscription" and e["name"] == entry["name"] for e in entries)
        if own and not own.removed_n and not kept and self.content(own).get("of_workflow"):
            self.remove(own.name, "subscription")

    def _changed(self, definition: Definition) -> None:
        core = self.core
        core.facts.put("definitions", (definition.kind, definition.name), definition)
        if definition.kind == "subscription":
            core.routing.subscriptions_changed()
        elif definition.kind == "workflow":
            core.functions.workflow_changed(definition)
            core.routing.workflow_changed(definition)
        elif definition.kind == "action":
            core.gates.action_changed(definition)
        elif definition.kind == "schedule":
            core.schedules.changed(definition)
        elif definition.kind == "source":
            core.sources.changed(definition)
        core.registry.reconsider()
