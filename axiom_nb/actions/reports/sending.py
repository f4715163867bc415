"""Sends a report to one Apprise address."""

import base64
import re
from html import escape
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory

from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.reports.addresses import Service, deliver, is_mail, services
from axiom_nb.model.contents import report_addresses
from axiom_nb.model.values import JsonObject
from axiom_nb.values import decode

_PICTURE = re.compile(r"data:(image/(png|jpeg|gif|svg)[+\w]*);base64,([A-Za-z0-9+/=\s]+)")


def send_report(call: Call) -> JsonObject:
    index, addresses = call.job["send_to"], report_addresses(call.definition)
    if index >= len(addresses):
        call.log.write("The action no longer has this address, so nothing was sent.\n")
        return {"sent_to": []}
    try:
        targets = services(call.home, addresses[index])
    except (LookupError, ValueError) as error:
        fault = f"The report's address {index + 1} {error}." if isinstance(error, ValueError) else str(error)
        raise Failed("InvalidAddress", fault, final=True) from None
    report = decode(call.job["inputs"], call.home)
    title, name, html = report["title"], report["file"].name, report["file"].read_text()
    delivery = deliver(targets, lambda service: _notify(service, title, name, html))
    call.log.write("".join(f"{line}\n" for line in delivery.log))
    if delivery.failures:
        raise Failed("ReportNotSent", ". ".join(delivery.failures), final=delivery.reached_anybody)
    return {"sent_to": [str(service.service_name) for service in targets]}


def _notify(service: Service, title: str, name: str, html: str) -> bool:
    """Mail gets the report as its body. Other services take only short messages, so they get the title."""
    files, body = [_attachment(name, "text/html", html.encode())], escape(title)

    def attach(picture: re.Match[str]) -> str:
        files.append(
            _attachment(f"picture-{len(files)}.{picture[2]}", picture[1], base64.b64decode(picture[3]))
        )
        return f"cid:{files[-1].name}"

    if is_mail(service):
        # Mail programs show a picture only if it is a part of the message.
        service.inline, body = True, _PICTURE.sub(attach, html)
    attachments = files if service.attachment_support else None
    return bool(apprise.Apprise(service).notify(body, title, body_format="html", attach=attachments))


def _attachment(name: str, kind: str, content: bytes) -> Any:
    return AttachMemory(content=content, name=name, mimetype=kind)  # type: ignore[no-untyped-call]
