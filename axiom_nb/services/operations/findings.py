"""What is known about one problem, and the message that says it."""

import os

from msgspec import Struct

from axiom_nb.model import remedies
from axiom_nb.model.failures import brief
from axiom_nb.model.operations.problems import ProblemKind, counted
from axiom_nb.model.times import to_datetime

_CAUSE_BYTES = 1000
_HOW_TO_EXECUTE = "Turn on Keep running in JupyterLab, or run `axiom-nb serve`."


class Finding(Struct):
    """A row of the query `recorded_problems`, or the like for a file or the disk. Times are microseconds."""

    kind: ProblemKind
    name: str
    # The newest cause, if it has one. Otherwise the notebook's path, the free space or the definition's kind.
    detail: str | None
    # None if nothing records when it began.
    since: int | None = None
    count: int = 1
    run_id: str | None = None
    due_at: int | None = None

    def message(self) -> str:
        name, count, detail = self.name, self.count, self.detail or ""
        cause = brief(detail, _CAUSE_BYTES)
        newest = f"The newest: {cause}" if count > 1 else cause
        runs, times = (counted(count, "run"), f" {count:,} times") if count > 1 else ("A run", "")
        match self.kind:
            case "failed-run":
                return f"{runs} of {name!r} failed. {newest}"
            case "blocked-run":
                return f"{runs} of {name!r} {'is' if count == 1 else 'are'} blocked. {newest}"
            case "failing-schedule":
                return f"The schedule {name!r} has failed{times}. {newest}"
            case "failing-source":
                return f"The source {name!r} has failed{times}. {newest}"
            case "late-schedule":
                due = f"{to_datetime(self.due_at or 0):%Y-%m-%d %H:%M} UTC"
                return f"The schedule {name!r} is late. It was due at {due}, and has not succeeded since."
            case "stale-notebook":
                file, advice = os.path.basename(detail), remedies.STORE_NOTEBOOK_AGAIN
                return f"{file} has changed, but {name!r} still runs the copy that was stored. {advice}"
            case "no-executor":
                return f"No process executes, so the {detail} {name!r} will not run. {_HOW_TO_EXECUTE}"
            case "low-disk":
                return (
                    f"The home's disk has only about {detail} free, and nothing can run once it is full. "
                    "Make room on it, or remove old history with `axiom-nb prune`."
                )
            case "unsent-notice":
                cause = cause or f"No process executes. {_HOW_TO_EXECUTE}"
                return f"The notice {name!r} has {counted(count, 'message')} that it could not send. {cause}"
            case "failing-heartbeat":
                return f"The heartbeat's last call failed. {cause}"
