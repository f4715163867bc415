"""What a process talks to: the engine inside it, or the one in another process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from axiom_nb.model.errors import HomeLost
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject

# Takes the messages for one worker. It must not block.
Mailbox = Callable[[list[Json]], None]
# Told that an endpoint is of no more use. With an error, neither is the home.
Lost = Callable[["Endpoint", HomeLost | None], None]


@dataclass(slots=True, eq=False)
class Request:
    name: str
    args: JsonObject
    # Called with the reply or an `AxiomError`. It must not block.
    respond: Callable[[Json], None]
    # With a receipt, a request that is sent again after a takeover applies once.
    receipt: str | None = None
    resent: bool = False
    abandoned: StopFlag = field(default_factory=StopFlag)


class Endpoint(Protocol):
    def send(self, request: Request, mailbox: Mailbox) -> None:
        """`mailbox` is the sender's, for the worker that a `join` request names."""

    def abandon(self, request: Request) -> None:
        """Its reply is no longer wanted. A command may still apply."""

    def check(self) -> None:
        """Raises if the engine has stopped answering."""

    def close(self) -> None: ...
