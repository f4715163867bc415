"""Sends a short text to each recipient of an Apprise address. Importing this module is slow."""

import copy
import re
from hashlib import sha256

import apprise

from axiom_nb.actions.reports.addresses import Delivery, Service, deliver, is_mail, services
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.secrets.storage import mask_of

_TITLE_CHARS = 150
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Chat services turn these into alerts for everybody, and mail programs decode `=?` in a subject.
_MENTION = re.compile(r"(?<!\w)@(?=(everyone|here|channel|all|room)\b)|(?<=<)@", re.IGNORECASE)
_ENCODED_WORD = re.compile(r"=(?=\?)")
_ZERO_WIDTH_SPACE = "\u200b"


def recipients(home: Home, address: str, person: str | None = None) -> dict[str, Service]:
    """Each recipient, by a key that holds no password. With `person`, mail to that address and no other."""
    try:
        targets = services(home, address)
    except ValueError as error:
        raise InvalidInput(f"The address {error}.") from None
    if person:
        mail = next(filter(is_mail, targets), None)
        return {person: _mail_to(mail, person)} if mail else {}
    found: dict[str, Service] = {}
    for service in targets:
        if is_mail(service) and service.targets:
            everybody = [*(to for _, to in service.targets), *sorted(service.cc | service.bcc)]
            found |= {to: _mail_to(service, to) for to in everybody}
        else:
            identity = f"{service.url_id()} {service.url(privacy=True)}"
            found[sha256(identity.encode()).hexdigest()[:12]] = service
    return found


def described(home: Home, address: str) -> str:
    """Who gets the messages, in words that give no secret away."""
    found = recipients(home, address)
    mailboxes = [key for key, service in found.items() if is_mail(service) and service.targets]
    others = [str(service.service_name) for key, service in found.items() if key not in mailboxes]
    return "; ".join([*([f"Mail to {', '.join(mailboxes)}"] if mailboxes else []), *dict.fromkeys(others)])


def send_text(home: Home, service: Service, title: str, body: str) -> Delivery:
    """Apprise escapes the text for a service that reads HTML or Markdown."""
    title = _ENCODED_WORD.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", " ".join(title.split())[:_TITLE_CHARS])
    title, body = (_CONTROL.sub("", text) for text in (title, body))
    if not is_mail(service):
        title, body = (_MENTION.sub(f"@{_ZERO_WIDTH_SPACE}", text) for text in (title, body))
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # The service would refuse it for ever.
        service.overflow_mode = apprise.OverflowMode.SPLIT
    delivery = deliver(
        [service], lambda each: bool(apprise.Apprise(each).notify(body, title, body_format="text"))
    )
    delivery.failures = [f"{mask_of(home).text(failure).rstrip('.')}." for failure in delivery.failures]
    return delivery


def _mail_to(service: Service, address: str) -> Service:
    single = copy.copy(service)
    single.targets, single.cc, single.bcc = [(False, address)], set(), set()
    return single
