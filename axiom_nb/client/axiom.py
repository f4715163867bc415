"""The facade. Defining and emitting are in its bases; here are runs, tasks, subjects and queries."""

from collections.abc import Mapping, Sequence
from typing import Any

from axiom_nb.client import origins
from axiom_nb.client.actions import Actions
from axiom_nb.client.applying import Applying
from axiom_nb.client.call_guards import refuse_in_workflow, refuse_settling_own_work
from axiom_nb.client.chains import chain_depth
from axiom_nb.client.display import make_widget
from axiom_nb.client.entries import Names, name_of
from axiom_nb.client.events import as_name
from axiom_nb.client.functions import Functions
from axiom_nb.client.history import HistoryMethods
from axiom_nb.client.previews import Previewing
from axiom_nb.client.results import Result
from axiom_nb.client.run_list import Runs
from axiom_nb.client.runs import Run, seconds
from axiom_nb.client.subjects import Subject
from axiom_nb.client.tasks import Inbox, Task
from axiom_nb.client.tokens import Admitting
from axiom_nb.client.upkeep import Keeping
from axiom_nb.client.work_services import WorkServices
from axiom_nb.model import runs
from axiom_nb.model.errors import InvalidInput, Timeout, require_choice, require_names, require_text, unknown
from axiom_nb.model.times import Duration
from axiom_nb.protocol import parameters


class Axiom(Functions, Actions, Applying, Previewing, Admitting, WorkServices, HistoryMethods, Keeping):
    """A home, as `axiom_nb.open()` returns it. Every call works from any thread, and is on disk on return."""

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
    ) -> Run:
        """Starts a run on the subject with that ref. A repeated `id` returns the earlier run."""
        if subject is None:
            raise InvalidInput("Every run is about a subject. Name it by a ref, as in subject='order/17'.")
        if id is None:
            refuse_in_workflow("ax.start()", "Give it a key that stays the same, as in id=ctx.run_id.")
        cause = None
        if event is not None:
            named = event if isinstance(event, Mapping) else {"id": event}
            cause = {"id": as_name("The event's id", named.get("id"), self), "source": named.get("source")}
        self._pace(1)
        start = self._call(
            "start",
            workflow=require_text("workflow", name_of(workflow)),
            subject=(ref := self._ref(subject)),
            inputs=self._inputs(inputs, workflow),
            title=title and as_name("title", title, self),
            labels=require_names("labels", labels),
            event=cause,
            key=None if id is None else as_name("id", id, self),
            depth=chain_depth(self),
        )
        if start["subject"] != ref:
            earlier = f"The id {id!r} has already started a run on {start['subject']!r}."
            origins.warn([f"{earlier} That run was returned, and none was started on {ref!r}."])
        return Run(self, start)

    def settle(self, timeout: Duration | None = None) -> None:
        """Blocks until nothing can move without an event, a person or time passing."""
        refuse_settling_own_work(self._home)
        self._complete_definitions()
        with self._session.begin("settle", {}) as reply:
            if not reply.arrives(patience := seconds(timeout)):
                raise Timeout(
                    f"Work is still going on after {patience:g} s. ax.runs(status='running') shows it."
                )

    def runs(
        self,
        status: Names = None,
        workflow: object = None,
        subject: str | Subject | None = None,
        labels: Names = None,
    ) -> Runs:
        """The runs that match, newest first. The status `active` stands for running, waiting and blocked."""
        statuses: list[str] = []
        for name in require_names("status", status):
            require_choice("status", name.lower(), [*runs.ACTIVE, *runs.ENDED, "active"])
            statuses += runs.ACTIVE if name.lower() == "active" else [name.lower()]
        if workflow is not None:
            workflow = self._ask("workflow_id", name=require_text("workflow", name_of(workflow)))
        filters = {
            "status": statuses or None,
            "workflow": workflow,
            "labels": require_names("labels", labels) or None,
        }
        return Runs(self, filters | {"subject": None if subject is None else self._ref(subject)})

    def run(self, id: str) -> Run:
        """The run with that id, or with the only id that begins so."""
        id = as_name("A run's id", id, self)
        if not (rows := self._read("run", id=id)):
            if len(ids := self._read("run_ids_like", prefix=id)) > 1:
                raise InvalidInput(f"More than one run's id begins with {id!r}. Give more of it.")
            if not ids:
                raise unknown("run", id, self._read("recent_run_ids"), "ax.runs() lists them.")
            rows = self._read("run", id=ids[0])
        return Run(self, *rows[0])

    def inbox(self, user: str | None = None, groups: Names = None) -> Inbox:
        """The open tasks, oldest first: all of them, or those that this user or these groups may answer."""
        self._complete_definitions()
        names = None if groups is None else require_names("groups", groups)
        rows = self._read("inbox")
        if user is not None or names is not None:
            rows = [row for row in rows if runs.Task(**row[0]).admits(user, names or [])]
        return Inbox(self, (Task(self, *row) for row in rows), {"user": user, "groups": names})

    def task(self, id: str) -> Task:
        """The task with that id, or with the only id that begins so, whether open or not."""
        if len(rows := self._read("tasks_like", prefix=as_name("A task's id", id, self))) > 1:
            raise InvalidInput(f"More than one task's id begins with {id!r}. Give more of it.")
        if not rows:
            raise unknown(
                "task", id, [task.id for task in self.inbox()[:200]], "ax.inbox() lists the open ones."
            )
        return Task(self, *rows[0])

    def subject(self, ref: str) -> Subject:
        return Subject(self, self._ask("subject", ref=self._ref(ref)))

    def subjects(self) -> list[Subject]:
        """Newest first."""
        return [Subject(self, row) for row in self._read("all_subjects")]

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """One read-only query over the home's views. It sees every call that has returned."""
        return Result(
            self._ask("sql", query=require_text("A query", query), params=parameters.packed(params))
        )

    def dashboard(self, view: str | None = None) -> Any:
        """Every view in one widget, or only the one that is named, such as "events"."""
        return make_widget("DashboardView", self, view)

    def _ref(self, subject: object) -> str:
        return subject.ref if isinstance(subject, Subject) else as_name("A subject's ref", subject, self)
