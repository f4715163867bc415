"""Gives jobs to workers and takes their outcomes, both for action steps and for trigger notebooks."""

from collections.abc import Hashable

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.dispatch.job_queue import LARGE_BYTES, JobQueue, QueueName, Work
from axiom_nb.engine.dispatch.keyed_limits import KeyedLimits
from axiom_nb.engine.dispatch.quarantine import Crash, Quarantine
from axiom_nb.engine.dispatch.rates import Rates
from axiom_nb.engine.dispatch.tools import Tools, deciding_tool, tools_of
from axiom_nb.engine.dispatch.workers import Blocked, Delayed, Demand, Worker, Workers
from axiom_nb.engine.signals import Signal
from axiom_nb.model import remedies
from axiom_nb.model.attempts import Attempt, AttemptOutcome
from axiom_nb.model.contents import ActionContent, Executable
from axiom_nb.model.errors import unknown
from axiom_nb.protocol.from_workers import ReportJobs
from axiom_nb.protocol.to_workers import RunJob, StopJob
from axiom_nb.protocol.work import Outcome


class _Assignment(Struct):
    """A job that a worker has been given."""

    attempt: Attempt
    work: Work
    queue: JobQueue


class Attempts:
    def __init__(
        self, batch: Batch, catalog: Catalog, workers: Workers, quarantine: Quarantine, rates: Rates
    ) -> None:
        self._batch, self._catalog, self._workers = batch, catalog, workers
        self._quarantine, self._rates = quarantine, rates
        self._rows = batch.facts.tables["attempts"]
        self._queues: dict[QueueName, JobQueue] = {}
        # For the queues of actions that have a `concurrency_key`.
        self._keyed: dict[QueueName, KeyedLimits] = {}
        # The queues that may have work to hand out, as an ordered set.
        self._to_assign: dict[QueueName, None] = {}
        # Both are by the attempt's number. A job that was told to stop still reports its log and notebook.
        self._running: dict[int, _Assignment] = {}
        self._stopping: dict[int, _Assignment] = {}
        # The attempts that were open when the core was loaded, by the key of their work.
        stored = (Attempt(**row) for row in batch.reader.read("open_attempts"))
        self._recovered: dict[Hashable, Attempt] = {a.step_n or (a.schedule, a.due_at): a for a in stored}
        # A trigger notebook's attempt has reported its executed copy.
        self.trigger_reported: Signal[[Attempt]] = Signal()
        for signal in (workers.changed, workers.solo_freed, quarantine.lifted):
            signal.connect(self._reconsider)
        rates.room_freed.connect(self._room_freed)

    # Queueing work.

    def request(self, work: Work) -> None:
        queue = self._queues.get(name := work.queue) or self._queues.setdefault(name, JobQueue(name))
        if work.input_bytes > LARGE_BYTES:
            queue.large[work.key] = work.input_bytes
        queue.ready.add(work.key, work, work.priority)
        self._to_assign[name] = None

    def had_worker(self, key: Hashable) -> bool:
        """Whether a worker had that work when the core was loaded."""
        return key in self._recovered

    def recover(self, work: Work) -> Attempt | None:
        """Requests the work again, unless a worker has it already. In that case, returns its attempt."""
        self.request(work)
        if attempt := self._recovered.pop(work.key, None):
            queue = self._queues[work.queue]
            del queue.ready[work.key]
            queue.running[work.key] = attempt
            self._running[attempt.n] = _Assignment(attempt, work, queue)
        return attempt

    def withdraw(self, name: QueueName, key: Hashable, outcome: AttemptOutcome) -> Attempt | None:
        """Takes the work out of its queue. If a worker has it, stops the attempt and returns that."""
        if (queue := self._queues.get(name)) is None:
            return None
        for works in (queue.ready, queue.blocked, queue.blocked_by_job, queue.large):
            works.pop(key, None)
        if keyed := self._keyed.get(name):
            keyed.withdraw(key)
            self._to_assign[name] = None
        if attempt := queue.running.get(key):
            self._close(assignment := self._running[attempt.n], outcome)
            self._stopping[attempt.n] = assignment
            self._batch.send(attempt.worker, StopJob(attempt.n))
        return attempt

    def retry_blocked(self) -> None:
        for queue in self._queues.values():
            queue.blocked.update(queue.blocked_by_job)
            queue.blocked_by_job.clear()
        self._reconsider()

    def _reconsider(self) -> None:
        for name, queue in list(self._queues.items()):
            for work in queue.blocked.values():
                queue.put(work)
            if queue.ready or (name in self._keyed and self._keyed[name].waiting):
                self._to_assign[name] = None
            elif not queue.running and not queue.blocked_by_job:
                del self._queues[name]
                self._keyed.pop(name, None)

    def _room_freed(self, name: QueueName, key: str) -> None:
        if keyed := self._keyed.get(name):
            keyed.review(key)
        self._to_assign[name] = None

    # Looking at it.

    def queued(self, name: QueueName) -> list[Work]:
        """The work that no worker has been given yet."""
        if not (queue := self._queues.get(name)):
            return []
        aside = self._keyed[name].set_aside() if name in self._keyed else ()
        return [*{**queue.ready, **queue.blocked, **queue.blocked_by_job}.values(), *aside]

    def in_progress(self) -> bool:
        return bool(self._running or self.under_way()) or any(
            queue.ready and not self._rates.holds_back(name) for name, queue in self._queues.items()
        )

    def backlog(self) -> int:
        aside = sum(len(keyed.waiting) for keyed in self._keyed.values())
        return aside + sum(len(queue.ready) for queue in self._queues.values())

    def backlog_bytes(self) -> int:
        return sum(queue.bytes_of(queue.ready) for queue in self._queues.values())

    def waiting_for(self, name: QueueName, key: Hashable, at_workers: dict[int, str]) -> str | None:
        """`at_workers` says what each job that has been handed out is waiting for, by its id."""
        if not (queue := self._queues.get(name)):
            return None
        if attempt := queue.running.get(key):
            return at_workers.get(attempt.n)
        if key in queue.ready:
            return queue.waiting_for
        return self._keyed[name].waiting_for(key) if name in self._keyed else None

    def running(self, n: int) -> Attempt | None:
        return self._running[n].attempt if n in self._running else None

    def under_way(self) -> list[Attempt]:
        """A thread may ignore being told to stop, so after that only attempts in processes are listed."""
        stopping = [each.attempt for each in self._stopping.values() if self.has_own_process(each.attempt)]
        return [each.attempt for each in self._running.values()] + stopping

    def has_own_process(self, attempt: Attempt) -> bool:
        content = self._content(self._running.get(attempt.n) or self._stopping[attempt.n])
        return not content.code or content.executor is not None or attempt.worker.startswith("solo-")

    def is_python(self, n: int) -> bool:
        """Whether that attempt runs the user's Python inside its worker, and so could crash the worker."""
        if n not in self._running:
            return False
        content = self._content(self._running[n])
        if content.agent and not isinstance(tools := tools_of(self._catalog, content), Blocked):
            return deciding_tool(self._catalog, tools) is not None
        return content.code is not None and content.executor != "dask"

    def _content(self, assignment: _Assignment) -> Executable:
        kind, name = assignment.queue.name
        content: Executable = self._catalog[kind].revision(name, assignment.attempt.revision)
        return content

    # Handing it out.

    def assign(self) -> None:
        names, self._to_assign = self._to_assign, {}
        for name in names:
            if (queue := self._queues.get(name)) and (queue.ready or name in self._keyed):
                self._assign(queue)

    def _assign(self, queue: JobQueue) -> None:
        kind, name = queue.name
        definitions = self._catalog[kind]
        if (definition := definitions.by_name.get(name)) is None:
            return self._block(queue, self._undefined(name))
        if definition.removed_n:
            self._block(queue, self._undefined(name), runs_after=definition.removed_n)
        if definition.paused and kind == "action":
            return self._block(queue, f"The action {name!r} is paused. {remedies.RESUME_TO_RUN(name)}")
        content: Executable = definitions.newest[name]
        if isinstance(tools := tools_of(self._catalog, content), Blocked):
            return self._block(queue, tools.reason)
        placed_by = (tools and deciding_tool(self._catalog, tools)) or (definition, content)
        key = kind, name, definition.revision
        demand = Demand(key, *placed_by, self._quarantine.isolation(key, placed_by[1], tools))
        keyed = self._keyed_limits(queue, content)
        room, queue.waiting_for = (
            queue.room(None, None) if keyed else queue.room(content.concurrency, self._rates)
        )
        while queue.ready:
            found = self._workers.choose(demand, min(room, len(queue.ready)))
            if isinstance(found, Blocked):
                return self._block(queue, found.reason)
            for freed in queue.blocked.keys() & queue.ready.keys() if queue.blocked else ():
                queue.blocked.pop(freed).blocked(None)
            if room <= 0:
                break
            if isinstance(found, Delayed):
                queue.waiting_for = found.waiting_for
                break
            count = 1 if found.role == "solo" else min(room, len(queue.ready))
            room -= self._give(queue, count, found, demand, content, tools)
        if queue.ready and queue.name in self._rates.limits and not keyed:
            self._rates.wait_for_room(queue.name, queue.running.values())
        return None

    def _keyed_limits(self, queue: JobQueue, content: Executable) -> KeyedLimits | None:
        """Under a new revision, all of the work is counted again."""
        if keyed := self._keyed.get(queue.name):
            if keyed.content is content:
                return keyed
            self._keyed.pop(queue.name).put_all_back()
        if not (isinstance(content, ActionContent) and content.concurrency_key):
            return None
        keyed = self._keyed[queue.name] = KeyedLimits(queue, content, self._rates)
        for attempt in queue.running.values():
            work = self._running[attempt.n].work
            keyed.count(work, attempt, work.limit_key(content))
        return keyed

    def _give(
        self, queue: JobQueue, count: int, worker: Worker, demand: Demand, content: Executable, tools: Tools
    ) -> int:
        """Takes that much work from the queue, and returns how much of it became jobs."""
        batch, revision, isolation = self._batch, demand.key[2], demand.isolation
        messages, keyed, before = batch.messages[worker.id], self._keyed.get(queue.name), len(queue.running)
        for _ in range(count):
            work = queue.ready.take()
            if keyed and not (limit_key := keyed.admit(work)):
                continue
            n = batch.next_n()
            attempt = queue.running[work.key] = self._rows[n] = Attempt(n, worker.id, revision, 1, batch.now)
            if keyed and limit_key:
                keyed.count(work, attempt, limit_key)
            self._running[n] = _Assignment(attempt, work, queue)
            worker.jobs.add(n)
            job = work.job(attempt, content)
            if tools:
                job["tools"] = {name: tool.revision if tool else None for name, tool in tools.items()}
            if isolation:
                job["isolation"] = isolation
            messages.append(RunJob(job))
        return len(queue.running) - before

    def _block(self, queue: JobQueue, reason: str, runs_after: int = -1) -> None:
        if keyed := self._keyed.pop(queue.name, None):
            keyed.put_all_back()
        for work in [work for work in queue.ready.values() if work.run_n > runs_after]:
            queue.blocked[work.key] = queue.ready.pop(work.key)
            work.blocked(reason)

    def _undefined(self, action: str) -> str:
        known = [definition.name for definition in self._catalog.actions.current()]
        return f"{unknown('action', action, known)} The run goes on as soon as it is defined."

    # What workers report.

    def report(self, report: ReportJobs) -> None:
        for n in report.began:
            if (assignment := self._running.get(n)) and assignment.attempt.started_at is None:
                self._began(assignment)
        for n, took_us, outcome in report.outcomes:
            self._workers.job_done(report.worker, n)
            if assignment := self._running.get(n):
                self._finish(assignment, took_us, outcome)
                self._batch.run_deferred()
            elif assignment := self._stopping.pop(n, None):
                self._record(assignment.attempt, took_us, outcome)

    def workers(self) -> set[str]:
        """The ids of the workers that hold jobs."""
        return {each.attempt.worker for each in self._running.values()}

    def worker_joined(self, worker: Worker, holding: list[int]) -> None:
        """Jobs that never reached the worker are queued again. Jobs that have ended meanwhile are stopped."""
        held = set(holding)
        self._lose([each for each in self._given_to(worker.id) if each.attempt.n not in held], [], None)
        self._forget_stopping(worker.id, but=held)
        for n in held - self._running.keys():
            self._batch.send(worker.id, StopJob(n))
        worker.jobs = held

    def worker_left(self, worker: str, begun: list[int] | None, crash: Crash | None) -> None:
        self._lose(self._given_to(worker), begun, crash)
        self._forget_stopping(worker, but=set())

    def _began(self, assignment: _Assignment) -> None:
        attempt, name = assignment.attempt, assignment.queue.name
        attempt.started_at = self._batch.now
        self._rows[attempt.n] = attempt
        assignment.work.began(attempt)
        if name in self._rates.limits:
            self._rates.count(name, key := self._rate_key(name, attempt))
            self._room_freed(name, key)

    def _rate_key(self, name: QueueName, attempt: Attempt) -> str:
        return (self._catalog.actions.newest[name[1]].concurrency_key and attempt.limit_key) or ""

    def _finish(self, assignment: _Assignment, took_us: int, outcome: Outcome) -> None:
        attempt, work = assignment.attempt, assignment.work
        if outcome.get("declined"):
            unfit, needs_user = outcome.get("unfit"), outcome.get("needs_user", False)
            self._workers.declined(attempt.worker, (*work.queue, attempt.revision), unfit, needs_user)
            return self._lose([assignment], [], None)
        if attempt.worker in self._workers.unproven:
            self._workers.proved(attempt.worker)
        if "blocked" in outcome:
            self._close(assignment, "interrupted")
            assignment.queue.blocked_by_job[work.key] = work
            return work.blocked(outcome["blocked"])
        self._record(attempt, took_us, outcome)
        if outcome.get("crashed"):
            suspects = [attempt.n] if self.is_python(attempt.n) else []
            return self._lose([assignment], None, Crash(frozenset(suspects)))
        self._close(assignment, "completed")
        return work.finished(attempt, outcome)

    def _record(self, attempt: Attempt, took_us: int, outcome: Outcome) -> None:
        """Stores the attempt's times, log, executed notebook and use of models."""
        now = self._batch.now
        if attempt.started_at is None and not outcome.get("declined"):
            attempt.started_at = max(attempt.queued_at, (attempt.ended_at or now) - took_us)
        attempt.log, attempt.cells = outcome.get("log") or None, outcome.get("cells")
        attempt.notebook = outcome.get("notebook")
        self._rows[attempt.n] = attempt
        for used in outcome.get("usage", ()):
            row = {"n": attempt.n, "run": attempt.run, "step_n": attempt.step_n, "recorded_at": now}
            self._batch.facts.put("usage", (attempt.n, used["model"]), row | used)
        if attempt.schedule:
            self.trigger_reported.send(attempt)

    def _given_to(self, worker: str) -> list[_Assignment]:
        return [each for each in self._running.values() if each.attempt.worker == worker]

    def _lose(self, assignments: list[_Assignment], begun: list[int] | None, crash: Crash | None) -> None:
        """`begun` is None if it is not known which of the jobs had begun."""
        begun_ids = None if begun is None else set(begun)
        for assignment in assignments:
            had_begun = begun_ids is None or assignment.attempt.n in begun_ids
            self._close(assignment, "crashed" if crash and had_begun else "interrupted")
            assignment.work.lost(assignment.attempt, had_begun, crash if had_begun else None)

    def _forget_stopping(self, worker: str, but: set[int]) -> None:
        self._stopping = {n: s for n, s in self._stopping.items() if s.attempt.worker != worker or n in but}

    def _close(self, assignment: _Assignment, outcome: AttemptOutcome) -> None:
        attempt, key, queue = assignment.attempt, assignment.work.key, assignment.queue
        del self._running[attempt.n], queue.running[key]
        if queue.large:
            queue.large.pop(key, None)
        if attempt.started_at is None and queue.name in self._rates.limits:
            self._rates.count(queue.name, self._rate_key(queue.name, attempt))
        attempt.outcome, attempt.ended_at = outcome, self._batch.now
        if self._keyed and (keyed := self._keyed.get(queue.name)):
            keyed.attempt_ended(assignment.work, attempt)
        self._rows[attempt.n] = attempt
        self._to_assign[queue.name] = None
