"""Keys for waits that have a `match` and no key of their own, so that an event need not try them all.

A match such as `event.payload.order == context.order` can hold only for events with that order. The key
only narrows the search: each wait that it finds is still tested in full.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import orjson

from axiom_nb.expressions import as_key, compile_expression
from axiom_nb.expressions.coercion import to_number
from axiom_nb.expressions.scope import Fault
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.limits import Limits
from axiom_nb.model.specs import WaitSpec
from axiom_nb.model.values import Json, JsonObject

# The key of an event that has to be tried on every wait, if only for the ledger to say why it fails.
EVERY_KEY = "*"

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\.\s*\w+|[\w$]+|&&|\|\||->|[=!<>+]=|\S""", re.DOTALL
)
_LOOSER_THAN_AND = {"||", "or", "?", ";", "=", "->"}


def wait_key(spec: WaitSpec, context: Mapping[str, Json], limits: Limits) -> list[str]:
    """The wait's signature, which says how to get an event's key, and the key that the event must have.

    The list is empty if the match gives no key.
    """
    terms = [
        (["payload", name], _plain_key(value))
        for name, value in sorted((spec.payload or {}).items())
        if isinstance(value, str | int | float)
    ]
    for text in spec.match or ():
        for of_event, other in _equalities(text, limits):
            try:
                value = compile_expression(other, limits)({"context": context})
            except AxiomError:
                continue
            if type(value) in (str, int, float):
                number = _number_key(value)
                kind = "text" if number is None else "digits" if isinstance(value, str) else "number"
                terms.append(([kind, of_event], value if number is None else number))
    return [orjson.dumps(part).decode() for part in zip(*terms, strict=True)]


def reads_context(spec: WaitSpec) -> bool:
    """Whether the wait's key may change while it is open."""
    return any("context" in text for text in spec.match or ())


def event_key(signature: str, view: JsonObject, limits: Limits) -> str | None:
    """None if no wait with that signature can match."""
    keys = [_term_key(kind, source, view, limits) for kind, source in orjson.loads(signature)]
    return None if None in keys else EVERY_KEY if ... in keys else orjson.dumps(keys).decode()


def _term_key(kind: str, source: str, view: JsonObject, limits: Limits) -> object:
    """Converts the value as `==` converts its two sides. `...` stands for any key."""
    if kind == "payload":
        value = view["payload"].get(source) if isinstance(view["payload"], dict) else None
        return _plain_key(value) if isinstance(value, str | int | float) else None
    try:
        value = compile_expression(source, limits)({"event": view})
    except AxiomError:
        return ...
    if type(value) not in (str, int, float):
        return None if value is None else ...
    if kind == "text":
        return value if isinstance(value, str) else ...
    number = _number_key(value)
    return ... if number is None and kind == "number" else number


def _plain_key(value: str | float) -> str | None:
    return as_key(int(value) if isinstance(value, bool) else value)


def _number_key(value: Json) -> str | None:
    try:
        return as_key(to_number(value))
    except Fault:
        return None


@lru_cache(maxsize=4096)
def _equalities(text: str, limits: Limits) -> list[tuple[str, str]]:
    """What must be equal for the match to hold: pairs of an expression over the event, and one without it."""
    operators = list(_outermost(text))
    if any(token[0] in _LOOSER_THAN_AND for token in operators):
        return []
    if ands := [token for token in operators if token[0] in ("&&", "and")]:
        starts, ends = [0, *(token.end() for token in ands)], [*(token.start() for token in ands), len(text)]
        return [pair for a, b in zip(starts, ends, strict=True) for pair in _equalities(text[a:b], limits)]
    if [token[0] for token in operators] == ["(", ")"]:
        return _equalities(text[operators[0].end() : operators[1].start()], limits)
    signs = [token for token in operators if token[0] in ("==", "eq", "!=", "ne")]
    if len(signs) != 1 or signs[0][0] in ("!=", "ne"):
        return []
    sides = text[: signs[0].start()].strip(), text[signs[0].end() :].strip()
    try:
        names = {side: compile_expression(side, limits).names for side in sides}
    except AxiomError:
        return []
    return [(a, b) for a, b in (sides, sides[::-1]) if names[a] == {"event"} and names[b] <= {"context"}]


def _outermost(text: str) -> Iterator[re.Match[str]]:
    """The tokens that are inside no brackets."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in (")", "]", "}")
        if depth == 0:
            yield token
        depth += token[0] in ("(", "[", "{")
