"""Validation of one node's own settings."""

from axiom_nb.graph.document import Node
from axiom_nb.graph.node_types import NODE_TYPES, NodeType
from axiom_nb.graph.node_types.common import warn_if_absent
from axiom_nb.graph.people import check_gate
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.data.spelling import VERY_ALIKE, nearest
from axiom_nb.model.values import JsonObject


def check_settings(node: Node, report: Report, in_region: bool) -> None:
    config, described = node.config, NODE_TYPES[node.type]
    if node.name is None:
        report.warn("MISSING_NODE_NAME", "The node has no name, so its id is shown instead.")
    if config.get("retry") is not None and node.type != "action":
        report.warn("RETRY_ON_NON_ACTION_NODE", "Only actions are retried, so this policy is ignored.")
    check_gate(node.type, config, report)
    if node.type == "start" and not in_region:
        warn_if_absent(config, "inputs", "MISSING_START_INPUTS", report)
    described.check(config, report)
    _check_spelling(described, config, report)


def _check_spelling(described: NodeType, config: JsonObject, report: Report) -> None:
    """Unknown settings are kept and ignored, as in Flow. One that is nearly a known one draws a warning."""
    keys = [setting.key for setting in described.settings] + ["nodes", "edges"] * described.has_graph
    unused = [key for key in keys if key not in config]
    for key in config:
        if key not in keys and (near := nearest(key.replace("_", ""), unused, VERY_ALIKE)):
            report.warn("MISSPELT_SETTING", f"{shown(key)} is ignored. Did you mean {near!r}?")
