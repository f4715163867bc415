"""What the routes' requests and responses have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Generic, Self, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject

_Item = TypeVar("_Item", bound=BaseModel)


def _instant(stored: object) -> object:
    """Tables give microseconds, and views give text."""
    if isinstance(stored, int):
        return to_datetime(stored)
    return datetime.fromisoformat(stored) if isinstance(stored, str) else stored


Time = Annotated[datetime, BeforeValidator(_instant)]
Text = Annotated[str, Field(min_length=1, max_length=65_536)]


class Given(BaseModel):
    """A request's body. A field that it does not have is refused, so a misspelling is never ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)


@dataclass
class _Paging:
    limit: Annotated[int, Query(ge=1, le=500)] = 50
    cursor: Annotated[
        str | None, Query(pattern="^[0-9]{1,18}$", description="The `next` of the page before.")
    ] = None

    @property
    def window(self) -> JsonObject:
        """For a query. The one row more shows whether there is a next page."""
        return {"size": self.limit + 1, "cursor": self.cursor and int(self.cursor)}


Paging = Annotated[_Paging, Depends()]


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")

    @classmethod
    def of(cls, rows: Sequence[JsonObject], paging: _Paging) -> Self:
        """Rows are numbered by `n`, so paging neither skips nor repeats one while others are added."""
        items = rows[: paging.limit]
        next = str(items[-1]["n"]) if len(rows) > len(items) else None
        return cls.model_validate({"items": items, "next": next})


class Listing(BaseModel, Generic[_Item]):
    items: list[_Item]
