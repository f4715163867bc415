"""Gates: an action step waits for people before its action runs, or before its output is let out.

A step meets its action's gate and then its own, so a workflow can add a gate and never take one away.
"""

from typing import cast

from axiom_nb.engine.part import Part
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.definitions import Definition
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.steps import Step, named_arguments
from axiom_nb.model.values import Json, JsonObject


class Gates(Part):
    def holds(self, run: Run, step: Step) -> bool:
        """Whether the step must wait before the newest revision of its action runs. If so, it now does."""
        catalog = self.core.catalog
        action = catalog.get("action", step.spec["action"])
        if action is None or (action.removed_n and step.run > action.removed_n):
            return False  # It is blocked, and comes here again when the action is defined.
        if not (gates := _gates(step, catalog.content(action), "before")):
            return False
        note = None
        # Defining it again adds to a revision of format 1 what that did not record. The code is the same.
        if step.gating and run.start.rules is None and step.gating["revision"] == action.revision:
            step.gating = step.gating | {"digest": action.digest}
        if step.gating is None or step.gating["digest"] != action.digest:
            note = "It was approved before, but the action has been redefined since." if step.gating else None
            step.gating = {"digest": action.digest, "revision": action.revision, "passed": 0}
        return self._ask_next(run, step, gates, note)

    def withholds(self, run: Run, step: Step, revision: int, output: Json) -> bool:
        """Whether the output of that revision must wait. If so, it now does."""
        content = self.core.catalog.revision("action", step.spec["action"], revision)
        if gates := _gates(step, content, "after"):
            step.gating = {"revision": revision, "passed": 0, "output": output}
        return bool(gates) and self._ask_next(run, step, gates)

    def approved(self, run: Run, step: Step, task: Task) -> None:
        core = self.core
        assert step.gating is not None and task.gate is not None
        step.gating = step.gating | {"passed": step.gating["passed"] + 1}
        if task.gate["when"] == "before":
            core.actions.open(run, step)
        elif not self._ask_next(run, step, _gates(step, self._content(step), "after")):
            core.actions.complete(run, step, step.gating.pop("output"))

    def action_changed(self, action: Definition) -> None:
        """Steps that are queued for it may have a gate to meet now, or an approval that no longer counts."""
        core = self.core
        for work in core.attempts.queued(("action", action.name)):
            run = core.cache[work.run_n]
            if self.holds(run, run.steps[cast(int, work.key)]):
                core.attempts.withdraw(work.lane, work.key, "cancelled")

    def _ask_next(self, run: Run, step: Step, gates: list[JsonObject], note: str | None = None) -> bool:
        assert step.gating is not None
        if step.gating["passed"] == len(gates):
            return False
        spec, name = gates[step.gating["passed"]], step.spec["action"]
        gate = {"action": name, "revision": step.gating["revision"], "when": spec["when"]}
        shown = inputs = _parameters(step, self._content(step))
        title, description = f"Run {name}?", f"{name} (revision {gate['revision']}) runs with these inputs"
        if spec["when"] == "after":
            output = step.gating["output"]
            shown = as_mapping(output, "output")
            title = f"Accept the output of {name}?"
            description = f"{name} (revision {gate['revision']}) has run. The run goes on with this output"
        description = f"{description} if you approve. {note or ''}".rstrip()
        self.core.actions.set_status(run, step, "waiting")
        spec = {"title": title, "description": description, "parameters": inputs} | spec
        self.core.tasks.open(run, step, spec, shown, gate)
        return True

    def _content(self, step: Step) -> JsonObject:
        assert step.gating is not None
        return self.core.catalog.revision("action", step.spec["action"], step.gating["revision"])


def _gates(step: Step, action: JsonObject, when: str) -> list[JsonObject]:
    first, second = action.get("gate"), step.spec.get("gate")
    if (not first and not second) or "send_to" in step.spec:
        return []
    return [gate for gate in (first, None if second == first else second) if gate and gate["when"] == when]


def _parameters(step: Step, action: JsonObject) -> JsonObject:
    """All that the action is called with, with what was given by position under its name."""
    inputs, arguments = step.input or {}, step.spec.get("arguments", [])
    return named_arguments(arguments, inputs, action.get("inputs") or []) | inputs
