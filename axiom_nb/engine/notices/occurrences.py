"""Listens to runs, firings and tasks, and tells the notices what has gone wrong and what has recovered."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.cron import stored_cron
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.notices.deadlines import Deadlines
from axiom_nb.engine.notices.incidents import About, Occurrence
from axiom_nb.engine.notices.notices import Notices
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.schedules.sources import Sources
from axiom_nb.model.definitions import Firing
from axiom_nb.model.operations.notices import Occasion, is_mail_address
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.times import SECOND_US

# A process that has just opened the home gets this long to define what the blocked runs need.
_REVIEW_GAP_US = 120 * SECOND_US


class Occurrences:
    """It connects its listeners only once there is a notice, so that a home without one pays nothing."""

    def __init__(
        self,
        batch: Batch,
        catalog: Catalog,
        notices: Notices,
        cache: RunCache,
        runs: Runs,
        workers: Workers,
        tasks: Tasks,
        firings: Firings,
        sources: Sources,
        deadlines: Deadlines,
    ) -> None:
        self._batch, self._catalog, self._notices = batch, catalog, notices
        self._cache, self._workers, self._sources = cache, workers, sources
        # The firings that each schedule has missed in this batch.
        self._missed: dict[str, list[Firing]] = {}
        # The numbers of the blocked runs that have been counted, and when to look at blocked runs again.
        self._blocked: set[int] = set()
        self._review_at: int | None = None
        self._is_listening = False

        def listen(*_: object) -> None:
            if notices.enabled and not self._is_listening:
                self._is_listening = True
                runs.ended.connect(self._run_ended)
                runs.blocked.connect(self._run_blocked)
                workers.changed.connect(self._plan_review)
                tasks.opened.connect(self._task_waits)
                tasks.escalated.connect(self._task_waits)
                firings.ended.connect(self._firing_ended)
                deadlines.passed.connect(self._schedule_late)

        listen()
        catalog.notices.changed.connect(listen)

    def next_due(self) -> int | None:
        return self._review_at

    def fire_due(self) -> None:
        if self._review_at is not None and self._review_at <= self._batch.now:
            self._review_at = None
            if self._workers.executing:
                self._review_blocked_runs()

    # Runs.

    def _run_ended(self, run: Run) -> None:
        start, state = run.start, run.state
        if state.status == "failed":
            about: About = "schedule" if start.schedule else "workflow"
            occurrence = self._of_run(
                run, "failed", about, start.schedule or start.workflow, state.failure_reason
            )
            if self._fails_its_parents_step(run):
                occurrence.passed_to = self._names_above(run)
            if start.schedule and start.due_at is not None:
                occurrence.instants = [start.due_at]
                occurrence.timezone = self._catalog.schedules.newest[start.schedule].timezone
            self._notices.occurred(occurrence)
        elif state.status == "completed":
            for incident in self._notices.unrecovered(("failed", "workflow", start.workflow)):
                self._notices.recovered(incident)

    def _run_blocked(self, run: Run, only_if_new: bool = False) -> None:
        # While nothing executes, every run with work to do is blocked. A review finds those that stay so.
        if self._workers.executing and run.start.n not in self._blocked:
            self._blocked.add(run.start.n)
            occurrence = self._of_run(
                run, "blocked", "workflow", run.start.workflow, run.state.blocked_reason
            )
            if run.state.parent_step:  # Its parent is blocked with it.
                occurrence.passed_to = self._names_above(run)
            self._notices.occurred(occurrence, only_if_new)
            self._plan_review()

    def _plan_review(self) -> None:
        if not self._workers.executing:
            self._review_at = None
        elif self._review_at is None:
            self._review_at = self._batch.now + _REVIEW_GAP_US

    def _review_blocked_runs(self) -> None:
        """Looking now and then costs less than hearing of every change of a run's status."""
        blocked = self._cache.blocked_runs()
        self._blocked &= {run.start.n for run in blocked}
        for run in blocked:
            self._run_blocked(run, only_if_new=True)
        workflows = {run.start.workflow for run in blocked}
        for incident in list(self._notices.unrecovered()):
            if incident.occasion == "blocked" and incident.name not in workflows:
                self._notices.recovered(incident)
        if blocked:
            self._plan_review()

    def _task_waits(self, run: Run, task: Task) -> None:
        people = [name for name in task.users if is_mail_address(name) and name not in task.excluded]
        above = self._names_above(run)
        for person in [*dict.fromkeys(people), ""]:
            occurrence = self._of_run(run, "task", "person" if person else "everybody", person, task.title)
            occurrence.task_id, occurrence.names = task.id, occurrence.names + above
            self._notices.occurred(occurrence)

    def _parent(self, run: Run) -> Run | None:
        return self._cache.find(run.start.parent_id) if run.start.parent_id else None

    def _fails_its_parents_step(self, run: Run) -> bool:
        """A child that somebody has retried by itself, after its parent ended, fails alone."""
        parent = self._parent(run)
        return parent is not None and (parent.active or parent.state.ended_at == run.state.ended_at)

    def _names_above(self, run: Run) -> tuple[str | None, ...]:
        if (parent := self._parent(run)) is None:
            return ()
        return parent.start.schedule, *self._names_of(parent.start.workflow), *self._names_above(parent)

    # Schedules and sources.

    def _firing_ended(self, firing: Firing) -> None:
        name = firing.schedule
        if firing.outcome == "completed":
            self._firing_succeeded(firing)
        elif firing.outcome == "missed":
            if name not in self._missed:
                self._batch.later(self._schedule_missed, name)
            self._missed.setdefault(name, []).append(firing)
        elif firing.outcome == "failed" and firing.run_id is None:  # A run tells of its own failure.
            self._notices.occurred(
                Occurrence("failed", "source", name, self._sources.last_error(name) or "", (name,))
                if firing.kind == "source"
                else self._of_schedule("failed", name, firing.detail or "", [firing.due_at])
            )

    def _firing_succeeded(self, firing: Firing) -> None:
        occasions: list[Occasion] = ["failed", "missed", "late"]
        for occasion in occasions:
            for incident in self._notices.unrecovered((occasion, firing.kind, firing.schedule)):
                # A retry of an older run says nothing about the failures that came after it.
                is_older = firing.started_at < incident.last_at and firing.run_id != incident.run_id
                if not (occasion == "failed" and is_older) and not self._is_backfill(firing):
                    self._notices.recovered(incident)

    def _is_backfill(self, firing: Firing) -> bool:
        if firing.kind == "source":
            return False
        content = self._catalog.schedules.newest[firing.schedule]
        return stored_cron(content.cron, content.timezone).after(firing.due_at) <= firing.started_at

    def _schedule_missed(self, name: str) -> None:
        firings = self._missed.pop(name)
        oldest = min(firings, key=lambda firing: firing.due_at)
        instants = [firing.due_at for firing in firings]
        self._notices.occurred(self._of_schedule("missed", name, oldest.detail or "", instants))

    def _schedule_late(self, name: str, instants: list[int]) -> None:
        detail = "It has not succeeded within the time that was expected after it was due."
        self._notices.occurred(self._of_schedule("late", name, detail, instants))

    def _of_schedule(self, occasion: Occasion, name: str, detail: str, instants: list[int]) -> Occurrence:
        content = self._catalog.schedules.newest[name]
        names = name, *self._names_of(content.workflow)
        return Occurrence(
            occasion, "schedule", name, detail, names, instants=instants, timezone=content.timezone
        )

    def _of_run(
        self, run: Run, occasion: Occasion, about: About, name: str, detail: str | None
    ) -> Occurrence:
        start = run.start
        names = start.schedule, *self._names_of(start.workflow)
        return Occurrence(occasion, about, name, detail or "", names, start.id, start.title)

    def _names_of(self, workflow: str | None) -> tuple[str | None, ...]:
        """A graph is known by its name as well as by its id."""
        definition = self._catalog.workflows.by_name.get(workflow or "")
        return (workflow, definition.alias) if definition else (workflow,)
