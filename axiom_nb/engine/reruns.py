"""Going over a run again: retrying it, moving it to newer code, or forking it at a step."""

from collections import defaultdict, deque
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from msgspec.structs import replace

from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import digest, is_function
from axiom_nb.model.errors import Conflict, unknown
from axiom_nb.model.runs import Run, RunStart
from axiom_nb.model.steps import Step, call_of, sends_report

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_UNFINISHED, _RETRIED = "$unfinished", "$retried:"


class Reruns(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # While a graph is being forked: the new run, the old steps by name, and those now due to end.
        self._forking: Run | None = None
        self._recorded: defaultdict[str, deque[Step | None]] = defaultdict(deque)
        self._reused: list[tuple[int, Step, Step]] = []

    def note_unfinished(self, run: Control) -> None:
        # A run that failed again while it was sending a report still has its first note.
        run.remember(_UNFINISHED, [*run.memory.get(_UNFINISHED, ()), *run.open_steps] or None)

    def ended_unheard(self, run: Run, step: Step) -> None:
        """The step ended in the commit that failed its run, before the decider heard of it."""
        if run.state.status == "failed":
            Control(self.core, run).remember(_UNFINISHED, [*run.memory.get(_UNFINISHED, ()), step.n])

    def began_at(self, run: Run) -> int:
        """Where lookback stops. A fork can take the events that the first run could."""
        return int(run.start.forked_from["n"]) if run.start.forked_from else run.start.n

    @command
    def retry(self, id: str, upgrade: bool, depth: int = 0) -> None:
        core = self.core
        core.routing.require_short_chain(f"Retrying the run {id}", depth)
        run = core.cache.require(id)
        if run.state.status == "blocked":
            return self._retry_blocked(run, upgrade)
        if run.state.status != "failed":
            raise Conflict(f"The run {id} is {run.state.status}, and only a failed run can be retried.")
        core.runs.require_room(run.start.subject, run.start.workflow)
        if upgrade:
            self._require_upgradable(run, [])
            self.move_to_newest(run)
        run.state.status, run.state.failure_reason, run.state.ended_at = "running", None, None
        core.steps.break_chain(run, depth)
        core.runs.save(run)
        core.cache.activate(run)
        return None if core.reports.send_again(run) else self.resume(run)

    def resume(self, run: Run) -> None:
        """Has the decider go on from where the run failed."""
        control, numbers = Control(self.core, run), set(run.memory.get(_UNFINISHED, ()))
        steps = [step for step in self._steps_of(run) if not sends_report(step)]
        unfinished = [step for step in steps if step.n in numbers]
        control.remember(_UNFINISHED, None)
        last_in_line = {_line(step): step for step in steps if step.kind not in ("marker", "group")}
        for line, step in last_in_line.items():
            if step.status != "completed":
                control.remember(_RETRIED + line, [step.n, step.spec.get("key", step.n), _call(step)])
        self.core.runs.decide(run, lambda decider, control: decider.retry(control, unfinished))

    def link_to_earlier(self, run: Run, step: Step) -> None:
        """A step that a retry opens again says so. With the same inputs, it keeps its idempotency key."""
        if earlier := run.memory.get(note := _RETRIED + _line(step)):
            Control(self.core, run).remember(note, None)
            n, key, call = earlier
            if call[0] == step.name:
                same = step.kind == "action" and call == _call(step)
                step.spec = step.spec | {"repeats": n} | ({"key": key} if same else {})

    def _retry_blocked(self, run: Run, upgrade: bool) -> None:
        """What it lacked, such as a stored file, may be back."""
        if upgrade:
            self.upgrade(run.start.id)
        self.core.functions.recover(run)
        self.core.attempts.retry_blocked()
        self.core.registry.reconsider()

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
    def fork(self, id: str, step: str, upgrade: bool, depth: int = 0) -> RunStart:
        core = self.core
        core.routing.require_short_chain(f"Forking the run {id}", depth)
        old = core.cache.require(id)
        steps = [step for step in self._steps_of(old) if not sends_report(step)]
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
        new.state.depth = depth
        core.runs.launch(new)
        if self._is_function(new):
            reused = self._copy_history(old, new, steps, at)
        else:
            reused = self._walk_again(new, steps, at)
        core.warnings.copy(old, new, reused)
        return start

    def reuses(self, run: Run, step: Step) -> bool:
        """Whether the step takes its outcome from the run that is being forked, instead of happening."""
        if run is not self._forking or step.kind == "group" or not self._recorded[step.name]:
            return False
        if (recorded := self._recorded[step.name].popleft()) is None or recorded.kind != step.kind:
            return False
        heappush(self._reused, (recorded.ended_n or 0, step, recorded))
        return True

    def _walk_again(self, new: Run, steps: list[Step], at: int) -> dict[int, int]:
        """Ends the reused steps one by one in their first order, so that every race goes the same way.

        Like `_copy_history`, it returns the new number of each step that was reused.
        """
        numbers = {}
        for step in _visits(steps):
            reusable = _ended_before(step, at) and step.status != "cancelled"
            self._recorded[step.name].append(step if reusable else None)
        self._forking = new
        self.core.catch_up()
        while self._reused:
            _, step, recorded = heappop(self._reused)
            if step.n in new.steps:
                step.event, step.attempt, numbers[recorded.n] = recorded.event, recorded.attempt, step.n
                self.core.steps.end(new, step, recorded.status, recorded.output, recorded.error)
                self.core.catch_up()
        self._forking = None
        self._recorded.clear()
        return numbers

    def _copy_history(self, old: Run, new: Run, steps: list[Step], at: int) -> dict[int, int]:
        core, base = self.core, self.core.n
        newest = {step.name: step for step in steps}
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
        return {step.n: order[step.n] for step in kept}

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


def _line(step: Step) -> str:
    """What a retry takes up again: a graph's path, or a function's step of that name."""
    return str(step.place[0]) if isinstance(step.place, list) else step.name


def _call(step: Step) -> list[str]:
    return [step.name, digest([step.spec["action"], *call_of(step)]) if step.kind == "action" else ""]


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
                # Format 1 has no `repeats`. A retry there shows only by counting the path's moves afresh.
                last = last_on_path.get(path)
                if last and moves == 1 and last.name == step.name and last.status in ("failed", "cancelled"):
                    del visits[last.n]
                visits.pop(step.spec.get("repeats"), None)
                last_on_path[path] = step
            visits[step.n] = step
    return list(visits.values())
