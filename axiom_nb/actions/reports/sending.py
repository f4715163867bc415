"""Sends a report to one Apprise address."""

import base64
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email import NotifyEmail

from axiom_nb.actions.call import Call, Failed
from axiom_nb.model.values import JsonObject
from axiom_nb.secrets.storage import resolved
from axiom_nb.values import decode

_PICTURE = re.compile(r"data:(image/(png|jpeg|gif|svg)[+\w]*);base64,([A-Za-z0-9+/=\s]+)")
_EXAMPLE = "mailtos://user:password@example.com?to=team@example.com"
_lines: ContextVar[list[str] | None] = ContextVar("apprise_lines", default=None)


def services(address: str) -> Any:
    """Raises `ValueError` if Apprise cannot use it. Its message leaves out the address."""
    found = apprise.Apprise()
    if not found.add(address) or not len(found):
        raise ValueError(f"is not one that Apprise knows. One for mail looks like {_EXAMPLE}")
    return found


def send_report(call: Call) -> JsonObject:
    index, addresses = call.job["send_to"], call.content.get("report", {}).get("to", [])
    if index >= len(addresses):
        call.log.write("The action no longer has this address, so nothing was sent.\n")
        return {"sent_to": []}
    try:
        targets = services(resolved(call.home, {"to": addresses[index]})["to"])
    except (LookupError, ValueError) as error:
        fault = f"The report's address {index + 1} {error}." if isinstance(error, ValueError) else str(error)
        raise Failed("InvalidAddress", fault, final=True) from None
    report = decode(call.job["inputs"], call.home)
    failures, is_partly_sent = [], False
    for service in targets:
        with _logged() as lines:
            is_sent = _notify(service, report["title"], report["file"].name, report["file"].read_text())
        call.log.write("".join(f"{line}\n" for line in lines))
        causes = [line for line in lines if not line.startswith("Sent ")]
        is_partly_sent |= is_sent or causes != lines
        if not is_sent:
            failures.append(f"{service.service_name} failed: {'; '.join(causes) or 'it gave no reason'}")
    if failures:
        # Another attempt would send it again to those who have it.
        raise Failed("ReportNotSent", ". ".join(failures), final=is_partly_sent)
    return {"sent_to": [str(service.service_name) for service in targets]}


def _notify(service: Any, title: str, name: str, html: str) -> bool:
    """Mail gets the report as its body. Other services take only short messages, so they get the title."""
    files, body = [_attachment(name, "text/html", html.encode())], escape(title)

    def attach(picture: re.Match[str]) -> str:
        files.append(
            _attachment(f"picture-{len(files)}.{picture[2]}", picture[1], base64.b64decode(picture[3]))
        )
        return f"cid:{files[-1].name}"

    if isinstance(service, NotifyEmail):
        # Mail programs show a picture only if it is a part of the message.
        service.inline, body = True, _PICTURE.sub(attach, html)
    attachments = files if service.attachment_support else None
    return bool(apprise.Apprise(service).notify(body, title, body_format="html", attach=attachments))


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
        lines.append(record.getMessage())
    return False


def _attachment(name: str, kind: str, content: bytes) -> Any:
    return AttachMemory(content=content, name=name, mimetype=kind)  # type: ignore[no-untyped-call]
