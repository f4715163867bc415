"""Jakarta Expression Language, compiled once to closures. It reaches data only, in bounded time."""

from axiom_nb.expressions.coercion import as_key, as_text
from axiom_nb.expressions.expression import Expression, compile_expression, evaluate
from axiom_nb.expressions.template import Template, compile_template

__all__ = [
    "Expression",
    "Template",
    "as_key",
    "as_text",
    "compile_expression",
    "compile_template",
    "evaluate",
]
