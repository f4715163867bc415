"""The names by which messages were sent as strings. It goes when the last such caller has changed."""

from typing import Any

import msgspec

from axiom_nb.model.rows import as_plain
from axiom_nb.protocol import commands as c
from axiom_nb.protocol import from_workers as w
from axiom_nb.protocol import host_requests as h
from axiom_nb.protocol import queries as q

OLD: dict[str, Any] = {
    "emit": c.Emit, "commit_trigger": c.CommitTrigger, "record_event_file": c.RecordEventFile,
    "source_failed": c.SourceFailed, "start": c.StartRun, "cancel": c.CancelRun, "retry": c.RetryRun,
    "upgrade": c.UpgradeRun, "fork": c.ForkRun, "define": c.Define, "pause": c.SetPaused,
    "remove": c.RemoveDefinition, "fire": c.Fire, "claim": c.ClaimTask,
    "release": c.ReleaseTask, "answer": c.AnswerTask, "reject": c.RejectTask,
    "set_work_service": c.SetWorkService, "work_results": c.ApplyWorkResults,
    "update_subject": c.UpdateSubject, "comment": c.AddComment, "make_token": c.MakeToken,
    "revoke_tokens": c.RevokeTokens,
    "definitions": q.ListDefinitions, "defined": q.GetDefinition, "revision": q.GetRevision,
    "workflow_id": q.GetWorkflowId, "peek_state": q.PeekRunState, "peek_context": q.PeekRunContext,
    "waiting_for": q.GetDelays, "task": q.GetTask, "subject": q.GetSubject, "cursor": q.GetCursor,
    "scheduling": q.GetScheduling, "valid_token": q.FindToken, "valid_tokens": q.ListTokens,
    "read": h.ReadNamed, "sql": h.ReadSql, "records": h.ReadRecords, "figures": h.ReadFigures,
    "export": h.Export, "settle": h.Settle, "room": h.WaitForRoom, "halt": h.WaitForRun,
    "change": h.WaitForChange, "now": h.GetTime, "ping": h.Ping, "guests": h.CountAttached,
    "missed": h.MessagesMissed, "notices": h.GetOpeningWarnings, "interpreter": h.OfferInterpreter,
    "backup": h.BackUp, "inventory": h.TakeInventory, "prune": h.Prune, "delete_runs": h.DeleteRuns,
    "offer": w.UpdateCapabilities, "leave": w.Leave, "warn": w.WarnRun,
}  # fmt: skip


def call_by_name(session: Any, name: str, args: dict[str, Any]) -> Any:
    with session.begin(msgspec.convert(args, OLD[name])) as reply:
        reply.arrives(None)
        return as_plain(reply.value) if isinstance(reply.value, msgspec.Struct) else reply.value
