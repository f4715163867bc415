"""How a stored definition is read into its class."""

from typing import Any, Self, TypeVar

from msgspec import Struct

from axiom_nb.model.values import Json, JsonObject

_C = TypeVar("_C", bound="Content")


class Content(Struct, frozen=True, kw_only=True):
    stored: JsonObject

    @classmethod
    def read(cls, stored: JsonObject) -> Self:
        """Each field takes the stored key of the same name, and keeps its default if that is null."""
        fields = {name: stored[name] for name in cls.__struct_fields__ if stored.get(name) is not None}
        return cls(**fields | cls._derived_fields(stored) | {"stored": stored})

    @classmethod
    def _derived_fields(cls, stored: JsonObject) -> dict[str, Any]:
        return {}

    def changed(self, **keys: Json) -> Self:
        """A copy with other values for those stored keys."""
        return self.read(self.stored | keys)

    def as_a(self, expected: type[_C]) -> _C:
        """For a caller that knows which kind of definition it has asked for."""
        assert isinstance(self, expected)
        return self
