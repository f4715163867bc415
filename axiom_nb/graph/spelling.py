"""Unknown settings are kept and ignored, as in Flow. One that is nearly a known one draws a warning."""

from difflib import get_close_matches

from axiom_nb.graph.problems import Report, shown
from axiom_nb.graph.shapes import shaped_settings
from axiom_nb.model.people.asking import TASK_SETTINGS
from axiom_nb.model.values import JsonObject

_UNSHAPED = {
    "end": ("terminate",),
    "action": ("retry", "timeout", "gate"),
    "human-task": TASK_SETTINGS,
    "receive-event": ("scope",),
    "split": ("mode",),
    "join": ("policy", "split"),
    "region": ("timeout", "nodes", "edges"),
}
_ALIKE = 0.85


def check_spelling(node_type: str, config: JsonObject, report: Report) -> None:
    known = {name.lower(): name for name in (*shaped_settings(node_type), *_UNSHAPED.get(node_type, ()))}
    unused = [folded for folded, name in known.items() if name not in config]
    for key in config:
        if key not in known.values():
            for near in get_close_matches(key.lower().replace("_", ""), unused, n=1, cutoff=_ALIKE):
                report.warn("MISSPELT_SETTING", f"{shown(key)} is ignored. Did you mean {known[near]!r}?")
