"""The notes that a failed run keeps, so that a retry knows where to resume and which steps it repeats."""

from msgspec.structs import replace

from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.model.definitions import digest
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec, GroupSpec
from axiom_nb.model.steps import MARKER_KIND, Step, call_of

_UNFINISHED, _RETRIED = "$unfinished", "$retried:"


def note_unfinished(changes: RunChanges, run: Run, steps: list[int]) -> None:
    """The decider never got the results of these steps, because the run failed first."""
    # A run that failed again while it was sending a report still has its first note.
    changes.remember(run, _UNFINISHED, [*run.memory.get(_UNFINISHED, ()), *steps] or None)


def prepare_retry(changes: RunChanges, run: Run, steps: list[Step]) -> list[Step]:
    """Notes which of the run's steps the retry may open again, and returns the unfinished ones."""
    unfinished = set(run.memory.get(_UNFINISHED, ()))
    changes.remember(run, _UNFINISHED, None)
    for position, step in {_position(step): step for step in steps if does_work(step)}.items():
        if step.status != "completed":
            key = step.spec.key if isinstance(step.spec, ActionSpec) else None
            changes.remember(run, _RETRIED + position, [step.n, key or step.n, _call(step)])
    return [step for step in steps if step.n in unfinished]


def link_to_earlier(changes: RunChanges, run: Run, step: Step) -> None:
    """Records which step a new step repeats. With the same inputs, an action keeps its idempotency key."""
    if earlier := run.memory.get(note := _RETRIED + _position(step)):
        changes.remember(run, note, None)
        n, key, call = earlier
        if call[0] == step.name:
            step.spec = replace(step.spec, repeats=n)
            if isinstance(step.spec, ActionSpec) and call == _call(step):
                step.spec = replace(step.spec, key=key)


def does_work(step: Step) -> bool:
    return step.kind not in (MARKER_KIND, GroupSpec.kind)


def _position(step: Step) -> str:
    """Where a retry resumes: on a path of a graph, or at a function's step of that name."""
    return str(step.place[0]) if isinstance(step.place, list) else step.name


def _call(step: Step) -> list[str]:
    is_action = isinstance(step.spec, ActionSpec)
    return [step.name, digest([step.spec.action, *call_of(step)]) if is_action else ""]
