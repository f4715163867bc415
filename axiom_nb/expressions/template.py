"""Text with `${…}` parts, as in a task's body."""

import re
from collections.abc import Mapping
from contextlib import suppress

from axiom_nb.expressions.coercion import shortened, to_text
from axiom_nb.expressions.expression import FAILURES, parse
from axiom_nb.expressions.scope import Code, Scope
from axiom_nb.model.errors import ExpressionError
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.values import Json

_OPENING = re.compile(r"\\?\$\{")
# A quote that is never closed runs to the end, which keeps the search linear.
_BRACE_OR_QUOTED = re.compile(r"""[{}]|'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?""", re.DOTALL)


class Template:
    """Call it with the variables. A part that is null, fails or is among `errors` is empty."""

    def __init__(self, text: str, limits: Limits) -> None:
        self.text = text
        self.errors: list[str] = []
        self._limits = limits
        self._parts: list[str | Code] = []
        position = 0
        while opening := _OPENING.search(text, position):
            self._parts.append(text[position : opening.start()])
            position = opening.end()
            if opening[0] != "${":
                self._parts.append("${")
            elif (closing := _closing_brace(text, position)) is None:
                position = opening.start()
                self.errors.append(f"{shortened(text[position:], 40)!r} is never closed with }}.")
                break
            else:
                self._add_expression(text[position:closing])
                position = closing + 1
        self._parts.append(text[position:])

    def _add_expression(self, text: str) -> None:
        try:
            self._parts.append(parse(text, self._limits).code)
        except ExpressionError as error:
            self.errors.append(str(error))

    def __call__(self, variables: Mapping[str, Json]) -> str:
        # One scope, so that many parts together may do no more than one expression.
        scope = Scope(variables, self._limits)
        return "".join(part if isinstance(part, str) else _rendered(part, scope) for part in self._parts)


def compile_template(text: str, limits: Limits = DEFAULT_LIMITS) -> Template:
    return Template(text, limits)


def _rendered(code: Code, scope: Scope) -> str:
    scope.arguments = {}
    with suppress(*FAILURES):
        return to_text(scope, code(scope))
    return ""


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for token in _BRACE_OR_QUOTED.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.start()
    return None
