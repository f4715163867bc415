"""The list of notices, and the pages that edit one notice and the heartbeat."""

import math
from collections.abc import Sequence

from axiom_nb.model.contents import NoticeContent
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.operations.notices import DEFAULT_OCCASIONS, HEARTBEAT, Occasion
from axiom_nb.services.definitions import notices
from axiom_nb.services.editing.questions import Confirmation, Saved
from axiom_nb.services.editing.removal import Removed
from axiom_nb.services.operations.mail_account import MailAccountFacts, mailboxes_of
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.operations import HeartbeatSummary, NoticeSummary, SentMessage
from axiom_nb.widgets.definitions.page import DefinitionFacts, DefinitionPage
from axiom_nb.widgets.notices.mail import MailCommands
from axiom_nb.widgets.text import html_table

_MESSAGES = 20


class NoticesState(ReadModel):
    notices: list[NoticeSummary]
    mail_account: MailAccountFacts
    heartbeat: HeartbeatSummary | None


class NoticePageState(ReadModel):
    definition: DefinitionFacts | None
    removed: Removed | None
    notice: NoticeSummary | None
    # Its mail addresses, if it sends through the home's mail account. Any other address may hold a password.
    mailboxes: str | None
    messages: list[SentMessage]
    default_on: list[Occasion]
    # What it can be limited to.
    names: list[str]
    has_base_url: bool


class HeartbeatPageState(ReadModel):
    definition: DefinitionFacts | None
    removed: Removed | None
    heartbeat: HeartbeatSummary | None


class NoticesPage(MailCommands):
    kind, label = "notices", "Notices"

    def state(self) -> NoticesState:
        return NoticesState(
            self.services.notices.summaries(), self.mail_account(), self.services.notices.heartbeat()
        )

    def html(self, state: NoticesState) -> str:
        return _table("Notices", state.notices)


class _SecretPage(DefinitionPage):
    """The page of a definition that has one setting which is kept as a secret."""

    def stored(self, key: str, label: str) -> str:
        """What an empty field stands for."""
        if (found := self.find(self.name)) is None:
            raise InvalidInput(f"Fill in “{label}”.")
        return str(self.definitions.content(found).stored[key])


class NoticePage(_SecretPage, MailCommands):
    kind, label, defines = "notice", "Notice", "notice"
    commands = (*MailCommands.commands, "save", "test", "pause", "remove")

    def save(
        self,
        name: str,
        address: str,
        on: list[str],
        workflows: list[str] | None,
        minutes: str,
        revision: int | None,
        agreed: Sequence[str] = (),
    ) -> Saved | Confirmation:
        if not name.strip():
            raise InvalidInput("Fill in “Name”.")
        address = self.services.mail_account.address_of(address) or self.stored("address", "Send to")
        wait = _seconds("Summary after", minutes)
        entry = notices.notice(self.services.home, name.strip(), address, on, workflows, wait)
        return self.store(entry, revision, agreed)

    def test(self) -> None:
        self.services.notices.test(self.existing().name)

    def state(self) -> NoticePageState:
        service, found = self.services.notices, self.find(self.name)
        return NoticePageState(
            *self.header(found),
            notice=service.summary(found.name) if found else None,
            mailboxes=mailboxes_of(self.definitions.content(found).as_a(NoticeContent).address)
            if found
            else None,
            messages=service.messages(found.name, _MESSAGES) if found else [],
            default_on=list(DEFAULT_OCCASIONS),
            names=service.watchable_names(),
            has_base_url=service.has_base_url(),
        )

    def html(self, state: NoticePageState) -> str:
        return _table("Notice", [state.notice] if state.notice else [])


class HeartbeatPage(_SecretPage):
    kind, label, defines = "heartbeat", "Heartbeat", "heartbeat"
    commands = ("save", "pause", "remove")

    def save(
        self, url: str, minutes: str, revision: int | None, agreed: Sequence[str] = ()
    ) -> Saved | Confirmation:
        url, every = url.strip() or self.stored("url", "URL to call"), _seconds("Call it every", minutes)
        return self.store(notices.heartbeat(self.services.home, url, every), revision, agreed)

    def state(self) -> HeartbeatPageState:
        found = self.find(self.name)
        return HeartbeatPageState(*self.header(found), self.services.notices.heartbeat() if found else None)

    def html(self, state: HeartbeatPageState) -> str:
        rows = [[state.heartbeat.service, state.heartbeat.every_seconds]] if state.heartbeat else []
        return html_table(HEARTBEAT.capitalize(), ["Calls", "Every (seconds)"], rows, len(rows))


def _table(caption: str, found: list[NoticeSummary]) -> str:
    rows = ([each.name, each.recipients, ", ".join(each.on), each.error] for each in found)
    return html_table(caption, ["Name", "Recipients", "Tells of", "Error"], rows, len(found))


def _seconds(label: str, minutes: str) -> float:
    try:
        if 0 < (number := float(minutes)) < math.inf:
            return number * 60
    except ValueError:
        pass
    raise InvalidInput(f"“{label}” must be a number of minutes above zero.")
