"""The ledger, which has a row for everything that an event did or failed to do."""

from typing import Literal

from axiom_nb.engine.batch import Batch
from axiom_nb.model.events import Event
from axiom_nb.model.runs import Run

LedgerOutcome = Literal["started", "resumed", "queued", "skipped", "failed", "no-match", "filter-error"]


class Ledger:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.rows_written = 0

    def record(
        self,
        event: Event,
        subscription: str | None,
        outcome: LedgerOutcome,
        run: Run | None = None,
        detail: str | None = None,
    ) -> None:
        self.rows_written += 1
        n = self._batch.next_n()
        row = {
            "n": n,
            "event": event.n,
            "subscription": subscription,
            "outcome": outcome,
            "detail": detail,
            "run_id": run and run.start.id,
            "recorded_at": self._batch.now,
        }
        self._batch.facts.put("ledger", n, row)
