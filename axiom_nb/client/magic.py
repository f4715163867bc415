"""The cell magic `%%axiom_sql`."""

import re
from collections.abc import Callable
from typing import Any

from axiom_nb.model.errors import AxiomError, InvalidInput

_LINE = re.compile(r"\s*(?:(?P<target>[^\W\d]\w*)\s*=\s*)?(?P<home>[^\W\d]\w*)?\s*")
# Text, quoted names and comments come first, so that a `$name` inside one is passed over.
_PARAMETER = re.compile(
    r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$(\w*)\$.*?\$\1\$|\$([^\W\d]\w*)""", re.DOTALL
)


def register_magic(shell: Any, homes: Callable[[], list[Any]]) -> None:
    def axiom_sql(line: str, cell: str) -> Any:
        """Runs the cell as a query: `%%axiom_sql [variable =] [home or backtest]`.

        `$name` in the query stands for the variable of that name.
        """
        from IPython.core.error import UsageError

        try:
            return _run(line, cell, shell.user_ns, homes())
        except AxiomError as error:
            raise UsageError(str(error)) from None  # Shown with no traceback.

    shell.register_magic_function(axiom_sql, "cell")


def _run(line: str, query: str, variables: dict[str, Any], homes: list[Any]) -> Any:
    if not (words := _LINE.fullmatch(line)):
        raise InvalidInput(
            f"Write `%%axiom_sql`, `%%axiom_sql home` or `%%axiom_sql result = home`, not {line!r}."
        )
    name = words["home"] or "ax"
    home: Any = homes[0] if len(homes) == 1 and not words["home"] else variables.get(name)
    if not hasattr(home, "sql"):
        raise InvalidInput(f"There is no home or backtest named {name!r}. Name one, as in `%%axiom_sql ax`.")
    names = {name for _, name in _PARAMETER.findall(query) if name}
    if missing := sorted(names - variables.keys()):
        raise InvalidInput(f"The query uses ${missing[0]}, and there is no variable of that name.")
    result = home.sql(query, {name: variables[name] for name in names} or None)
    if words["target"]:
        variables[words["target"]] = result
    return result
