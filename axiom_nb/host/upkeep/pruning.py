"""Removing old history from a running home. Rows go between commits, a batch at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from axiom_nb.engine.core import Core
from axiom_nb.host.between import between_commits
from axiom_nb.host.upkeep import orphan_files
from axiom_nb.host.upkeep.lookbacks import lookback_us
from axiom_nb.host.writer.loop import Writer
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject

_T = TypeVar("_T")

_BATCH_RUNS, _BATCH_EVENTS = 10_000, 100_000
_FOREVER = 2**62


class Pruning:
    """One removal. Stopped halfway, it leaves a whole home, and the next one does the rest."""

    def __init__(self, home: Home, writer: Writer, stop: StopFlag, dry_run: bool) -> None:
        self._home, self._writer, self._stop, self._dry_run = home, writer, stop, dry_run
        self._removed = {"runs": 0, "events": 0, "polls": 0, "files": 0}

    def delete_runs(self, filters: JsonObject) -> int:
        with self._tidily():
            self._remove_runs(self._read("ended_runs", **filters), _FOREVER)
        return self._removed["runs"]

    def prune(self, age_us: int) -> JsonObject:
        now = self._between_commits(lambda core: core.now)
        cutoff = now - age_us
        with self._tidily():
            # Before the steps go that tell of it.
            reach_us, why = self._longest_lookback(cutoff)
            self._remove_runs(self._read("old_runs", cutoff=cutoff), cutoff)
            holder = self._remove_events(cutoff, min(cutoff, now - reach_us - 1) if reach_us else cutoff)
            if self._dry_run:
                [self._removed["polls"]] = self._read("old_polls", cutoff=cutoff)
            else:
                self._removed["polls"] = self._remove("firings", cutoff=cutoff)
        held = holder and f"Events since the run {holder} began are kept, since it can look back on them."
        return self._removed | {"note": (why if reach_us > age_us else None) or held}

    def _longest_lookback(self, cutoff: int) -> tuple[int, str]:
        [recorded] = self._read("longest_lookback")
        reaches = [(recorded, "Some older events are kept, since a wait has looked back that far.")]
        for name, content, file in self._read("workflows_in_use", cutoff=cutoff, deleted=False):
            if (reach := lookback_us(content, file)) is None:
                return _FOREVER, (
                    f"Every event is kept, since the lookback of {name!r} is not written out as text, "
                    "as in lookback='P7D'."
                )
            reaches.append((reach, f"Some older events are kept for the lookback of {name!r}."))
        return max(reversed(reaches), key=lambda pair: pair[0])

    def _remove_runs(self, runs: list[int], cutoff: int) -> None:
        def remove(batch: list[int], core: Core) -> int:
            # A notebook that is being stopped has yet to report its executed copy.
            stopping = {attempt.run for attempt, _ in core.attempts.under_way()}
            return self._removal("runs", {"runs": list(set(batch) - stopping), "cutoff": cutoff}, core)

        for start in range(0, len(runs), _BATCH_RUNS):
            batch = runs[start : start + _BATCH_RUNS]
            self._removed["runs"] += (
                len(batch) if self._dry_run else self._between_commits(partial(remove, batch))
            )

    def _remove_events(self, cutoff: int, received_by: int) -> str | None:
        """Returns the id of a run that keeps old events from going."""
        bounds = {"cutoff": cutoff, "received_by": received_by, "deleted": not self._dry_run}
        for first, last, count in self._read("event_batches", size=_BATCH_EVENTS, **bounds):
            self._removed["events"] += (
                count if self._dry_run else self._remove("events", first=first, last=last, **bounds)
            )
        return next(iter(self._read("holder_of_events", **bounds)), None)

    @contextmanager
    def _tidily(self) -> Iterator[None]:
        """Afterwards the files that only the removed rows named go too, and their space is reused."""
        if self._dry_run:
            yield
            return
        # An action that is running may have stored the very table that a removed run had.
        quiet_since = time.time() - self._between_commits(_longest_attempt_us) / SECOND_US
        before = orphan_files.in_use(self._home, self._writer.store, self._stop)
        yield
        after = orphan_files.in_use(self._home, self._writer.store, self._stop)
        self._writer.storage.check()  # Another home's files would all seem unused.
        self._removed["files"] = orphan_files.sweep(self._home, before, after, quiet_since)
        if any(self._removed.values()):
            self._between_commits(self._conclude)
            self._between_commits(lambda core: self._writer.store.checkpoint())

    def _conclude(self, core: Core) -> None:
        """The next commit takes this along, which also tells every view to look again."""
        core.facts.put("prunings", core.next_n(), self._removed | {"pruned_at": core.now})

    def _remove(self, what: str, **params: Json) -> int:
        return self._between_commits(partial(self._removal, what, params))

    def _removal(self, what: str, params: JsonObject, core: Core) -> int:
        if count := self._writer.store.remove(what, params):
            core.evict()
        return count

    def _read(self, query: str, **params: Json) -> list[Json]:
        self._writer.store.fold()
        return self._writer.store.read(query, **params)

    def _between_commits(self, work: Callable[[Core], _T]) -> _T:
        return between_commits(self._writer, self._stop, work)


def _longest_attempt_us(core: Core) -> int:
    return max((core.now - attempt.queued_at for attempt, _ in core.attempts.under_way()), default=0)
