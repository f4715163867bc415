"""The jobs that a worker holds, from their arrival until their outcomes are committed."""

import os
import time

import orjson
from msgspec import Struct, field

from axiom_nb import secrets
from axiom_nb.actions.call import Call
from axiom_nb.actions.library import Library, collect_module_warnings
from axiom_nb.actions.modes import run_action
from axiom_nb.executors.dask.cluster import Cluster
from axiom_nb.executors.thread import DEFAULT_SIZE, ThreadPool
from axiom_nb.model.contents import ActionContent, Executable, PythonCode, SourceContent
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.failures import described, raised
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.link import Link, Marks
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.sources.types import trigger_notebook
from axiom_nb.worker.reporter import Reporter

# How many jobs of one definition run at once here, unless its `concurrency` says otherwise.
_NOTEBOOKS, _ON_DASK = max(os.cpu_count() or 1, 2), 512
# A job that was told to stop keeps its place in its pool for this long. Then its thread is abandoned.
_STOPPING_S = 1.0
# With this many abandoned threads, of one definition or in all, such jobs are left to a fresh process.
_ABANDONED, _ABANDONED_IN_ALL = 128, 512
_FULL_PAUSE_S = 0.01
# The file of secrets is checked after jobs arrive, and then this often. Each check gives up the GIL.
_MASK_AGE_S = 0.02
# The more jobs there are, the less often those that wait are listed.
_RELIST_S_A_JOB = 0.0002


class _Held(Struct, eq=False):
    job: Job
    pool: "ThreadPool[_Held]"
    stop: StopFlag = field(default_factory=StopFlag)
    slot: int | None = None
    has_process: bool = False
    # From when its time counts: on Dask, once a worker has room for it.
    began_ns: int = 0
    # Until it has begun.
    waiting_for: str | None = "a free thread"
    # When it was first seen to run on after being told to stop.
    stopped_at: float | None = None


