"""The handler of each command and query. mypy checks every handler against its message and its reply."""

from collections.abc import Callable
from typing import Any

from axiom_nb.engine.parts import Parts
from axiom_nb.protocol import commands, from_workers, notices, queries
from axiom_nb.protocol.messages import Message


def dispatch_table(parts: Parts) -> dict[type[Message[Any]], Callable[..., object]]:
    routes = [
        # Events and their sources.
        commands.Emit.handled_by(parts.routing.emit),
        commands.CommitTrigger.handled_by(parts.cursors.commit_trigger),
        commands.RecordEventFile.handled_by(parts.cursors.record_event_file),
        queries.GetCursor.handled_by(lambda query: parts.cursors.get(query.name)),
        commands.SourceFailed.handled_by(parts.sources.failed),
        # Schedules.
        commands.Fire.handled_by(parts.schedules.fire),
        commands.StartBackfill.handled_by(parts.backfills.start),
        commands.CancelBackfill.handled_by(parts.backfills.cancel),
        commands.CancelQueuedFirings.handled_by(parts.schedules.cancel_queued),
        queries.GetScheduling.handled_by(parts.schedules.scheduling),
        # Runs.
        commands.StartRun.handled_by(parts.run_commands.start),
        commands.CancelRun.handled_by(parts.run_commands.cancel),
        commands.RetryRun.handled_by(parts.retries.retry),
        commands.UpgradeRun.handled_by(parts.retries.upgrade),
        commands.ForkRun.handled_by(parts.forks.fork),
        commands.RecordPruning.handled_by(parts.run_commands.record_pruning),
        queries.PeekRunState.handled_by(parts.run_commands.peek_state),
        queries.PeekRunContext.handled_by(parts.run_commands.peek_context),
        queries.GetDelays.handled_by(parts.delays.of_run),
        # The cache.
        commands.ClearCache.handled_by(parts.results.clear),
        from_workers.ReportCacheKeys.handled_by(parts.results.take_keys),
        # Definitions.
        commands.Define.handled_by(parts.definition_commands.define),
        commands.SetPaused.handled_by(parts.definition_commands.set_paused),
        commands.RemoveDefinition.handled_by(parts.definition_commands.remove),
        queries.ListDefinitions.handled_by(lambda _: parts.catalog.current()),
        queries.GetDefinition.handled_by(parts.definition_commands.newest_revision),
        queries.GetRevision.handled_by(parts.definition_commands.revision),
        queries.GetWorkflowId.handled_by(lambda query: parts.run_commands.workflow_id(query.name)),
        # Tasks, gates and the work service.
        commands.ClaimTask.handled_by(parts.task_commands.claim),
        commands.ReleaseTask.handled_by(parts.task_commands.release),
        commands.AnswerTask.handled_by(parts.task_commands.answer),
        commands.RejectTask.handled_by(parts.task_commands.reject),
        queries.GetTask.handled_by(lambda query: parts.task_records.require(query.id)),
        commands.SetWorkService.handled_by(parts.outbox.set_service),
        commands.ApplyWorkResults.handled_by(parts.work_results.apply),
        from_workers.ItemPosted.handled_by(parts.outbox.posted),
        # Subjects.
        commands.UpdateSubject.handled_by(parts.subjects.update),
        commands.AddComment.handled_by(parts.subjects.add_comment),
        queries.GetSubject.handled_by(parts.subjects.status),
        # Tokens.
        commands.MakeToken.handled_by(parts.tokens.make),
        commands.RevokeTokens.handled_by(parts.tokens.revoke),
        queries.FindToken.handled_by(lambda query: parts.tokens.find(query.digest)),
        queries.ListTokens.handled_by(lambda _: parts.tokens.valid()),
        # Notices and problems.
        notices.MessageAttempted.handled_by(parts.outgoing.message_attempted),
        notices.MessagesAttempted.handled_by(parts.outgoing.messages_attempted),
        notices.DropUnsentMessages.handled_by(lambda command: parts.outgoing.drop(command.notice)),
        notices.HeartbeatAttempted.handled_by(parts.heartbeat.attempted),
        notices.CheckHealth.handled_by(parts.heartbeat.check_health),
        notices.Dismiss.handled_by(parts.dismissals.dismiss),
        notices.DismissLateness.handled_by(parts.deadlines.dismiss),
        # Workers.
        from_workers.Join.handled_by(parts.worker_commands.join),
        from_workers.UpdateCapabilities.handled_by(parts.worker_commands.update_capabilities),
        from_workers.Leave.handled_by(parts.worker_commands.leave),
        from_workers.ExpectWorkers.handled_by(parts.workers.expect),
        from_workers.RunnerExited.handled_by(parts.workers.runner_exited),
        from_workers.ReportJobs.handled_by(parts.attempts.report),
        from_workers.ReportDecisions.handled_by(parts.functions.apply_decisions),
        from_workers.ReportDelays.handled_by(parts.delays.report),
        from_workers.WarnRun.handled_by(parts.warnings.warn_run),
    ]
    return dict(routes)
