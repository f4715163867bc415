"""Hands jobs to workers and hears how they went, for action steps and trigger notebooks alike."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from axiom_nb.engine.lanes import LARGE_BYTES, Lane, LaneName, OpenAttempts, Work
from axiom_nb.engine.part import Part, command
from axiom_nb.engine.quarantine import Crash
from axiom_nb.engine.tools import Tools, most_particular, tools_of
from axiom_nb.engine.worker_registry import Blocked, Delayed, Demand, Worker
from axiom_nb.model.attempts import Attempt, AttemptOutcome
from axiom_nb.model.errors import unknown
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Outcome

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Attempts(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._lanes: dict[LaneName, Lane] = {}
        self._to_assign: dict[LaneName, None] = {}
        self._running: dict[int, tuple[Attempt, Work]] = {}
        # Told to stop. Their outcome no longer counts, but their log and notebook are still wanted.
        self._stopping: dict[int, tuple[Attempt, LaneName]] = {}

    def stored(self) -> OpenAttempts:
        attempts = [Attempt(**row) for row in self.core.reader.read("open_attempts")]
        return {attempt.step_n or (attempt.schedule, attempt.due_at): attempt for attempt in attempts}

    def request(self, work: Work, under_way: Attempt | None = None) -> None:
        lane = self._lanes.get(name := work.lane) or self._lanes.setdefault(name, Lane())
        if work.input_bytes > LARGE_BYTES:
            lane.large[work.key] = work.input_bytes
        if under_way:
            lane.running[work.key] = under_way
            self._running[under_way.n] = under_way, work
        else:
            lane.ready[work.key] = work
            self._to_assign[name] = None

    def withdraw(self, name: LaneName, key: Hashable, outcome: AttemptOutcome) -> Attempt | None:
        if (lane := self._lanes.get(name)) is None:
            return None
        lane.ready.pop(key, None)
        lane.blocked.pop(key, None)
        lane.stuck.pop(key, None)
        lane.large.pop(key, None)
        if attempt := lane.running.get(key):
            self._close(attempt.n, outcome)
            self._stopping[attempt.n] = attempt, name
            self.core.send(attempt.worker, "stop", attempt.n)
        return attempt

    def queued(self, name: LaneName) -> list[Work]:
        """What no worker has been given yet."""
        lane = self._lanes.get(name)
        return list({**lane.ready, **lane.blocked, **lane.stuck}.values()) if lane else []

    def reconsider(self) -> None:
        for name, lane in list(self._lanes.items()):
            lane.ready.update(lane.blocked)
            if lane.ready:
                self._to_assign[name] = None
            elif not lane.running and not lane.stuck:
                del self._lanes[name]

    def retry_blocked(self) -> None:
        for lane in self._lanes.values():
            lane.blocked.update(lane.stuck)
            lane.stuck.clear()
        self.reconsider()

    def in_progress(self) -> bool:
        return bool(self._running or self.under_way()) or any(
            lane.ready and not self.core.rates.holds_back(name) for name, lane in self._lanes.items()
        )

    def backlog(self) -> int:
        return sum(len(lane.ready) for lane in self._lanes.values())

    def backlog_bytes(self) -> int:
        return sum(lane.bytes_of(lane.ready) for lane in self._lanes.values())

    def waiting_for(self, name: LaneName, key: Hashable, at_workers: dict[int, str]) -> str | None:
        """`at_workers` has what the jobs that have been handed out wait for, by id."""
        if not (lane := self._lanes.get(name)):
            return None
        if attempt := lane.running.get(key):
            return at_workers.get(attempt.n)
        return lane.waiting_for if key in lane.ready else None

    def is_python(self, n: int) -> bool:
        """Whether that attempt runs the user's Python inside its worker, and so could bring it down."""
        if n not in self._running:
            return False
        catalog, (attempt, work) = self.core.catalog, self._running[n]
        content = catalog.revision(*work.lane, attempt.revision)
        if content.get("mode") == "agent" and not isinstance(tools := tools_of(catalog, content), Blocked):
            return most_particular(catalog, tools) is not None
        return "code" in content and content["executor"] != "dask"

    def under_way(self) -> list[tuple[Attempt, LaneName]]:
        """A thread may ignore being told to stop, so only processes are waited for after that."""
        ending = [(a, name) for a, name in self._stopping.values() if self.in_own_process(a, name)]
        return [(attempt, work.lane) for attempt, work in self._running.values()] + ending

    def in_own_process(self, attempt: Attempt, name: LaneName) -> bool:
        content = self.core.catalog.revision(*name, attempt.revision)
        return "code" not in content or content["executor"] is not None or attempt.worker.startswith("solo-")

    def running(self, n: int) -> Attempt | None:
        return self._running[n][0] if n in self._running else None

    def workers(self) -> set[str]:
        return {attempt.worker for attempt, _ in self._running.values()}

    def assign(self) -> None:
        names, self._to_assign = self._to_assign, {}
        for name in names:
            if (lane := self._lanes.get(name)) and lane.ready:
                self._assign(name, lane)

    def rejoined(self, worker: str, holding: list[int]) -> None:
        """Jobs that never reached the worker are given out again; those that ended meanwhile are stopped."""
        held = set(holding)
        self._lose([a for a, _ in self._running.values() if a.worker == worker and a.n not in held], [], None)
        self._forget_stopping(worker, but=held)
        for n in held - self._running.keys():
            self.core.send(worker, "stop", n)
        self.core.registry.workers[worker].jobs = held

    def worker_left(self, worker: str, begun: list[int] | None, crash: Crash | None) -> None:
        self._lose(
            [attempt for attempt, _ in self._running.values() if attempt.worker == worker], begun, crash
        )
        self._forget_stopping(worker, but=set())

    @command
    def report(self, worker: str, began: list[int], outcomes: list[tuple[int, int, Outcome]]) -> None:
        """Each outcome comes with its job's id and the microseconds that it took."""
        for n in began:
            if n in self._running and (pair := self._running[n])[0].started_at is None:
                pair[0].started_at = self.core.now
                self._save(pair[0])
                pair[1].began(pair[0])
                if self.core.rates.count(name := pair[1].lane):
                    self._to_assign[name] = None
        for n, took_us, outcome in outcomes:
            self.core.registry.job_done(worker, n)
            if n in self._stopping:
                self._keep_traces(attempt := self._stopping.pop(n)[0], took_us, outcome)
                self._save(attempt)
            elif n in self._running:
                self._finish(n, took_us, outcome)
                self.core.catch_up()

    def _finish(self, n: int, took_us: int, outcome: Outcome) -> None:
        attempt, work = self._running[n]
        if outcome.get("declined"):
            self.core.registry.declined(attempt.worker, (*work.lane, attempt.revision), outcome)
            return self._lose([attempt], [], None)
        if attempt.worker in self.core.registry.unproven:
            self.core.registry.worked(attempt.worker)
        if "blocked" in outcome:
            self._lanes[work.lane].stuck[work.key] = self._close(n, "interrupted")
            return work.blocked(outcome["blocked"])
        self._keep_traces(attempt, took_us, outcome)
        if outcome.get("crashed"):
            return self._lose([attempt], None, Crash(frozenset([n] if self.is_python(n) else [])))
        self._close(n, "completed")
        return work.finished(attempt, outcome)

    def _keep_traces(self, attempt: Attempt, took_us: int, outcome: Outcome) -> None:
        if attempt.started_at is None and not outcome.get("declined"):
            attempt.started_at = max(attempt.queued_at, (attempt.ended_at or self.core.now) - took_us)
        attempt.log, attempt.cells = outcome.get("log") or None, outcome.get("cells")
        attempt.notebook = outcome.get("notebook")
        for used in outcome.get("usage", ()):
            row = {"n": attempt.n, "run": attempt.run, "step_n": attempt.step_n, "recorded_at": self.core.now}
            self.core.facts.put("usage", (attempt.n, used["model"]), row | used)
        if attempt.schedule:
            self.core.firings.link_notebook(attempt)

    def _lose(self, attempts: list[Attempt], begun: list[int] | None, crash: Crash | None) -> None:
        """`begun` is None when there is no knowing which had begun."""
        begun_ids = None if begun is None else set(begun)
        for attempt in attempts:
            had_begun = begun_ids is None or attempt.n in begun_ids
            work = self._close(attempt.n, "crashed" if crash and had_begun else "interrupted")
            work.lost(attempt, had_begun, crash if had_begun else None)

    def _forget_stopping(self, worker: str, but: set[int]) -> None:
        self._stopping = {n: s for n, s in self._stopping.items() if s[0].worker != worker or n in but}

    def _close(self, n: int, outcome: AttemptOutcome) -> Work:
        attempt, work = self._running.pop(n)
        del (lane := self._lanes[name := work.lane]).running[work.key]
        if lane.large:
            lane.large.pop(work.key, None)
        if attempt.started_at is None:
            self.core.rates.count(name)
        attempt.outcome, attempt.ended_at = outcome, self.core.now
        self._save(attempt)
        self._to_assign[name] = None
        return work

    def _assign(self, name: LaneName, lane: Lane) -> None:
        core, (kind, title) = self.core, name
        definition = core.catalog.get(kind, title)
        if definition is None:
            return self._block(lane, list(lane.ready.values()), self._undefined(title))
        if removed_n := definition.removed_n:
            self._block(lane, [w for w in lane.ready.values() if w.run_n > removed_n], self._undefined(title))
        content = core.catalog.content(definition)
        if definition.paused and kind == "action":
            reason = f"The action {title!r} is paused. ax.resume({title!r}) lets it run."
            return self._block(lane, list(lane.ready.values()), reason)
        tools = tools_of(core.catalog, content) if content.get("mode") == "agent" else {}
        if isinstance(tools, Blocked):
            return self._block(lane, list(lane.ready.values()), tools.reason)
        needs = (tools and most_particular(core.catalog, tools)) or (definition, content)
        key = kind, title, definition.revision
        demand = Demand(key, *needs, core.quarantine.isolation(key, needs[1], tools.keys()))
        room, lane.waiting_for = lane.room(name, content, core.rates)
        while lane.ready:
            found = core.registry.worker_for(demand, min(room, len(lane.ready)))
            if isinstance(found, Blocked):
                return self._block(lane, list(lane.ready.values()), found.reason)
            for freed in lane.blocked.keys() & lane.ready.keys() if lane.blocked else ():
                lane.blocked.pop(freed).blocked(None)
            if room <= 0:
                break
            if isinstance(found, Delayed):
                lane.waiting_for = found.waiting_for
                break
            for _ in range(1 if found.offer["role"] == "solo" else min(room, len(lane.ready))):
                self._give(lane, found, demand, content, tools)
                room -= 1
        if lane.ready and (rate := content.get("rate")):
            core.rates.wait_for_room(name, rate, lane.running.values())
        return None

    def _give(self, lane: Lane, worker: Worker, demand: Demand, content: JsonObject, tools: Tools) -> None:
        core = self.core
        key, work = lane.ready.popitem(last=False)
        attempt = lane.running[key] = Attempt(core.next_n(), worker.id, demand.key[2], 1, core.now)
        self._running[attempt.n] = attempt, work
        worker.jobs.add(attempt.n)
        job = work.job(attempt, content)
        if tools:
            job["tools"] = {name: tool.revision if tool else None for name, tool in tools.items()}
        if demand.isolation:
            job["isolation"] = demand.isolation
        core.send(worker.id, "job", job)
        self._save(attempt)

    def _block(self, lane: Lane, works: list[Work], reason: str) -> None:
        for work in works:
            lane.blocked[work.key] = lane.ready.pop(work.key)
            work.blocked(reason)

    def _undefined(self, action: str) -> str:
        known = [definition.name for definition in self.core.catalog.current("action")]
        return f"{unknown('action', action, known)} The run goes on as soon as it is defined."

    def _save(self, attempt: Attempt) -> None:
        self.core.facts.put("attempts", attempt.n, attempt)
