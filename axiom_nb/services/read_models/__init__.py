"""Read models: typed results that the services and the views hand out.

A read model is written once, as a msgspec struct. The HTTP API's schema and the front end's TypeScript
types are both generated from it.
"""

from datetime import datetime
from functools import cache
from typing import Any, Generic, Self, TypeVar, get_args, get_type_hints

import msgspec

from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject

_T = TypeVar("_T")


class ReadModel(msgspec.Struct):
    """`msgspec.to_builtins` turns one into JSON, with its times as ISO 8601 text."""

    @classmethod
    def from_row(cls, row: JsonObject) -> Self:
        """Checks the row's types, and ignores its other columns. A time may be text or microseconds."""
        times = {name: as_datetime(row[name]) for name in _time_fields(cls) if row.get(name) is not None}
        return msgspec.convert(row | times, cls)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        """Lets a route of the HTTP API return a read model, and documents it there."""
        return handler.generate_schema(_pydantic_model(cls))


def doc(text: str) -> msgspec.Meta:
    """Describes a field in the HTTP API's schema and in TypeScript: `Annotated[str, doc("A ref.")]`."""
    return msgspec.Meta(description=text)


class Window(msgspec.Struct):
    """Which page to read. A cursor is a row's number, so new rows make no page skip or repeat one."""

    limit: int
    # The `next` of the previous page.
    cursor: int | None = None


class Page(msgspec.Struct, Generic[_T]):
    items: list[_T]
    # The cursor of the next page, if there is one.
    next: int | None


def as_datetime(stored: int | str | datetime) -> datetime:
    """The store's tables give microseconds, and its views give text."""
    if isinstance(stored, int):
        return to_datetime(stored)
    return datetime.fromisoformat(stored) if isinstance(stored, str) else stored


@cache
def _time_fields(model: type) -> list[str]:
    return [name for name, hint in get_type_hints(model).items() if datetime in (hint, *get_args(hint))]


@cache
def _pydantic_model(model: type) -> type:
    from pydantic import ConfigDict, Field, create_model

    fields: dict[str, Any] = {}
    for field in msgspec.structs.fields(model):
        notes = (each.description for each in get_args(field.type) if isinstance(each, msgspec.Meta))
        default = ... if field.required else field.default
        if field.default_factory is not msgspec.NODEFAULT:
            default = field.default_factory()
        fields[field.name] = field.type, Field(default, description=next(notes, None))
    config = ConfigDict(from_attributes=True)
    return create_model(model.__name__, __config__=config, __doc__=model.__doc__, **fields)
