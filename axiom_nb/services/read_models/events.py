"""Past events, and the ledger that says what each one did."""

from datetime import datetime
from typing import Annotated, Any

from axiom_nb.services.read_models import ReadModel, doc


class Event(ReadModel):
    id: str
    source: str
    type: str
    ref: str | None
    payload: Any
    actor: str | None
    repository: str | None
    time: Annotated[datetime, doc("When the event happened, or else when it was received.")]
    received_at: datetime


class LedgerEntry(ReadModel):
    subscription: str | None
    outcome: Annotated[str, doc("For example `started`, `resumed`, `skipped` or `no-match`.")]
    run_id: str | None
    detail: str | None
    recorded_at: datetime
