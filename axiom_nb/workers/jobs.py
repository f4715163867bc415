"""The jobs that a worker holds, from their arrival until their outcomes are committed."""

import os
import time
from dataclasses import dataclass, field

from axiom_nb.model.errors import HomeError
from axiom_nb.model.failures import raised
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import Job, Outcome
from axiom_nb.workers import secrets
from axiom_nb.workers.dask.cluster import Cluster
from axiom_nb.workers.lane import Lane
from axiom_nb.workers.library import Library, module_warnings
from axiom_nb.workers.link import Link, Marks
from axiom_nb.workers.modes import run_job
from axiom_nb.workers.reporter import Reporter
from axiom_nb.workers.shipped import trigger_notebook

# How many jobs of one definition run at once here, unless its `concurrency` says otherwise.
_THREADS, _NOTEBOOKS, _ON_DASK = 32, max(os.cpu_count() or 1, 2), 512


@dataclass(slots=True, eq=False)
class _Held:
    job: Job
    stop: StopFlag = field(default_factory=StopFlag)
    slot: int | None = None
    has_process: bool = False
    # From when its time counts: on Dask, once a worker has room for it.
    began_ns: int = 0


class Jobs:
    def __init__(self, worker: str, home: Home, link: Link, marks: Marks, library: Library) -> None:
        self._home, self._link, self._marks, self._library = home, link, marks, library
        self.cluster: Cluster | None = None
        self._lanes: dict[tuple[str, str, int], Lane[_Held]] = {}
        self.held: dict[int, _Held] = {}
        self.running: set[_Held] = set()
        self.reporter = Reporter(worker, link, self._committed)
        # When closing: first nothing more begins, and then what is cut off goes unreported.
        self.accepting = self.reporting = True

    def take(self, job: Job) -> None:
        held = self.held[job["id"]] = _Held(job)
        if (lane := self._lanes.get(key := (job["kind"], job["name"], job["revision"]))) is None:
            lane = self._lanes[key] = Lane(job["name"], self._run)
        lane.put(held)

    def stop(self, job: int) -> None:
        if held := self.held.get(job):
            held.stop.set()

    def _run(self, held: _Held) -> None:
        self.running.add(held)
        if self.accepting:
            held.began_ns = time.perf_counter_ns()
            try:
                outcome = self._outcome(held)
            except HomeError:
                outcome = {"declined": True}
            except BaseException as error:
                outcome = {"error": raised(error)}
            outcome = secrets.mask_of(self._home).outcome(outcome)
            if self.reporting:
                if not held.job.get("once"):  # A crash from here on is none of this job's doing.
                    self._unmark(held)
                self.reporter.ended(held.job["id"], (time.perf_counter_ns() - held.began_ns) // 1000, outcome)
        self.running.discard(held)

    def _outcome(self, held: _Held) -> Outcome:
        job = held.job
        content = self._library.content(*(key := (job["kind"], job["name"], job["revision"])))
        if job["kind"] == "source":
            content = trigger_notebook(content)
        is_python, on_dask = "code" in content, content.get("executor") == "dask" and "send_to" not in job
        width = _ON_DASK if on_dask else _NOTEBOOKS if "path" in content else _THREADS
        self._lanes[key].widen(content.get("concurrency") or width)
        if held.stop.is_set():
            return {"declined": True}
        if not on_dask and (why := self._why_unfit(job, content)):
            return {"declined": True, "unfit": why}
        held.has_process = on_dask or not is_python
        if on_dask:
            return self._run_on_dask(held, content)
        self._begin(held, content)
        module_warnings.set(warnings := list[str]())
        outcome = run_job(job, content, self._home, held.stop, self._library)
        if warnings:
            outcome["warnings"] = list(dict.fromkeys(warnings + outcome.get("warnings", [])))
        return outcome

    def _why_unfit(self, job: Job, content: JsonObject) -> str | None:
        library = self._library
        if "code" in content:
            return None if library.can_run(content) else library.why_unfit(content)
        tools = (library.content("action", name, n) for name, n in job.get("tools", {}).items() if n)
        functions = [tool | {"place": library.place()} for tool in tools if "code" in tool]
        if not all(tool["source"]["available"] for tool in functions):
            return None  # No other process has that tool, so a warning must do.
        return next((library.why_unfit(tool) for tool in functions if not library.can_run(tool)), None)

    def _begin(self, held: _Held, content: JsonObject) -> None:
        held.began_ns = time.perf_counter_ns()
        held.slot = self._marks.mark(held.job["id"], durably=held.job.get("once", False))
        if held.job["timed"] or content.get("rate"):
            self.reporter.began(held.job["id"])

    def _run_on_dask(self, held: _Held, content: JsonObject) -> Outcome:
        from axiom_nb.workers.dask.parcel import packed
        from axiom_nb.workers.dask.trip import Trip

        assert self.cluster is not None
        parcel = packed(held.job, content, self._home, self._link)
        return Trip(self.cluster, parcel, self._home, held.stop).run(lambda: self._begin(held, content))

    def _committed(self, job: int) -> None:
        if held := self.held.pop(job, None):
            self._unmark(held)

    def _unmark(self, held: _Held) -> None:
        if (slot := held.slot) is not None:
            held.slot = None
            self._marks.unmark(slot)
