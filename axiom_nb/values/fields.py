"""An object's parts, under the names and positions that its JSON form gives them."""

import dataclasses
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

from axiom_nb.model.data.plain import Walk, is_a
from axiom_nb.model.limits import DEFAULT_LIMITS


def fields_of(value: Any) -> dict[Any, Any] | None:
    """The fields of a mapping, a pydantic model or a dataclass."""
    if isinstance(value, Mapping):
        return dict(value)
    if is_a(value, "pydantic.main", "BaseModel") and not is_a(value, "pydantic.root_model", "RootModel"):
        declared = {**type(value).model_fields, **type(value).model_computed_fields}
        names = {
            getattr(f, "serialization_alias", None) or f.alias or name: name for name, f in declared.items()
        }
        dumped = value.model_dump(by_alias=True, warnings=False)
        return {key: getattr(value, names[key]) if key in names else item for key, item in dumped.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def part_named(value: Any, key: str | int) -> Any:
    if is_a(value, "pydantic.root_model", "RootModel"):
        value = value.root
    if isinstance(value, Set):
        with suppress(TypeError):
            value = sorted(value)
    if isinstance(key, int):
        return value[key] if hasattr(value, "__getitem__") else list(value)[key]
    fields = fields_of(value) or {}
    names = Walk("The value", DEFAULT_LIMITS, "context_bytes").plain(dict.fromkeys(fields))
    return dict(zip(names, fields.values(), strict=True))[key]
