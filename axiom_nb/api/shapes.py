"""What the routes' requests and responses have in common."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from axiom_nb.services import read_models

_Item = TypeVar("_Item")

Time = Annotated[datetime, BeforeValidator(read_models.as_datetime)]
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
    def window(self) -> read_models.Window:
        return read_models.Window(self.limit, int(self.cursor) if self.cursor else None)


Paging = Annotated[_Paging, Depends()]


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")

    @classmethod
    def of(cls, page: read_models.Page[Any]) -> Self:
        return cls.model_validate(
            {"items": page.items, "next": None if page.next is None else str(page.next)}
        )


class Listing(BaseModel, Generic[_Item]):
    items: list[_Item]
