"""Turns a form's pydantic model into a JSON Schema, and the model's errors into faults by field."""

from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from axiom_nb.model.people.schemas import by_field
from axiom_nb.model.values import JsonObject


class _FormSchema(GenerateJsonSchema):
    """Answers are checked against a field's format, so the format must not be stricter than the model."""

    def datetime_schema(self, schema: Any) -> JsonObject:
        is_local = schema.get("tz_constraint") == "naive"
        return super().datetime_schema(schema) | ({"format": "local-date-time"} if is_local else {})

    def function_before_schema(self, schema: Any) -> JsonObject:
        return _without_format(super().function_before_schema(schema))

    def function_wrap_schema(self, schema: Any) -> JsonObject:
        return _without_format(super().function_wrap_schema(schema))


def _without_format(schema: JsonObject) -> JsonObject:
    """For a field whose own validator sees the text first, and may understand "tomorrow"."""
    kept = {key: value for key, value in schema.items() if key != "format"}
    return kept | ({"anyOf": [_without_format(each) for each in kept["anyOf"]]} if "anyOf" in kept else {})


def schema_of(model: type[BaseModel]) -> JsonObject:
    return model.model_json_schema(schema_generator=_FormSchema)


def faults_of(error: ValueError) -> dict[str, str]:
    """A fault of the answer as a whole is under the name ""."""
    if not isinstance(error, ValidationError):
        return {"": str(error)}
    causes = ((each["loc"], str(each.get("ctx", {}).get("error", each["msg"]))) for each in error.errors())
    return by_field((path or [""], cause or "is not accepted") for path, cause in causes)
