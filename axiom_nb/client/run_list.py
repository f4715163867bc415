"""The runs that match some filters."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.runs import Run
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom

_PAGE = 1000
_NEWEST = 2**63 - 1


class Runs(Live, Sequence[Run]):
    """Newest first. It holds no runs: each use reads the pages that it needs."""

    def __init__(self, ax: "Axiom", filters: JsonObject) -> None:
        self._ax, self._filters = ax, filters

    def __len__(self) -> int:
        return int(self._ax._read("count_runs", **self._filters)[0])

    def __iter__(self) -> Iterator[Run]:
        before = _NEWEST
        while page := self._page(_PAGE, before=before):
            yield from page
            if len(page) < _PAGE:
                return
            before = page[-1]._start["n"]

    def __reversed__(self) -> Iterator[Run]:
        return reversed(list(self))

    @overload
    def __getitem__(self, index: int) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> list[Run]: ...
    def __getitem__(self, index: int | slice) -> Run | list[Run]:
        if isinstance(index, slice):
            wanted = range(len(self))[index]
            first = min(wanted, default=0)
            page = self._page(max(wanted, default=-1) + 1 - first, skip=first)
            return [page[position - first] for position in wanted if position - first < len(page)]
        if (position := index + len(self) if index < 0 else index) >= 0 and (page := self._page(1, position)):
            return page[0]
        raise IndexError(f"There are {len(self):,} such runs, so none is at {index}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Runs | list) and list(self) == list(other)

    def df(self) -> Any:
        """Their rows of the `runs` view."""
        query = """
            FROM runs
            WHERE ($status::VARCHAR[] IS NULL OR list_contains($status::VARCHAR[], status))
              AND ($workflow::VARCHAR IS NULL OR workflow = $workflow)
              AND ($subject::VARCHAR IS NULL OR subject = $subject)
              AND ($labels::VARCHAR[] IS NULL OR list_has_all(labels::VARCHAR[], $labels::VARCHAR[]))
            ORDER BY n DESC
        """
        return self._ax.sql(query, self._filters).df().drop(columns="n")

    def delete(self, *, dry_run: bool = False) -> int:
        """Removes those that have ended, with their notebooks and tables, for good. Returns how many."""
        return int(self._ax._ask("delete_runs", filters=self._filters, dry_run=bool(dry_run)))

    def widget(self) -> Any:
        return make_widget("RunList", self._ax, **self._filters)

    def __repr__(self) -> str:
        filters = "".join(f", {name}={value!r}" for name, value in self._filters.items() if value)
        return f"<Runs: {len(self):,}{filters}>"

    def _page(self, size: int, skip: int = 0, before: int = _NEWEST) -> list[Run]:
        rows = self._ax._read("page_of_runs", **self._filters, before=before, size=size, skip=skip)
        return [Run(self._ax, *row) for row in rows]
