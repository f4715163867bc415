"""What a process sends its messages to: the host inside it, or the host in another process."""

from collections.abc import Callable
from typing import Any, Protocol

from msgspec import field

from axiom_nb.model.errors import HomeLost
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.protocol.messages import Envelope, ToWorker

# Takes a reply as plain JSON, or an `AxiomError`. It must not block.
Respond = Callable[[Json], None]
# Queues a message for the engine.
Submit = Callable[[Envelope, Respond], None]
# Takes the messages for one worker. It must not block.
Mailbox = Callable[[list[ToWorker]], None]
# Is called when an endpoint can no longer be used. With an error, the home cannot be used either.
Lost = Callable[["Endpoint", HomeLost | None], None]


class Request(Envelope, kw_only=True):
    """A message whose sender is waiting for the reply."""

    respond: Respond
    abandoned: StopFlag = field(default_factory=StopFlag)


# For each class of `HostRequest`, the function that is called with the message and its request.
Handlers = dict[type, Callable[[Any, Request], None]]


class Endpoint(Protocol):
    def send(self, request: Request, mailbox: Mailbox) -> None:
        """`mailbox` is the sender's. A `Join` makes it the mailbox of that worker."""

    def abandon(self, request: Request) -> None:
        """The reply is no longer wanted. A command may still be applied."""

    def check(self) -> None:
        """Raises if the host has stopped answering."""

    def is_lost(self) -> bool:
        """Whether the host has found its files deleted, moved or replaced."""

    def close(self) -> None: ...
