"""A gate makes an action's step wait for approval, before the action runs or before its output is used.

A step passes its action's gate and then its own, so a workflow can add a gate but never remove one.
"""

from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec, GateSettings, TaskSpec
from axiom_nb.model.steps import Step, named_arguments
from axiom_nb.model.values import Json, JsonObject


class Gates:
    def __init__(self, actions: Definitions[ActionContent], steps: Steps, tasks: Tasks) -> None:
        self._actions, self._steps, self._tasks = actions, steps, tasks

    def holds(self, run: Run, step: Step[ActionSpec]) -> bool:
        """Whether the step needs approval to run its action's newest revision. If so, this asks for it."""
        content = self._actions.newest.get(step.spec.action)
        if content is None or not (content.gate or step.spec.gate):
            return False
        action = self._actions.by_name[step.spec.action]
        if action.removed_n and step.run > action.removed_n:
            return False  # The step becomes blocked, and comes here again when the action is defined.
        if not (gates := _gates(step.spec, content, "before")):
            return False
        # Defining an action of format 1 again changes its digest but not its code, so approvals still count.
        if step.gating and run.start.rules is None and step.gating["revision"] == action.revision:
            step.gating["digest"] = action.digest
        note = None
        if step.gating is None or step.gating["digest"] != action.digest:
            note = "It was approved before, but the action has been redefined since." if step.gating else None
            step.gating = {"digest": action.digest, "revision": action.revision, "passed": 0}
        return self._ask_next(run, step, gates, note)

    def withholds(self, run: Run, step: Step[ActionSpec], revision: int, output: Json) -> bool:
        """Whether the output of that revision needs approval. If so, this asks for it."""
        content = self._actions.revision(step.spec.action, revision)
        if not (content.gate or step.spec.gate) or not (gates := _gates(step.spec, content, "after")):
            return False
        step.gating = {"revision": revision, "passed": 0, "output": output}
        return self._ask_next(run, step, gates)

    def still_withholds(self, run: Run, step: Step[ActionSpec]) -> bool:
        """After one approval of the output: whether it needs another. If so, this asks for it."""
        return self._ask_next(run, step, _gates(step.spec, self._content_shown(step), "after"))

    def _ask_next(
        self, run: Run, step: Step[ActionSpec], gates: list[GateSettings], note: str | None = None
    ) -> bool:
        assert step.gating is not None
        if step.gating["passed"] == len(gates):
            return False
        settings, name, revision = (
            dict(gates[step.gating["passed"]]),
            step.spec.action,
            step.gating["revision"],
        )
        when = settings.pop("when")
        shown = inputs = _parameters(step, self._content_shown(step))
        title, description = f"Run {name}?", f"{name} (revision {revision}) runs with these inputs"
        if when == "after":
            shown, title = as_mapping(step.gating["output"], "output"), f"Accept the output of {name}?"
            description = f"{name} (revision {revision}) has run. The run goes on with this output"
        description = f"{description} if you approve. {note or ''}".rstrip()
        settings.setdefault("title", title)
        spec = TaskSpec(form=[], description=description, parameters=inputs, **settings)
        self._steps.set_status(run, step, "waiting")
        self._tasks.open(run, step, spec, shown, {"action": name, "revision": revision, "when": when})
        return True

    def _content_shown(self, step: Step[ActionSpec]) -> ActionContent:
        assert step.gating is not None
        return self._actions.revision(step.spec.action, step.gating["revision"])


def _gates(spec: ActionSpec, action: ActionContent, when: str) -> list[GateSettings]:
    if spec.send_to is not None:
        return []
    both = action.gate, None if spec.gate == action.gate else spec.gate
    return [gate for gate in both if gate and gate["when"] == when]


def _parameters(step: Step[ActionSpec], action: ActionContent) -> JsonObject:
    """All that the action is called with, including the arguments by position, under their names."""
    inputs = step.input or {}
    return named_arguments(step.spec.arguments or [], inputs, action.inputs) | inputs
