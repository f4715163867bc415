"""What the editor draws its forms from: the types of node, and the names from the home to offer."""

import json

from axiom_nb.graph.editor_checks import Callee, Callees
from axiom_nb.graph.node_types import EDGE_SETTINGS, NODE_TYPES, WORKFLOW_SETTINGS, Setting
from axiom_nb.model.contents import ActionContent, GraphContent, cells_of_workflow
from axiom_nb.model.data.fields import Field
from axiom_nb.model.values import JsonObject
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.editing.start_inputs import start_fields
from axiom_nb.services.read_models import ReadModel

_NOTE_CHARS = 200


class NodeForm(ReadModel):
    """The part of a `NodeType` that the editor needs."""

    name: str
    label: str
    purpose: str
    settings: tuple[Setting, ...]
    initial: JsonObject
    caption: str | None
    has_graph: bool


class OfferedInput(ReadModel):
    name: str
    # Such as "number, required".
    note: str


class OfferedCallee(ReadModel):
    """An action or a workflow."""

    kind: str
    name: str
    inputs: list[OfferedInput]
    has_exact_names: bool


class EditorGuide(ReadModel):
    node_types: list[NodeForm]
    edge_settings: tuple[Setting, ...]
    workflow_settings: tuple[Setting, ...]
    callees: list[OfferedCallee]
    event_types: list[str]


def callees_of(definitions: Definitions) -> Callees:
    callees = {}
    for action in definitions.current("action"):
        # No node may call the action that runs a notebook workflow's cells.
        if not cells_of_workflow(called := definitions.content(action).as_a(ActionContent)):
            callees["action", action.name] = Callee(called.inputs)
    for workflow in definitions.current("workflow"):
        content = definitions.content(workflow)
        for name in (workflow.name, workflow.alias or workflow.name):
            callees["workflow", name] = Callee(start_fields(content), isinstance(content, GraphContent))
    return callees


def editor_guide(callees: Callees, event_types: list[str]) -> EditorGuide:
    forms = [
        NodeForm(*(getattr(each, name) for name in NodeForm.__struct_fields__))
        for each in NODE_TYPES.values()
    ]
    offered = [
        OfferedCallee(kind, name, list(map(_offered, each.inputs)), each.has_exact_names)
        for (kind, name), each in callees.items()
    ]
    return EditorGuide(forms, EDGE_SETTINGS, WORKFLOW_SETTINGS, offered, event_types)


def _offered(field: Field) -> OfferedInput:
    need = "required" if field.get("required") else "optional"
    if (default := field.get("defaultValue")) is not None:
        need = f"default {json.dumps(default, ensure_ascii=False)}"
    note = ", ".join(filter(None, [field.get("type"), need, field.get("description")]))
    return OfferedInput(field["name"], note[:_NOTE_CHARS])
