"""Lists and tests notices and the heartbeat, and offers them in a schedule's form."""

from urllib.parse import urlsplit

from axiom_nb import secrets
from axiom_nb.model.contents import HeartbeatContent, NoticeContent, ScheduleContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, Conflict
from axiom_nb.model.operations.notices import HEARTBEAT
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions import notices as notice_entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.read_models.operations import (
    HeartbeatSummary,
    NoticeChoice,
    NoticeSummary,
    SentMessage,
)
from axiom_nb.settings import base_url


class Notices:
    def __init__(self, connection: Connection, definitions: Definitions) -> None:
        self._connection, self._definitions, self._home = connection, definitions, connection.home

    def test(self, name: str) -> None:
        """Sends a message from this process, and waits for the outcome."""
        from axiom_nb.actions.reports import texts

        address = self._content(self._definitions.named("notice", name)).address
        title, body = f"A test of the notice {name!r}", f"Axiom NB can reach you from {self._home.folder}."
        recipients = texts.recipients(self._home, address).values()
        deliveries = [texts.send_text(self._home, service, title, body) for service in recipients]
        if failures := dict.fromkeys(failure for each in deliveries for failure in each.failures):
            outcome = (
                "reached only some" if any(each.reached_anybody for each in deliveries) else "was not sent"
            )
            raise Conflict(f"The test {outcome}. {' '.join(failures)}")

    def summaries(self) -> list[NoticeSummary]:
        activity = {row["notice"]: row for row in self._connection.read("notice_activity")}
        return [
            self._summary(each, activity.get(each.name, {})) for each in self._definitions.current("notice")
        ]

    def summary(self, name: str) -> NoticeSummary:
        definition = self._definitions.named("notice", name)
        rows = self._connection.read("notice_activity")
        return self._summary(definition, next((row for row in rows if row["notice"] == name), {}))

    def messages(self, notice: str, limit: int) -> list[SentMessage]:
        """Newest first."""
        rows = self._connection.read("recent_messages", notice=notice, size=limit)
        return [SentMessage.from_row(row | {"error": _for_screen(row["error"])}) for row in rows]

    def heartbeat(self) -> HeartbeatSummary | None:
        if (found := self._definitions.newest("heartbeat", HEARTBEAT)) is None:
            return None
        content = found.content.as_a(HeartbeatContent)
        last = {row["name"]: row for row in self._connection.read("heartbeats")}.get(HEARTBEAT, {})
        try:
            service = urlsplit(secrets.resolved(self._home, {"url": content.url})["url"].strip()).hostname
        except (AxiomError, ValueError):
            service = None
        settings = {"paused": found.paused, "every_seconds": content.every_us / SECOND_US}
        state = {"called_at": last.get("called_at"), "error": _for_screen(last.get("error"))}
        return HeartbeatSummary.from_row(settings | state | {"service": service or "An unknown service"})

    def watchable_names(self) -> list[str]:
        return notice_entries.watchable_names(self._definitions.current())

    def has_base_url(self) -> bool:
        return base_url(self._home) is not None

    # A schedule's form.

    def of_schedule(self, schedule: str | None) -> list[NoticeChoice]:
        """The notices that can tell of its failures. A schedule that has yet to be made has no name."""
        stored = self._definitions.newest("schedule", schedule) if schedule else None
        workflow = stored.content.as_a(ScheduleContent).workflow if stored else None
        choices = []
        for notice in self.summaries():
            if "failed" in notice.on and not notice.paused:
                names = notice.workflows
                covers_all = names is None or (workflow != schedule and workflow in names)
                choices.append(
                    NoticeChoice(notice.name, notice.recipients, covers_all, schedule in (names or ()))
                )
        return choices

    def check_address(self, address: str) -> None:
        """Lets a form refuse an address before it stores anything else."""
        from axiom_nb.actions.reports.texts import recipients

        recipients(self._home, address.strip())

    def set_for_schedule(self, schedule: str, chosen: list[str], new_address: str | None = None) -> None:
        """Adds the schedule to the chosen notices, and takes it from the rest. An address makes a notice."""
        changed = {
            c.name for c in self.of_schedule(schedule) if not c.covers_all and c.chosen != (c.name in chosen)
        }
        notices = self._definitions.current("notice")
        for old in (each for each in notices if each.name in changed):
            content = self._content(old)
            stored = content.stored | {"workflows": sorted(set(content.workflows or ()) ^ {schedule})}
            self._definitions.store([entries.entry("notice", old.name, stored, old.file)], old.origin, True)
        if new_address and new_address.strip():
            taken = {each.name for each in notices}
            names = (f"{schedule}-failures" + (f"-{n}" if n > 1 else "") for n in range(1, len(taken) + 2))
            name = next(name for name in names if name not in taken)
            self._definitions.define(notice_entries.notice(self._home, name, new_address, workflows=schedule))

    def _content(self, notice: Definition) -> NoticeContent:
        return self._definitions.content(notice).as_a(NoticeContent)

    def _summary(self, definition: Definition, activity: JsonObject) -> NoticeSummary:
        from axiom_nb.actions.reports.texts import described

        content, error = self._content(definition), activity.get("error")
        try:
            recipients = described(self._home, content.address)
        except AxiomError as fault:
            recipients, error = "Nobody can be reached", str(fault)
        return NoticeSummary.from_row(
            {
                "name": definition.name,
                "paused": definition.paused,
                "recipients": recipients,
                "on": content.on,
                "workflows": content.workflows,
                "summary_after_seconds": content.summary_after_us / SECOND_US,
                "last_sent_at": activity.get("last_sent_at"),
                "unsent": activity.get("unsent", 0),
                "error": _for_screen(error),
            }
        )


def _for_screen(error: str | None) -> str | None:
    return error and worded(error, "screen")
