"""How far each trigger and event file has been read. A cursor moves in the same commit as its events."""

from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import CursorMoved
from axiom_nb.model.events import NewEvent
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Cursors(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._cursors: dict[str, JsonObject] = {row["name"]: row for row in core.reader.read("cursors")}

    @command
    def cursor(self, name: str) -> JsonObject:
        return self._cursors.get(name) or {"name": name, "value": None, "moves": 0}

    def move(self, name: str, value: Json) -> None:
        """An execution that is under way can no longer commit."""
        moved = {"name": name, "value": value, "moves": self.cursor(name)["moves"] + 1}
        self._cursors[name] = moved | {"moved_at": self.core.now}
        self.core.facts.put("cursors", name, self._cursors[name])

    @command
    def commit_trigger(self, name: str, moves: int, value: Json, events: list[NewEvent]) -> JsonObject:
        """`moves` is how often the cursor had moved when the trigger read it."""
        cursor = self.cursor(name)
        if cursor["moves"] != moves:
            raise CursorMoved(
                f"Another execution of the trigger {name!r} moved its cursor while this one ran, so nothing "
                "was committed. Run it again to go on from the new cursor."
            )
        self.core.routing.read_ahead([events])
        # First, since it may refuse.
        counts = self.core.routing.emit(events)
        if value != cursor["value"]:
            self.move(name, value)
        self.core.sources.succeeded(name)
        return counts

    @command
    def record_event_file(self, state: JsonObject) -> None:
        self.core.facts.put(
            "event_files", (state["reading"], state["path"]), state | {"n": self.core.next_n()}
        )
