"""Apprise addresses, to which both reports and notices are sent. Importing this module is slow."""

import logging
import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import apprise

from axiom_nb.model.home import Home
from axiom_nb.model.operations.notices import is_mail_address
from axiom_nb.secrets.library_logs import diverted
from axiom_nb.secrets.storage import NAME, REFERENCE, resolved, reveal

# One of Apprise's plugins, set up for one address. Apprise gives them no type.
Service = Any

_EXAMPLE = "mailtos://user:password@example.com?to=team@example.com"
# An error of the HTTP library quotes the path, which for a webhook is its secret.
_REQUEST_PATH = re.compile(r" with url: \S+")
_SECRET_PASSWORD = re.compile(rf"(?<=:){REFERENCE.pattern}(?=@)")


@dataclass
class Delivery:
    """How sending one message went."""

    log: list[str] = field(default_factory=list)
    # One sentence for each service that failed.
    failures: list[str] = field(default_factory=list)
    # If anybody got it, another attempt would send it to them twice.
    reached_anybody: bool = False


def services(home: Home, address: str) -> list[Service]:
    """Raises `NotFound` for a secret that is not stored, and `ValueError` if Apprise cannot use the address.

    The message of the latter is a predicate, and leaves out the address, which may hold a password.
    """
    found, address = apprise.Apprise(), _filled_in(home, address)
    with _logged():
        if not found.add(address) or not len(found):
            raise ValueError(_why_unusable(address.strip()))
    return list(found)


def is_mail(service: Service) -> bool:
    from apprise.plugins.email import NotifyEmail

    return isinstance(service, NotifyEmail)


def deliver(targets: list[Service], send: Callable[[Service], bool]) -> Delivery:
    """`send` hands the message to one service, and says whether all of its recipients got it."""
    delivery = Delivery()
    for service in targets:
        _trust_system_authorities(service)
        with _logged() as records:
            is_sent = send(service)
        lines = [_REQUEST_PATH.sub("", record.getMessage()) for record in records if _is_telling(record)]
        causes = [line for line in lines if not line.startswith("Sent ")]
        delivery.log += lines
        delivery.reached_anybody |= is_sent or causes != lines
        if not is_sent:
            cause = "; ".join(dict.fromkeys(causes)) or "it gave no reason"
            delivery.failures.append(f"{service.service_name} failed: {cause}")
    return delivery


def _filled_in(home: Home, address: str) -> str:
    """A secret in the password's place may hold any character. One that is already encoded stays as it is."""
    address = _SECRET_PASSWORD.sub(lambda found: quote(reveal(home, found[1]), safe="%"), address)
    return resolved(home, {"address": address})["address"]


def _why_unusable(address: str) -> str:
    """It quotes no more than a scheme."""
    for each in re.findall(r"\S+://\S*", address):
        if apprise.Apprise().add(each):
            continue
        scheme = each.partition("://")[0].lower()
        if scheme in ("http", "https"):
            own = scheme.replace("http", "json")
            return f"is a web address of no service that Apprise knows. To post JSON there, begin it with {own}://"
        if scheme.startswith("mailto"):
            return f"lacks something that mail needs, such as a sender. A whole one looks like {_EXAMPLE}"
        if scheme in apprise.plugins.N_MGR:
            return f"is not in the form that {scheme}:// takes, which https://github.com/caronc/apprise lists"
    if is_mail_address(address):
        return f"must also name the server that sends the mail, as in {_EXAMPLE}"
    if NAME.fullmatch(address):
        return "is not a URL. If it is the name of a secret, write it as ${secret:NAME}"
    return f"is not one that Apprise knows. One for mail looks like {_EXAMPLE}"


def _trust_system_authorities(service: Service) -> None:
    """Apprise hands this setting to `requests`, which alone would ignore a company's private authority."""
    is_chosen = "REQUESTS_CA_BUNDLE" in os.environ or "CURL_CA_BUNDLE" in os.environ
    if service.verify_certificate is True and not is_chosen and not is_mail(service):
        service.verify_certificate = ssl.get_default_verify_paths().cafile or True


@contextmanager
def _logged() -> Iterator[list[logging.LogRecord]]:
    """Apprise raises nothing. It logs who got a message, and logs a failure's cause only as a debug line."""
    (logger := logging.getLogger("apprise")).setLevel(logging.DEBUG)
    with diverted("apprise", "urllib3.connectionpool") as records:
        logger.addFilter(_is_wanted_by_others)
        yield records


def _is_wanted_by_others(record: logging.LogRecord) -> bool:
    """Other users of Apprise in this process log as much as they did before its level was lowered."""
    return logging.getLogger().isEnabledFor(record.levelno)


def _is_telling(record: logging.LogRecord) -> bool:
    is_cause = re.match(r"[\w ]*(Exception|[Ee]rror|refused)", record.getMessage())
    return record.name == "apprise" and (record.levelno > logging.DEBUG or bool(is_cause))
