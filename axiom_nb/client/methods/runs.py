"""The methods of `Axiom` that start runs, and find runs, tasks and subjects."""

from collections.abc import Mapping
from typing import Any

from axiom_nb.client.display import make_widget
from axiom_nb.client.methods import Methods
from axiom_nb.client.run_list import Runs
from axiom_nb.client.runs import Run
from axiom_nb.client.subjects import Subject
from axiom_nb.client.tasks import Inbox, Task
from axiom_nb.model.errors import require_names
from axiom_nb.model.times import Duration
from axiom_nb.services.definitions.entries import Names


class RunMethods(Methods):
    def start(
        self,
        workflow: object,
        *,
        subject: str | Subject | None = None,
        inputs: Mapping[str, Any] | None = None,
        title: str | None = None,
        labels: Names = None,
        event: str | Mapping[str, Any] | None = None,
        id: str | None = None,
        refresh: bool = False,
        priority: int | None = None,
    ) -> Run:
        """Starts a run on the subject with that ref. A repeated `id` returns the earlier run.

        With `refresh`, its steps ignore the cache, and their results replace the cached ones.
        """
        start = self._services.runs.start(
            workflow,
            subject=_ref(subject),
            inputs=inputs,
            title=title,
            labels=labels,
            event=event,
            id=id,
            refresh=refresh,
            priority=priority,
        )
        return Run(self, start)

    def clear_cache(self, name: object = None) -> None:
        """Forgets the cached results of that action, or of all."""
        self._services.runs.clear_cache(name)

    def settle(self, timeout: Duration | None = None) -> None:
        """Blocks until nothing can move without an event, a person or time passing."""
        self._services.runs.settle(timeout)

    def runs(
        self,
        status: Names = None,
        workflow: object = None,
        subject: str | Subject | None = None,
        labels: Names = None,
    ) -> Runs:
        """The runs that match, newest first. The status `active` stands for running, waiting and blocked."""
        return Runs(self, self._services.runs.filters(status, workflow, _ref(subject), labels))

    def run(self, id: str) -> Run:
        """The run with that id, or with the only id that begins with it."""
        found = self._services.runs.find(id)
        return Run(self, found.start, found.state)

    def inbox(self, user: str | None = None, groups: Names = None) -> Inbox:
        """The open tasks, oldest first: all of them, or those that this user or these groups may answer."""
        names = None if groups is None else require_names("groups", groups)
        return Inbox(self, (Task(self, task) for task in self._services.tasks.open(user, names)), user, names)

    def task(self, id: str) -> Task:
        """The task with that id, or with the only id that begins with it. It need not be open."""
        return Task(self, self._services.tasks.find(id))

    def subject(self, ref: str) -> Subject:
        found = self._services.subjects.get(_ref(ref))
        return Subject(self, found.id, found.ref, found.created_at)

    def subjects(self) -> list[Subject]:
        """Every subject, newest first."""
        return [Subject(self, *identity) for identity in self._services.subjects.identities()]

    def dashboard(self, view: str | None = None) -> Any:
        """Every view in one widget, or only the one that is named, such as "events"."""
        return make_widget("DashboardView", self, view)


def _ref(subject: object) -> object:
    return subject.ref if isinstance(subject, Subject) else subject
