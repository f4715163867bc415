"""Work items on their way to the work service. Each commits with its step, and is sent until acknowledged."""

from dataclasses import replace
from heapq import heappop, heappush

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.people.records import TaskRecords
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.model import remedies
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.casehub import Item, WorkService, caller_ref
from axiom_nb.protocol.commands import SetWorkService
from axiom_nb.protocol.from_workers import ItemPosted
from axiom_nb.protocol.to_workers import OUTBOX_SENDER, PostItem

_AT_ONCE = 8
_LONGEST_GAP_S = 300
_NO_SERVICE = f"It has a task to hand to a work service, and none is set. {remedies.SET_WORK_SERVICE}"


class Outbox:
    def __init__(self, batch: Batch, records: TaskRecords, changes: RunChanges, workers: Workers) -> None:
        self._batch, self._records, self._changes, self._workers = batch, records, changes, workers
        self.service = next((WorkService(**row) for row in batch.reader.read("work_service")), None)
        # Both are by the item's reference.
        self._pending = {row["caller_ref"]: Item(**row) for row in batch.reader.read("pending_items")}
        self._in_flight: dict[str, Item] = {}
        self._blocked: set[Run] = set()
        self._try_all_now()

    def set_service(self, command: SetWorkService) -> None:
        self.service = WorkService(command.url, command.tenant, command.secret)
        self._batch.facts.put("work_services", self.service.name, self.service)
        for run in self._blocked:
            run.blocks = {n: reason for n, reason in run.blocks.items() if reason != _NO_SERVICE}
            self._changes.touch(run)
        self._blocked.clear()
        self._try_all_now()

    def posted(self, report: ItemPosted) -> None:
        if (item := self._in_flight.pop(report.ref, None)) is None:
            return
        error, now = report.error, self._batch.now
        if error != item.error and item.status == "pending":
            _, task = self._records.require_open(self._records.require(item.task))
            self._records.add_history(task, "undelivered" if error else "delivered", None, error)
        item.attempts, item.error = item.attempts + 1, error
        if error is None:
            self._pending.pop(report.ref, None)
            item.status, item.due_at, item.sent_at = "sent", None, now
        elif item.status == "pending":
            self._queue(item, now + min(2 ** min(item.attempts - 1, 16), _LONGEST_GAP_S) * SECOND_US)
        self._save(item)

    def issue(self, run: Run, task: Task) -> None:
        batch = self._batch
        item = Item(
            n := batch.next_n(), batch.new_id(), task.id, caller_ref(run.start.id, task, n), batch.now
        )
        task.items = task.items | {item.caller_ref: True}
        self._pending[item.caller_ref] = item
        self._queue(item, batch.now)
        self._save(item)
        self._block_without_service(run, task)

    def recover(self, run: Run) -> None:
        for task in run.tasks.values():
            if task.items:
                self._block_without_service(run, task)

    def arrived(self, ref: str) -> None:
        """The service has sent an event about the item, so it has the item, acknowledged or not."""
        if item := self._pending.pop(ref, None):
            item.status, item.due_at, item.sent_at = "sent", None, self._batch.now
            self._save(item)

    def withdraw(self, run: Run, task: Task) -> None:
        """The protocol cannot take an item back, so this stops only the items that are still undelivered."""
        run.blocks.pop(task.step, None)
        for ref in task.items:
            if item := self._pending.pop(ref, None):
                item.status, item.due_at = "withdrawn", None
                self._save(item)

    def next_due(self) -> int | None:
        if not (self.service and self._workers.executing) or len(self._in_flight) >= _AT_ONCE:
            return None
        while self._heap and self._heap[0][2] not in self._pending:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def in_progress(self) -> bool:
        return bool(self._in_flight)

    def assign(self) -> None:
        while self.service and (due_at := self.next_due()) is not None and due_at <= self._batch.now:
            ref = heappop(self._heap)[2]
            item = self._in_flight[ref] = self._pending[ref]
            task = self._records.require(item.task)
            self._batch.send(OUTBOX_SENDER, PostItem(self.service, replace(item), replace(task)))

    def _try_all_now(self) -> None:
        self._heap: list[tuple[int, int, str]] = []
        for ref, item in self._pending.items():
            if ref not in self._in_flight:
                self._queue(item, self._batch.now)

    def _queue(self, item: Item, due_at: int) -> None:
        item.due_at = due_at
        heappush(self._heap, (due_at, item.n, item.caller_ref))

    def _block_without_service(self, run: Run, task: Task) -> None:
        if self.service is None:
            run.blocks[task.step] = _NO_SERVICE
            self._blocked.add(run)
            self._changes.touch(run)

    def _save(self, item: Item) -> None:
        self._batch.facts.put("outbox", item.n, item)
