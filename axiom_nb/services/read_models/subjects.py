"""Subjects, and what is attached to them."""

from datetime import datetime
from typing import Annotated, Any

from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel, doc


class Subject(ReadModel):
    id: str
    ref: str
    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: dict[str, Any]
    active: Annotated[bool, doc("Whether any of its runs is active.")]
    created_at: datetime
    updated_at: datetime


class PublishedReport(ReadModel):
    title: str
    run_id: str
    step: str
    created_at: datetime
    # The marker of the stored file.
    file: JsonObject
