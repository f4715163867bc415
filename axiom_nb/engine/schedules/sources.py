"""When each source is polled, and how its last poll went. A poll is one firing of a trigger notebook."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.events.cursors import Cursors
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.model.contents import SourceContent
from axiom_nb.model.definitions import Definition, Firing, SourceState
from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import PollResult, SourceFailed
from axiom_nb.protocol.work import Job

_FIRST_BACKOFF_US, _LONGEST_BACKOFF_US = 60 * SECOND_US, 3600 * SECOND_US


class Sources:
    def __init__(
        self,
        batch: Batch,
        definitions: Definitions[SourceContent],
        firings: Firings,
        cursors: Cursors,
        workers: Workers,
    ) -> None:
        self._batch, self._definitions, self._firings = batch, definitions, firings
        self._cursors, self._workers = cursors, workers
        self._states = {row["name"]: SourceState(**row) for row in batch.reader.read("source_states")}
        # The sources whose poll has reported its own error, which is clearer than its notebook's failure.
        self._explained: set[str] = set()
        # What the poll in progress has skipped, for its firing's detail.
        self._skipped: dict[str, str] = {}
        definitions.changed.connect(self._changed)
        cursors.committed.connect(self._polled)
        firings.ended.connect(self._firing_ended)
        firings.complete_job["source"] = self._complete_job

    def restart(self, name: str, cursor: Json) -> None:
        """Discards the progress of any earlier source with this name."""
        self._save(SourceState(name, self._batch.now))
        self._cursors.move(name, cursor)
        if (poll := self._firings.active.get(name)) and poll.kind == "source":
            self._firings.abandon(poll, "The source started afresh meanwhile.")

    def poll_soon(self, name: str) -> None:
        state = self._states[name]
        state.next_poll_at = max(self._batch.now, state.not_before)
        self._save(state)

    def next_due(self) -> int | None:
        return min((time for _, time in self._waiting()), default=None) if self._states else None

    def poll_due(self) -> None:
        now = self._batch.now
        for state, time in self._waiting() if self._states else ():
            if time <= now:
                state.next_poll_at = None
                self._save(state)
                self._explained.discard(state.name)
                due_at = self._firings.unused_instant(state.name)
                self._firings.begin(Firing(state.name, due_at, "started", now, kind="source"), notebook=True)

    def failed(self, command: SourceFailed) -> None:
        """If the service keeps refusing because of a rate limit, the pause doubles each time."""
        if state := self._current(command.name):
            self._explained.add(state.name)
            if command.wait_us is not None:
                backoff = _FIRST_BACKOFF_US * 2 ** min(state.refusals, 10) if state.refusals else 0
                state.not_before = self._batch.now + max(command.wait_us, min(backoff, _LONGEST_BACKOFF_US))
                state.next_poll_at = state.next_poll_at and max(state.next_poll_at, state.not_before)
                state.refusals += 1
            self._record_error(state, command.error)

    def last_error(self, name: str) -> str | None:
        return self._states[name].last_error

    def _changed(self, definition: Definition) -> None:
        state = self._states[definition.name]
        state.next_poll_at = None
        if self._interval_us(definition.name):
            self.poll_soon(definition.name)
        self._save(state)

    def _complete_job(self, job: Job, firing: Firing) -> None:
        state = self._states[name := firing.schedule]
        inputs = job["inputs"] = {"name": name, **job["inputs"]}
        if "since" in inputs and inputs["since"] is None:
            # Once the source has a cursor, this only says where an added repository or project begins.
            has_polled = state.last_success_at is not None
            defined_at = self._definitions.by_name[name].defined_at
            inputs["since"] = to_iso(defined_at if has_polled else state.started_at)
        job["moves"] = self._cursors.get(name).moves

    def _polled(self, name: str, poll: PollResult) -> None:
        if not (state := self._current(name)):
            return
        now = self._batch.now
        if poll.is_complete:
            state.last_success_at, state.failing, state.refusals = now, False, 0
        if poll.skipped:
            state.last_error, state.last_error_at, self._skipped[name] = poll.skipped, now, poll.skipped
        if poll.pause_us:
            state.not_before = now + poll.pause_us
            state.next_poll_at = state.next_poll_at and max(state.next_poll_at, state.not_before)
        self._save(state)

    def _firing_ended(self, firing: Firing) -> None:
        if firing.kind != "source":
            return
        state = self._states[firing.schedule]
        if skipped := self._skipped.pop(state.name, None):
            firing.detail = f"{firing.detail} {skipped}" if firing.detail else skipped
        if firing.outcome == "failed" and state.name not in self._explained:
            self._record_error(state, firing.detail)
        if state.next_poll_at is None and (interval := self._interval_us(state.name)):
            state.next_poll_at = max(self._batch.now + interval, state.not_before)
            self._save(state)

    def _waiting(self) -> list[tuple[SourceState, int]]:
        """The sources that are waiting for their next poll, each with its time."""
        return [
            (state, state.next_poll_at)
            for state in self._states.values()
            if self._workers.executing and state.next_poll_at is not None
            if state.name not in self._firings.active
        ]

    def _interval_us(self, name: str) -> int | None:
        definition = self._definitions.find(name)
        return self._definitions.newest[name].every_us if definition and not definition.paused else None

    def _current(self, name: str) -> SourceState | None:
        """None for a trigger that is not a source."""
        return self._states.get(name) if self._definitions.find(name) else None

    def _record_error(self, state: SourceState, error: str | None) -> None:
        state.last_error, state.last_error_at, state.failing = error, self._batch.now, True
        self._save(state)

    def _save(self, state: SourceState) -> None:
        self._states[state.name] = state
        self._batch.facts.put("source_states", state.name, state)
