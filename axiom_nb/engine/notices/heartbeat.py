"""The heartbeat and the health check. Each writes a row first, so neither works unless the engine commits."""

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.model.contents import HeartbeatContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.operations.notices import HEARTBEAT
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.notices import NOTICE_SENDER, CheckHealth, HeartbeatAttempted, SendHeartbeat

# One call that is lost should not raise an alarm, so it is repeated this soon.
_RETRY_US = 30 * SECOND_US
_HEALTH_CHECK = "health-check"


class _LastCall(Struct):
    name: str
    called_at: int | None = None
    error: str | None = None
    failing_since: int | None = None


class Heartbeat:
    def __init__(self, batch: Batch, definitions: Definitions[HeartbeatContent], workers: Workers) -> None:
        self._batch, self._definitions, self._workers = batch, definitions, workers
        stored = (_LastCall(**row) for row in batch.reader.read("heartbeats") if row["name"] == HEARTBEAT)
        self._last = next(stored, _LastCall(HEARTBEAT))
        self._content = self._enabled_content()
        self._is_with_sender = False
        definitions.changed.connect(self._changed)

    def next_due(self) -> int | None:
        if self._content is None or self._is_with_sender or not self._workers.executing:
            return None
        every_us = min(self._content.every_us, _RETRY_US) if self._last.error else self._content.every_us
        return 0 if self._last.called_at is None else self._last.called_at + every_us

    def in_progress(self) -> bool:
        return self._is_with_sender

    def assign(self) -> None:
        if self._content and (due_at := self.next_due()) is not None and due_at <= self._batch.now:
            self._is_with_sender, self._last.called_at = True, self._batch.now
            self._save(self._last)
            self._batch.send(NOTICE_SENDER, SendHeartbeat(self._content.url))

    def attempted(self, report: HeartbeatAttempted) -> None:
        self._is_with_sender, last = False, self._last
        if report.error != last.error:
            last.error = report.error
            last.failing_since = (last.failing_since or self._batch.now) if report.error else None
            self._save(last)

    def check_health(self, command: CheckHealth) -> None:
        self._save(_LastCall(_HEALTH_CHECK, self._batch.now))

    def _changed(self, definition: Definition) -> None:
        if (content := self._enabled_content()) != self._content:
            self._content, self._last = content, _LastCall(HEARTBEAT)
            self._save(self._last)

    def _enabled_content(self) -> HeartbeatContent | None:
        definition = self._definitions.find(HEARTBEAT)
        return self._definitions.newest[HEARTBEAT] if definition and not definition.paused else None

    def _save(self, call: _LastCall) -> None:
        self._batch.facts.put("heartbeats", call.name, call)
