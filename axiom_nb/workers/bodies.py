"""Runs the bodies of one workflow, on one thread. A waiting run is a parked greenlet, or nothing at all."""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from axiom_nb.code.body import Body
from axiom_nb.code.history import History
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.events import Event
from axiom_nb.model.home import Home
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Step
from axiom_nb.model.turns import Decision, Opening, RunWarning, Turn
from axiom_nb.workers.library import Library, module_warnings
from axiom_nb.workers.link import Link
from axiom_nb.workers.workflow_runtime import WorkflowRuntime

# Beyond this many, the body that has waited longest is dropped, and replayed when it is needed.
_PARKED = 10_000
_BATCH = 512
_PAUSE_AFTER_FAILURE_S = 0.5


class Bodies:
    def __init__(
        self,
        home: Home,
        link: Link,
        library: Library,
        decided: Callable[[list[Decision]], None],
        most_parked: int = _PARKED,
    ) -> None:
        self._link, self._library, self._decided = link, library, decided
        self._most_parked = most_parked
        self._home = home
        self._parked: OrderedDict[int, Body] = OrderedDict()
        # A turn to take, the number of a run to forget, or None to stop.
        self.queue: SimpleQueue[Turn | int | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._run, name="axiom-workflow", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        while True:
            batch = [self.queue.get()]
            while len(batch) < _BATCH and not self.queue.empty():
                batch.append(self.queue.get())
            if None in batch:
                break
            for run in batch:
                if isinstance(run, int):
                    self._forget(run)
            if turns := [turn for turn in batch if isinstance(turn, dict)]:
                self._decided(self._take_all(turns))
            while len(self._parked) > self._most_parked:
                self._forget(next(iter(self._parked)))
        for run in list(self._parked):
            self._forget(run)

    def _take_all(self, turns: list[Turn]) -> list[Decision]:
        turns = list({turn["run"]: turn for turn in turns}.values())  # A newer turn voids an older one.
        try:
            pasts = self._read([t for t in turns if "opening" not in t and not self._is_parked(t)])
            return [self._take(turn, pasts) for turn in turns]
        except HomeError:
            time.sleep(_PAUSE_AFTER_FAILURE_S)
            return [_refusal(turn, {"declined": True}) for turn in turns]

    def _is_parked(self, turn: Turn) -> bool:
        return (body := self._parked.get(turn["run"])) is not None and body.position == turn["after"]

    def _take(self, turn: Turn, pasts: dict[int, tuple[Opening, History]]) -> Decision:
        if self._is_parked(turn):
            body = self._parked.pop(turn["run"])
            decision = body.take_turn(turn, turn["endings"])
        else:
            self._forget(turn["run"])
            content = self._library.content("workflow", turn["workflow"], turn["revision"])
            if not self._library.can_run(content):
                return _refusal(turn, {"declined": True, "unfit": self._library.why_unfit(content)})
            module_warnings.set(warnings := list[str]())
            try:
                function = self._library.function(content)
            except HomeError:
                raise
            except AxiomError as error:
                return _refusal(turn, {"blocked": "missing", "reason": str(error)})
            opening, history = pasts.get(turn["run"]) or (turn["opening"], History())
            runtime = WorkflowRuntime(self._home, self._link, self._library, content, opening)
            body = Body(partial(runtime.call, function), turn, opening, history, runtime)
            decision = body.take_turn(turn, ())
            for message in warnings:
                warning: RunWarning = {"message": message, "topic": message, "step": None, "n": None}
                decision.setdefault("warnings", []).append(warning)
        if body.position is not None:
            self._parked[turn["run"]] = body
        return decision

    def _read(self, turns: list[Turn]) -> dict[int, tuple[Opening, History]]:
        if not turns:
            return {}
        steps: defaultdict[int, list[Step]] = defaultdict(list)
        openings = {}
        for kind, row, *event in self._link.read("replays", runs=[turn["run"] for turn in turns]):
            if kind == "step":
                steps[row["run"]].append(Step(**row))
            else:
                start = RunStart(**row)
                openings[start.n] = _opening(start, Event(**event[0]) if start.event else None)
        return {
            t["run"]: (openings[t["run"]], History(steps[t["run"]], t["position"], t["rewind"]))
            for t in turns
        }

    def _forget(self, run: int) -> None:
        if body := self._parked.pop(run, None):
            body.dismiss()


def _opening(start: RunStart, event: Event | None) -> Opening:
    first = start.forked_from or {"id": start.id, "started_at": start.started_at}
    context = start.first_context(event.view() if event else None)
    return {
        "run_id": start.id,
        "context": context,
        "seed": first["id"],
        "started_at": first["started_at"],
        "inputs": start.inputs,
        "rules": start.rules,
    }


def _refusal(turn: Turn, why: Decision) -> Decision:
    return why | {"run": turn["run"], "position": turn["position"], "moves": []}
