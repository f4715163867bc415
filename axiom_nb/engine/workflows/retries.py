"""Resumes a failed or blocked run, and moves a run to the newest revision of its workflow."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.retry_notes import can_resume, prepare_retry
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.signals import Signal
from axiom_nb.engine.steps.reports import Reports
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.model import remedies
from axiom_nb.model.errors import Conflict
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import WorkflowSpec
from axiom_nb.model.steps import Step, sends_report
from axiom_nb.protocol.commands import RetryRun, UpgradeRun

# The note of a run whose last retry was with `upgrade`. Its children are upgraded as they are retried.
_UPGRADED = "$upgraded"


class Retries:
    def __init__(
        self,
        batch: Batch,
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        steps: Steps,
        functions: FunctionDecider,
        reports: Reports,
        attempts: Attempts,
        workers: Workers,
    ) -> None:
        self._batch, self._cache, self._changes, self._runs, self._steps = batch, cache, changes, runs, steps
        self._functions, self._reports, self._attempts, self._workers = functions, reports, attempts, workers
        # The steps of each retried run that must first send its reports, until the reader can see them.
        self._histories: dict[int, list[Step]] = {}
        reports.resent.connect(self._resume)
        # A failed run has become active again.
        self.resumed: Signal[[Run]] = Signal()
        # The children that have ended since the reader last saw every commit.
        self._unreadable: set[int] = set()
        runs.ended.connect(self._run_ended)

    def retry(self, command: RetryRun) -> None:
        self._batch.require_short_chain(f"Retrying the run {command.id}", command.depth)
        run = self._cache.require(command.id)
        if run.state.status == "blocked":
            return self._retry_blocked(run, command.upgrade)
        if run.state.status != "failed":
            raise Conflict(
                f"The run {command.id} is {run.state.status}, and only a failed run can be retried."
            )
        self._unreadable &= self._batch.facts.tables["run_states"].keys()
        return self._reactivate(run, command.upgrade, command.depth)

    def retry_child(self, child: Run, parent: Run) -> None:
        """A child that has ended since its parent was retried stays as it is."""
        if child.start.n not in self._unreadable:
            self._reactivate(child, _UPGRADED in parent.memory, parent.state.depth)

    def _reactivate(self, run: Run, upgrade: bool, depth: int) -> None:
        self._runs.require_no_active_run(run.start.subject, run.start.workflow)
        if upgrade:
            self._runs.require_upgradable(run, [])
            self._runs.move_to_newest(run)
        history = self._histories[run.start.n] = self._steps.history(run)
        has_children = any(step.kind == WorkflowSpec.kind for step in history)
        self._changes.remember(run, _UPGRADED, (upgrade and has_children) or None)
        run.state.depth = depth
        self._runs.reactivate(run)
        self.resumed.send(run)
        # This is deferred, so that a child is tied to its parent's step before it can end.
        self._batch.later(self._send_or_resume, run)

    def _send_or_resume(self, run: Run) -> None:
        if run.active and not self._reports.send_again(run):
            self._resume(run)

    def _run_ended(self, run: Run) -> None:
        if run.start.parent and can_resume(run):
            self._unreadable.add(run.start.n)

    def upgrade(self, command: UpgradeRun) -> None:
        run = self._cache.require(command.id)
        if not run.active:
            raise Conflict(f"The run {command.id} has {run.state.status}. {remedies.RETRY_FAILED_ON_NEWEST}")
        self._runs.require_upgradable(run, list(run.steps.values()))
        self._runs.move_to_newest(run)
        self._functions.recover(run)

    def evict(self) -> None:
        self._histories.clear()
        self._unreadable.clear()

    def _resume(self, run: Run) -> None:
        """Has the decider go on from where the run failed."""
        history = self._histories.pop(run.start.n, None) or self._steps.history(run)
        unfinished = prepare_retry(self._changes, run, [step for step in history if not sends_report(step)])
        self._runs.decide(run, self._runs.decider_of(run).retry, unfinished)

    def _retry_blocked(self, run: Run, upgrade: bool) -> None:
        """What the run lacked, such as a stored file, may be back."""
        if upgrade:
            self.upgrade(UpgradeRun(run.start.id))
        self._functions.recover(run)
        self._attempts.retry_blocked()
        self._workers.reconsider()
