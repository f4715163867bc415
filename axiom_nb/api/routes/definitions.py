"""What the routes of workflows, action types, subscriptions and schedules share."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from axiom_nb.api.shapes import Time
from axiom_nb.model import definitions
from axiom_nb.model.values import JsonObject
from axiom_nb.services import Services

Replace = Annotated[bool, Query(description="Replace a definition that came from a notebook or a file.")]


class Definition(BaseModel):
    name: str
    revision: int
    paused: bool
    origin: str | None = Field(description="The notebook or script that defined it.")
    file: str | None
    defined_at: Time


class Warned(BaseModel):
    warnings: list[str] = Field(description="The request was carried out, but may have these mistakes.")


def definition_fields(services: Services, definition: definitions.Definition) -> JsonObject:
    """The definition's own fields, and those of its newest revision's content."""
    return services.definitions.content(definition).stored | vars(definition)
