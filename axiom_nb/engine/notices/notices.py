"""Turns occurrences into each notice's messages, summaries and announcements of recovery."""

from collections import defaultdict
from collections.abc import Iterator

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.notices import wording
from axiom_nb.engine.notices.incidents import Incident, Occurrence, Topic
from axiom_nb.engine.notices.outgoing import Outgoing
from axiom_nb.model.contents import NoticeContent
from axiom_nb.model.definitions import Definition

# When this many incidents have had a message in the last few minutes, a further one waits for the summary.
_INCIDENTS_TOLD_AT_ONCE = 5


class Notices:
    def __init__(self, batch: Batch, definitions: Definitions[NoticeContent], outgoing: Outgoing) -> None:
        self._batch, self._definitions, self._outgoing = batch, definitions, outgoing
        # The notices that are neither paused nor removed.
        self.enabled = {d.name: definitions.newest[d.name] for d in definitions.current() if not d.paused}
        # By notice.
        self._incidents: defaultdict[str, dict[Topic, Incident]] = defaultdict(dict)
        self._last_digest_at: dict[str, int] = {}
        # No incident is due before this.
        self._due_at: int | None = None
        for row in batch.reader.read("notice_incidents"):
            self._keep(Incident(**row))
        definitions.changed.connect(self._notice_changed)

    def occurred(self, occurrence: Occurrence, only_if_new: bool = False) -> None:
        """With `only_if_new`, a notice that has already seen this trouble ignores it."""
        now = self._batch.now
        for notice, content in self.enabled.items():
            incident = self._incidents[notice].get(occurrence.topic)
            is_known = incident is not None and incident.recovered_at is None
            if not _covers(content, occurrence) or (only_if_new and is_known):
                continue
            incident = incident or Incident(notice, *occurrence.topic, since=now, last_at=now)
            incident.add(occurrence, now)
            if incident.may_tell(now, content.summary_after_us) and self._has_room(incident):
                text, run_id = wording.single(occurrence, incident), occurrence.run_id
                self._outgoing.add(
                    notice, incident.occasion, text, incident.person, run_id, occurrence.task_id
                )
                incident.told(now, in_summary=False)
            else:
                incident.hold(occurrence)
            self._save(incident)

    def unrecovered(self, topic: Topic | None = None) -> Iterator[Incident]:
        """Every notice's incidents of that topic, or of all topics."""
        for incidents in self._incidents.values():
            for incident in incidents.values() if topic is None else [incidents.get(topic)]:
                if incident and incident.recovered_at is None:
                    yield incident

    def recovered(self, incident: Incident) -> None:
        incident.recovered_at = self._batch.now
        self._save(incident)

    def next_due(self) -> int | None:
        return self._due_at

    def fire_due(self) -> None:
        if self._due_at is None or self._due_at > self._batch.now:
            return
        self._due_at = None
        for notice, incidents in self._incidents.items():
            if any(
                (at := self._due(each)) is not None and at <= self._batch.now for each in incidents.values()
            ):
                self._send_digest(notice, list(incidents.values()))
            for incident in incidents.values():
                self._keep(incident)

    def _send_digest(self, notice: str, incidents: list[Incident]) -> None:
        """Sends each recipient one summary, and one message about all that has recovered."""
        now, quiet_us = self._batch.now, self.enabled[notice].summary_after_us
        held: defaultdict[str | None, list[Incident]] = defaultdict(list)
        for incident in incidents:
            if incident.held:
                held[incident.person].append(incident)
        for person, own in held.items():
            run_id = next((each.run_id for each in own if each.occasion != "task" and each.run_id), None)
            self._outgoing.add(notice, "summary", wording.summary(own), person, run_id)
            for incident in own:
                incident.told(now, in_summary=True)
                self._save(incident)
        over = [each for each in incidents if each.is_over(now, quiet_us)]
        if recovered := [each for each in over if each.occasion not in ("missed", "task")]:
            self._outgoing.add(notice, "recovered", wording.recovery(recovered))
        for incident in over:
            self._delete(incident)
        if held or recovered:
            self._last_digest_at[notice] = now

    def _has_room(self, incident: Incident) -> bool:
        if incident.occasion == "task":
            return True
        lately = self._batch.now - self.enabled[incident.notice].summary_after_us
        others = self._incidents[incident.notice].values()
        told = sum(each.occasion != "task" and (each.told_at or lately) > lately for each in others)
        return told < _INCIDENTS_TOLD_AT_ONCE

    def _due(self, incident: Incident) -> int | None:
        quiet_us = self.enabled[incident.notice].summary_after_us
        due_at, last_at = incident.due_at(quiet_us), self._last_digest_at.get(incident.notice)
        return due_at if due_at is None or last_at is None else max(due_at, last_at + quiet_us)

    def _notice_changed(self, notice: Definition) -> None:
        incidents = list(self._incidents[notice.name].values())
        if notice.paused or notice.removed_n:
            self.enabled.pop(notice.name, None)
            for incident in incidents:
                self._delete(incident)
        else:
            self.enabled[notice.name] = self._definitions.newest[notice.name]
            for incident in incidents:
                self._keep(incident)

    def _keep(self, incident: Incident) -> None:
        self._incidents[incident.notice][incident.topic] = incident
        if (due_at := self._due(incident)) is not None and (self._due_at is None or due_at < self._due_at):
            self._due_at = due_at

    def _save(self, incident: Incident) -> None:
        self._keep(incident)
        self._batch.facts.put("notice_incidents", (incident.notice, incident.topic), incident)

    def _delete(self, incident: Incident) -> None:
        del self._incidents[incident.notice][incident.topic]
        key = {name: getattr(incident, name) for name in ("notice", "occasion", "about", "name")}
        self._batch.facts.delete("notice_incidents", (incident.notice, incident.topic), **key)


def _covers(notice: NoticeContent, occurrence: Occurrence) -> bool:
    """A notice that will hear of the trouble through a parent run does not also tell of the child."""

    def covers_any(names: tuple[str | None, ...]) -> bool:
        return any(notice.workflows is None or name in notice.workflows for name in names)

    is_wanted = occurrence.occasion in notice.on
    return is_wanted and covers_any(occurrence.names) and not covers_any(occurrence.passed_to)
