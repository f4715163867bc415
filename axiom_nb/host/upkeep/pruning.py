"""Removes old history from a running home. Rows are deleted between commits, a batch at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from axiom_nb.engine.core import Core
from axiom_nb.host.between import ask_core, commit, maintain
from axiom_nb.host.upkeep import old_checkpoints, orphan_files
from axiom_nb.host.upkeep.lookbacks import lookback_us
from axiom_nb.host.writer.loop import Maintenance, Writer
from axiom_nb.model.contents import read_workflow
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import RecordPruning
from axiom_nb.protocol.host_requests import PrunedCounts

_BATCH_RUNS, _BATCH_EVENTS = 10_000, 100_000
_FOREVER = 2**62


class Pruning:
    """One removal. If it is stopped halfway, the home is consistent, and the next removal does the rest."""

    def __init__(self, home: Home, writer: Writer, stop: StopFlag, dry_run: bool) -> None:
        self._home, self._writer, self._stop, self._dry_run = home, writer, stop, dry_run
        self._removed = PrunedCounts()

    def delete_runs(self, filters: JsonObject) -> int:
        with self._cleaning_up():
            self._remove_runs(self._read("ended_runs", **filters), _FOREVER)
        return self._removed.runs

    def prune(self, age_us: int) -> PrunedCounts:
        now = ask_core(self._writer, self._stop, lambda core: core.now)
        cutoff = now - age_us
        with self._cleaning_up():
            # The lookbacks are read first, from steps that are about to be removed.
            reach_us, why = self._longest_lookback(cutoff)
            self._remove_runs(self._read("old_runs", cutoff=cutoff), cutoff)
            holder = self._remove_events(cutoff, min(cutoff, now - reach_us - 1) if reach_us else cutoff)
            if self._dry_run:
                [self._removed.polls] = self._read("old_polls", cutoff=cutoff)
            else:
                self._removed.polls = self._remove("firings", cutoff=cutoff)
        held = holder and f"Events since the run {holder} began are kept, since it can look back on them."
        self._removed.note = why if reach_us > age_us else held
        return self._removed

    def _longest_lookback(self, cutoff: int) -> tuple[int, str]:
        [recorded] = self._read("longest_lookback")
        reaches = [(recorded, "Some older events are kept, since a wait has looked back that far.")]
        for name, content, file in self._read("workflows_in_use", cutoff=cutoff, deleted=False):
            if (reach := lookback_us(read_workflow(content), file)) is None:
                return _FOREVER, (
                    f"Every event is kept, since the lookback of {name!r} is not written out as text, "
                    "as in lookback='P7D'."
                )
            reaches.append((reach, f"Some older events are kept for the lookback of {name!r}."))
        return max(reversed(reaches), key=lambda pair: pair[0])

    def _remove_runs(self, runs: list[int], cutoff: int) -> None:
        def remove(batch: list[int], maintenance: Maintenance) -> int:
            # A notebook that is being stopped has yet to report its executed copy.
            stopping = {attempt.run for attempt in maintenance.attempts_under_way}
            return _delete("runs", {"runs": list(set(batch) - stopping), "cutoff": cutoff}, maintenance)

        for start in range(0, len(runs), _BATCH_RUNS):
            batch = runs[start : start + _BATCH_RUNS]
            self._removed.runs += (
                len(batch) if self._dry_run else maintain(self._writer, self._stop, partial(remove, batch))
            )

    def _remove_events(self, cutoff: int, received_by: int) -> str | None:
        """Returns the id of a run that keeps old events from going."""
        bounds = {"cutoff": cutoff, "received_by": received_by, "deleted": not self._dry_run}
        for first, last, count in self._read("event_batches", size=_BATCH_EVENTS, **bounds):
            self._removed.events += (
                count if self._dry_run else self._remove("events", first=first, last=last, **bounds)
            )
        return next(iter(self._read("holder_of_events", **bounds)), None)

    @contextmanager
    def _cleaning_up(self) -> Iterator[None]:
        """After the block, deletes the files that only the removed rows named, and frees the rows' space."""
        if self._dry_run:
            yield
            return
        # An action that is running may have stored the very table that a removed run had.
        quiet_since = time.time() - ask_core(self._writer, self._stop, _longest_attempt_us) / SECOND_US
        before = orphan_files.in_use(self._home, self._writer.store, self._stop)
        yield
        chunks = old_checkpoints.remove(self._home, self._writer, self._stop)
        after = orphan_files.in_use(self._home, self._writer.store, self._stop)
        self._writer.storage.check()  # Another home's files would all seem unused.
        self._removed.files = chunks + orphan_files.sweep(self._home, before, after, quiet_since)
        if self._removed != PrunedCounts():
            commit(self._writer, self._stop, RecordPruning(self._removed))
            maintain(self._writer, self._stop, lambda maintenance: maintenance.store.checkpoint())

    def _remove(self, what: str, **params: Json) -> int:
        return maintain(self._writer, self._stop, partial(_delete, what, params))

    def _read(self, query: str, **params: Json) -> list[Json]:
        self._writer.store.fold()
        return self._writer.store.read(query, **params)


def _delete(what: str, params: JsonObject, maintenance: Maintenance) -> int:
    count = maintenance.store.remove(what, params)
    maintenance.has_deleted_history = count > 0
    return count


def _longest_attempt_us(core: Core) -> int:
    return max((core.now - attempt.queued_at for attempt in core.parts.attempts.under_way()), default=0)
