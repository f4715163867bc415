"""How far a backfill has got."""

from datetime import datetime
from typing import Annotated, Literal

from axiom_nb.services.read_models import ReadModel, doc

BackfillStatus = Literal["running", "paused", "completed", "failed", "cancelled"]


class BackfillProgress(ReadModel):
    id: str
    schedule: str
    status: BackfillStatus
    first_at: datetime | None
    last_at: datetime | None
    next_at: datetime | None
    total: int
    done: Annotated[int, doc("How many of its instants have succeeded.")]
    failed: int
    running: int
    force: bool
    concurrency: int
    created_at: datetime
    ended_at: datetime | None
