"""Builds the services of one open home."""

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from axiom_nb.actions.library import Library
from axiom_nb.host import Session
from axiom_nb.platform import interrupts
from axiom_nb.services.backfills import Backfills
from axiom_nb.services.connection import Connection
from axiom_nb.services.debugging.notebook_steps import NotebookSteps
from axiom_nb.services.definitions.applying import DefinitionFiles
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.schedules import Schedules
from axiom_nb.services.definitions.sources import Sources
from axiom_nb.services.events import Events
from axiom_nb.services.functions.defining import Functions
from axiom_nb.services.operations.notices import Notices
from axiom_nb.services.operations.problems import Problems
from axiom_nb.services.past_events import PastEvents
from axiom_nb.services.process.execution import Execution
from axiom_nb.services.queries import Queries
from axiom_nb.services.runs import Runs
from axiom_nb.services.stored_values import StoredValues
from axiom_nb.services.subjects import Subjects
from axiom_nb.services.tasks import Tasks
from axiom_nb.services.tokens import Tokens
from axiom_nb.services.upkeep import Upkeep
from axiom_nb.services.work_service import WorkService
from axiom_nb.stored_code.restoring import Resolve

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock
    from axiom_nb.services.debugging.direct_calls import DirectCalls
    from axiom_nb.services.event_explanations import EventExplanations
    from axiom_nb.services.operations.diagnoses import Diagnoses
    from axiom_nb.services.operations.mail_account import MailAccount
    from axiom_nb.services.scheduling.forms import ScheduleForms
    from axiom_nb.services.scheduling.notebooks import StoredNotebooks
    from axiom_nb.services.scheduling.overview import ScheduleOverview


class Services:
    def __init__(self, session: Session, clock: "Clock | None", resolve: Resolve) -> None:
        """`resolve` gives stored source the home, the actions and the workflows that it names."""
        self.home = session.home
        self.connection = connection = Connection(session, clock)
        self.library = library = Library(session, resolve)
        self.execution = execution = Execution(connection, library)
        self.values = values = StoredValues(connection, execution)
        self.queries = queries = Queries(connection)
        self.definitions = definitions = Definitions(connection, library, values)
        self.functions = Functions(connection, library, execution, definitions, values)
        self.events = events = Events(connection, values)
        self.past_events = PastEvents(connection)
        self.schedules = schedules = Schedules(connection, definitions, values)
        self.backfills = Backfills(connection, schedules)
        self.notices = Notices(connection, definitions)
        self.sources = sources = Sources(connection, definitions, events, queries)
        self.definition_files = DefinitionFiles(self.home, definitions, schedules, sources)
        self.notebook_steps = NotebookSteps(definitions, queries, values, self.home)
        self.runs = Runs(connection, definitions, queries, self.notebook_steps)
        self.tasks = Tasks(connection, values)
        self.subjects = Subjects(connection)
        self.tokens = Tokens(connection)
        self.work_service = WorkService(connection, values)
        self.problems = Problems(connection, definitions)
        self.upkeep = Upkeep(connection)

        connection.before_request = self.functions.store_changes
        session.on_loss = self.close

    # These hold no state and few programs use them, so they are imported on first use.

    @cached_property
    def schedule_overview(self) -> "ScheduleOverview":
        from axiom_nb.services.scheduling.overview import ScheduleOverview

        return ScheduleOverview(
            self.definitions, self.schedules, self.backfills, self.stored_notebooks, self.queries
        )

    @cached_property
    def schedule_forms(self) -> "ScheduleForms":
        from axiom_nb.services.scheduling.forms import ScheduleForms

        return ScheduleForms(
            self.home,
            self.definitions,
            self.schedules,
            self.stored_notebooks,
            self.notices,
            self.mail_account,
        )

    @cached_property
    def stored_notebooks(self) -> "StoredNotebooks":
        from axiom_nb.services.scheduling.notebooks import StoredNotebooks

        return StoredNotebooks(self.definitions)

    @cached_property
    def mail_account(self) -> "MailAccount":
        from axiom_nb.services.operations.mail_account import MailAccount

        return MailAccount(self.home, self.definitions)

    @cached_property
    def event_explanations(self) -> "EventExplanations":
        from axiom_nb.services.event_explanations import EventExplanations

        return EventExplanations(self.queries, self.home.limits)

    @cached_property
    def diagnoses(self) -> "Diagnoses":
        from axiom_nb.services.operations.diagnoses import Diagnoses

        return Diagnoses(self.connection, self.runs)

    @cached_property
    def direct_calls(self) -> "DirectCalls":
        from axiom_nb.services.debugging.direct_calls import DirectCalls

        return DirectCalls(self.connection, self.definitions, self.library)

    def close(self) -> None:
        # The callbacks run from last to first, and each runs even if another fails.
        with interrupts.deferred(), ExitStack() as steps:
            if not self.connection.begin_closing():
                return
            steps.callback(self.connection.finish_closing)
            steps.callback(self.execution.leave)
            steps.callback(self.connection.changes.close)
            if not self.connection.is_stale():
                self.functions.store_changes()

    def after_fork(self) -> None:
        """Drops what belongs to the parent process."""
        self.connection.after_fork()
        self.execution.after_fork()
        self.functions.after_fork()
