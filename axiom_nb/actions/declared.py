"""Checks values against the inputs and outputs that an action declares."""

from collections.abc import Mapping, Sequence

from axiom_nb.actions.call import Failed
from axiom_nb.model.data.fields import Field, checked_answers
from axiom_nb.model.data.markers import is_null
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidAnswer, InvalidInput
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values import MARKER


def checked_inputs(action: str, inputs: JsonObject, fields: Sequence[Field], fill: bool = True) -> JsonObject:
    """With `fill`, an optional input that was not given is null."""
    names = matched_names(inputs, [field["name"] for field in fields])
    values, faults = _checked({names.get(name, name): value for name, value in inputs.items()}, fields)
    if faults:
        raise Failed("InvalidInput", f"The action {action!r} cannot take its input: {faults}.", final=True)
    return {field["name"]: None for field in fields if fill} | values


def checked_outputs(action: str, output: Json, fields: Sequence[Field]) -> Json:
    if not fields:
        return output
    values, faults = _checked(output if isinstance(output, dict) else {}, fields)
    if faults:
        raise Failed(
            "InvalidOutput", f"The action {action!r} did not give the outputs it declares: {faults}."
        )
    return values


def require_mapping(what: str, value: object) -> JsonObject:
    if not isinstance(value, Mapping | None):
        raise InvalidInput(f"{what} maps names to values; {value!r} does not.")
    plain: JsonObject = to_plain(value or {}, what, DEFAULT_LIMITS)
    return plain


def json_schema(fields: Sequence[Field]) -> JsonObject:
    return {
        "type": "object",
        "properties": {field["name"]: _property(field) for field in fields},
        "required": [field["name"] for field in fields if field.get("required")],
    }


def _property(field: Field) -> JsonObject:
    schema = {
        "type": None if field.get("type") == "any" else field.get("type"),
        "description": field.get("description"),
        "enum": [option["value"] for option in field.get("options") or ()],
    }
    return {key: value for key, value in schema.items() if value} | (
        {"items": {}} if schema["type"] == "array" else {}
    )


def _checked(values: JsonObject, fields: Sequence[Field]) -> tuple[JsonObject, str]:
    checked, faults = dict(values), []
    for field in fields:
        value = values.get(name := field["name"])
        try:
            if (
                value := field.get("defaultValue") if is_null(value) else _converted(value, field)
            ) is not None:
                checked[name] = value
            elif field.get("required"):
                faults.append(f"{name!r} is required")
            elif name in checked:
                checked[name] = None
        except InvalidAnswer as error:
            faults.append(f"{name!r} {error.fields[name][:200]}")
    return checked, "; ".join(faults)


def _converted(value: Json, field: Field) -> Json:
    """Converts a value as a form converts an answer. A table or a file passes as any type."""
    if isinstance(value, dict) and MARKER in value:
        return value
    name, kind = field["name"], field.get("type") or "any"
    form: Field = {
        "name": name,
        "type": "object" if kind == "array" else kind,
        "options": field.get("options"),
    }
    value = checked_answers({name: value}, [form], only_these=True)[name]
    if kind == "array" and isinstance(value, dict):
        raise InvalidAnswer("", {name: "must be a list"})
    return value
