"""The rows that every run writes, which are built and encoded in C."""

import msgspec
import orjson

from axiom_nb.model.values import Json


class Row(msgspec.Struct, omit_defaults=True, gc=False):
    """A field at its default is left out of the journal and folds to NULL, so None is the only default."""


# msgspec refuses subclasses of plain types, such as numpy's text, which callers may pass.
as_journalled = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(orjson.dumps(value))).encode


def as_plain(value: object) -> Json:
    """A private copy, in which each row has become a dict of all its fields."""
    return orjson.loads(orjson.dumps(value, default=msgspec.structs.asdict))
