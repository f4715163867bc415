"""The form that starts a run by hand."""

from contextlib import suppress

import orjson

from axiom_nb.model.contents import Content, FunctionContent
from axiom_nb.model.data.fields import Field, checked_answers
from axiom_nb.model.errors import InvalidAnswer
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing.start_inputs import start_fields
from axiom_nb.widgets.text import as_text

_ANY = "Text, a number, or JSON."


def form_fields(workflow: Content) -> list[Field]:
    """A function's parameter with no type takes any value, unless its default is text."""
    return [
        field | {"type": "any", "description": field.get("description") or _ANY}
        if isinstance(workflow, FunctionContent)
        and not field.get("type")
        and not isinstance(field.get("defaultValue"), str)
        else field
        for field in start_fields(workflow)
    ]


def inputs_from(answers: dict[str, str], fields: list[Field]) -> JsonObject:
    """Converts the typed text. An input that is blank or still has its default is left to the workflow."""
    given: JsonObject = {}
    checked: list[Field] = []
    for field in fields:
        name, default = field["name"], field.get("defaultValue")
        text = answers.get(name, "")
        if default is not None and text in ("", as_text(default)):
            continue
        checked.append(field)
        if text:
            given[name] = text
        if field.get("type") == "any":
            with suppress(orjson.JSONDecodeError):
                given[name] = orjson.loads(text)
    try:
        return checked_answers(given, checked, only_these=True)
    except InvalidAnswer as error:
        raise InvalidAnswer("The run was not started.", error.fields) from None
