"""Chooses a control for each field of a form."""

import json
from typing import Annotated, Literal

from axiom_nb.model.data.fields import Field
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.text import as_text

Control = Literal[
    "text", "textarea", "number", "boolean", "select", "choice", "json", "json-list",
    "date", "time", "datetime", "local-datetime", "list", "choices", "group",
]  # fmt: skip

_BY_TYPE: dict[str | None, Control] = {
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "object": "json",
    "array": "json-list",
}
_BY_FORMAT: dict[str | None, Control] = {
    "date": "date",
    "time": "time",
    "date-time": "datetime",
    "local-date-time": "local-datetime",
}
# A model may contain itself, so deeper parts are typed as JSON.
_DEPTH = 4


class FormField(ReadModel):
    """Every control holds text, which the engine converts as it does for the command line."""

    name: str
    label: str
    description: str | None
    control: Control
    required: bool
    initial: Annotated[str, doc("For a list or a group, JSON in which every value is text.")]
    options: Annotated[list[tuple[str, str]], doc("The value and the label of each.")]
    fields: Annotated[list["FormField"], doc("A group's fields, or the one field of a list's items.")]
    is_text: Annotated[bool, doc("Whether its value is quoted inside a list or a group.")] = True
    nullable: Annotated[bool, doc("Whether blank means null inside a list or a group.")] = False


def task_form(
    form: list[Field], outcomes: list[str], schema: JsonObject | None, earlier: JsonObject
) -> list[FormField]:
    """`schema` is that of the form's model. `earlier` is an answer that is to be corrected."""
    own = next(
        (field for field in form if field["name"] == "outcome"), Field(name="outcome", label="Outcome")
    )
    # The engine takes the chosen outcome as the field `outcome`, whether or not the form has one.
    fields = [form_field(field, schema) for field in form if not (outcomes and field is own)]
    if outcomes:
        choice = form_field({**own, "required": True, "options": [{"value": each} for each in outcomes]})
        choice.control = "choice"
        fields.append(choice)
    for field in fields:
        if field.name in earlier:
            field.initial = _initial(field, earlier[field.name])
    return fields


def form_field(field: Field, schema: JsonObject | None = None) -> FormField:
    control = _BY_TYPE.get(field.get("type")) or ("textarea" if field.get("widget") == "textarea" else "text")
    options = [
        (as_text(option["value"]), as_text(option.get("label") or option["value"]))
        for option in field.get("options") or ()
        if option.get("value") is not None
    ]
    made = FormField(
        name=field["name"],
        label=field.get("label") or field["name"],
        description=field.get("description"),
        control="select" if options else control,
        required=bool(field.get("required")),
        initial="",
        fields=[],
        options=options or ([("true", "Yes"), ("false", "No")] if control == "boolean" else []),
    )
    if schema and (part := schema.get("properties", {}).get(made.name)):
        made.label = _label(made.name, part)
        _refine(made, part, schema, 0)
    made.initial = _initial(made, field.get("defaultValue"))
    return made


def _refine(field: FormField, part: JsonObject, schema: JsonObject, depth: int) -> None:
    """Gives a date, a list or a nested model a control of its own."""
    kinds = _kinds(part, schema)
    if len(kinds) != 1 or field.options:
        return
    [kind] = kinds
    if kind.get("type") == "string":
        field.control = _BY_FORMAT.get(kind.get("format"), field.control)
    elif kind.get("type") == "array":
        field.control = "json-list"
        if depth < _DEPTH and kind.get("items") and "prefixItems" not in kind:
            field.fields = [item := _inner_field("", kind["items"], True, schema, depth + 1)]
            field.control = "choices" if item.control == "select" else "list"
    elif depth < _DEPTH and kind.get("properties"):
        field.control = "group"
        field.fields = [
            _inner_field(name, inner, name in kind.get("required", ()), schema, depth + 1)
            for name, inner in kind["properties"].items()
        ]
        field.nullable = _is_nullable(part)


def _inner_field(name: str, part: JsonObject, required: bool, schema: JsonObject, depth: int) -> FormField:
    kind = next(iter(_kinds(part, schema)), {})
    choices = kind.get("enum") or ([kind["const"]] if "const" in kind else [])
    field = form_field(
        {
            "name": name,
            "type": kind.get("type"),
            "label": _label(name, part) or kind.get("title"),
            "description": part.get("description"),
            "required": required and not _is_nullable(part),
            "options": [{"value": choice} for choice in choices],
        }
    )
    field.is_text, field.nullable = kind.get("type") in ("string", None), _is_nullable(part)
    _refine(field, part, schema, depth)
    field.initial = _initial(field, part.get("default"))
    return field


def _label(name: str, part: JsonObject) -> str:
    """Pydantic gives no title to a field that holds a model."""
    return str(part.get("title") or name.replace("_", " ").title())


def _kinds(part: JsonObject, schema: JsonObject) -> list[JsonObject]:
    """The schemas that a value may fit, apart from null."""
    alternatives = part.get("anyOf") or part.get("oneOf") or [part]
    resolved = (
        schema["$defs"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each for each in alternatives
    )
    return [kind for kind in resolved if kind.get("type") != "null"]


def _is_nullable(part: JsonObject) -> bool:
    return {"type": "null"} in part.get("anyOf", ())


def _initial(field: FormField, value: Json) -> str:
    return typed if isinstance(typed := _typed(field, value), str) else json.dumps(typed)


def _typed(field: FormField, value: Json) -> Json:
    """The value as the field's controls hold it."""
    if field.control == "group":
        if not isinstance(value, dict):
            return ""
        return {inner.name: _typed(inner, value[inner.name]) for inner in field.fields if inner.name in value}
    if field.fields:
        return [_typed(field.fields[0], item) for item in value] if isinstance(value, list) else ""
    return "" if value is None else as_text(value)
