"""Apprise addresses, to which both reports and notices are sent. Importing this module is slow."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import apprise

from axiom_nb.model.home import Home
from axiom_nb.secrets.storage import resolved

# One of Apprise's plugins, set up for one address. Apprise gives them no type.
Service = Any

_EXAMPLE = "mailtos://user:password@example.com?to=team@example.com"
# An error of the HTTP library quotes the path, which for a webhook is its secret.
_REQUEST_PATH = re.compile(r" with url: \S+")
_lines: ContextVar[list[str] | None] = ContextVar("apprise_lines", default=None)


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
    found = apprise.Apprise()
    if not found.add(resolved(home, {"address": address})["address"]) or not len(found):
        raise ValueError(f"is not one that Apprise knows. One for mail looks like {_EXAMPLE}")
    return list(found)


def is_mail(service: Service) -> bool:
    from apprise.plugins.email import NotifyEmail

    return isinstance(service, NotifyEmail)


def deliver(targets: list[Service], send: Callable[[Service], bool]) -> Delivery:
    """`send` hands the message to one service, and says whether all of its recipients got it."""
    delivery = Delivery()
    for service in targets:
        with _logged() as lines:
            is_sent = send(service)
        causes = [line for line in lines if not line.startswith("Sent ")]
        delivery.log += lines
        delivery.reached_anybody |= is_sent or causes != lines
        if not is_sent:
            cause = "; ".join(dict.fromkeys(causes)) or "it gave no reason"
            delivery.failures.append(f"{service.service_name} failed: {cause}")
    return delivery


@contextmanager
def _logged() -> Iterator[list[str]]:
    """Apprise raises nothing. It logs who got a message, and logs a failure's cause only as a debug line."""
    (logger := logging.getLogger("apprise")).addFilter(_divert)
    logger.setLevel(logging.DEBUG)
    token = _lines.set(lines := list[str]())
    try:
        yield lines
    finally:
        _lines.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    """Other users of Apprise in this process log as much as they did."""
    if (lines := _lines.get()) is None:
        return logging.getLogger().isEnabledFor(record.levelno)
    if record.levelno > logging.DEBUG or re.match(r"[\w ]*(Exception|[Ee]rror|refused)", record.getMessage()):
        lines.append(_REQUEST_PATH.sub("", record.getMessage()))
    return False
