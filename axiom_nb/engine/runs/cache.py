"""Which runs are active, and the state of those in use. A waiting run is read back when it is needed."""

from collections.abc import Iterable
from itertools import accumulate
from sys import intern

import orjson

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.signals import Signal
from axiom_nb.model import remedies
from axiom_nb.model.errors import unknown
from axiom_nb.model.limits import MIB
from axiom_nb.model.runs import Run, RunStart, RunState, Task
from axiom_nb.model.steps import read_step

# `read_first` loads at most this many bytes of contexts, but loads this few runs without measuring them.
_READ_BYTES, _ALWAYS_FIT = 32 * MIB, 8
# A loaded run counts as one more run for each so many bytes of its context.
_BYTES_PER_RUN = 1024


class RunCache:
    def __init__(self, batch: Batch) -> None:
        self._reader = batch.reader
        self._runs: dict[int, Run] = {}
        self._by_id: dict[str, Run] = {}
        # The numbers of the active runs, by workflow and then by subject.
        self._active: dict[str, dict[str, int]] = {}
        self.last_loaded: list[RunStart] = []
        self._loaded = 0
        # The runs in memory that have begun to wait since the last eviction.
        self.waiting: set[int] = set()
        self.task_loaded: Signal[[Run, Task]] = Signal()
        # Is sent the runs that stay in memory.
        self.evicted: Signal[[list[Run]]] = Signal()

    @property
    def evictable(self) -> int:
        """A run that began in memory counts twice, since its subject and its event are there too."""
        return self._loaded + 2 * len(self.waiting)

    def recover(self) -> list[Run]:
        """Indexes every active run, and loads those that have work to do."""
        working = []
        for n, subject, workflow, is_waiting in self._reader.scan("active_runs"):
            self._active.setdefault(workflow, {})[intern(subject)] = n
            if not is_waiting:
                working.append(n)
        self.read_ahead(working)
        return [self._runs[n] for n in sorted(working)]

    def __getitem__(self, n: int) -> Run:
        if n not in self._runs:
            self.read_ahead([n])
        return self._runs[n]

    def in_memory(self, id: str) -> Run | None:
        return self._by_id.get(id)

    def find(self, id: str) -> Run | None:
        if run := self._by_id.get(id):
            return run
        return next((self[n] for n in self._reader.read("run_number", id=id)), None)

    def require(self, id: str) -> Run:
        if run := self.find(id):
            return run
        raise unknown("run", id, (), str(remedies.LIST_RUNS))

    def active_run(self, subject: str, workflow: str) -> Run | None:
        n = self._active[workflow].get(subject) if workflow in self._active else None
        return None if n is None else self[n]

    def read_active(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Loads the active runs of these subjects and workflows, all at once."""
        active = self._active
        self.read_ahead(n for subject, name in pairs if name in active and (n := active[name].get(subject)))

    def blocked_runs(self) -> list[Run]:
        """A blocked run is never evicted."""
        return [run for run in self._runs.values() if run.state.status == "blocked"]

    def count_active(self) -> int:
        return sum(map(len, self._active.values()))

    def has_active(self, subject: str) -> bool:
        return any(subject in subjects for subjects in self._active.values())

    def activate(self, run: Run) -> None:
        self._keep(run)
        self._active.setdefault(run.start.workflow, {})[run.start.subject] = run.start.n

    def deactivate(self, run: Run) -> None:
        del self._active[run.start.workflow][run.start.subject]

    def read_ahead(self, numbers: Iterable[int]) -> None:
        if not (wanted := [n for n in set(numbers) if n not in self._runs]):
            return
        rows = self._reader.read("runs", runs=wanted)
        for _, start, state, context in (row for row in rows if row[0] == "run"):
            self._keep(Run(RunStart(**start), RunState(**state), context, len(orjson.dumps(context))))
        for step in sorted((read_step(row[1]) for row in rows if row[0] == "step"), key=lambda step: step.n):
            self._runs[step.run].steps[step.n] = step
        for kind, *row in rows:
            if kind == "task":
                self.task_loaded.send(self._runs[row[0]["run"]], Task(**row[0]))
            elif kind == "consumed":
                self._runs[row[0]].consumed_events.add(row[1])
            elif kind == "note":
                self._runs[row[0]].memory[row[1]] = row[2]
        self.last_loaded = [self._runs[n].start for n in wanted]
        self._loaded += sum(1 + self._runs[n].context_bytes // _BYTES_PER_RUN for n in wanted)

    def read_first(self, numbers: list[int]) -> int:
        """Loads as many of these runs as fit in memory together, and returns how many that is."""
        count = len(numbers)
        if len(wanted := [n for n in numbers if n not in self._runs]) > _ALWAYS_FIT:
            sizes = dict(self._reader.read("large_contexts", runs=wanted))
            totals = accumulate(sizes.pop(n, 0) for n in numbers)
            count = max(sum(total <= _READ_BYTES for total in totals), 1)
        self.read_ahead(numbers[:count])
        return count

    def evict(self) -> None:
        working = [run for run in self._runs.values() if run.state.status in ("running", "blocked")]
        self._runs, self._by_id, self.last_loaded, self._loaded = {}, {}, [], 0
        self.waiting.clear()
        for run in working:
            self._keep(run)
        self.evicted.send(working)

    def _keep(self, run: Run) -> None:
        self._runs[run.start.n] = self._by_id[run.start.id] = run
