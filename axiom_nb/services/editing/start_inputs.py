"""The inputs that a workflow declares, whether it is a graph, a function or a notebook."""

from axiom_nb.graph.document import graph_inputs
from axiom_nb.model.contents import Content, FunctionContent
from axiom_nb.model.data.fields import Field


def start_fields(workflow: Content) -> list[Field]:
    return list(workflow.inputs) if isinstance(workflow, FunctionContent) else graph_inputs(workflow.stored)


def inputs_needed_on_event(workflow: Content) -> list[str]:
    """The required inputs that a run lacks when a subscription starts it. A graph is given the event."""
    given = () if isinstance(workflow, FunctionContent) else ("event",)
    required = (each for each in start_fields(workflow) if each.get("required"))
    return [
        each["name"] for each in required if each.get("defaultValue") is None and each["name"] not in given
    ]
