"""The decider for function workflows. The body is user code, so it runs on a worker and answers later."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from axiom_nb.engine.attempts import MAX_CRASHES
from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.engine.roster import Blocked, Delayed, Demand, Worker
from axiom_nb.model.deciding import Decider, RunControl
from axiom_nb.model.definitions import Definition, is_function
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step
from axiom_nb.model.turns import Decision, Ending, Rewind, Turn, ending
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


@dataclass(slots=True)
class _Body:
    """What is known of a run's body. None of it is stored: without it, the body is replayed."""

    run: Run
    # The worker that has it parked, and the position of the last turn that it answered.
    worker: str | None = None
    after: int | None = None
    # The position of the turn that it has yet to answer.
    asked: int | None = None
    endings: list[Ending] = field(default_factory=list)
    has_history: bool = True
    crashes: int = 0
    # Since it last waited for a person, an event or a timer.
    moves: int = 0


class Functions(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._bodies: dict[int, _Body] = {}
        self._ready: dict[int, _Body] = {}
        self._asked: dict[int, _Body] = {}
        # Blocked for want of a worker; and blocked by what the body itself found.
        self._unstaffed: dict[int, _Body] = {}
        self._stuck: dict[int, tuple[_Body, str]] = {}

    # The Decider protocol.

    def inputs(self, given: JsonObject) -> JsonObject:
        return {}

    def begin(self, run: RunControl) -> None:
        body = self._body(_run_of(run))
        body.has_history = body.run.start.forked_from is not None
        self._wake(body)

    def step_ended(self, run: RunControl, step: Step) -> None:
        body = self._body(_run_of(run))
        slept = step.kind == "timer" and step.spec["duration_us"] > 0
        if slept or step.kind in ("task", "wait") or step.gating:
            body.moves = 0
        body.endings.append(ending(step))
        if run.n not in self._stuck:
            self._wake(body)

    def run_ending(self, run: RunControl) -> None:
        for held in (self._ready, self._asked, self._unstaffed, self._stuck):
            held.pop(run.n, None)
        if (body := self._bodies.pop(run.n, None)) and body.worker:
            self.core.send(body.worker, "forget", body.run.start.workflow, run.n)
        _run_of(run).busy.discard(run.n)
        _run_of(run).blocks.pop(run.n, None)

    def retry(self, run: RunControl, unfinished: list[Step]) -> None:
        dropped = [step.n for step in unfinished if step.status != "completed"]
        dropped += [run.memory["culprit"]] if "culprit" in run.memory else []
        earlier: Rewind = run.memory.get("rewind") or {"dropped": [], "spare": []}
        spare = [[min(dropped), self.core.n]] if dropped else []
        run.remember("rewind", {"dropped": earlier["dropped"] + dropped, "spare": earlier["spare"] + spare})
        run.remember("culprit", None)
        self.replay(_run_of(run))

    def context_for(self, run: RunControl, step: Step) -> Mapping[str, Json]:
        return run.context

    # Turns.

    def recover(self, run: Run) -> None:
        is_ours = self.core.runs.decider(run.start.workflow, run.state.revision) is cast(Decider, self)
        if is_ours and not self.core.reports.holds_decider(run):
            self.replay(run)

    def replay(self, run: Run) -> None:
        """Runs the body from the top, and disregards any turn that is under way."""
        body = self._body(run)
        body.after = body.asked = None
        self._asked.pop(run.state.n, None)
        self._stuck.pop(run.state.n, None)
        self._wake(body)

    def in_progress(self) -> bool:
        return bool(self._ready or self._asked)

    def backlog(self) -> int:
        return len(self._ready) + len(self._asked)

    def turns_under_way(self) -> list[int]:
        return [body.asked or n for n, body in (self._ready | self._asked).items()]

    def reconsider(self) -> None:
        self._ready |= self._unstaffed
        self._unstaffed.clear()

    def retry_blocked(self) -> None:
        for body, _ in list(self._stuck.values()):
            self.replay(body.run)

    def workflow_changed(self, workflow: Definition) -> None:
        for body, why in list(self._stuck.values()):
            if body.run.start.workflow == workflow.name and why == "drift":
                self.replay(body.run)

    def worker_left(self, worker: str, crashed: bool = False) -> None:
        for body in [body for body in self._asked.values() if body.worker == worker]:
            body.crashes += crashed
            if body.crashes < MAX_CRASHES:
                self.replay(body.run)
            else:
                reason = f"The process running the workflow's function died {MAX_CRASHES} times in a row."
                self.core.runs.end(body.run, "failed", reason)

    def shed(self, kept: Collection[int]) -> None:
        self._bodies = {n: body for n, body in self._bodies.items() if n in kept}

    def assign(self) -> None:
        core, staff = self.core, dict[tuple[str, int], Worker | Blocked | Delayed]()
        for n, body in list(self._ready.items()):
            run = body.run
            if (key := (run.start.workflow, run.state.revision)) not in staff:
                definition = core.catalog.get("workflow", key[0])
                assert definition is not None
                demand = Demand(("workflow", *key), definition, core.catalog.revision("workflow", *key))
                staff[key] = core.roster.worker_for(demand, 1)
            found = staff[key]
            if isinstance(found, Blocked):
                self._unstaffed[n] = self._ready.pop(n)
                self._set_blocked(run, found.reason)
            elif isinstance(found, Worker):
                self._asked[n] = self._ready.pop(n)
                self._set_blocked(run, None)
                self._ask(body, found.id)

    @command
    def decide(self, worker: str, decisions: list[Decision]) -> None:
        for decision in decisions:
            body = self._asked.get(decision["run"])
            if body and body.asked == decision["position"] and body.worker == worker:
                del self._asked[decision["run"]]
                self.core.runs.decide(body.run, self._apply, body, decision)
                self.core.catch_up()

    def _body(self, run: Run) -> _Body:
        return self._bodies.get(run.state.n) or self._bodies.setdefault(run.state.n, _Body(run))

    def _wake(self, body: _Body) -> None:
        body.run.busy.add(n := body.run.state.n)
        self.core.runs.touch(body.run)
        if body.asked is None and n not in self._unstaffed:
            self._ready[n] = body

    def _set_blocked(self, run: Run, reason: str | None) -> None:
        if reason:
            run.blocks[run.state.n] = reason
        else:
            run.blocks.pop(run.state.n, None)
        self.core.runs.touch(run)

    def _ask(self, body: _Body, worker: str) -> None:
        core, run, start = self.core, body.run, body.run.start
        body.asked = core.next_n()
        turn: Turn = {
            "run": start.n,
            "workflow": start.workflow,
            "revision": run.state.revision,
            "version": run.memory.get("first_version") or run.state.version or "",
            "position": body.asked,
            "after": body.after if body.worker == worker else None,
            "endings": body.endings,
            "rewind": run.memory.get("rewind"),
        }
        if not body.has_history:
            turn["opening"] = {
                "run_id": start.id,
                "context": dict(run.context),
                "seed": start.id,
                "started_at": start.started_at,
                "inputs": start.inputs,
                "rules": start.rules,
            }
        body.worker, body.endings = worker, []
        core.send(worker, "turn", turn)

    def _apply(self, _: Decider, control: Control, body: _Body, decision: Decision) -> None:
        core, run = self.core, body.run
        body.after, body.asked, body.crashes = body.asked, None, 0
        assert body.worker is not None
        if decision.get("declined"):
            if unfit := decision.get("unfit"):
                core.roster.found_unfit(
                    body.worker, ("workflow", run.start.workflow, run.state.revision), unfit
                )
            return self.replay(run)
        core.roster.worked(body.worker)
        if why := decision.get("blocked"):
            if why == "drift" and self._has_newer_code(
                run
            ):  # Its own does not fit, so nothing is lost by trying.
                core.reruns.move_to_newest(run)
                return self.replay(run)
            self._stuck[control.n] = body, why
            return self._set_blocked(run, decision["reason"])
        body.has_history = True
        if "context" in decision:
            control.replace_context(decision["context"])
        if "version" in decision:
            control.remember("first_version", run.memory.get("first_version") or run.state.version)
            run.state.version = decision["version"]
            core.runs.save(run)
        self._make_moves(control, body, decision)
        for warning in decision.get("warnings", ()):
            opened = (step.n for step in run.steps.values() if step.name == warning["step"])
            core.warnings.add_once(
                run, warning["topic"], warning["message"], warning["n"] or next(opened, None)
            )
        if end := decision.get("end"):
            control.remember("culprit", decision.get("culprit"))
            body.worker = None  # It has let go of the body already.
            return core.runs.end(run, end, decision.get("reason"))
        if body.endings:
            return self._wake(body)
        return run.busy.discard(control.n)

    def _has_newer_code(self, run: Run) -> bool:
        newest = self.core.catalog.get("workflow", run.start.workflow)
        assert newest is not None
        return newest.revision > run.state.revision and is_function(self.core.catalog.content(newest))

    def _make_moves(self, control: Control, body: _Body, decision: Decision) -> None:
        run, limits, moves = body.run, self.core.limits, decision["moves"]
        if (count := body.moves + 1) > limits.moves:
            what = f"The workflow made {count:,} moves without waiting for a person, an event or a timer"
            raise limits.exceeded("moves", what)
        body.moves += bool(moves)
        by_name = (
            {step.name: step for step in run.steps.values()} if any("kind" not in m for m in moves) else {}
        )
        for move in moves:
            name = move["name"]
            if move["do"] == "open":
                by_name[name] = control.open(move["kind"], name, move["title"], move["spec"], move["input"])
            elif move["do"] == "mark":
                control.mark(name, name, move["output"])
            elif name in by_name and by_name[name].n in run.steps:
                self.core.steps.end(run, by_name[name], "cancelled")


def _run_of(control: RunControl) -> Run:
    return cast(Control, control).run
