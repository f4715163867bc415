"""Going over a run again: retrying it, moving it to newer code, or forking it at a step."""

from collections import defaultdict, deque
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from msgspec.structs import replace

from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import is_function
from axiom_nb.model.errors import Conflict, unknown
from axiom_nb.model.runs import Run, RunStart
from axiom_nb.model.steps import Step

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_UNFINISHED = "$unfinished"


class Reruns(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # While a graph is being forked: the new run, the old steps by name, and those now due to end.
        self._forking: Run | None = None
        self._recorded: defaultdict[str, deque[Step | None]] = defaultdict(deque)
        self._reused: list[tuple[int, Step, Step]] = []

    def note_unfinished(self, run: Control) -> None:
        run.remember(_UNFINISHED, list(run.open_steps) or None)

    def ended_unheard(self, run: Run, step: Step) -> None:
        """The step ended in the commit that failed its run, before the decider heard of it."""
        if run.state.status == "failed":
            Control(self.core, run).remember(_UNFINISHED, [*run.memory.get(_UNFINISHED, ()), step.n])

    def began_at(self, run: Run) -> int:
        """Where lookback stops. A fork can take the events that the first run could."""
        return int(run.start.forked_from["n"]) if run.start.forked_from else run.start.n

    @command
    def retry(self, id: str, upgrade: bool) -> None:
        core = self.core
        run = core.cache.require(id)
        if run.state.status != "failed":
            raise Conflict(f"The run {id} is {run.state.status}, and only a failed run can be retried.")
        core.runs.require_room(run.start.subject, run.start.workflow)
        if upgrade:
            self._require_upgradable(run, [])
            self.move_to_newest(run)
        numbers = set(run.memory.get(_UNFINISHED, ()))
        unfinished = [step for step in self._steps_of(run) if step.n in numbers] if numbers else []
        Control(core, run).remember(_UNFINISHED, None)
        run.state.status, run.state.failure_reason, run.state.ended_at = "running", None, None
        core.steps.break_chain(run)
        core.runs.save(run)
        core.cache.activate(run)
        core.runs.decide(run, lambda decider, control: decider.retry(control, unfinished))

    @command
    def upgrade(self, id: str) -> None:
        run = self.core.cache.require(id)
        if not run.active:
            raise Conflict(f"The run {id} has {run.state.status}. A failed one takes retry(upgrade=True).")
        self._require_upgradable(run, list(run.steps.values()))
        self.move_to_newest(run)
        self.core.functions.recover(run)

    def move_to_newest(self, run: Run) -> None:
        """A function's run keeps its version, which only `migrate_version` raises."""
        runs, newest = self.core.runs, self.core.catalog.get("workflow", run.start.workflow)
        assert newest is not None
        run.state.revision = newest.revision
        if not self._is_function(run):
            run.state.version = runs.version(newest.name, newest.revision)
        runs.save(run)

    @command
    def fork(self, id: str, step: str, upgrade: bool) -> RunStart:
        core = self.core
        old = core.cache.require(id)
        steps = self._steps_of(old)
        if not (at := next((s.n for s in reversed(steps) if s.name == step), None)):
            raise unknown("step", step, [s.name for s in steps], "run.steps lists the run's steps.")
        core.runs.require_room(old.start.subject, old.start.workflow)
        if upgrade:
            self._require_upgradable(old, [])
        revision = (
            core.catalog.require("workflow", old.start.workflow).revision if upgrade else old.state.revision
        )
        first = old.start.forked_from or {"n": old.start.n, "id": id, "started_at": old.start.started_at}
        start = replace(old.start, id=core.new_id(), started_at=core.now, schedule=None, forked_from=first)
        new = core.runs.draft(start, revision, core.event_log.numbered(start.event) if start.event else None)
        core.runs.launch(new)
        earlier = [s for s in steps if s.n < at]
        if self._is_function(new):
            self._copy_history(old, new, earlier, at)
        else:
            self._walk_again(new, earlier, at)
        return start

    def reuses(self, run: Run, step: Step) -> bool:
        """Whether the step takes its outcome from the run that is being forked, instead of happening."""
        if run is not self._forking or step.kind == "group" or not self._recorded[step.name]:
            return False
        if (recorded := self._recorded[step.name].popleft()) is None or recorded.kind != step.kind:
            return False
        heappush(self._reused, (recorded.ended_n or 0, step, recorded))
        return True

    def _walk_again(self, new: Run, earlier: list[Step], at: int) -> None:
        """Ends the reused steps one by one in their first order, so that every race goes the same way."""
        for step in _visits(earlier):
            reusable = _ended_before(step, at) and step.status != "cancelled"
            self._recorded[step.name].append(step if reusable else None)
        self._forking = new
        self.core.catch_up()
        while self._reused:
            _, step, recorded = heappop(self._reused)
            if step.n in new.steps:
                step.event, step.attempt = recorded.event, recorded.attempt
                self.core.steps.end(new, step, recorded.status, recorded.output, recorded.error)
                self.core.catch_up()
        self._forking = None
        self._recorded.clear()

    def _copy_history(self, old: Run, new: Run, earlier: list[Step], at: int) -> None:
        core, base = self.core, self.core.n
        newest = {step.name: step for step in earlier}
        kept = [step for step in newest.values() if _ended_before(step, at)]
        order = {
            n: base + i for i, n in enumerate(sorted({n for s in kept for n in (s.n, s.ended_n or 0)}), 1)
        }
        core.n += len(order)
        for step in kept:
            core.steps.save(replace(step, run=new.start.n, n=order[step.n], ended_n=order[step.ended_n or 0]))
        new.consumed_events.update(step.event for step in kept if step.event)
        new.state.version = core.runs.version(old.start.workflow, old.state.revision)
        Control(core, new).remember("rewind", {"dropped": [], "spare": [[base, core.n]]})

    def _steps_of(self, run: Run) -> list[Step]:
        # What this batch has changed is not stored yet.
        self.core.reader.fold()
        stored = {row["n"]: Step(**row) for row in self.core.reader.read("steps_of_run", run=run.start.n)}
        fresh = (step for step in self.core.facts.rows("steps") if isinstance(step, Step))
        return list((stored | {step.n: step for step in fresh if step.run == run.start.n}).values())

    def _is_function(self, run: Run) -> bool:
        return is_function(self.core.catalog.revision("workflow", run.start.workflow, run.state.revision))

    def _require_upgradable(self, run: Run, open_steps: list[Step]) -> None:
        catalog, name = self.core.catalog, run.start.workflow
        newest = catalog.content(catalog.require("workflow", name))
        if is_function(newest) != self._is_function(run):
            raise Conflict(f"{name!r} has changed between a graph and a function, so this run cannot follow.")
        if not is_function(newest):
            nodes = {node["id"] for node in newest["nodes"]}
            if gone := [s.name for s in open_steps if not nodes & {s.name, s.name.split("/")[0]}]:
                raise Conflict(f"The run is at {gone[0]!r}, a node that the newest {name!r} does not have.")


def _ended_before(step: Step, n: int) -> bool:
    return step.ended_n is not None and step.ended_n < n


def _visits(steps: list[Step]) -> list[Step]:
    """The steps that a graph opens when it is walked again: not those that `retry` did over."""
    visits: dict[int, Step] = {}
    last_on_path: dict[str, Step] = {}
    for step in steps:
        if step.kind not in ("marker", "group"):
            if isinstance(step.place, list):
                path, moves = step.place
                # A retry takes the path up at the same node, and counts its moves afresh.
                last = last_on_path.get(path)
                if last and moves == 1 and last.name == step.name and last.status in ("failed", "cancelled"):
                    del visits[last.n]
                last_on_path[path] = step
            visits[step.n] = step
    return list(visits.values())
