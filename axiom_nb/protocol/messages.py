"""The base classes of all that a process can send to a home. Each is a struct, typed with its reply."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args

import msgspec
import orjson

from axiom_nb.model.errors import InvalidInput, UnstorableValue
from axiom_nb.model.rows import as_plain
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
        reply: R = msgspec.convert(plain, self._reply_type)
        return reply

    def checked_copy(self) -> Self:
        """A copy that shares nothing with the caller's values, and holds only what can be stored."""
        try:
            return _convert(as_plain(self), type(self))
        except orjson.JSONEncodeError as error:
            raise UnstorableValue(f"An argument cannot be stored: {error}.") from None


class Command(Message[R]):
    """Changes the home. It is applied once, even across a change of host, and is on disk before the reply."""


class Query(Message[R]):
    """Reads the engine's memory, in order with the commands around it. It is safe to repeat."""


class WorkerCommand(Message[None]):
    """Tells the engine about a worker. It is safe to repeat, and its sender repeats it if it is refused."""


class HostRequest(Message[R]):
    """Is answered by the host without going through the engine's queue. It is safe to repeat."""


def decode(plain: JsonObject) -> Message[Any]:
    """The message that another process sent."""
    if (kind := _BY_NAME.get(plain["type"])) is None:
        raise InvalidInput(f"The host knows no message {plain['type']!r}. Restart it on this version.")
    return _convert(plain, kind)


_M = TypeVar("_M", bound=Message[Any])


def _convert(plain: JsonObject, kind: type[_M]) -> _M:
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"An argument of {kind.__name__} has the wrong type: {error}.") from None
