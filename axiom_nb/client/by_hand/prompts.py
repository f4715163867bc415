"""Asks at the keyboard what a run would ask in the inbox, for a notebook that is run by hand."""

import json
from collections.abc import Mapping

from axiom_nb.model.data.fields import Field, checked_answers
from axiom_nb.model.errors import InvalidAnswer
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.values import Json, JsonObject

_HINTS = {"boolean": "yes or no", "integer": "a whole number", "number": "a number", "object": "JSON"}
_SHORT = {"y": "yes", "n": "no"}


def prompt_for_answer(spec: TaskSpec, shown: Mapping[str, object]) -> JsonObject:
    from IPython.display import display

    print("\n".join(filter(None, [spec.title, spec.description, spec.body])))
    for name, value in shown.items():
        print(f"{name}:")
        display(value)  # type: ignore[no-untyped-call]
    if spec.quorum:
        return {"approved": _prompt(Field(name="Approve", type="boolean", required=True)), "votes": []}
    fields = spec.form
    if outcomes := spec.outcomes:
        choice = Field(name="outcome", required=True, options=[{"value": each} for each in outcomes])
        fields = [*(field for field in fields if field["name"] != "outcome"), choice]
    if not fields:
        input("Press Enter to go on.")
    answers = {field["name"]: _prompt(field) for field in fields}
    if spec.mapping:
        from axiom_nb.expressions.mappings import mapped

        return mapped(spec.mapping, answers, DEFAULT_LIMITS)
    return answers


def prompt_for_payload(event_type: str) -> Json:
    while True:
        try:
            return json.loads(input(f"A run would wait for {event_type!r}. Its payload, as JSON: ") or "{}")
        except ValueError as error:
            print(f"That is not JSON: {error}.")


def _prompt(field: Field) -> Json:
    name, kind = field["name"], field.get("type") or "string"
    hint = ", ".join(str(option["value"]) for option in field.get("options") or ()) or _HINTS.get(kind)
    while True:
        text = input(f"{field.get('label') or name}{f' ({hint})' if hint else ''}: ")
        text = _SHORT.get(text.strip().lower(), text) if kind == "boolean" else text
        try:
            return checked_answers({name: text}, [field], only_these=True).get(name)
        except InvalidAnswer as error:
            print(f"It {error.fields[name]}.")
