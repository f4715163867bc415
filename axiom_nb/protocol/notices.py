"""The messages about notices, the heartbeat, and problems."""

from msgspec import Struct

from axiom_nb.model.operations.notices import MessageStatus, NoticeMessage
from axiom_nb.model.operations.problems import ProblemKind
from axiom_nb.protocol.messages import Command, ToWorker, WorkerCommand

# The address of the host's sender of notices. It gets its messages from the engine as a worker does.
NOTICE_SENDER = "notice-sender"


class SendMessages(ToWorker):
    """From the engine to the sender: the pending messages of one notice, oldest first."""

    notice: str
    address: str
    messages: list[NoticeMessage]


class SendHeartbeat(ToWorker):
    """From the engine to the sender."""

    url: str


class MessageAttempted(WorkerCommand):
    notice: str
    n: int
    # "pending" means that it is to be tried again.
    status: MessageStatus
    reached: list[str]
    error: str | None = None


class MessagesAttempted(WorkerCommand):
    """The sender has finished with a `SendMessages`."""

    notice: str


class HeartbeatAttempted(WorkerCommand):
    error: str | None


class CheckHealth(Command[None]):
    """Commits one row, to prove that the engine can."""


class Dismissal(Struct):
    """Hides one firing, or one state of a file, for as long as its version stays the same."""

    kind: ProblemKind
    name: str
    instant: int
    version: int


class Dismiss(Command[None]):
    # The number of each failed run, and when it ended.
    runs: list[tuple[int, int]]
    others: list[Dismissal]


class DismissLateness(Command[None]):
    """The schedule is no longer late for the instants up to and including this one."""

    schedule: str
    due_at: int


class DropUnsentMessages(Command[None]):
    notice: str
