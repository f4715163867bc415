"""Every type of node, and the settings of edges and workflows, each described once.

Validation, the spelling check, the editor's forms and the decider all read these descriptions. To add a
type of node, write its `NodeType` and list it here.
"""

from axiom_nb.graph.node_types.common import DURATION_HINT, RETRY
from axiom_nb.graph.node_types.description import NodeType, Setting, checked_as
from axiom_nb.graph.node_types.events import PUBLISH, RECEIVE_EVENT
from axiom_nb.graph.node_types.routing import END, JOIN, REGION, SPLIT, START
from axiom_nb.graph.node_types.work import ACTION, HUMAN_TASK, WAIT, WORKFLOW

NODE_TYPES: dict[str, NodeType] = {
    each.name: each
    for each in (START, END, ACTION, HUMAN_TASK, WAIT, RECEIVE_EVENT, PUBLISH, SPLIT, JOIN, REGION, WORKFLOW)
}

EDGE_SETTINGS = checked_as(
    "INVALID_EDGE",
    Setting("label", "Label"),
    Setting("condition", "Condition", "expression", "context.amount > 500"),
    Setting("priority", "Priority", "number", "0; the lowest is tried first"),
    Setting("isDefault", "Taken when no other is", "flag"),
    Setting("isTimeout", "Taken on a timeout", "flag"),
    Setting("isError", "Taken on an error", "flag"),
    Setting("errorCode", "Error type", hint="Any"),
)

WORKFLOW_SETTINGS = checked_as(
    "INVALID_WORKFLOW",
    Setting("id", "Id"),
    Setting("name", "Name"),
    Setting("description", "Description", "paragraph"),
    Setting("version", "Version", "word"),
    Setting("concurrency", "Runs at once", "number", "No limit"),
    Setting("priority", "Priority", "number", "0; the highest goes first"),
    Setting("timeout", "Timeout", "duration", DURATION_HINT),
    Setting("defaults", "Defaults", "group", parts=(RETRY,)),
)

__all__ = ["EDGE_SETTINGS", "NODE_TYPES", "RETRY", "WORKFLOW_SETTINGS", "NodeType", "Setting"]
