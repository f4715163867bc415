"""The home's mail account, which lets a form take a plain mail address in place of an Apprise address.

The account is an Apprise address with no recipient, kept as a secret. An address that refers to that secret
holds no password, and follows each change of the account.
"""

import re
from typing import Literal
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from axiom_nb import secrets
from axiom_nb.model.contents import Content, NoticeContent, cells_of_workflow, report_addresses
from axiom_nb.model.errors import Conflict, InvalidAnswer, InvalidInput, SecretUnreadable
from axiom_nb.model.home import Home
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.read_models import ReadModel

_SECRET = "mail-account"
_REFERENCE = f"${{secret:{_SECRET}}}"
_BEFORE_RECIPIENTS = f"{_REFERENCE}&to="
_HOST = r"[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?"
_MAILBOX = re.compile(rf"[a-zA-Z0-9_.+'=-]+@{_HOST}\.[a-zA-Z]{{2,}}")
_SERVER = re.compile(rf"({_HOST})(?::(\d{{1,5}}))?")


class MailSettings(ReadModel):
    """An account without its password."""

    sender: str
    # A host, with a port after a colon if need be. It may be empty for a provider that Apprise knows.
    server: str = ""
    # Empty if it is the sender.
    user: str = ""
    encryption: Literal["starttls", "ssl", "insecure"] = "starttls"


class MailAccountFacts(ReadModel):
    settings: MailSettings | None
    # The notices and reports that send through it.
    users: list[str]


class MailAccount:
    def __init__(self, home: Home, definitions: Definitions) -> None:
        self._home, self._definitions = home, definitions

    def facts(self) -> MailAccountFacts:
        users = []
        for each in self._definitions.current():
            content = self._definitions.content(each) if each.kind in ("notice", "action") else None
            if isinstance(content, NoticeContent) and _REFERENCE in content.address:
                users.append(f"the notice {each.name!r}")
            elif content and any(_REFERENCE in address for address in report_addresses(content)):
                users.append(f"the report of {cells_of_workflow(content) or each.name!r}")
        return MailAccountFacts(self._settings(), users)

    def save(self, settings: MailSettings, password: str) -> None:
        """Sends a test to the sender, and stores the account only if that worked."""
        from axiom_nb.actions.reports import texts

        address = _address(settings, password)
        [service] = texts.recipients(self._home, address).values()
        if not settings.server.strip() and service.smtp_host == service.host:
            advice = "Give the name of your mail server, such as smtp.example.com."
            raise InvalidAnswer("Correct the marked field.", {"server": advice})
        body = f"Axiom NB can send mail from {self._home.folder}."
        if failures := texts.send_text(self._home, service, "A test of your mail account", body).failures:
            raise Conflict(f"The test was not sent, so the account was not saved. {' '.join(failures)}")
        secrets.store(self._home, _SECRET, address)

    def remove(self) -> None:
        secrets.delete(self._home, _SECRET)

    def address_of(self, typed: str) -> str:
        """The Apprise address for a list of mail addresses. Other addresses are returned as they are."""
        if not typed.strip() or "://" in typed or secrets.REFERENCE.search(typed):
            return typed.strip()
        return self.address_of_mailboxes(typed)

    def address_of_mailboxes(self, typed: str) -> str:
        mailboxes = list(dict.fromkeys(re.findall(r"[^\s,;]+", typed)))
        if not mailboxes or not all(map(_MAILBOX.fullmatch, mailboxes)):
            raise InvalidInput("Give mail addresses such as ana@example.com, with commas between them.")
        if _SECRET not in secrets.names(self._home):
            raise InvalidInput("Mail needs an account to send from. Fill that in, and save it first.")
        return _BEFORE_RECIPIENTS + quote(",".join(mailboxes), safe="@,")

    def _settings(self) -> MailSettings | None:
        try:
            parts = urlsplit(secrets.reveal(self._home, _SECRET))
            given = {key: values[0] for key, values in parse_qs(parts.query).items()}
            server = given.get("smtp", "") + (f":{parts.port}" if parts.port else "")
            user = "" if given.get("user") == given["from"] else given.get("user", "")
            return MailSettings.from_row(
                {
                    "sender": given["from"],
                    "server": server,
                    "user": user,
                    "encryption": given.get("mode", "starttls"),
                }
            )
        except (LookupError, SecretUnreadable, ValueError):
            return None


def mailboxes_of(address: str) -> str | None:
    """The mail addresses as a form shows them, or None if the address does not use the account."""
    found = re.fullmatch(rf"{re.escape(_BEFORE_RECIPIENTS)}([^&]+)", address)
    return found and unquote(found[1]).replace(",", ", ")


def report_mailboxes(content: Content | None) -> str:
    """The mail addresses to which the account sends the report of that workflow or action."""
    return ", ".join(filter(None, map(mailboxes_of, report_addresses(content))))


def _address(settings: MailSettings, password: str) -> str:
    sender, server = settings.sender.strip(), _SERVER.fullmatch(settings.server.strip())
    faults = {}
    if not _MAILBOX.fullmatch(sender):
        faults["sender"] = "Give your own mail address, such as ana@example.com."
    if settings.server.strip() and not (server and 0 < int(server[2] or 1) < 2**16):
        faults["server"] = "Give a name such as smtp.example.com, or smtp.example.com:2525."
    if settings.user.strip() and not password:
        faults["password"] = "A user name needs a password."
    if faults:
        raise InvalidAnswer("Correct the marked fields.", faults)
    query = {"from": sender}
    if server:
        query |= {"smtp": server[1], "mode": settings.encryption}
    if password:
        query |= {"user": settings.user.strip() or sender, "pass": password}
    scheme = "mailto" if query.get("mode") == "insecure" else "mailtos"
    port = f":{server[2]}" if server and server[2] else ""
    return f"{scheme}://{sender.partition('@')[2]}{port}?{urlencode(query, quote_via=quote)}"
