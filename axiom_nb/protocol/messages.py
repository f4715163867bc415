"""The base classes of all messages. One that is sent to a home is typed with its reply."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args

import msgspec
import orjson

from axiom_nb.model.errors import InvalidInput, UnstorableValue
from axiom_nb.model.values import Json, JsonObject

R = TypeVar("R")

_BY_NAME: dict[str, "type[Message[Any]]"] = {}

# One entry of a dispatch table: a class of message, and the function that handles it.
Route = tuple["type[Message[Any]]", Callable[..., object]]


class Message(msgspec.Struct, Generic[R], tag=True):
    """`R` is the type of the reply. Between processes, a message is known by the name of its class."""

    _reply_type: ClassVar[Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        assert _BY_NAME.setdefault(cls.__name__, cls) is cls, f"Two messages are named {cls.__name__}."
        if bases := vars(cls).get("__orig_bases__"):
            [cls._reply_type] = get_args(bases[0])

    @classmethod
    def handled_by(cls, handler: Callable[[Self], R]) -> Route:
        """The entry for a dispatch table. mypy checks the handler against the message and its reply."""
        return cls, handler

    def read_reply(self, plain: Json) -> R:
        """A host in this process gives some replies as they are."""
        is_typed = isinstance(plain, msgspec.Struct)
        reply: R = plain if is_typed else msgspec.convert(plain, self._reply_type)
        return reply

    def checked_copy(self) -> Self:
        """A copy that shares nothing with the caller's values, and holds only what can be stored."""
        try:
            return msgspec.json.decode(orjson.dumps(self, default=msgspec.structs.asdict), type=type(self))
        except orjson.JSONEncodeError as error:
            raise UnstorableValue(f"An argument cannot be stored: {error}.") from None
        except msgspec.ValidationError as error:
            raise _wrong_type(type(self), error) from None


class Command(Message[R]):
    """Changes the home. It is applied once, even across a change of host, and is on disk before the reply."""


class Query(Message[R]):
    """Reads the engine's memory, in order with the commands around it. It is safe to repeat."""


class WorkerCommand(Message[None]):
    """Tells the engine about a worker. It is safe to repeat, and its sender repeats it if it is refused."""


class HostRequest(Message[R]):
    """Is answered by the host without going through the engine's queue. It is safe to repeat."""


class ToWorker(msgspec.Struct, tag=True):
    """A message from the engine to a worker. It has no reply."""


class Envelope(msgspec.Struct, eq=False):
    """A message on its way to the engine."""

    message: Message[Any]
    # The id of a command that may be sent again after a change of host. The engine applies it only once.
    receipt: str | None = None
    resent: bool = False


def decode(plain: JsonObject) -> Message[Any]:
    """The message that another process sent."""
    if (kind := _BY_NAME.get(plain["type"])) is None:
        raise InvalidInput(f"The host knows no message {plain['type']!r}. Restart it on this version.")
    try:
        message: Message[Any] = msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise _wrong_type(kind, error) from None
    return message


def _wrong_type(kind: type, error: msgspec.ValidationError) -> InvalidInput:
    return InvalidInput(f"An argument of {kind.__name__} has the wrong type: {error}.")
