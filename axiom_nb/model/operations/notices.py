"""Notices: whom a home tells when something needs a person, and the messages that it sends them."""

import re
from typing import Literal, get_args

from axiom_nb.model.rows import Row
from axiom_nb.model.times import SECOND_US

Occasion = Literal["failed", "blocked", "missed", "late", "task"]
MessageKind = Literal[Occasion, "summary", "recovered"]
# "partly-sent" is for a service that reached only some of its recipients, and cannot try the others alone.
MessageStatus = Literal["pending", "sent", "partly-sent", "withdrawn"]

OCCASIONS: tuple[Occasion, ...] = get_args(Occasion)
DEFAULT_OCCASIONS: tuple[Occasion, ...] = ("failed", "blocked", "missed", "late")
# The name of a home's one heartbeat.
HEARTBEAT = "heartbeat"
LINK_DAYS = 7
LINK_LIFETIME_US = LINK_DAYS * 86_400 * SECOND_US

_MAIL_ADDRESS = re.compile(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+")


class NoticeMessage(Row):
    n: int
    notice: str
    kind: MessageKind
    title: str
    # Without its link, which is added when it is sent.
    body: str
    created_at: int
    status: MessageStatus
    attempts: int
    # A key for each recipient who has it, so that another attempt goes only to the rest.
    reached: list[str]
    # The mail address of the one candidate whom it is for. None means the notice's own recipients.
    person: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    error: str | None = None
    sent_at: int | None = None


def is_mail_address(name: str) -> bool:
    return bool(_MAIL_ADDRESS.fullmatch(name))
