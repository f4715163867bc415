"""Builds the parts of the engine, lowest first. Each is given only the parts that it uses."""

from collections.abc import Callable

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.commands.definitions import DefinitionCommands
from axiom_nb.engine.commands.delays import Delays
from axiom_nb.engine.commands.runs import RunCommands
from axiom_nb.engine.commands.workers import WorkerCommands
from axiom_nb.engine.dispatch.activations import Activations
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.quarantine import Quarantine
from axiom_nb.engine.dispatch.rates import Rates
from axiom_nb.engine.dispatch.runners import Runners
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.events.cursors import Cursors
from axiom_nb.engine.events.gathering import Gathering
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.events.starts import Starts
from axiom_nb.engine.events.subscriptions import Subscriptions
from axiom_nb.engine.events.system_events import SystemEvents
from axiom_nb.engine.notices.deadlines import Deadlines
from axiom_nb.engine.notices.dismissals import Dismissals
from axiom_nb.engine.notices.heartbeat import Heartbeat
from axiom_nb.engine.notices.notices import Notices
from axiom_nb.engine.notices.occurrences import Occurrences
from axiom_nb.engine.notices.outgoing import Outgoing
from axiom_nb.engine.people.answers import Answers
from axiom_nb.engine.people.commands import TaskCommands
from axiom_nb.engine.people.outbox import Outbox
from axiom_nb.engine.people.records import TaskRecords
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.engine.people.tokens import Tokens
from axiom_nb.engine.people.work_results import WorkResults
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.concurrency import RunConcurrency
from axiom_nb.engine.runs.outside_paths import OutsidePaths
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.subjects import Subjects
from axiom_nb.engine.runs.timeouts import RunTimeouts
from axiom_nb.engine.runs.timers import Timers
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.schedules.backfills import Backfills
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.schedules.launcher import Launcher
from axiom_nb.engine.schedules.schedules import Schedules
from axiom_nb.engine.schedules.sources import Sources
from axiom_nb.engine.steps.actions import ActionHandler
from axiom_nb.engine.steps.cached import ResultCache
from axiom_nb.engine.steps.gates import Gates
from axiom_nb.engine.steps.groups import GroupHandler
from axiom_nb.engine.steps.publish import PublishHandler
from axiom_nb.engine.steps.reports import Reports
from axiom_nb.engine.steps.tasks import TaskHandler
from axiom_nb.engine.steps.timers import TimerHandler
from axiom_nb.engine.steps.waits import WaitHandler
from axiom_nb.engine.workflows.children import ChildHandler
from axiom_nb.engine.workflows.forks import Forks
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.engine.workflows.retries import Retries
from axiom_nb.model.specs import (
    ActionSpec,
    GroupSpec,
    PublishSpec,
    TaskSpec,
    TimerSpec,
    WaitSpec,
    WorkflowSpec,
)


