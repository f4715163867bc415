"""The drawing of a function's run, which has no graph but the order of its steps."""

from collections.abc import Callable
from itertools import chain

from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.runs.models import Drawing, Drawn

STEPS = 150
EDGES = 600


class FunctionDrawing:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id

    def draw(self, query: Callable[..., list[JsonObject]]) -> Drawn:
        steps = query("latest_steps", run=self._run_id, size=STEPS, markers=True)
        total = steps[0]["total"] if steps else 0
        # A retry opens a step again under its name.
        latest = {step["name"]: step for step in steps}
        steps = [step for step in steps if step is latest[step["name"]]]
        sending = query("sending_steps", run=self._run_id) if any("/send" in name for name in latest) else []
        makers = {row["name"]: row["maker"] for row in sending}
        nodes = [
            {"id": step["name"], "parent": None, "progress": None}
            | {"type": "send" if step["name"] in makers else step["kind"]}
            | {key: step[key] for key in ("title", "status", "visits", "failures", "origin")}
            | {"map": step if step["kind"] == "map" else None}
            for step in steps
        ]
        # No step waits for a report to be sent, so that branches off from the step that made it.
        pairs = _successions([step for step in steps if step["name"] not in makers])
        pairs += [(latest[a], latest[b]) for b, a in makers.items() if a in latest and b in latest]
        edges = [
            {"id": f"{a['n']}-{b['n']}", "source": a["name"], "target": b["name"]}
            | {"label": "", "exceptional": False, "taken": True}
            for a, b in pairs
        ]
        focus = max(steps, key=lambda step: (step["ended_n"] is None, step["n"]))["name"] if steps else None
        note = f"Showing the latest {STEPS} of {total:,} steps." if total > STEPS else None
        return Drawn(Drawing.from_row({"nodes": nodes, "edges": edges, "focus": focus, "note": note}), [])


def _successions(steps: list[JsonObject]) -> list[tuple[JsonObject, JsonObject]]:
    """The pairs in which the first step ended before the second began, with no whole step between them."""
    pairs = []
    for step in steps:
        before = [other for other in steps if other["ended_n"] is not None and other["ended_n"] < step["n"]]
        pairs += [(other, step) for other in before if other["ended_n"] >= before[-1]["n"]]
    if len(pairs) <= EDGES:
        return pairs
    # Two wide groups of parallel steps would have an edge for every pair. One in and one out show the order.
    last_in = {b["n"]: (a, b) for a, b in pairs}
    first_out = {a["n"]: (a, b) for a, b in reversed(pairs)}
    return list({(a["n"], b["n"]): (a, b) for a, b in chain(last_in.values(), first_out.values())}.values())
