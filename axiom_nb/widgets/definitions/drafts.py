"""The text of a graph as the editor holds it: checking it, and publishing it."""

from collections.abc import Callable
from dataclasses import asdict

import orjson

from axiom_nb import graph
from axiom_nb.client.origins import on_behalf_of
from axiom_nb.model.errors import DefinitionConflict, InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject

# Its own origin, so that neither it nor the notebook that shows it overwrites the other's work unasked.
DASHBOARD = "the dashboard"
_PROBLEMS = 1000


def read_json(what: str, text: str, limits: Limits) -> Json:
    if len(text) > limits.context_bytes:
        raise limits.exceeded("context_bytes", f"{what} is {len(text):,} characters")
    try:
        return orjson.loads(text.removeprefix("\ufeff"))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"{what} is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None


def read_inputs(text: str, limits: Limits) -> JsonObject:
    if not isinstance(inputs := read_json("The input", text.strip() or "{}", limits), dict):
        raise InvalidInput('The input is a JSON object of names and values, such as {"limit": 10}.')
    return inputs


def problems_of(text: str, limits: Limits) -> list[JsonObject]:
    """The first of them, errors first. Text that cannot be validated at all is a problem too."""
    try:
        problems = graph.validate(read_json("The workflow", text, limits), limits)
    except InvalidInput as error:
        problems = [graph.Problem("INVALID_WORKFLOW", "error", str(error))]
    return [asdict(problem) for problem in problems[:_PROBLEMS]]


def defined_from(origin: str, define: Callable[[], JsonObject]) -> JsonObject:
    """What `define` gives, or `{confirm}`: a question to which the answer is to send `replace`."""
    token = on_behalf_of.set(origin)
    try:
        return define()
    except DefinitionConflict as conflict:
        return {"confirm": f"It was defined in {' and '.join(sorted(conflict.places))}, with other content."}
    finally:
        on_behalf_of.reset(token)
