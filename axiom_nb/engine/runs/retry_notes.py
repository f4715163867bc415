"""The notes that a failed run keeps, so that a retry knows where to resume and which steps it repeats."""

from msgspec.structs import replace

from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.model.definitions import digest
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec, GroupSpec, WorkflowSpec
from axiom_nb.model.steps import MARKER_KIND, Step, call_of

_UNFINISHED, _RETRIED, _STOPPED = "$unfinished", "$retried:", "$stopped"


def note_stopped(changes: RunChanges, child: Run) -> None:
    """The child is about to be cancelled because its parent has failed. A retry of the parent resumes it."""
    changes.remember(child, _STOPPED, True)


def can_resume(run: Run) -> bool:
    return run.state.status == "failed" or _STOPPED in run.memory


def note_unfinished(changes: RunChanges, run: Run, steps: list[int]) -> None:
    """The decider never got the results of these steps, because the run failed first."""
    # A run that failed again while it was sending a report still has its first note.
    changes.remember(run, _UNFINISHED, [*run.memory.get(_UNFINISHED, ()), *steps] or None)


def prepare_retry(changes: RunChanges, run: Run, steps: list[Step]) -> list[Step]:
    """Notes which of the run's steps the retry may open again, and returns the unfinished ones."""
    unfinished = set(run.memory.get(_UNFINISHED, ()))
    changes.remember(run, _UNFINISHED, None)
    changes.remember(run, _STOPPED, None)
    for position, step in {_position(step): step for step in steps if does_work(step)}.items():
        if step.status != "completed":
            changes.remember(run, _RETRIED + position, [step.n, _kept(step), _call(step)])
    return [step for step in steps if step.n in unfinished]


def link_to_earlier(changes: RunChanges, run: Run, step: Step) -> None:
    """Records which step a new step repeats. With the same inputs, it keeps that step's key or child."""
    if earlier := run.memory.get(note := _RETRIED + _position(step)):
        changes.remember(run, note, None)
        n, kept, call = earlier
        if call[0] == step.name:
            step.spec = replace(step.spec, repeats=n)
            if isinstance(step.spec, ActionSpec) and call == _call(step):
                step.spec = replace(step.spec, key=kept)
            elif isinstance(step.spec, WorkflowSpec) and call == _call(step):
                step.spec = replace(step.spec, child=kept)


def does_work(step: Step) -> bool:
    return step.kind not in (MARKER_KIND, GroupSpec.kind)


def _position(step: Step) -> str:
    """Where a retry resumes: on a path of a graph, or at a function's step of that name."""
    return str(step.place[0]) if isinstance(step.place, list) else step.name


def _kept(step: Step) -> int | str | None:
    if isinstance(step.spec, WorkflowSpec):
        return step.spec.child
    return (step.spec.key if isinstance(step.spec, ActionSpec) else None) or step.n


def _call(step: Step) -> list[str]:
    if isinstance(step.spec, WorkflowSpec):
        return [step.name, digest([step.kind, *step.spec.request(), step.input])]
    is_action = isinstance(step.spec, ActionSpec)
    return [step.name, digest([step.spec.action, *call_of(step)]) if is_action else ""]
