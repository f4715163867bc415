"""What changed from one revision of a workflow to another."""

import json
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Literal

from axiom_nb.model.contents import FunctionContent, WorkflowContent
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import clipped

CHANGES = 200
_LINES = 400
# Comparing takes quadratic time, so a longer text is shown as replaced whole.
_COMPARED_LINES = 5000


class Change(ReadModel):
    # A node, an edge, the source, or the workflow's own settings.
    part: str
    change: Literal["added", "changed", "removed"]
    # Each begins with "+", "-" or " ", or is "@" where lines are left out.
    lines: list[str]


class Differences(ReadModel):
    changes: list[Change]
    total: int


def source_of(workflow: FunctionContent) -> str:
    """A notebook's stored cells, or a function's stored text after that of the setups that it needs."""
    if code := workflow.code:
        return "\n\n".join([*(each["source"]["text"] for each in code.source["setups"]), code.source["text"]])
    cells = workflow.notebook.copy["cells"] if workflow.notebook and workflow.notebook.copy else ()
    return "\n\n".join(f"# %% {cell['cell_type']}\n{cell['source']}" for cell in cells)


def differences(old: WorkflowContent, new: WorkflowContent) -> Differences:
    before, after = dict(_parts(old)), dict(_parts(new))
    changed = [part for part in after | before if before.get(part) != after.get(part)]
    changes = [
        Change(
            clipped(part),
            "added" if part not in before else "changed" if part in after else "removed",
            _lines(before.get(part, ""), after.get(part, "")),
        )
        for part in changed[:CHANGES]
    ]
    return Differences(changes, len(changed))


def _parts(workflow: WorkflowContent) -> Iterator[tuple[str, str]]:
    """A name and a text for each part. Parts are compared by name, so their order does not matter."""
    if isinstance(workflow, FunctionContent):
        yield "Source", source_of(workflow)
        yield "Workflow", _text(workflow.stored, "source", "code", "notebook")
    else:
        yield "Workflow", _text(workflow.stored, "nodes", "edges")
        yield from _graph_parts(workflow.stored, "")


def _graph_parts(graph: JsonObject, region: str) -> Iterator[tuple[str, str]]:
    for node in graph["nodes"]:
        if node["type"] == "region":
            yield from _graph_parts(node["config"], f"{region}{node['id']}/")
            node = node | {"config": _without(node["config"], "nodes", "edges")}
        yield f"Node {region}{node['id']}", _text(node, "id", "position")
    for edge in graph["edges"]:
        yield f"Edge {region}{edge['id']}", _text(edge, "id")


def _without(whole: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in whole.items() if key not in keys}


def _text(whole: JsonObject, *left_out: str) -> str:
    return json.dumps(_without(whole, *left_out), indent=2, ensure_ascii=False, sort_keys=True)


def _lines(old: str, new: str) -> list[str]:
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _COMPARED_LINES:
        lines = [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(islice(unified_diff(before, after), 3, None))
    shown = ["@" if line[0] == "@" else clipped(line) for line in lines[:_LINES]]
    return shown if len(lines) <= _LINES else [*shown, "@"]
