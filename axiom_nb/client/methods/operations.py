"""The methods of `Axiom` that keep a failure from going unseen."""

from axiom_nb.client.methods import Methods
from axiom_nb.model.errors import NotFound, require_text, unknown
from axiom_nb.model.operations.notices import DEFAULT_OCCASIONS
from axiom_nb.model.operations.problems import Problem
from axiom_nb.model.times import Duration
from axiom_nb.services.definitions import notices
from axiom_nb.services.definitions.catalog import Defined
from axiom_nb.services.definitions.entries import Names, name_of
from axiom_nb.services.results import Table


class OperationsMethods(Methods):
    def notify(
        self,
        name: str,
        address: str,
        on: Names = DEFAULT_OCCASIONS,
        workflows: object = None,
        *,
        summary_after: Duration = notices.USUAL_INTERVAL,
        enabled: bool | None = None,
        replace: bool = False,
    ) -> Defined:
        """Sends a message to an Apprise address when one of the things in `on` happens.

        Those are "failed", "blocked", "missed", "late" and "task". `workflows` limits the notice to the
        workflows, schedules and sources that it names. Repeats are summarised once they have stopped for
        `summary_after`.
        """
        entry = notices.notice(self._services.home, name, address, on, workflows, summary_after, enabled)
        return self._services.definitions.define(entry, replace)

    def test_notice(self, name: str) -> None:
        """Sends a test message to the notice's address, and raises if that fails."""
        self._services.notices.test(require_text("A notice's name", name_of(name)))

    def heartbeat(
        self,
        url: str,
        every: Duration = notices.USUAL_INTERVAL,
        *,
        enabled: bool | None = None,
        replace: bool = False,
    ) -> Defined:
        """Calls the URL at that interval, for as long as a process executes and the engine can commit."""
        return self._services.definitions.define(
            notices.heartbeat(self._services.home, url, every, enabled), replace
        )

    def problems(self) -> Table[Problem]:
        """What needs a person now."""
        return Table(self._services.problems.records())

    def dismiss(self, problem: object) -> None:
        """Takes a problem off the list. It may also be given a problem's name, a failed run or a run's id."""
        problems = self._services.problems
        if isinstance(problem, Problem):
            problems.dismiss(problem.kind, problem.name, problem.run_id, problem.due_at)
        elif not (isinstance(problem, str) and problems.dismiss_named(problem)):
            try:
                run = self._services.runs.find(which := getattr(problem, "id", problem))
            except NotFound:
                raise unknown("problem or run", which, (each.name for each in problems.records())) from None
            problems.dismiss_run(run.start.id)
