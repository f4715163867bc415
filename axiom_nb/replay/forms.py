"""Forms written in Python, as the fields that the inbox draws and the engine checks."""

from collections.abc import Mapping
from typing import Any

from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import JsonObject

_PLAIN: dict[object, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}
_FIELD_TYPES = {"array": "object", **{name: name for name in (*_PLAIN.values(), "object")}}


class Form:
    """A pydantic model, answered by an instance; or a dict of names to types, answered by a dict."""

    def __init__(self, form: object) -> None:
        self._model: Any = None
        self._types: Mapping[str, Any] = {}
        if isinstance(form, type) and hasattr(form, "model_json_schema"):
            self._model = form
        elif isinstance(form, Mapping) and all(isinstance(name, str) for name in form):
            self._types = form
            if not all(isinstance(kind, type) and kind in _PLAIN for kind in form.values()):
                self._model = _model_of(form)
        elif form is not None:
            raise InvalidInput(f"A form is a pydantic model or a dict such as {{'ok': bool}}, not {form!r}.")

    def can_hold(self, name: str) -> bool:
        """A dict can take any key beside the form's own. An instance cannot."""
        return self._model is None or bool(self._types) or name in self._model.model_fields

    def spec(self) -> JsonObject:
        if self._model is None:
            return {
                "form": [
                    {"name": n, "type": _PLAIN[kind], "required": True} for n, kind in self._types.items()
                ]
            }
        from axiom_nb.model.people.form_models import schema_of

        schema = schema_of(self._model)
        fields = [_field(name, part, schema) for name, part in schema.get("properties", {}).items()]
        return {"form": fields, "schema": schema}

    def accepts(self, answers: JsonObject) -> bool:
        try:
            self.read(answers)
        except ValueError:
            return False
        return True

    def read(self, answers: JsonObject) -> Any:
        """Raises `ValueError` if one of the model's own validators refuses what the schema allowed."""
        if self._model is None:
            return answers
        fields = self._model.model_json_schema().get("required", ())
        given = {name: value for name, value in answers.items() if value is not None}
        answer = self._model.model_validate(dict.fromkeys(fields) | given)
        if not self._types:
            return answer
        return answers | {name: getattr(answer, f"field_{index}") for index, name in enumerate(self._types)}


def _model_of(types: Mapping[str, Any]) -> Any:
    import pydantic

    # Aliases, since a form's names may be any text.
    fields: Any = {
        f"field_{i}": (kind, pydantic.Field(alias=name, title=name))
        for i, (name, kind) in enumerate(types.items())
    }
    try:
        model = pydantic.create_model("Form", **fields)
        model.model_json_schema()
    except (pydantic.PydanticUserError, TypeError, SyntaxError):
        raise InvalidInput(
            f"A form maps each name to a type such as str, bool or float; {types!r} does not."
        ) from None
    return model


def _field(name: str, part: JsonObject, schema: JsonObject) -> Field:
    options = [_resolved(option, schema) for option in part.get("anyOf") or part.get("oneOf") or [part]]
    kinds = [option for option in options if option.get("type") != "null"]
    kind = kinds[0] if kinds else {}
    field: Field = {
        "name": name,
        "type": _FIELD_TYPES.get(kind.get("type", "")) or "any",
        "required": name in schema.get("required", ()) and len(kinds) == len(options),
        "label": part.get("title") or name,
        "description": part.get("description"),
        "defaultValue": part.get("default"),
    }
    if choices := kind.get("enum"):
        field["options"] = [{"label": str(choice), "value": choice} for choice in choices]
    return field


def _resolved(part: JsonObject, schema: JsonObject) -> JsonObject:
    found: JsonObject = schema["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
    return found
