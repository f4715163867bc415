"""The types with which a node and its settings are described."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from axiom_nb.graph.nodes import Runnable
from axiom_nb.graph.problems import Report
from axiom_nb.model.values import JsonObject

# How the editor shows a setting. It also decides the JSON type that the setting's value must have.
Control = Literal[
    "text",
    "paragraph",
    "expression",
    "duration",
    "number",
    "flag",
    "select",  # One of `choices`.
    "word",  # A whole number or text.
    "names",  # A list of names, or one text with commas.
    "json",
    "expressions",  # A list of expressions.
    "map",  # An object whose texts are expressions.
    "group",  # An object with the settings `parts`.
    "list",  # A list of objects with the settings `parts`, of which the first names each object.
]


class Choice(Struct, frozen=True):
    value: str
    label: str


class Setting(Struct, frozen=True):
    """One key of a node's config, an edge or a workflow."""

    key: str
    label: str
    control: Control = "text"
    # An example, or what leaving the setting out means.
    hint: str = ""
    choices: tuple[Choice, ...] = ()
    # Names from the home or the graph that the editor suggests.
    suggests: Literal["actions", "event_types", "splits", "workflows"] | None = None
    parts: tuple["Setting", ...] = ()
    # What one element of a list is called.
    noun: str = ""
    # Whether a flag is on when it is left out.
    is_on_by_default: bool = False
    # Whether the editor puts it under "More".
    is_advanced: bool = False
    # Whether it is a shape error for its text to be absent or blank.
    is_required: bool = False
    # The problem's code when the value has the wrong JSON type. With None, the node's `check` decides.
    code: str | None = None
    # The problem's code when an element of a list is not an object.
    element_code: str | None = None


@dataclass(frozen=True)
class NodeType:
    # The node's `type` in JSON.
    name: str
    label: str
    purpose: str
    # What a run does at such a node.
    runnable: type[Runnable]
    settings: tuple[Setting, ...]
    # Checks what the settings mean, once their JSON types are known to be right.
    check: Callable[[JsonObject, Report], None] = lambda config, report: None
    # The config of a node that has just been added in the editor.
    initial: JsonObject = field(default_factory=dict)
    # The key of the setting that is shown on the node in the editor.
    caption: str | None = None
    # Whether a node with a `timeout` may, or must, have an edge for it.
    timeout_edge: Literal["never", "optional", "required"] = "never"
    # Whether its config holds the `nodes` and `edges` of a graph of its own.
    has_graph: bool = False


def checked_as(code: str, *settings: Setting) -> tuple[Setting, ...]:
    """The settings, each of which reports a value of the wrong JSON type under `code`."""
    return tuple(replace(setting, code=code) for setting in settings)


def advanced(*settings: Setting) -> tuple[Setting, ...]:
    return tuple(replace(setting, is_advanced=True) for setting in settings)


def choices(**labels: str) -> tuple[Choice, ...]:
    return tuple(Choice(value, label) for value, label in labels.items())
