"""The decider for function workflows. The body is user code, so it runs on a worker and answers later."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, cast

from axiom_nb.engine.activations import Body
from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.engine.quarantine import MAX_CRASHES, Crash
from axiom_nb.model.deciding import Decider, RunControl
from axiom_nb.model.definitions import Definition, is_function
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Decision, Rewind, ending

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Functions(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._bodies: dict[int, Body] = {}
        # Blocked by what the body itself found.
        self._stuck: dict[int, tuple[Body, str]] = {}

    # The Decider protocol.

    def inputs(self, given: JsonObject) -> JsonObject:
        return {}

    def begin(self, run: RunControl) -> None:
        body = self._body(_run_of(run))
        body.has_history = body.run.start.forked_from is not None
        body.next_bytes = body.run.context_bytes
        self._wake(body)

    def step_ended(self, run: RunControl, step: Step) -> None:
        body = self._bodies.get(step.run) or self._body(_run_of(run))
        slept = step.kind == "timer" and step.spec["duration_us"] > 0
        if slept or step.kind in ("task", "wait") or step.gating:
            body.moves = 0
        body.endings.append(ending(step))
        body.next_bytes += len(as_journalled(step.output))
        if step.run not in self._stuck:
            self._wake(body)

    def run_ending(self, run: RunControl) -> None:
        self._stuck.pop(run.n, None)
        if body := self._bodies.pop(run.n, None):
            self.core.turns.withdraw(body)
            if body.worker:
                self.core.send(body.worker, "forget", body.run.start.workflow, run.n)
        if self.core.quarantine.records:
            self.core.quarantine.ended("workflow", _run_of(run).start.workflow, run.n)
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
        if self.core.runs.is_function(run) and not self.core.reports.holds_decider(run):
            self.replay(run)

    def replay(self, run: Run) -> None:
        """Runs the body from the top, and disregards any turn that is under way."""
        body = self._body(run)
        body.after = None
        self.core.turns.withdraw(body)
        self._stuck.pop(run.state.n, None)
        self._wake(body)

    def body_of(self, run: Run) -> Body | None:
        return self._bodies.get(run.state.n)

    def is_under_way(self, run: int) -> bool:
        return run in self._bodies and self._bodies[run].queue is not None

    def turns_under_way(self) -> list[int]:
        turns = self.core.turns
        return [body.asked or n for bodies in (turns.asked, *turns.ready()) for n, body in bodies.items()]

    def retry_blocked(self) -> None:
        for body, _ in list(self._stuck.values()):
            self.replay(body.run)

    def workflow_changed(self, workflow: Definition) -> None:
        for body, why in list(self._stuck.values()):
            if body.run.start.workflow == workflow.name and why == "drift":
                self.replay(body.run)

    def worker_left(self, worker: str, crash: Crash | None = None) -> None:
        for body in [body for body in self.core.turns.asked.values() if body.worker == worker]:
            self.replay(body.run)
        for n in sorted(crash.suspects & self._bodies.keys()) if crash else ():
            self._crashed(self._bodies[n], cast(Crash, crash))

    def evict(self, kept: Collection[int]) -> None:
        self._bodies = {n: body for n, body in self._bodies.items() if n in kept}

    @command
    def decide(self, worker: str, decisions: list[Decision]) -> None:
        turns = self.core.turns
        for decision in decisions:
            body = turns.asked.get(decision["run"])
            if body and body.asked == decision["position"] and body.worker == worker:
                body.after = body.asked
                turns.withdraw(body)
                self.core.runs.decide(body.run, self._apply, body, decision)
                self.core.catch_up()

    def _crashed(self, body: Body, crash: Crash) -> None:
        core, run, n = self.core, body.run, body.run.state.n
        if core.quarantine.suspect(body.key, n, crash, n) < MAX_CRASHES:
            return self.replay(run)
        name, detail = run.start.workflow, crash.detail(n, core.catalog.revision(*body.key))
        reason = f"The process running the function of {name!r} died {MAX_CRASHES} times in a row.{detail}"
        return core.runs.end(run, "failed", reason)

    def _body(self, run: Run) -> Body:
        return self._bodies.get(run.state.n) or self._bodies.setdefault(run.state.n, Body(run))

    def _wake(self, body: Body) -> None:
        body.run.busy.add(body.run.state.n)
        self.core.runs.touch(body.run)
        self.core.turns.request(body)

    def _apply(self, _: Decider, control: Control, body: Body, decision: Decision) -> None:
        core, run = self.core, body.run
        assert body.worker is not None
        if decision.get("declined"):
            core.registry.declined(body.worker, body.key, decision)
            return self.replay(run)
        if body.worker in core.registry.unproven:
            core.registry.worked(body.worker)
        if decision.get("crashed"):
            return self._crashed(body, Crash(frozenset([control.n])))
        if core.quarantine.records:
            core.quarantine.survived(body.key, control.n, has_ended="end" in decision)
        if why := decision.get("blocked"):
            if why == "drift" and self._has_newer_code(run):  # After drift, try the newest revision.
                core.reruns.move_to_newest(run)
                return self.replay(run)
            self._stuck[control.n] = body, why
            run.blocks[control.n] = decision["reason"]
            return None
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
        return run.busy.discard(run.state.n)

    def _has_newer_code(self, run: Run) -> bool:
        newest = self.core.catalog.get("workflow", run.start.workflow)
        assert newest is not None
        return newest.revision > run.state.revision and is_function(self.core.catalog.content(newest))

    def _make_moves(self, control: Control, body: Body, decision: Decision) -> None:
        run, limits, moves = body.run, self.core.limits, decision["moves"]
        if (count := body.moves + 1) > limits.moves:
            what = f"The workflow made {count:,} moves without waiting for a person, an event or a timer"
            raise limits.exceeded("moves", what)
        body.moves += bool(moves)
        # Listed only for a move that cancels.
        by_name: dict[str, Step] = {}
        for move in moves:
            name = move["name"]
            if move["do"] == "open":
                step = control.open(move["kind"], name, move["title"], move["spec"], move["input"])
                if by_name:
                    by_name[name] = step
            elif move["do"] == "mark":
                control.mark(name, name, move["output"])
            else:
                by_name = by_name or {step.name: step for step in run.steps.values()}
                if name in by_name and by_name[name].n in run.steps:
                    self.core.steps.end(run, by_name[name], "cancelled")


def _run_of(control: RunControl) -> Run:
    return cast(Control, control).run
