"""Subjects, which are what runs are about."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import asdict, replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.model.errors import unknown
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Subject
from axiom_nb.protocol.commands import AddComment, UpdateSubject
from axiom_nb.protocol.queries import GetSubject, SubjectStatus

# The number of subjects in memory among which a misspelt ref is looked for.
_SUGGESTED_FROM = 1000


class Subjects:
    def __init__(self, batch: Batch, cache: RunCache) -> None:
        self._batch, self._cache = batch, cache
        # None records that the store has no such subject.
        self._by_ref: dict[str, Subject | None] = {}

    def read_ahead(self, refs: Iterable[str]) -> None:
        if wanted := [ref for ref in set(refs) if ref not in self._by_ref]:
            self._by_ref.update(dict.fromkeys(wanted))
            read = self._batch.reader.read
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
        batch = self._batch
        subject = Subject(batch.next_n(), batch.new_id(), ref, ref, batch.now, batch.now, {})
        if event:
            subject.ref_source, subject.repository = event.source, event.repository
            _describe(subject, event)
        return subject

    def save(self, subject: Subject) -> None:
        self._by_ref[subject.ref] = subject
        self._batch.facts.put("subjects", subject.n, subject)

    def evict(self) -> None:
        self._by_ref.clear()

    def status(self, query: GetSubject) -> SubjectStatus:
        return SubjectStatus(**asdict(self._require(query.ref)), active=self._cache.has_active(query.ref))

    def update(self, command: UpdateSubject) -> None:
        self.save(replace(self._require(command.ref), **command.changes, updated_at=self._batch.now))

    def add_comment(self, command: AddComment) -> None:
        self._require(command.ref)
        n = self._batch.next_n()
        row = {"n": n, "subject": command.ref, "author": command.author, "text": command.text}
        self._batch.facts.put("comments", n, row | {"created_at": self._batch.now})

    def _require(self, ref: str) -> Subject:
        if found := self.find(ref):
            return found
        in_memory = (each.ref for each in reversed(self._by_ref.values()) if each)
        known = dict.fromkeys([*islice(in_memory, _SUGGESTED_FROM), *self._batch.reader.read("recent_refs")])
        raise unknown("subject", ref, known, "A run creates its subject.")


def _describe(subject: Subject, event: Event) -> None:
    """Takes the title and body from an event about an issue or a pull request."""
    for key, kind in (("pullRequest", "pull-request"), ("issue", "issue")):
        if isinstance(event.payload, dict) and isinstance(item := event.payload.get(key), dict):
            title, body = item.get("title"), item.get("body")
            subject.type = kind
            subject.title = title if isinstance(title, str) and title else subject.ref
            subject.body = body if isinstance(body, str) else None
            return
