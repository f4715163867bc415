"""Which occurrences are told at once, and which wait for a summary.

An incident is all that one notice has seen of one kind of trouble with one workflow, schedule or source.
Its first occurrence is told at once. The rest are counted, and told in a summary once they have stopped.
While the trouble goes on, messages come further and further apart.
"""

import re
from typing import Literal

from msgspec import Struct, field

from axiom_nb.model.failures import line_and_cause
from axiom_nb.model.operations.notices import Occasion
from axiom_nb.model.times import SECOND_US

# An incident of tasks is about the person whom they are for, or about "everybody" who gets the notice.
About = Literal["workflow", "schedule", "source", "person", "everybody"]
Topic = tuple[Occasion, About, str]

_SHORTEST_GAP_US, _LONGEST_GAP_US = 3600 * SECOND_US, 12 * 3600 * SECOND_US
_TASKS_TOLD_AT_ONCE = 10
_CAUSES, _CAUSE_CHARS, _INSTANTS = 10, 300, 1000
_NUMBER = re.compile(r"[0-9a-f-]*\d[0-9a-f.-]*")


class Occurrence(Struct):
    """One failure, block or task, or the instants that a schedule missed or is late for."""

    occasion: Occasion
    about: About
    name: str
    # The cause, or a task's title.
    detail: str
    # A notice that is limited to any of these names covers it.
    names: tuple[str | None, ...]
    run_id: str | None = None
    run_title: str | None = None
    task_id: str | None = None
    instants: list[int] = field(default_factory=list)
    timezone: str = "UTC"
    # For a child run whose parent takes on its trouble: the names of the runs above it.
    passed_to: tuple[str | None, ...] = ()

    @property
    def topic(self) -> Topic:
        return self.occasion, self.about, self.name


class Incident(Struct):
    notice: str
    occasion: Occasion
    about: About
    name: str
    since: int
    last_at: int
    timezone: str = "UTC"
    total: int = 0
    # When a message last spoke of it, and whether that was a summary.
    told_at: int | None = None
    was_summarised: bool = False
    recovered_at: int | None = None
    # The newest occurrence's run.
    run_id: str | None = None
    # The rest is about the occurrences that wait for a summary.
    held: int = 0
    # An example of each cause and its count, by its wording without numbers.
    causes: dict[str, tuple[str, int]] = field(default_factory=dict)
    instants: list[int] = field(default_factory=list)

    @property
    def topic(self) -> Topic:
        return self.occasion, self.about, self.name

    @property
    def person(self) -> str | None:
        return self.name if self.about == "person" else None

    def add(self, occurrence: Occurrence, now: int) -> None:
        self.total += len(occurrence.instants) or 1
        self.last_at, self.recovered_at = now, None
        self.run_id, self.timezone = occurrence.run_id, occurrence.timezone

    def may_tell(self, now: int, quiet_us: int) -> bool:
        """Whether the occurrence that has just been added can have a message of its own."""
        if self.occasion == "task":
            return self.total <= _TASKS_TOLD_AT_ONCE
        return not self.held and (self.told_at is None or now >= self._next_message_at(quiet_us))

    def hold(self, occurrence: Occurrence) -> None:
        self.held += len(occurrence.instants) or 1
        if self.occasion in ("missed", "late"):
            self.instants += occurrence.instants[: _INSTANTS - len(self.instants)]
        example = line_and_cause(occurrence.detail)[1].partition("\n")[0][:_CAUSE_CHARS]
        if (wording := _NUMBER.sub("#", example)) in self.causes or len(self.causes) < _CAUSES:
            self.causes[wording] = example, self.causes.get(wording, ("", 0))[1] + 1

    def told(self, now: int, in_summary: bool) -> None:
        self.told_at, self.was_summarised = now, in_summary
        self.held, self.causes, self.instants = 0, {}, []

    def is_over(self, now: int, quiet_us: int) -> bool:
        """A success among failures is no recovery, so the failures must have stopped for a while too."""
        return self._can_end() and now >= self.last_at + quiet_us

    def due_at(self, quiet_us: int) -> int | None:
        """When it next needs a summary, or is over."""
        quiet_at = self.last_at + quiet_us
        if not self.held:
            return quiet_at if self._can_end() else None
        if self.was_summarised and not self._can_end():
            return self._next_message_at(quiet_us)
        return min(quiet_at, self._next_message_at(quiet_us))

    def _can_end(self) -> bool:
        return self.recovered_at is not None or self.occasion == "task"

    def _next_message_at(self, quiet_us: int) -> int:
        told_at = self.told_at or self.since
        age = 0 if self.occasion == "task" else told_at - self.since
        return told_at + max(min(age, _LONGEST_GAP_US), _SHORTEST_GAP_US, quiet_us)
