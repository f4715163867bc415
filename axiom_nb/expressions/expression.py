"""An expression, from its text to its value."""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, cast

from axiom_nb.expressions.coercion import shortened, to_json
from axiom_nb.expressions.compiler import BadToken, Compiler, Node
from axiom_nb.expressions.scope import Fault, Scope
from axiom_nb.model.errors import ExpressionError, LimitExceeded
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from lark import Lark

_CAUSES = {
    ZeroDivisionError: "it divides by zero",
    OverflowError: "a number is out of range",
    RecursionError: "its calls or values are nested too deeply",
    MemoryError: "it needs too much memory",
}
# Besides `Fault`, these cover Math's domain errors and variables that are not JSON.
FAILURES = (Fault, ValueError, TypeError, *_CAUSES)


class ExpressionTooLarge(ExpressionError, LimitExceeded):
    """An expression that is too long or nested too deeply."""


class Expression:
    """Call it with the variables. `names` are those that it reads and does not define itself."""

    def __init__(self, text: str, limits: Limits) -> None:
        self.text = text
        self._limits = limits
        self._blank = not text.strip()
        node = Node(lambda scope: None) if self._blank else parse(text, limits)
        self._code, self._carrying = node.code, node.carried
        self.names = node.free

    def __call__(self, variables: Mapping[str, Json], carry: bool = False) -> Json:
        """With `carry`, the stored values that it only picks or gathers keep their exact types."""
        scope = Scope(variables, self._limits)
        try:
            value = self._carrying(scope) if carry else self._code(scope)
            if value is True or value is False or value is None or (type(value) is str and value.isascii()):
                return value
            return to_json(scope, value)
        except FAILURES as error:
            cause = _CAUSES.get(type(error), str(error))
            message = f"{_named(self.text)} cannot be evaluated: {cause}"
            raise ExpressionError(message if message.endswith((".", "?")) else f"{message}.") from None

    def holds(self, variables: Mapping[str, Json]) -> bool:
        """Its truth as a condition: blank is true, and of all values only boolean true is."""
        return self._blank or self(variables) is True

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"


def compile_expression(text: str, limits: Limits = DEFAULT_LIMITS) -> Expression:
    if not isinstance(text, str):
        raise ExpressionError(f"An expression is text, not {shortened(repr(text), 80)}.")
    return _cached(text, limits)


_cached = lru_cache(maxsize=4096)(Expression)


def evaluate(expression: str, /, **variables: Json) -> Json:
    """The value of one expression, such as `evaluate("context.n > 2", context={"n": 3})`."""
    return compile_expression(expression)(variables)


def parse(text: str, limits: Limits) -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        if (size := len(text.encode())) > limits.expression_bytes:
            raise _too_large(limits, "expression_bytes", f"{_named(text)} is {size:,} bytes")
        node = cast(Node, _parser().parse(text))
    except UnicodeEncodeError as error:
        raise _bad_syntax(text, "it holds half of a character", error.start) from None
    except BadToken as error:
        raise _bad_syntax(text, *error.args) from None
    except UnexpectedCharacters as error:
        cause = "a quote is never closed" if error.char in "'\"" else f"unexpected {error.char!r}"
        raise _bad_syntax(text, cause, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise _bad_syntax(text, "it ends too soon", len(text.rstrip())) from None
        cause = f"unexpected {shortened(str(error.token), 20)!r}"
        raise _bad_syntax(text, cause, error.token.start_pos) from None
    if node.depth > limits.expression_depth:
        raise _too_large(limits, "expression_depth", f"{_named(text)} is nested {node.depth:,} deep")
    return node


@cache
def _parser() -> "Lark":
    from lark import Lark

    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, start="sequence", parser="lalr", transformer=Compiler())


def _named(text: str) -> str:
    return f"The expression {shortened(text, 200)!r}"


def _too_large(limits: Limits, limit: str, what: str) -> ExpressionTooLarge:
    return ExpressionTooLarge(str(limits.exceeded(limit, what)))


def _bad_syntax(text: str, cause: str, offset: int) -> ExpressionError:
    lines = text[:offset].split("\n")
    place = f"line {len(lines)}, " * (len(lines) > 1) + f"column {len(lines[-1]) + 1}"
    advice = ""
    if text.lstrip().startswith(("${", "#{")):
        advice = " Write it without ${ and }."
    elif text[offset : offset + 1] == "=":
        advice = " Compare with ==; only a plain name can be assigned."
    return ExpressionError(f"{_named(text)} does not parse: {cause} at {place}.{advice}")
