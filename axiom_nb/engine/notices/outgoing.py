"""The messages that have yet to be sent. Each commits with its cause, and is tried until it gets through."""

from msgspec import Struct, field
from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.people.records import TaskRecords
from axiom_nb.model.contents import NoticeContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import NotFound
from axiom_nb.model.operations.notices import MessageKind, NoticeMessage
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.notices import NOTICE_SENDER, MessageAttempted, MessagesAttempted, SendMessages

_FIRST_RETRY_US, _LONGEST_RETRY_US = 2 * SECOND_US, 300 * SECOND_US


class _Queue(Struct):
    """One notice's messages. The sender gets all of them at once, so that they arrive in order."""

    messages: dict[int, NoticeMessage] = field(default_factory=dict)
    # When the sender is to get them. None while it has them, unless it must then get them again at once.
    due_at: int | None = 0
    failed_rounds: int = 0
    is_with_sender: bool = False

    def pending(self) -> list[NoticeMessage]:
        return [message for message in self.messages.values() if message.status == "pending"]


class Outgoing:
    def __init__(
        self, batch: Batch, notices: Definitions[NoticeContent], workers: Workers, tasks: TaskRecords
    ) -> None:
        self._batch, self._notices, self._workers, self._tasks = batch, notices, workers, tasks
        # Both are by notice. The second has those queues that have pending messages or are with the sender.
        self._queues: dict[str, _Queue] = {}
        self._active: dict[str, _Queue] = {}
        for row in batch.reader.read("unsent_messages"):
            self._enqueue(NoticeMessage(**row))
        notices.changed.connect(self._notice_changed)

    def add(
        self,
        notice: str,
        kind: MessageKind,
        text: tuple[str, str],
        person: str | None = None,
        run_id: str | None = None,
        task_id: str | None = None,
    ) -> None:
        n, now = self._batch.next_n(), self._batch.now
        message = NoticeMessage(n, notice, kind, *text, now, "pending", 0, [], person, run_id, task_id)
        self._enqueue(message)
        self._save(message)

    def drop(self, notice: str) -> None:
        for message in list(self._queues[notice].messages.values()) if notice in self._queues else ():
            message.status = "withdrawn"
            self._save(message)

    def next_due(self) -> int | None:
        if not (self._active and self._workers.executing):
            return None
        return min(
            (each.due_at or 0 for each in self._active.values() if not each.is_with_sender), default=None
        )

    def in_progress(self) -> bool:
        return any(queue.is_with_sender for queue in self._active.values())

    def assign(self) -> None:
        for notice, queue in list(self._active.items()) if self._workers.executing else ():
            if not queue.is_with_sender and (queue.due_at or 0) <= self._batch.now:
                self._hand_over(notice, queue)

    def message_attempted(self, report: MessageAttempted) -> None:
        queue = self._queues.get(report.notice)
        if queue and (message := queue.messages.get(report.n)):
            message.status, message.reached, message.error = report.status, report.reached, report.error
            if report.status in ("sent", "partly-sent"):
                message.sent_at = self._batch.now
            self._save(message)

    def messages_attempted(self, report: MessagesAttempted) -> None:
        if queue := self._active.get(report.notice):
            queue.is_with_sender = False
            if queue.due_at is not None:  # A message came, or the notice was edited, while the sender worked.
                return
            queue.failed_rounds = queue.failed_rounds + 1 if queue.pending() else 0
            if queue.failed_rounds:
                gap_us = min(_FIRST_RETRY_US * 2 ** min(queue.failed_rounds - 1, 16), _LONGEST_RETRY_US)
                queue.due_at = self._batch.now + gap_us
            else:
                del self._active[report.notice]

    def _hand_over(self, notice: str, queue: _Queue) -> None:
        for message in queue.pending():
            if self._is_obsolete(message):
                message.status = "withdrawn"
                self._save(message)
        if not (messages := queue.pending()):
            del self._active[notice]
            return
        # This is written first, so that nothing is sent while the home cannot record it.
        for message in messages:
            message.attempts += 1
            self._save(message)
        queue.is_with_sender, queue.due_at = True, None
        address = self._notices.newest[notice].address
        self._batch.send(NOTICE_SENDER, SendMessages(notice, address, [replace(each) for each in messages]))

    def _is_obsolete(self, message: NoticeMessage) -> bool:
        """Nobody is asked to answer a task that has ended, or that has gone to somebody else."""
        if message.task_id is None:
            return False
        try:
            task = self._tasks.require(message.task_id)
        except NotFound:
            return True
        return task.ended_at is not None or bool(message.person and not task.admits(message.person, []))

    def _notice_changed(self, notice: Definition) -> None:
        if notice.paused or notice.removed_n:
            self.drop(notice.name)
        elif queue := self._active.get(notice.name):
            queue.due_at = 0

    def _enqueue(self, message: NoticeMessage) -> None:
        queue = self._active[message.notice] = self._queues.setdefault(message.notice, _Queue())
        queue.messages[message.n], queue.due_at = message, 0

    def _save(self, message: NoticeMessage) -> None:
        self._batch.facts.put("notice_messages", message.n, message)
        if message.status in ("sent", "withdrawn"):
            del self._queues[message.notice].messages[message.n]
