"""What the routes of workflows, action types, subscriptions and schedules share."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from axiom_nb.api.shapes import Time
from axiom_nb.client import Axiom
from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import unknown
from axiom_nb.model.values import JsonObject

Replace = Annotated[bool, Query(description="Replace a definition that came from a notebook or a file.")]


class Definition(BaseModel):
    name: str
    revision: int
    paused: bool
    origin: str | None = Field(description="The notebook or script that defined it.")
    file: str | None
    defined_at: Time


class Warned(BaseModel):
    warnings: list[str] = Field(description="What this request may have got wrong. It was carried out.")


def current(ax: Axiom, kind: Kind) -> list[JsonObject]:
    return sorted((row for row in ax._ask("definitions") if row["kind"] == kind), key=lambda row: row["name"])


def named(ax: Axiom, kind: Kind, name: str) -> JsonObject:
    known = {each: row for row in current(ax, kind) for each in (row["alias"], row["name"]) if each}
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]


def content(ax: Axiom, row: JsonObject) -> JsonObject:
    found: JsonObject = ax._ask("revision", kind=row["kind"], name=row["name"], revision=row["revision"])
    return found
