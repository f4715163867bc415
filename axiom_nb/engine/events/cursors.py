"""How far each trigger and event file has been read. A cursor moves in the same commit as its events."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.signals import Signal
from axiom_nb.model.errors import CursorMoved
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import CommitTrigger, Emit, EventCounts, PollResult, RecordEventFile
from axiom_nb.protocol.queries import Cursor


class Cursors:
    def __init__(self, batch: Batch, routing: Routing) -> None:
        self._batch, self._routing = batch, routing
        self._by_name = {row["name"]: Cursor(**row) for row in batch.reader.read("cursors")}
        # Is sent the name of a trigger that has committed, and how its poll went.
        self.committed: Signal[[str, PollResult]] = Signal()

    def get(self, name: str) -> Cursor:
        return self._by_name.get(name) or Cursor(name)

    def move(self, name: str, value: Json) -> None:
        """After this, an execution that read the earlier value can no longer commit."""
        cursor = self._by_name[name] = Cursor(name, value, self.get(name).moves + 1, self._batch.now)
        self._batch.facts.put("cursors", name, cursor)

    def commit_trigger(self, command: CommitTrigger) -> EventCounts:
        cursor = self.get(name := command.name)
        if cursor.moves != command.moves:
            raise CursorMoved(
                f"Another execution of the trigger {name!r} moved its cursor while this one ran, so nothing "
                "was committed. Run it again to go on from the new cursor."
            )
        self._routing.read_ahead(command.events)
        counts = self._routing.emit(Emit(command.events))  # This comes first, since it may refuse.
        if command.value != cursor.value:
            self.move(name, command.value)
        self.committed.send(name, command.poll)
        return counts

    def record_event_file(self, command: RecordEventFile) -> None:
        row = command.state | {"n": self._batch.next_n()}
        self._batch.facts.put("event_files", (row["reading"], row["path"]), row)
