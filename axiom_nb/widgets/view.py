"""What a widget shows and can do, apart from Jupyter: plain state out, named commands in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from axiom_nb.client import Axiom, services_of
from axiom_nb.model.errors import require_choice
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.store.statements import named

# The built front end.
STATIC = Path(__file__).with_name("static")
_QUERIES = named(*map(str, sorted(Path(__file__).with_name("sql").glob("*.sql"))))


class View(ABC):
    # The name of the component that draws it, and what a tab or a way back calls it.
    kind: ClassVar[str]
    label: ClassVar[str]
    # The methods that a front end may call. What one returns is sent back.
    commands: ClassVar[Sequence[str]]
    # Set by `state` while that shows work under way, which changes with no commit.
    is_moving = False

    def __init__(self, ax: Axiom, *shows: object) -> None:
        self.ax, self.services = ax, services_of(ax)
        # Equal for views of the same thing.
        self.identity = (type(self), id(ax), *shows)

    @abstractmethod
    def state(self) -> Any:
        """What to draw now, as a read model. Its size is bounded, whatever the home holds."""

    @abstractmethod
    def html(self, state: Any) -> str:
        """The state as a table, for where there is no live front end."""

    def place(self) -> JsonObject:
        """The arguments that would reopen this page as it is now, if they differ from its first ones."""
        return {}

    @classmethod
    def badge(cls, ax: Axiom) -> int | None:
        """A count for its tab."""
        return None

    def perform(self, command: str, arguments: JsonObject) -> Json:
        require_choice("A view's command", command, self.commands)
        return getattr(self, command)(**arguments)

    def query(self, query: str, **params: Json) -> list[JsonObject]:
        return rows_of(self.ax, query, **params)


class Paged(ReadModel):
    """The base of a state that has one page of `rows`. Its fields come from `PagedView.page`."""

    offset: int
    size: int
    total: int


class PagedView(View):
    size: ClassVar[int]
    _offset = 0

    def turn(self, offset: int) -> None:
        self._offset = max(int(offset), 0)

    def page(self, total: int) -> JsonObject:
        """Where the page stands. One that is past the end, as rows go away, becomes the last."""
        self._offset = min(self._offset, max(total - 1, 0)) // self.size * self.size
        return {"offset": self._offset, "size": self.size, "total": total}

    def paged(self, query: str, **params: Json) -> JsonObject:
        """The page, with its `rows` of a named query that ends in ORDER BY."""
        text = _QUERIES[query].rstrip(";")
        [count] = _rows(self.ax, f"SELECT count(*) AS total FROM ({text})", params)
        page = self.page(count["total"])
        params |= {"size": self.size, "skip": page["offset"]}
        return page | {"rows": _rows(self.ax, f"{text} LIMIT $size OFFSET $skip", params)}


def captions(**filters: Json) -> list[str]:
    """A phrase for each filter that is set."""
    return [
        f"{name}: {', '.join(value) if isinstance(value, list | tuple | set) else value}"
        for name, value in filters.items()
        if value
    ]


def rows_of(ax: Axiom, query: str, **params: Json) -> list[JsonObject]:
    """The rows of a query that is named in sql/."""
    return _rows(ax, _QUERIES[query], params)


def _rows(ax: Axiom, text: str, params: JsonObject) -> list[JsonObject]:
    """Times are ISO 8601 text."""
    return services_of(ax).queries.records(text, params)
