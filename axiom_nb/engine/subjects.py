"""Subjects: what runs are about."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import unknown
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Subject
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Subjects(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # None records that the store has no such subject.
        self._by_ref: dict[str, Subject | None] = {}

    def read_ahead(self, refs: Iterable[str]) -> None:
        if wanted := [ref for ref in set(refs) if ref not in self._by_ref]:
            self._by_ref.update(dict.fromkeys(wanted))
            read = self.core.reader.read
            rows = read("subject", ref=wanted[0]) if len(wanted) == 1 else read("subjects", refs=wanted)
            self._by_ref.update((row["ref"], Subject(**row)) for row in rows)

    def find(self, ref: str) -> Subject | None:
        if ref not in self._by_ref:
            self.read_ahead([ref])
        return self._by_ref[ref]

    def draft(self, ref: str, event: Event | None) -> Subject:
        """The subject with that ref, or a new one that does not exist until it is saved."""
        if found := self.find(ref):
            return found
        core = self.core
        subject = Subject(core.next_n(), core.new_id(), ref, ref, core.now, core.now, {})
        if event:
            subject.ref_source, subject.repository = event.source, event.repository
            _describe(subject, event)
        return subject

    def save(self, subject: Subject) -> None:
        self._by_ref[subject.ref] = subject
        self.core.facts.put("subjects", subject.n, subject)

    def evict(self) -> None:
        self._by_ref.clear()

    @command
    def subject(self, ref: str) -> JsonObject:
        return {**asdict(self._require(ref)), "active": self.core.cache.has_active(ref)}

    @command
    def update_subject(self, ref: str, changes: JsonObject) -> None:
        self.save(replace(self._require(ref), **changes, updated_at=self.core.now))

    @command
    def comment(self, ref: str, author: str, text: str) -> None:
        self._require(ref)
        n = self.core.next_n()
        row = {"n": n, "subject": ref, "author": author, "text": text, "created_at": self.core.now}
        self.core.facts.put("comments", n, row)

    def _require(self, ref: str) -> Subject:
        if found := self.find(ref):
            return found
        self.core.reader.fold()
        raise unknown("subject", ref, self.core.reader.read("recent_refs"), "A run creates its subject.")


def _describe(subject: Subject, event: Event) -> None:
    for key, kind in (("pullRequest", "pull-request"), ("issue", "issue")):
        if isinstance(event.payload, dict) and isinstance(item := event.payload.get(key), dict):
            title, body = item.get("title"), item.get("body")
            subject.type = kind
            subject.title = title if isinstance(title, str) and title else subject.ref
            subject.body = body if isinstance(body, str) else None
            return