class Parts:
    def __init__(self, batch: Batch) -> None:
        self.catalog = catalog = Catalog(batch)

        # runs/
        self.cache = cache = RunCache(batch)
        changes = RunChanges(batch)
        self.timers = timers = Timers(batch, cache)
        self.steps = steps = Steps(batch, changes, timers)
        self.subjects = subjects = Subjects(batch, cache)
        self.runs = runs = Runs(batch, catalog.workflows, cache, changes, steps, subjects)
        self.warnings = warnings = Warnings(batch, cache, changes)
        outside_paths = OutsidePaths(batch, warnings)
        run_timeouts = RunTimeouts(batch, catalog.workflows, cache, changes, runs)
        self.concurrency = concurrency = RunConcurrency(batch, catalog.workflows, changes, runs)

        # dispatch/
        runners = Runners(batch)
        quarantine = Quarantine(batch, catalog, runners)
        self.workers = workers = Workers(batch, runners, quarantine)
        self.rates = rates = Rates(batch, catalog.actions)
        self.attempts = attempts = Attempts(batch, catalog, workers, quarantine, rates)
        self.activations = activations = Activations(
            batch, catalog.workflows, workers, quarantine, changes, outside_paths
        )

        # events/
        log, ledger = EventLog(batch, cache), Ledger(batch)
        subscriptions = Subscriptions(catalog.subscriptions)
        self.gathering = gathering = Gathering(batch, catalog, cache, subjects, runs, log, ledger)
        starts = Starts(batch, catalog.workflows, cache, runs, log, ledger, subjects, gathering)
        self.routing = routing = Routing(batch, cache, subjects, log, ledger, subscriptions, starts)
        system_events = SystemEvents(subscriptions, routing, runs, workers)
        self.cursors = cursors = Cursors(batch, routing)

        # people/
        self.task_records = records = TaskRecords(batch, cache)
        self.outbox = outbox = Outbox(batch, records, changes, workers)
        self.tasks = tasks = Tasks(batch, records, outbox, steps, timers, system_events)
        answers = Answers(batch, records, tasks, runs, steps, changes)
        self.task_commands = TaskCommands(records, tasks, answers)
        self.work_results = WorkResults(batch, cache, log, ledger, records, outbox, answers)
        self.tokens = Tokens(batch)

        # steps/
        task_handler = TaskHandler(batch, tasks, answers)
        gates = Gates(catalog.actions, steps, tasks)
        reports = Reports(batch, runs, steps, timers, changes)
        self.results = results = ResultCache(batch, catalog.actions, workers)
        action_handler = ActionHandler(
            batch, catalog.actions, steps, timers, attempts, quarantine, answers, gates, task_handler,
            reports, warnings, outside_paths, results, concurrency,
        )  # fmt: skip
        wait_handler = WaitHandler(batch, cache, changes, runs, steps, routing, log, ledger)
        steps.register(ActionSpec, action_handler)
        steps.register(TaskSpec, task_handler)
        steps.register(WaitSpec, wait_handler)
        steps.register(TimerSpec, TimerHandler(steps, changes))
        steps.register(GroupSpec, GroupHandler(steps))
        steps.register(PublishSpec, PublishHandler(batch, steps, routing))

        # workflows/
        self.functions = functions = FunctionDecider(
            batch, catalog.workflows, cache, changes, runs, steps, activations, workers, quarantine, warnings,
            concurrency,
        )  # fmt: skip
        self.retries = retries = Retries(
            batch, cache, changes, runs, steps, functions, reports, attempts, workers
        )
        children = ChildHandler(batch, catalog.workflows, cache, changes, runs, steps, retries)
        steps.register(WorkflowSpec, children)
        self.forks = Forks(batch, catalog.workflows, cache, changes, runs, steps, log, warnings)

        # schedules/
        self.firings = firings = Firings(batch, catalog, attempts, system_events, warnings, outside_paths)
        self.sources = sources = Sources(batch, catalog.sources, firings, cursors, workers)
        launcher = Launcher(catalog.schedules, firings, runs, cache)
        self.schedules = schedules = Schedules(batch, catalog, firings, launcher, sources, workers)
        self.backfills = backfills = Backfills(batch, catalog, schedules, firings, launcher, workers)

        # notices/
        self.outgoing = outgoing = Outgoing(batch, catalog.notices, workers, records)
        notices = Notices(batch, catalog.notices, outgoing)
        self.deadlines = deadlines = Deadlines(batch, catalog.schedules, firings, workers)
        occurrences = Occurrences(
            batch, catalog, notices, cache, runs, workers, tasks, firings, sources, deadlines
        )
        self.heartbeat = heartbeat = Heartbeat(batch, catalog.heartbeats, workers)
        self.dismissals = Dismissals(batch, retries)

        # commands/
        self.definition_commands = DefinitionCommands(batch, catalog, workers, quarantine, sources)
        self.run_commands = RunCommands(batch, catalog.workflows, cache, changes, runs, log, ledger)
        self.worker_commands = WorkerCommands(batch, workers, attempts, activations, quarantine, functions)
        self.delays = Delays(
            batch, cache, workers, attempts, activations, functions, warnings, results, concurrency
        )

        # The core calls the functions of each list in order. A part with timers is in the first two lists.
        self.next_due: list[Callable[[], int | None]] = [
            timers.next_due,
            run_timeouts.next_due,
            gathering.next_due,
            rates.next_due,
            firings.next_due,
            schedules.next_due,
            backfills.next_due,
            sources.next_due,
            outbox.next_due,
            deadlines.next_due,
            occurrences.next_due,
            notices.next_due,
            outgoing.next_due,
            heartbeat.next_due,
        ]
        self.fire_due: list[Callable[[], None]] = [
            steps.fire_due,
            run_timeouts.fire_due,
            gathering.fire_due,
            rates.fire_due,
            firings.fire_due,
            schedules.fire_due,
            deadlines.fire_due,
            occurrences.fire_due,
            notices.fire_due,
        ]
        # After the commands of a batch.
        self.hand_out: list[Callable[[], None]] = [
            schedules.fire_backlogs,
            backfills.fire_ready,
            sources.poll_due,
            batch.run_deferred,
            concurrency.assign,
            results.ask_workers,
            attempts.assign,
            activations.assign,
            outbox.assign,
            runs.update_statuses,
            outgoing.assign,
            heartbeat.assign,
        ]
        self.before_commit: list[Callable[[], None]] = [
            wait_handler.end_batch,
            changes.write_contexts,
            backfills.end_batch,
            timers.drop_cleared,
        ]
        self.in_progress: list[Callable[[], object]] = [
            attempts.in_progress,
            activations.backlog,
            results.in_progress,
            backfills.in_progress,
            workers.are_expected,
            outbox.in_progress,
            outgoing.in_progress,
            heartbeat.in_progress,
        ]
        self.evict: list[Callable[[], None]] = [
            cache.evict,
            runs.evict,
            subjects.evict,
            log.evict,
            firings.evict,
            retries.evict,
            results.entries.evict,
            rates.evict,
        ]

    def recover(self) -> None:
        """Queues again the work that was in progress when the last commit was made."""
        for run in self.cache.recover():
            self.concurrency.recover(run)
            self.steps.recover(run)
            self.functions.recover(run)
            self.outbox.recover(run)
        self.firings.recover()
