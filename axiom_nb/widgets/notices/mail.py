"""The commands of the form of the home's mail account. The other end is src/notices/MailAccount.tsx."""

from collections.abc import Sequence
from typing import ClassVar

from axiom_nb.model.values import JsonObject
from axiom_nb.services.operations.mail_account import MailAccountFacts, MailSettings
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.view import View


class MailResults(ReadModel):
    """The result of a command below, named here so that it gets a TypeScript type."""

    account: MailAccountFacts


class MailCommands(View):
    commands: ClassVar[Sequence[str]] = ("mail_account", "mail_account_save", "mail_account_remove")

    def mail_account(self) -> MailAccountFacts:
        return self.services.mail_account.facts()

    def mail_account_save(self, settings: JsonObject, password: str) -> None:
        self.services.mail_account.save(MailSettings.from_row(settings), password)

    def mail_account_remove(self) -> None:
        self.services.mail_account.remove()
