"""The base class of the journal's most common rows, and how rows and messages become JSON."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import msgspec
import orjson

from axiom_nb.model.values import Json


class Row(msgspec.Struct, omit_defaults=True, gc=False):
    """A field at its default is left out of the journal and is read back as NULL, so defaults are None."""


if TYPE_CHECKING:
    _T = TypeVar("_T")
    Unchecked: TypeAlias = Annotated[_T, None]
else:

    class Unchecked:
        """A field of the type `Unchecked[T]` is a `T` for mypy, and msgspec decodes it without a check."""

        def __class_getitem__(cls, _: object) -> object:
            return Any


# msgspec refuses subclasses of plain types, such as numpy's strings, so orjson encodes those.
as_journalled = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(orjson.dumps(value))).encode


def as_plain(value: object) -> Json:
    """A private copy, in which each struct has become a dict of all its fields."""
    return orjson.loads(orjson.dumps(value, default=msgspec.structs.asdict))
