"""Work items on their way to the work service. Each commits with its step, and is sent until acknowledged."""

from dataclasses import replace
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.casehub import Item, WorkService, caller_ref

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# The address of the host's thread that does the sending. It gets its messages as a worker does.
COURIER = "courier"

_AT_ONCE = 8
_LONGEST_GAP_S = 300
_NO_SERVICE = (
    "It has a task to hand to a work service, and none is set. It goes on after ax.work_service(url)."
)


class Outbox(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.service = next((WorkService(**row) for row in core.reader.read("work_service")), None)
        # By reference.
        self._pending = {row["caller_ref"]: Item(**row) for row in core.reader.read("pending_items")}
        self._in_flight: dict[str, Item] = {}
        self._blocked: set[Run] = set()
        self._try_all_now()

    @command
    def set_work_service(self, url: str, tenant: str, secret: str | None) -> None:
        self.service = WorkService(url, tenant, secret)
        self.core.facts.put("work_services", self.service.name, self.service)
        for run in self._blocked:
            run.blocks = {n: reason for n, reason in run.blocks.items() if reason != _NO_SERVICE}
            self.core.runs.touch(run)
        self._blocked.clear()
        self._try_all_now()

    @command
    def posted(self, ref: str, error: str | None) -> None:
        if (item := self._in_flight.pop(ref, None)) is None:
            return
        if error != item.error and item.status == "pending":
            _, task = self.core.tasks.still_open(self.core.tasks.task(item.task))
            self.core.tasks.note(task, "undelivered" if error else "delivered", None, error)
        item.attempts, item.error = item.attempts + 1, error
        if error is None:
            self._pending.pop(ref, None)
            item.status, item.due_at, item.sent_at = "sent", None, self.core.now
        elif item.status == "pending":
            gap_s = min(2 ** min(item.attempts - 1, 16), _LONGEST_GAP_S)
            self._queue(item, self.core.now + gap_s * SECOND_US)
        self._save(item)

    def issue(self, run: Run, task: Task) -> None:
        core = self.core
        item = Item(n := core.next_n(), core.new_id(), task.id, caller_ref(run.start.id, task, n), core.now)
        task.items = task.items | {item.caller_ref: True}
        self._pending[item.caller_ref] = item
        self._queue(item, core.now)
        self._save(item)
        self._block_if_unserved(run, task)

    def recover(self, run: Run) -> None:
        for task in run.tasks.values():
            if task.items:
                self._block_if_unserved(run, task)

    def arrived(self, ref: str) -> None:
        """The service has spoken of the item, so it has it, even if its acknowledgement was lost."""
        if item := self._pending.pop(ref, None):
            item.status, item.due_at, item.sent_at = "sent", None, self.core.now
            self._save(item)

    def withdraw(self, run: Run, task: Task) -> None:
        """The protocol cannot take an item back, so this stops only those that have not got through."""
        run.blocks.pop(task.step, None)
        for ref in task.items:
            if item := self._pending.pop(ref, None):
                item.status, item.due_at = "withdrawn", None
                self._save(item)

    def next_due(self) -> int | None:
        if not (self.service and self.core.registry.executing) or len(self._in_flight) >= _AT_ONCE:
            return None
        while self._heap and self._heap[0][2] not in self._pending:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def in_progress(self) -> bool:
        return bool(self._in_flight)

    def assign(self) -> None:
        core = self.core
        while (due_at := self.next_due()) is not None and due_at <= core.now:
            ref = heappop(self._heap)[2]
            item = self._in_flight[ref] = self._pending[ref]
            core.send(COURIER, "post", self.service, replace(item), replace(core.tasks.task(item.task)))

    def _try_all_now(self) -> None:
        self._heap: list[tuple[int, int, str]] = []
        for ref, item in self._pending.items():
            if ref not in self._in_flight:
                self._queue(item, self.core.now)

    def _queue(self, item: Item, due_at: int) -> None:
        item.due_at = due_at
        heappush(self._heap, (due_at, item.n, item.caller_ref))

    def _block_if_unserved(self, run: Run, task: Task) -> None:
        if self.service is None:
            run.blocks[task.step] = _NO_SERVICE
            self._blocked.add(run)
            self.core.runs.touch(run)

    def _save(self, item: Item) -> None:
        self.core.facts.put("outbox", item.n, item)
