"""Checks and publishes the text of a graph as the editor holds it."""

from collections.abc import Collection
from itertools import count
from pathlib import Path

from axiom_nb import graph
from axiom_nb.graph.editor_checks import Callees
from axiom_nb.graph.node_types.labels import with_labels
from axiom_nb.graph.problems import Severity
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.editing.guide import callees_of
from axiom_nb.services.editing.json_text import read_json
from axiom_nb.services.editing.questions import (
    DASHBOARD,
    REPLACE,
    Confirmation,
    Saved,
    store_or_ask,
    unanswered,
)
from axiom_nb.services.read_models import ReadModel

_MOST_PROBLEMS = 1000
_MOST_LISTED = 5
# Flow's format calls these warnings, but a run that reaches one of them goes wrong.
_BREAKS_RUNS = {
    "INVALID_CONDITION",
    "UNKNOWN_VARIABLE",
    "UNKNOWN_ACTION",
    "UNKNOWN_WORKFLOW",
    "ENDLESS_CALLS",
    "MISSING_REQUIRED_INPUT",
    "MISSING_EVENT_TYPE",
    "INVALID_EVENT_TYPE_VALUE",
}


class DraftProblem(ReadModel):
    code: str
    severity: Severity
    message: str
    node_id: str | None = None
    edge_id: str | None = None


def problems_of(text: str, callees: Callees, limits: Limits) -> list[DraftProblem]:
    """Errors come first. Text that cannot be validated at all gives one error."""
    try:
        found = graph.validate(read_json("The workflow", text, limits), limits, callees)
    except InvalidInput as error:
        return [DraftProblem("INVALID_WORKFLOW", "error", str(error))]
    return [
        DraftProblem(each.code, each.severity, with_labels(each.message), each.node_id, each.edge_id)
        for each in found[:_MOST_PROBLEMS]
    ]


def require_no_errors(problems: list[DraftProblem]) -> None:
    if errors := [each for each in problems if each.severity == "error"]:
        raise InvalidInput(f"The workflow was not published, because it has errors:{_listed(errors)}")


def publish(
    definitions: Definitions,
    text: str,
    limits: Limits,
    agreed: Collection[str],
    *,
    edited: str | None = None,
    base: int | None = None,
    file: Path | None = None,
) -> Saved | Confirmation:
    """The text was made either from revision `base` of the workflow `edited`, or in a `file`, or anew."""
    problems = problems_of(text, callees_of(definitions), limits)
    require_no_errors(problems)
    entry = entries.graph(read_json("The workflow", text, limits), file, limits)
    id, name = entry["content"]["id"], entry["content"]["name"]
    workflows = {each.name: each for each in definitions.current("workflow")}

    # A file has no base revision. Whether it may replace a workflow depends on where that was defined.
    replacing = [] if file else _what_it_replaces(workflows.get(id), edited, base)
    questions = list(replacing)
    if edited in workflows and id not in workflows:
        questions.append(
            f"The id has changed, so this publishes a second workflow. {edited!r} stays as it is, "
            "with its runs and triggers."
        )
    taken = {each for other in workflows.values() if other.name != id for each in (other.name, other.alias)}
    if new_name := _free_name(name, id, taken):
        questions.append(f"Another workflow is named {name!r}, so this one will be named {new_name!r}.")
    if breaking := [each for each in problems if each.code in _BREAKS_RUNS]:
        questions.append(f"Runs of this workflow will go wrong:{_listed(breaking)}")

    if unanswered(questions, agreed):
        button = REPLACE if replacing else "Publish anyway" if breaking else "Publish it"
        return Confirmation(questions, button, new_name)
    return store_or_ask(definitions, entry, str(file or DASHBOARD), agreed, bool(replacing))


def _what_it_replaces(old: Definition | None, edited: str | None, base: int | None) -> list[str]:
    if old and old.name != edited:
        return [f"There is already a workflow with the id {old.name!r}, at revision {old.revision}."]
    if old and old.revision != base:
        return [f"Revision {old.revision} was published while you were editing."]
    return []


def _free_name(name: str, id: str, taken: Collection[str | None]) -> str | None:
    """None if the name is free."""
    if name not in taken:
        return None
    candidates = (f"{name} ({id}{f' {number}' * (number > 1)})" for number in count(1))
    return next(each for each in candidates if each not in taken)


def _listed(problems: list[DraftProblem]) -> str:
    lines = [f"\n• {_place(each)}{each.message}" for each in problems[:_MOST_LISTED]]
    more = len(problems) - _MOST_LISTED
    return "".join(lines) + (f"\nThere are {more:,} more in the list of problems." if more > 0 else "")


def _place(problem: DraftProblem) -> str:
    if problem.edge_id:
        return f"Edge {problem.edge_id!r}: "
    return f"Node {problem.node_id!r}: " if problem.node_id else ""
