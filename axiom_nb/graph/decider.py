"""The decider of graph workflows."""

from collections.abc import Mapping
from typing import cast

from axiom_nb.graph.interpreter import Interpreter
from axiom_nb.graph.nodes import Start
from axiom_nb.graph.plan import Plan
from axiom_nb.graph.tree import ROOT, Path, Tree
from axiom_nb.model.deciding import RunControl
from axiom_nb.model.errors import Conflict
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject


class GraphDecider:
    """Decides the runs of one valid, unwrapped revision.

    A step's `place` is `[path id, moves]`, or for a region's own steps the id of its group.
    """

    def __init__(self, document: JsonObject, limits: Limits = DEFAULT_LIMITS) -> None:
        self._plan = Plan(document, limits)
        self._start = cast(Start, self._plan[self._plan.starts[None]])

    def inputs(self, given: JsonObject) -> JsonObject:
        return self._start.inputs(given)

    def begin(self, run: RunControl) -> None:
        interpreter = Interpreter(self._plan, run)
        interpreter.advance(interpreter.tree.plant(self._start.id))

    def step_ended(self, run: RunControl, step: Step) -> None:
        interpreter = Interpreter(self._plan, run)
        # Its path or group is gone if it was withdrawn just after the step ended.
        if isinstance(step.place, str):
            if group := interpreter.tree.find_group(step.place):
                interpreter.time_out(group)
        elif path := _path_of(interpreter.tree, step):
            interpreter.step_ended(path, step)
        interpreter.advance()

    def run_ending(self, run: RunControl) -> None:
        if run.memory:
            tree = Tree(run)
            for path in tree.unsettled():
                tree.abandon(path)

    def retry(self, run: RunControl, unfinished: list[Step]) -> None:
        interpreter = Interpreter(self._plan, run)
        paths = interpreter.tree.unsettled() or [interpreter.tree.plant(step.name) for step in unfinished]
        if not paths:
            raise Conflict("The run kept no note of where it failed. Start another, or fork it at a step.")
        steps = {step.place[0]: step for step in unfinished if isinstance(step.place, list)}
        for path in paths:
            interpreter.resume(path, steps.get(path.id))
        interpreter.advance(*paths)

    def context_for(self, run: RunControl, step: Step) -> Mapping[str, Json]:
        if step.place[0] == ROOT:
            return run.context
        tree = Tree(run)
        path = tree.find_path(step.place[0])
        return tree.context(path) if path else run.context


def _path_of(tree: Tree, step: Step) -> Path | None:
    path_id, moves = step.place
    if (path := tree.find_path(path_id)) is None and path_id == ROOT:
        path = tree.plant(step.name)
        path.moves = moves
    return path
