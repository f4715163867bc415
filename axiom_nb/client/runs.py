"""A handle on one run."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.methods import Methods, services_of
from axiom_nb.client.steps import StepRecord, Steps
from axiom_nb.model.errors import NotFound
from axiom_nb.model.runs import RunStart, RunState, RunStatus
from axiom_nb.model.times import Duration, to_datetime


class Run(Live):
    """A run. Each attribute that can change is read from the home when it is used."""

    def __init__(self, ax: Methods, start: RunStart, state: RunState | None = None) -> None:
        self._ax, self._services, self._run = ax, services_of(ax), start
        self._final_state = state if state and _is_final(start, state) else None
        self.id: str = start.id
        self.workflow: str = start.workflow
        # The subject's ref.
        self.subject: str = start.subject
        self.title: str = start.title
        self.labels: list[str] = start.labels
        self.priority: int = start.priority or 0

    @property
    def parent(self) -> "Run | None":
        """The run that called this one, unless that has been deleted."""
        found = self._services.runs.get(self._run.parent_id) if self._run.parent_id else None
        return Run(self._ax, found.start, found.state) if found else None

    @property
    def children(self) -> list["Run"]:
        """The runs that this one has called, oldest first."""
        return [Run(self._ax, each.start, each.state) for each in self._services.runs.children(self._run)]

    @property
    def inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = self._services.values.decode_each(self._run.inputs)
        return inputs

    @property
    def started_at(self) -> datetime:
        return to_datetime(self._run.started_at)

    @property
    def ended_at(self) -> datetime | None:
        return None if (ended_at := self._state().ended_at) is None else to_datetime(ended_at)

    @property
    def status(self) -> RunStatus:
        return self._state().status

    @property
    def revision(self) -> int:
        return self._state().revision

    @property
    def version(self) -> str | None:
        return self._state().version

    @property
    def failure_reason(self) -> str | None:
        """Why the run failed or was cancelled."""
        return self._state().failure_reason

    @property
    def blocked_reason(self) -> str | None:
        return self._state().blocked_reason

    @property
    def context(self) -> dict[str, Any]:
        context: dict[str, Any] = self._services.values.decode_each(self._services.runs.context(self._run))
        return context

    @property
    def steps(self) -> Steps:
        stored = self._services.runs.steps(self._run)
        return Steps(StepRecord(self._services, step, self._run) for step in stored)

    @property
    def warnings(self) -> list[str]:
        """The warnings of the run and of its steps, oldest first."""
        return list(dict.fromkeys(message for _, message in self._services.runs.warnings(self._run.n)))

    @property
    def waiting_for(self) -> list[str]:
        """What its queued steps wait for, and where its function is if that has been busy for long."""
        return self._services.runs.waiting_for(self.id)

    def wait(self, timeout: Duration | None = None) -> Self:
        """Returns the run once it has ended, in any way. Raises `RunBlocked` if it stays blocked."""
        if not self._final_state:
            self._remember(self._services.runs.wait(self._run, timeout))
        return self

    def cancel(self, reason: str | None = None) -> None:
        self._services.runs.cancel(self.id, reason)

    def retry(self, upgrade: bool = False) -> Self:
        """Resumes a failed run at the failed step, keeping the completed ones, or tries a blocked run again.

        With `upgrade` it takes the workflow's newest revision, and its notebooks' files as they are now.
        """
        self._services.runs.retry(self._run, upgrade)
        return self

    def dismiss(self) -> None:
        """Takes a failed run off the list of problems. It stays failed, and can still be retried."""
        self._services.problems.dismiss_run(self.id)

    def upgrade(self) -> Self:
        """Moves an active run to its workflow's newest revision, or to its notebook as the file is now."""
        self._services.runs.upgrade(self.id)
        return self

    def fork(
        self,
        step: str | StepRecord | None = None,
        *,
        upgrade: bool = False,
        only: bool = False,
        also: str | Sequence[str | StepRecord] | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> "Run":
        """Starts a new run that reuses the results before that step, and runs the rest again.

        With `only`, it also reuses each later step whose inputs are unchanged, except those in `also`.
        `inputs` replaces some of the run's inputs, and every step that they change runs again.
        """
        given = [step, *(also if isinstance(also, list | tuple | set) else [also])]
        visits = [each._row.n for each in given if isinstance(each, StepRecord)]
        start = self._services.runs.fork(
            self._run, step, upgrade, only=only, also=also, inputs=inputs, visits=visits
        )
        return Run(self._ax, start)

    def widget(self) -> Any:
        return make_widget("RunGraph", self._ax, self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        try:
            status = "" if self._services.connection.is_closed else f" {self.status}"
        except NotFound:
            status = " deleted"
        return f"<Run {self.id[:8]} {self.title!r}{status}>"

    @property
    def _start(self) -> dict[str, int]:
        return {"n": self._run.n}

    def _state(self) -> RunState:
        return self._final_state or self._remember(self._services.runs.state(self.id))

    def _remember(self, state: RunState) -> RunState:
        if _is_final(self._run, state):
            self._final_state = state
        return state


def _is_final(start: RunStart, state: RunState) -> bool:
    """A failed run can be retried, and a retry of its parent may resume a cancelled child."""
    return state.status == "completed" or (state.status == "cancelled" and start.parent is None)
