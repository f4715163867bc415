"""How far back a workflow's waits can look, as far as its text tells."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.model.contents import GraphContent, WorkflowContent
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import duration_us
from axiom_nb.model.values import Json, JsonObject

# The group is the value if that is plain text, and unset if it is computed.
_IN_SOURCE = re.compile(r"""\blookback(?:["']\s*:|\s*=)\s*(?:["']([^"']*)["']\s*[,)}\n])?""")


def lookback_us(workflow: WorkflowContent, file: str | None) -> int | None:
    """None if there is no telling. `file` holds the source of a function that is stored by import path."""
    given: list[Json] = []
    if isinstance(workflow, GraphContent):
        given = list(_in_graph(workflow.stored))
    elif workflow.notebook:
        try:
            cells = notebook_of(workflow.notebook)["cells"]
        except InvalidInput:  # The file of a live notebook is gone.
            return None
        given = _IN_SOURCE.findall("\n".join(cell["source"] for cell in cells))
    elif workflow.code:
        text = workflow.code.source["text"]
        if workflow.code.source["module"] and file:
            with suppress(OSError):
                text = Path(file).read_text("utf-8", errors="replace")
        given = _IN_SOURCE.findall(text)
    try:
        return max((duration_us(each) for each in given if each not in ("none", "run-start")), default=0)
    except InvalidInput:
        return None


def _in_graph(graph: JsonObject) -> Iterator[Json]:
    for node in graph.get("nodes") or ():
        config = node.get("config") or {}
        if node["type"] == "receive-event" and config.get("lookback"):
            yield config["lookback"]
        elif node["type"] == "region":
            yield from _in_graph(config)
