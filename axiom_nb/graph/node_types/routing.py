"""The nodes that decide where a run goes: start, end, split, join and region."""

from axiom_nb.graph import nodes
from axiom_nb.graph.document import blank
from axiom_nb.graph.node_types.common import (
    TIMEOUT,
    check_field,
    check_positive_duration,
    fields,
    warn_of_repeats,
)
from axiom_nb.graph.node_types.description import NodeType, Setting, checked_as, choices
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.values import JsonObject


def _check_start(config: JsonObject, report: Report) -> None:
    inputs = config.get("inputs") or ()
    named = [field for field in inputs if not blank(field.get("name"))]
    if len(named) < len(inputs):
        report.warn("INVALID_INPUT_DEFINITION", "An input has no name, so it is ignored.")
    warn_of_repeats([field["name"] for field in named], "DUPLICATE_INPUT_NAME", "inputs are named", report)
    for field in named:
        check_field(field, report)


START = NodeType(
    "start",
    "Start",
    "Where a run begins",
    nodes.Start,
    (fields("inputs", "Inputs", "input"),),
    _check_start,
    initial={"inputs": []},
)


def _check_end(config: JsonObject, report: Report) -> None:
    if not isinstance(terminate := config.get("terminate"), bool | None):
        report.error("INVALID_TERMINATE", f"terminate must be true or false, not {shown(terminate)}.")


END = NodeType(
    "end",
    "End",
    "Ends the run, or its branch",
    nodes.Runnable,
    (Setting("terminate", "End every branch", "flag"),),
    _check_end,
)


def _check_split(config: JsonObject, report: Report) -> None:
    if (mode := config.get("mode")) not in ("one", "some", "all"):
        report.error("INVALID_SPLIT_MODE", f"mode must be 'one', 'some' or 'all', not {shown(mode)}.")


_MODES = choices(
    one="One: the first edge that applies", some="Some: each edge that applies", all="All: every edge"
)
SPLIT = NodeType(
    "split",
    "Split",
    "Takes one, some or all of its edges",
    nodes.Runnable,
    (Setting("mode", "Mode", "select", "Choose…", _MODES),),
    _check_split,
    initial={"mode": "all"},
    caption="mode",
)

# Its settings refer to other nodes, so structure.py checks them.
JOIN = NodeType(
    "join",
    "Join",
    "Waits for the branches of a split",
    nodes.Join,
    (
        Setting("split", "Split", suggests="splits"),
        Setting("policy", "Branches to wait for", "word", "all, any or a number"),
    ),
    caption="policy",
)


def _check_region(config: JsonObject, report: Report) -> None:
    for key in ("forEach", "as"):
        if config.get(key) is not None and blank(config[key]):
            report.error("INVALID_REGION", f"{key} is blank. Fill it in or leave it out.")
    for key in ("maxItems", "concurrency"):
        if config.get(key) is not None and config[key] < 1:
            report.error("INVALID_REGION", f"{key} must be 1 or more, not {config[key]}.")
    for key in ("forEach", "when"):
        report.expression("INVALID_REGION_EXPRESSION", key, config.get(key) or "")
    if (collect := config.get("collect")) is not None:
        if blank(collect.get("contextKey")) or blank(collect.get("expression")):
            report.error("INVALID_REGION", "collect needs both a contextKey and an expression.")
        report.expression("INVALID_REGION_EXPRESSION", "collect", collect.get("expression") or "")
    check_positive_duration(config, "timeout", "INVALID_REGION_TIMEOUT", report)


_COLLECTED = checked_as(
    "INVALID_REGION", Setting("contextKey", "Context key"), Setting("expression", "Expression", "expression")
)
REGION = NodeType(
    "region",
    "Region",
    "Runs a graph of its own, once or for each element of a list",
    nodes.Region,
    (
        *checked_as(
            "INVALID_REGION",
            Setting("forEach", "For each", "expression", "context.items"),
            Setting("as", "Name of each element", hint="item"),
            Setting("when", "Only when", "expression", "context.item.amount > 0"),
            Setting("concurrency", "Elements at once", "number", "1"),
            Setting("maxItems", "Most elements", "number"),
            Setting("collect", "Collect", "group", parts=_COLLECTED),
        ),
        TIMEOUT,
        Setting("interrupting", "A timeout ends it", "flag", is_on_by_default=True, code="INVALID_REGION"),
    ),
    _check_region,
    caption="forEach",
    timeout_edge="required",
    has_graph=True,
)
