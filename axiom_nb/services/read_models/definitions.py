"""Revisions of workflows, and the schedules that start them."""

from datetime import datetime
from typing import Any, Literal

from axiom_nb.model.definitions import TimeInput
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel

CatchUp = Literal["latest", "all", "none"]


class RevisionSummary(ReadModel):
    revision: int
    created_at: datetime


class StoredRevision(RevisionSummary):
    content: JsonObject


class Schedule(ReadModel):
    name: str
    workflow: str
    cron: str
    timezone: str
    subject: str
    inputs: dict[str, Any]
    time_inputs: dict[str, TimeInput]
    catch_up: CatchUp
    enabled: bool
    next_run_at: datetime | None
