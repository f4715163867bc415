"""The problems that validation finds, and the node or edge that each belongs to."""

import reprlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from axiom_nb.expressions import compile_expression
from axiom_nb.model.errors import ExpressionError, LimitExceeded
from axiom_nb.model.limits import Limits

Severity = Literal["error", "warning"]
shown = reprlib.repr


@dataclass(frozen=True)
class Problem:
    """An error refuses the workflow; a warning does not. Inside a region, ids read `<region>/<id>`."""

    code: str
    severity: Severity
    message: str
    node_id: str | None = None
    edge_id: str | None = None

    def __str__(self) -> str:
        return f"{self.severity} {self.code} at {_place(self.node_id, self.edge_id)}: {self.message}"


@dataclass(frozen=True)
class Report:
    """Collects problems for one place: the workflow, a node or an edge."""

    problems: list[Problem]
    limits: Limits
    node_id: str | None = None
    edge_id: str | None = None

    def node(self, node_id: str | None) -> "Report":
        return Report(self.problems, self.limits, node_id)

    def edge(self, edge_id: str) -> "Report":
        return Report(self.problems, self.limits, edge_id=edge_id)

    def error(self, code: str, message: str) -> None:
        self.problems.append(Problem(code, "error", message, self.node_id, self.edge_id))

    def warn(self, code: str, message: str) -> None:
        self.problems.append(Problem(code, "warning", message, self.node_id, self.edge_id))

    def expression(
        self,
        code: str,
        what: str,
        text: str,
        variables: Collection[str] | None = ("context",),
        severity: Severity = "error",
    ) -> None:
        """Reports bad syntax as `code`, and warns of any bare name that is not one of `variables`."""
        try:
            names = compile_expression(text, self.limits).names
        except LimitExceeded as error:
            raise self.placed(error) from None
        except ExpressionError as error:
            (self.error if severity == "error" else self.warn)(code, f"{what}: {error}")
            return
        if variables is not None:
            self.variables(what, names, variables)

    def variables(self, what: str, names: Iterable[str], variables: Collection[str]) -> None:
        if unknown := sorted(set(names) - set(variables)):
            self.warn(
                "UNKNOWN_VARIABLE",
                f"{what} uses {listed(unknown)}, but it can read only {' and '.join(variables)}. Write "
                f"{next(iter(variables))}.{unknown[0]} for a value, or '{unknown[0]}' in quotes for text.",
            )

    def placed(self, error: LimitExceeded) -> LimitExceeded:
        return LimitExceeded(f"At {_place(self.node_id, self.edge_id)}: {error}")


def listed(ids: Iterable[str]) -> str:
    """Quotes the first five ids, and counts the rest."""
    ids = list(ids)
    return ", ".join(map(repr, ids[:5])) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")


def _place(node_id: str | None, edge_id: str | None) -> str:
    return f"edge {edge_id!r}" if edge_id else f"node {node_id!r}" if node_id else "the workflow"
