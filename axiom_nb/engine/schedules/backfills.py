"""Backfills: each fires a list of past instants in order. A schedule's backfills go one after another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.cron import stored_cron
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.schedules.launcher import Launcher
from axiom_nb.engine.schedules.schedules import Schedules
from axiom_nb.model.definitions import BackfillState, Definition, Firing
from axiom_nb.protocol.commands import CancelBackfill, StartBackfill

# Firings that end at once, as when the workflow is gone, must not keep other commands waiting.
_FIRINGS_PER_BATCH = 100


class Backfills:
    def __init__(
        self,
        batch: Batch,
        catalog: Catalog,
        schedules: Schedules,
        firings: Firings,
        launcher: Launcher,
        workers: Workers,
    ) -> None:
        self._batch, self._catalog, self._schedules = batch, catalog, schedules
        self._firings, self._launcher, self._workers = firings, launcher, workers
        # Those that have not ended, by id and oldest first.
        self._open = {row["id"]: BackfillState(**row) for row in batch.reader.read("open_backfills")}
        # The instants that each has in progress.
        self._running = defaultdict[str, set[int]](set)
        for firing in [*firings.active.values(), *firings.parallel.values()]:
            if firing.backfill:
                self._running[firing.backfill].add(firing.due_at)
        self._fired_in_batch = 0
        firings.ended.connect(self._firing_ended)
        catalog.schedules.changed.connect(self._schedule_changed)

    def start(self, command: StartBackfill) -> str:
        name = self._schedules.catch_up(command.name, command.depth)
        backfill = BackfillState(
            self._batch.new_id(), name, command.cron, command.timezone, command.ranges, command.total,
            command.force, command.concurrency, command.depth, self._batch.next_n(), self._batch.now,
            next_at=command.ranges[0][0] if command.ranges else None,
        )  # fmt: skip
        self._open[backfill.id] = backfill
        self._save(backfill)
        return backfill.id

    def cancel(self, command: CancelBackfill) -> None:
        if (backfill := self._open.get(command.id)) and backfill.next_at is not None:
            backfill.next_at, backfill.cancelled = None, True
            self._save(backfill)

    def next_due(self) -> int | None:
        return self._batch.now if self.in_progress() else None

    def in_progress(self) -> bool:
        """Whether a firing could begin now, and was only left for the next batch."""
        return bool(self._open) and any(map(self._can_fire, self._first_of_each_schedule()))

    def fire_ready(self) -> None:
        """This follows `Schedules.fire_backlogs`, so a schedule's own firings go first."""
        while self._open and self._fired_in_batch < _FIRINGS_PER_BATCH:
            if not (ready := list(filter(self._can_fire, self._first_of_each_schedule()))):
                return
            for backfill in ready:
                self._fire_next(backfill)
            self._fired_in_batch += 1
            self._batch.run_deferred()

    def end_batch(self) -> None:
        self._fired_in_batch = 0

    def _first_of_each_schedule(self) -> Iterator[BackfillState]:
        return iter({each.schedule: each for each in reversed(self._open.values())}.values())

    def _can_fire(self, backfill: BackfillState) -> bool:
        name, due_at = backfill.schedule, backfill.next_at
        schedule = self._catalog.schedules.find(name)
        if due_at is None or schedule is None or schedule.paused or not self._workers.executing:
            return False
        workflow = self._catalog.workflows.find(self._catalog.schedules.newest[name].workflow or "")
        if (workflow and workflow.paused) or self._firings.is_in_progress(name, due_at):
            return False
        if self._is_parallel(backfill):
            return len(self._running[backfill.id]) < backfill.concurrency
        return not self._launcher.is_busy(name)

    def _is_parallel(self, backfill: BackfillState) -> bool:
        return backfill.concurrency > 1 and bool(self._catalog.schedules.newest[backfill.schedule].workflow)

    def _fire_next(self, backfill: BackfillState) -> None:
        name, due_at = backfill.schedule, backfill.next_at
        assert due_at is not None
        backfill.next_at = _following(backfill, due_at)
        # Something else may have fired it since the backfill was asked for.
        if not backfill.force and self._firings.has_succeeded(name, due_at):
            backfill.done += 1
        else:
            firing = Firing(name, due_at, "started", self._batch.now, from_backlog=True, backfill=backfill.id)
            firing.is_parallel = self._is_parallel(backfill)
            self._running[backfill.id].add(due_at)
            self._launcher.launch(firing, backfill.depth)
        self._save(backfill)

    def _firing_ended(self, firing: Firing) -> None:
        # A firing ends a second time if its run is retried, and that is not counted.
        backfill = self._open.get(firing.backfill or "")
        if backfill and firing.due_at in self._running[backfill.id]:
            self._running[backfill.id].remove(firing.due_at)
            backfill.done += firing.outcome == "completed"
            backfill.failed += firing.outcome != "completed"
            self._save(backfill)

    def _schedule_changed(self, schedule: Definition) -> None:
        for backfill in list(self._open.values()) if schedule.removed_n else ():
            if backfill.schedule == schedule.name:
                self.cancel(CancelBackfill(backfill.id))

    def _save(self, backfill: BackfillState) -> None:
        if backfill.next_at is None and not self._running.get(backfill.id):
            backfill.ended_at = self._batch.now
            self._open.pop(backfill.id, None)
            self._running.pop(backfill.id, None)
        self._batch.facts.put("backfills", backfill.id, backfill)


def _following(backfill: BackfillState, due_at: int) -> int | None:
    following = stored_cron(backfill.cron, backfill.timezone).after(due_at)
    index = bisect_left(backfill.ranges, following, key=lambda span: span[1])
    return max(following, backfill.ranges[index][0]) if index < len(backfill.ranges) else None
