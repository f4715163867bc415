"""Reads the histories of runs whose functions must be replayed, as many at a time as fit in memory."""

from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from axiom_nb.model.data.markers import FILE_TEXT, MARKER
from axiom_nb.model.events import Event
from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Step, read_step
from axiom_nb.model.values import Json
from axiom_nb.protocol.activations import Activation, Opening
from axiom_nb.protocol.link import Link
from axiom_nb.replay.history import History
from axiom_nb.values import stored_in

_READ_BYTES = 16 * MIB


class Past(NamedTuple):
    """All that is needed to replay one run."""

    opening: Opening
    history: History
    size_bytes: int


def read_pasts(link: Link, activations: list[Activation]) -> dict[int, Past]:
    """By run number: the past of the first activation's run, and of as many of the next as fit."""
    runs, sizes = [activation.run for activation in activations], {}
    if len(runs) > 1:
        sizes = dict(link.read("history_sizes", runs=runs))
        totals = accumulate(sizes.get(run, 0) for run in runs)
        del runs[max(sum(total <= _READ_BYTES for total in totals), 1) :]
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    openings, rows = {}, link.read("histories", runs=runs)
    sizes = sizes or {runs[0]: len(as_journalled(rows))}
    shared = {row["n"]: row["output"] for kind, row, *_ in rows if kind == "output"}
    for kind, row, *event in rows:
        if kind == "step":
            steps[row["run"]].append(step := read_step(row))
            if step.event in shared and step.status == "completed":
                step.output = shared[step.event]
        elif kind == "run":
            start = RunStart(**row)
            openings[start.n] = _opening(start, Event(**event[0]) if start.event else None)
    return {
        n: Past(openings[n], History(steps[n], activation.position, activation.rewind), sizes[n])
        for activation in activations
        if (n := activation.run) in openings
    }


def stored_bytes(value: Json, home: Home) -> int:
    """The size of the tables, arrays and objects in the value, which a function may load and keep."""
    if as_journalled(value).find(FILE_TEXT) < 0:
        return 0
    found = stored_in(value, home)
    return sum(path.stat().st_size for marker, path in found if marker[MARKER] != "file" and path.exists())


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
