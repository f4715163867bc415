"""The period that a poll of a service reads. Periods overlap, and ids keep events from repeating."""

from dataclasses import dataclass

from axiom_nb.model.times import SECOND_US, instant_us, to_iso
from axiom_nb.model.values import JsonObject


@dataclass
class Window:
    # Nothing from before this is ever new.
    since_us: int
    start_us: int
    # When the poll before this one began.
    last_poll_us: int

    @classmethod
    def of(cls, cursor: JsonObject, since: str | None, now_us: int) -> "Window":
        if cursor:
            return cls(*(instant_us(cursor[key]) for key in ("since", "start", "polledAt")))
        # GitHub rounds its times down to the second.
        first = (instant_us(since) if since else now_us) // SECOND_US * SECOND_US
        return cls(first, first, first)

    def holds(self, at: str | None) -> bool:
        return bool(at and instant_us(at) >= self.start_us)

    def after(self, began_us: int, overlap_s: float) -> JsonObject:
        """The next cursor.

        It reaches back to the previous poll, which may have missed an item that changed page.
        """
        start = max(self.start_us, min(self.last_poll_us, began_us) - round(overlap_s * SECOND_US))
        return {"since": to_iso(self.since_us), "start": to_iso(start), "polledAt": to_iso(began_us)}