class Jobs:
    def __init__(self, worker: str, home: Home, link: Link, marks: Marks, library: Library) -> None:
        self._home, self._link, self._marks, self._library = home, link, marks, library
        self.cluster: Cluster | None = None
        self._pools: dict[tuple[str, str, int], ThreadPool[_Held]] = {}
        self.held: dict[int, _Held] = {}
        self.running: set[_Held] = set()
        # The running jobs that hold a place in their pools. Whoever removes one decides the thread's fate.
        self._placed: dict[_Held, bool] = {}
        self._abandoned: set[_Held] = set()
        # The last list of the jobs that wait, when it was made, and the newest job at that time.
        self._waiting: dict[str, list[int]] = {}
        self._listed_at, self._newest_seen = 0.0, 0
        self.reporter = Reporter(worker, link, self._committed)
        # When closing: first nothing more begins, and then what is cut off goes unreported.
        self.accepting = self.reporting = True

    @property
    def busy(self) -> bool:
        return len(self.held) > len(self._abandoned)

    @property
    def needs_watching(self) -> bool:
        return bool(self._pools)

    def take(self, job: Job) -> None:
        if (pool := self._pools.get(key := (job["kind"], job["name"], job["revision"]))) is None:
            pool = self._pools[key] = ThreadPool(job["name"], self._run)
        held = self.held[job["id"]] = _Held(job, pool)
        pool.put(held, job.get("priority", 0))

    def stop(self, job: int) -> None:
        if held := self.held.get(job):
            held.stop.set()

    def watch(self) -> dict[str, list[int]]:
        """Keeps the pools moving. Returns the jobs that have been waiting for a while, by cause."""
        now = time.monotonic()
        for held in list(self._placed):
            if held.stop.is_set():
                held.stopped_at = held.stopped_at or now
                if now - held.stopped_at > _STOPPING_S:
                    self._abandon(held)
        for key, pool in self._pools.copy().items():
            pool.wake()
            if pool.is_unused:
                del self._pools[key]
        if now - self._listed_at >= len(self.held) * _RELIST_S_A_JOB:
            self._waiting, self._listed_at = self._list_waiting(), now
        return self._waiting

    def _list_waiting(self) -> dict[str, list[int]]:
        waiting: dict[str, list[int]] = {}
        for id, held in (jobs := self.held.copy()).items():
            if held.waiting_for and id <= self._newest_seen:
                waiting.setdefault(held.waiting_for, []).append(id)
        self._newest_seen = max(jobs, default=0)
        return waiting

    def _abandon(self, held: _Held) -> None:
        self._abandoned.add(held)
        if self._placed.pop(held, False):
            held.pool.abandon_thread()
        else:
            self._abandoned.discard(held)

    def _run(self, held: _Held) -> bool:
        """True if its thread has been abandoned meanwhile."""
        while self.reporter.large and self.reporter.is_full() and self.accepting:
            held.waiting_for = "the engine to store earlier results"
            time.sleep(_FULL_PAUSE_S)
        self.running.add(held)
        self._placed[held] = True
        if self.accepting:
            held.began_ns = time.perf_counter_ns()
            try:
                outcome = self._outcome(held)
            except HomeError:
                outcome = {"declined": True}
            except BaseException as error:
                outcome = {"error": raised(error)}
            if self.reporting:
                self._report(held, outcome)
        self.running.discard(held)
        if self._placed.pop(held, False):
            return False
        self._abandoned.discard(held)
        return True

    def _report(self, held: _Held, outcome: Outcome) -> None:
        try:
            outcome = secrets.mask_of(self._home, _MASK_AGE_S).outcome(outcome)
            size_bytes = len(orjson.dumps(outcome))
        except Exception as error:
            # The text of any other error might quote a secret.
            cause = str(error) if isinstance(error, AxiomError) else type(error).__name__
            message = f"The job ended, but its result could not be checked for secrets and stored: {cause}"
            outcome, size_bytes = {"error": described("UnstorableValue", message)}, 0
        held.waiting_for = None
        if not held.job.get("once"):  # A crash from here on is none of this job's doing.
            self._unmark(held)
        took_us = (time.perf_counter_ns() - held.began_ns) // 1000
        self.reporter.ended(held.job["id"], took_us, outcome, size_bytes)

    def _outcome(self, held: _Held) -> Outcome:
        job = held.job
        content = self._library.content(job["kind"], job["name"], job["revision"]).as_a(Executable)
        if isinstance(content, SourceContent):
            content = trigger_notebook(content)
        action = content if isinstance(content, ActionContent) else None
        on_dask = content.executor == "dask" and "send_to" not in job
        size = _ON_DASK if on_dask else _NOTEBOOKS if content.notebook else DEFAULT_SIZE
        limit = content.concurrency or size
        held.pool.resize(max(limit, size) if action and action.concurrency_key else limit)
        if held.stop.is_set():
            return {"declined": True}
        is_live = content.code and content.code.digest in self._library.live
        if (self._abandoned or not is_live) and not on_dask and (why := self._why_unfit(job, content)):
            return {"declined": True, "unfit": why}
        held.has_process = on_dask or not content.code
        run = self._run_on_dask if on_dask else self._run_locally
        if action and action.cache and "send_to" not in job:
            from axiom_nb.actions.caching.keys import CacheKeys

            return CacheKeys(self._home, self._library).add_to_outcome(job, lambda: run(held, content))
        return run(held, content)

    def _run_locally(self, held: _Held, content: Executable) -> Outcome:
        job = held.job
        self._begin(held, content)
        if (isolation := job.get("isolation")) == "fork":
            return self._run_in_fork(held, content)
        if content.code and not self._library.has_loaded(content.code):
            try:
                self._library.load(content.code, self._marks, job["id"])
            except AxiomError:
                if isolation:
                    return {"declined": True, "needs_user": True}
                raise
        return self._run_here(held, content)

    def _run_here(self, held: _Held, content: Executable) -> Outcome:
        warnings = collect_module_warnings()
        outcome = run_action(Call(held.job, content, self._home, held.stop, self._library))
        if warnings:
            outcome["warnings"] = list(dict.fromkeys(warnings + outcome.get("warnings", [])))
        return outcome

    def _run_in_fork(self, held: _Held, content: Executable) -> Outcome:
        from axiom_nb.executors.process import fork_warning, in_fork

        def run() -> Outcome:
            try:
                return self._run_here(held, content)
            except Exception as error:
                return {"error": raised(error)}

        held.has_process = True
        if (outcome := in_fork(run, held.stop)) is None:
            return {"crashed": True}
        outcome["warnings"] = [fork_warning(held.job["name"]), *outcome.get("warnings", ())]
        return outcome

    def _why_unfit(self, job: Job, content: Executable) -> str | None:
        library = self._library
        if code := content.code:
            stuck = sum(held.job["name"] == job["name"] for held in self._abandoned.copy())
            if stuck >= _ABANDONED or (stuck and len(self._abandoned) >= _ABANDONED_IN_ALL):
                return f"{stuck} earlier attempts of {job['name']!r} are stuck in the process."
            return None if library.can_run(code) else library.why_unfit(code)
        tools = (library.action(name, n).code for name, n in job.get("tools", {}).items() if n)
        functions = [PythonCode(tool.digest, library.place(), tool.source) for tool in tools if tool]
        if any(tool.why_not_portable for tool in functions):
            return None  # No other process has that tool, so a warning must do.
        return next((library.why_unfit(tool) for tool in functions if not library.can_run(tool)), None)

    def _begin(self, held: _Held, content: Executable) -> None:
        held.began_ns, held.waiting_for = time.perf_counter_ns(), None
        held.slot = self._marks.mark(held.job["id"], durably=held.job.get("once", False))
        if held.job["timed"] or (isinstance(content, ActionContent) and content.rate):
            self.reporter.began(held.job["id"])

    def _run_on_dask(self, held: _Held, content: Executable) -> Outcome:
        from axiom_nb.executors.dask.job_bundle import packed
        from axiom_nb.executors.dask.remote_execution import RemoteExecution

        assert self.cluster is not None
        held.waiting_for = "a Dask worker that has room for it"
        bundle = packed(held.job, content, self._home, self._link)
        return RemoteExecution(self.cluster, bundle, self._home, held.stop).run(
            lambda: self._begin(held, content)
        )

    def _committed(self, job: int) -> None:
        if (held := self.held.pop(job, None)) and held.slot is not None:
            self._unmark(held)

    def _unmark(self, held: _Held) -> None:
        if (slot := held.slot) is not None:
            held.slot = None
            self._marks.unmark(slot)
