"""Sources: when each is polled, and how that last went. A poll is a firing of a shipped trigger notebook."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import Definition, Firing, SourceState
from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_FIRST_BACKOFF_US, _LONGEST_BACKOFF_US = 60 * SECOND_US, 3600 * SECOND_US


class Sources(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._states = {row["name"]: SourceState(**row) for row in core.reader.read("source_states")}
        # Those whose poll has said what went wrong, in better words than its notebook's failure will.
        self._explained: set[str] = set()

    def restart(self, name: str, cursor: Json) -> None:
        """Whatever an earlier source of this name had got to no longer counts."""
        self._save(SourceState(name, self.core.now))
        self.core.cursors.move(name, cursor)
        if (poll := self.core.firings.going.get(name)) and poll.kind == "source":
            self.core.firings.abandon(poll, "The source started afresh meanwhile.")

    def changed(self, definition: Definition) -> None:
        state = self._states[definition.name]
        state.next_poll_at = None
        if self._interval_us(definition):
            self.poll_soon(definition.name)
        self._save(state)

    def poll_soon(self, name: str) -> None:
        state = self._states[name]
        state.next_poll_at = max(self.core.now, state.not_before)
        self._save(state)

    def next_due(self) -> int | None:
        return min((time for _, time in self._waiting()), default=None)

    def poll_due(self) -> None:
        core = self.core
        for state in [state for state, time in self._waiting() if time <= core.now]:
            state.next_poll_at = None
            self._save(state)
            self._explained.discard(state.name)
            due_at = core.firings.unused_instant(state.name)
            core.firings.begin(Firing(state.name, due_at, "started", core.now, kind="source"), notebook=True)

    def inputs(self, name: str) -> JsonObject:
        """The parameters of its notebook."""
        definition, state = self._definition(name), self._states[name]
        inputs = {"name": name, **self.core.catalog.content(definition)["inputs"]}
        if "since" in inputs and inputs["since"] is None:
            # Once it has a cursor, this only says where a repository or project that was added begins.
            polled = state.last_success_at is not None
            inputs["since"] = to_iso(definition.defined_at if polled else state.started_at)
        return inputs

    def succeeded(self, name: str) -> None:
        if state := self._current(name):
            state.last_success_at, state.failing, state.refusals = self.core.now, False, 0
            self._save(state)

    @command
    def source_failed(self, name: str, error: str, wait_us: int | None) -> None:
        """`wait_us` is given for a rate limit. One that goes on is waited out for twice as long each time."""
        if state := self._current(name):
            self._explained.add(name)
            if wait_us is not None:
                backoff = _FIRST_BACKOFF_US * 2 ** min(state.refusals, 10) if state.refusals else 0
                state.not_before = self.core.now + max(wait_us, min(backoff, _LONGEST_BACKOFF_US))
                state.next_poll_at = state.next_poll_at and max(state.next_poll_at, state.not_before)
                state.refusals += 1
            self._record(state, error)

    def poll_ended(self, firing: Firing) -> None:
        state = self._states[firing.schedule]
        if firing.outcome == "failed" and state.name not in self._explained:
            self._record(state, firing.detail)
        if state.next_poll_at is None and (interval := self._interval_us(self._definition(state.name))):
            state.next_poll_at = max(self.core.now + interval, state.not_before)
            self._save(state)

    def _waiting(self) -> Iterator[tuple[SourceState, int]]:
        for state in self._states.values() if self.core.registry.executing else ():
            if state.next_poll_at is not None and state.name not in self.core.firings.going:
                yield state, state.next_poll_at

    def _interval_us(self, definition: Definition) -> int | None:
        stopped = definition.paused or definition.removed_n
        return None if stopped else self.core.catalog.content(definition)["every_us"]

    def _definition(self, name: str) -> Definition:
        definition = self.core.catalog.get("source", name)
        assert definition is not None
        return definition

    def _current(self, name: str) -> SourceState | None:
        """Most triggers are not sources."""
        state = self._states.get(name)
        return state if state and not self._definition(name).removed_n else None

    def _record(self, state: SourceState, error: str | None) -> None:
        state.last_error, state.last_error_at, state.failing = error, self.core.now, True
        self._save(state)

    def _save(self, state: SourceState) -> None:
        self._states[state.name] = state
        self.core.facts.put("source_states", state.name, state)
