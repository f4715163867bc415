"""Reads what function runs have recorded, as many at a time as fit in memory."""

from collections import defaultdict
from typing import NamedTuple

from axiom_nb.code.history import History
from axiom_nb.model.events import Event
from axiom_nb.model.limits import MIB
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Step
from axiom_nb.model.turns import Opening, Turn
from axiom_nb.workers.link import Link

_READ_BYTES = 16 * MIB


class Past(NamedTuple):
    opening: Opening
    history: History
    size_bytes: int


def read_pasts(link: Link, turns: list[Turn]) -> dict[int, Past]:
    """By run: that of the first turn, and of as many of the next as fit."""
    runs, total = list[int](), 0
    sizes = dict(link.read("history_sizes", runs=[turn["run"] for turn in turns]))
    for turn in turns:
        total += sizes.get(turn["run"], 0)
        if runs and total > _READ_BYTES:
            break
        runs.append(turn["run"])
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    openings, rows = {}, link.read("histories", runs=runs)
    shared = {row["n"]: row["output"] for kind, row, *_ in rows if kind == "output"}
    for kind, row, *event in rows:
        if kind == "step":
            steps[row["run"]].append(step := Step(**row))
            if step.event in shared and step.status == "completed":
                step.output = shared[step.event]
        elif kind == "run":
            start = RunStart(**row)
            openings[start.n] = _opening(start, Event(**event[0]) if start.event else None)
    return {
        n: Past(openings[n], History(steps[n], turn["position"], turn["rewind"]), sizes[n])
        for turn in turns
        if (n := turn["run"]) in openings
    }


def _opening(start: RunStart, event: Event | None) -> Opening:
    first = start.forked_from or {"id": start.id, "started_at": start.started_at}
    context = start.first_context(event.view() if event else None)
    return {
        "run_id": start.id,
        "context": context,
        "seed": first["id"],
        "started_at": first["started_at"],
        "inputs": start.inputs,
        "rules": start.rules,
    }
