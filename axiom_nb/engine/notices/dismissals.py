"""Records the problems that somebody has dismissed. Only the query of problems reads these rows."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.workflows.retries import Retries
from axiom_nb.model.runs import Run
from axiom_nb.protocol.notices import Dismiss


class Dismissals:
    def __init__(self, batch: Batch, retries: Retries) -> None:
        self._facts = batch.facts
        retries.resumed.connect(self._run_resumed)

    def dismiss(self, command: Dismiss) -> None:
        for run, ended_at in command.runs:
            self._facts.put("dismissed_runs", run, {"run": run, "ended_at": ended_at})
        for each in command.others:
            self._facts.put("dismissals", (each.kind, each.name, each.instant), each)

    def _run_resumed(self, run: Run) -> None:
        self._facts.delete("dismissed_runs", run.start.n, run=run.start.n)
