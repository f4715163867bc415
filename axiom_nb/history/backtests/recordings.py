"""The recorded results of the home's steps, which a backtest's steps replay."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from axiom_nb.model.attempts import Attempt
from axiom_nb.model.runs import Run, RunStart, Task
from axiom_nb.model.steps import Step, action_of, read_step
from axiom_nb.services.connection import Connection


@dataclass
class Recording:
    step: Step
    # Attempts that a crash cut off are left out.
    attempts: list[Attempt]
    # A task step's task, or an action step's gates.
    tasks: list[Task]


@dataclass
class _Visits:
    """One real run's steps of one name."""

    workflow: str
    event_id: str | None
    started_at: int
    recordings: list[Recording] = field(default_factory=list)


class Recordings:
    def __init__(self, connection: Connection, workflow: str, refs: list[str]) -> None:
        self._connection, self._workflow, self._refs = connection, workflow, refs
        self._read_names: set[str] = set()
        # By subject and step name, then by run.
        self._visits: defaultdict[tuple[str, str], dict[int, _Visits]] = defaultdict(dict)
        self._unused: dict[tuple[int, str], list[Recording]] = {}
        self._taken: dict[int, Recording | None] = {}

    def of(self, run: Run, step: Step) -> Recording | None:
        """The next recording of a step of that name, or the recording that had the same input."""
        if step.n not in self._taken:
            if (key := (step.run, step.name)) not in self._unused:
                self._unused[key] = self._most_similar(run.start, step)
            unused = self._unused[key]
            index = next((i for i, each in enumerate(unused) if each.step.input == step.input), 0)
            self._taken[step.n] = unused.pop(index) if unused else None
        return self._taken[step.n]

    def taken(self, step: Step) -> Recording | None:
        return self._taken.get(step.n)

    def seed(self, start: RunStart) -> str:
        """The seed of the real run of the same event, so that `ctx.random()` repeats its values."""
        return self._real_runs.get((start.subject, start.event_id), start.id)

    @cached_property
    def _real_runs(self) -> dict[tuple[str, str | None], str]:
        rows = self._connection.read("runs_by_event", workflow=self._workflow, refs=self._refs)
        return {(subject, event_id): id for subject, event_id, id in rows}

    def _most_similar(self, start: RunStart, step: Step) -> list[Recording]:
        """The steps of the same event's run, else of the nearest run. This workflow's go first."""

        def distance(visits: _Visits) -> tuple[bool, bool, int]:
            other_workflow, other_event = visits.workflow != start.workflow, visits.event_id != start.event_id
            return other_workflow, other_event, abs(visits.started_at - start.started_at)

        self._read(re.split(r"[#\[]", step.name)[0])
        for visits in sorted(self._visits.get((start.subject, step.name), {}).values(), key=distance):
            if alike := [each for each in visits.recordings if _work(each.step) == _work(step)]:
                return alike
        return []

    def _read(self, name: str) -> None:
        """A function's `score`, `score#2`, `score[0]` and so on are read together, for every subject."""
        if name in self._read_names:
            return
        self._read_names.add(name)
        for subject, start, row, attempts, tasks in self._connection.read(
            "recordings", name=name, refs=self._refs
        ):
            step = read_step(row)
            visits = self._visits[subject, step.name].setdefault(step.run, _Visits(*start))
            visits.recordings.append(
                Recording(
                    step, [Attempt(**each) for each in attempts or ()], [Task(**t) for t in tasks or ()]
                )
            )


def _work(step: Step) -> tuple[str, str | None]:
    return step.kind, action_of(step)
