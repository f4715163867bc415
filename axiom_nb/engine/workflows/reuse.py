"""Gives a fork's step the result of the old run's step that had the same name and asked for the same.

The old results are kept as notes of the fork, so they outlast a restart and the pruning of the old run.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from heapq import heappop, heappush
from typing import TypedDict

from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.refresh import is_refreshed
from axiom_nb.engine.runs.retry_notes import does_work
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.model.definitions import digest
from axiom_nb.model.rows import as_plain
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec, StepSpec, TaskSpec, stored_spec
from axiom_nb.model.steps import Step, read_step
from axiom_nb.model.values import JsonObject

# The first note says that the run has any of the others.
_HAS_OFFERS, _OFFER = "$reuses", "$reuse:"


class _Offer(TypedDict):
    step: JsonObject
    warnings: list[str]


class Reuse:
    def __init__(self, batch: Batch, changes: RunChanges, steps: Steps, warnings: Warnings) -> None:
        self._batch, self._changes, self._steps, self._warnings = batch, changes, steps, warnings
        # The steps that are about to end. They do so in their old order, so that races go the same way.
        self._to_end: list[tuple[int, int, Run, Step, _Offer]] = []
        steps.is_reused = self._takes

    def offer(self, run: Run, old_id: str, steps: list[Step], warnings: Mapping[int, list[str]]) -> None:
        offers: defaultdict[str, list[_Offer]] = defaultdict(list)
        for step in steps:
            row = as_plain(replace(step, spec=reused_spec(step.spec, old_id), input=None, gating=None))
            offers[_note(step)].append({"step": row, "warnings": warnings.get(step.n, [])})
        for note, each in offers.items():
            self._changes.remember(run, note, each)
        self._changes.remember(run, _HAS_OFFERS, bool(offers) or None)

    def pass_on(self, old: Run, new: Run, left_out: Container[str]) -> None:
        """The old run is itself a fork, and stopped before it came to the steps that it would have reused."""
        for note, offers in old.memory.items():
            if note.startswith(_OFFER) and (kept := [o for o in offers if o["step"]["name"] not in left_out]):
                self._changes.remember(new, note, [*new.memory.get(note, ()), *kept])
                self._changes.remember(new, _HAS_OFFERS, True)

    def _takes(self, run: Run, step: Step) -> bool:
        if _HAS_OFFERS not in run.memory or not does_work(step):
            return False
        if _map_of(step) and is_refreshed(run, step):  # It must not take the result of an equal item.
            return False
        if not (offers := run.memory.get(note := _note(step))):
            return False
        self._changes.remember(run, note, offers[1:] or None)
        if not self._to_end:
            self._batch.later(self._end_next)
        heappush(self._to_end, (offers[0]["step"]["ended_n"], step.n, run, step, offers[0]))
        return True

    def _end_next(self) -> None:
        _, _, run, step, offer = heappop(self._to_end)
        if step.n in run.steps:
            old = read_step(offer["step"])
            step.spec, step.event, step.attempt = old.spec, old.event, old.attempt
            self._steps.end(run, step, old.status, old.output, old.error)
            # `ctx.now()` follows these, and a later step may have it among its inputs.
            step.started_at, step.ended_at = old.started_at, old.ended_at
            for message in offer["warnings"]:
                self._warnings.add(run, message, step.n)
        if self._to_end:
            self._batch.later(self._end_next)


def reused_spec(spec: StepSpec, old_id: str) -> StepSpec:
    spec = replace(spec, reused_from=spec.reused_from or old_id, repeats=None)
    return replace(spec, cache_key=None, cached_from=None) if isinstance(spec, ActionSpec) else spec


def _note(step: Step) -> str:
    spec, request = step.spec, step.spec.request()
    if isinstance(spec, TaskSpec):  # An answer counts only for the very question that was asked.
        request = stored_spec(replace(spec, repeats=None, reused_from=None))
    return _OFFER + digest([_map_of(step) or step.name, step.kind, request, step.input or None])


def _map_of(step: Step) -> str | None:
    """An item goes by the name of its map, so that it is reused wherever it now stands in the list."""
    return step.spec.map if isinstance(step.spec, ActionSpec) else None
