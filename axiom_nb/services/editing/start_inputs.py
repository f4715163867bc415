"""The inputs that a workflow declares, whether it is a graph, a function or a notebook."""

from axiom_nb.graph.document import graph_inputs
from axiom_nb.model.data.fields import Field
from axiom_nb.model.definitions import is_function
from axiom_nb.model.values import JsonObject


def start_fields(workflow: JsonObject) -> list[Field]:
    return list(workflow.get("inputs") or ()) if is_function(workflow) else graph_inputs(workflow)


def inputs_needed_on_event(workflow: JsonObject) -> list[str]:
    """The required inputs that a run lacks when a subscription starts it. A graph is given the event."""
    given = () if is_function(workflow) else ("event",)
    required = (each for each in start_fields(workflow) if each.get("required"))
    return [
        each["name"] for each in required if each.get("defaultValue") is None and each["name"] not in given
    ]
