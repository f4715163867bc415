"""What the editor draws its forms from: the types of node, and the actions and event types to offer."""

import json

from axiom_nb.graph.editor_checks import KnownActions
from axiom_nb.graph.node_types import EDGE_SETTINGS, NODE_TYPES, WORKFLOW_SETTINGS, Setting
from axiom_nb.model.data.fields import Field
from axiom_nb.model.values import JsonObject
from axiom_nb.services.definitions.catalog import Definitions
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


class OfferedAction(ReadModel):
    name: str
    inputs: list[OfferedInput]


class EditorGuide(ReadModel):
    node_types: list[NodeForm]
    edge_settings: tuple[Setting, ...]
    workflow_settings: tuple[Setting, ...]
    actions: list[OfferedAction]
    event_types: list[str]


def known_actions(definitions: Definitions) -> KnownActions:
    """Leaves out the action that runs a notebook workflow's cells, which no node may call."""
    contents = ((each.name, definitions.content(each)) for each in definitions.current("action"))
    return {name: content.get("inputs") or [] for name, content in contents if "of_workflow" not in content}


def editor_guide(actions: KnownActions, event_types: list[str]) -> EditorGuide:
    forms = [
        NodeForm(*(getattr(each, name) for name in NodeForm.__struct_fields__))
        for each in NODE_TYPES.values()
    ]
    offered = [OfferedAction(name, list(map(_offered, inputs))) for name, inputs in actions.items()]
    return EditorGuide(forms, EDGE_SETTINGS, WORKFLOW_SETTINGS, offered, event_types)


def _offered(field: Field) -> OfferedInput:
    need = "required" if field.get("required") else "optional"
    if (default := field.get("defaultValue")) is not None:
        need = f"default {json.dumps(default, ensure_ascii=False)}"
    note = ", ".join(filter(None, [field.get("type"), need, field.get("description")]))
    return OfferedInput(field["name"], note[:_NOTE_CHARS])
