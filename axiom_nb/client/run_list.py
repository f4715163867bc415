"""The runs that match some filters."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

from msgspec.structs import asdict

from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.methods import Methods, services_of
from axiom_nb.client.runs import Run
from axiom_nb.services.runs import RunFilters

_PAGE = 1000


class Runs(Live, Sequence[Run]):
    """Newest first. The runs are not held in memory: each use reads the pages that it needs."""

    def __init__(self, ax: Methods, filters: RunFilters) -> None:
        self._ax, self._service, self._matching = ax, services_of(ax).runs, filters

    def __len__(self) -> int:
        return self._service.count(self._matching)

    def __iter__(self) -> Iterator[Run]:
        before = None
        while page := self._page(_PAGE, before=before):
            yield from page
            if len(page) < _PAGE:
                return
            before = page[-1]._run.n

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
        """Their rows of the `runs` view, as a pandas DataFrame."""
        return self._service.table(self._matching).df().drop(columns="n")

    def delete(self, *, dry_run: bool = False) -> int:
        """Removes the runs that have ended, with their notebooks and tables, for good. Returns how many."""
        return self._service.delete(self._matching, dry_run)

    def widget(self) -> Any:
        return make_widget("RunList", self._ax, **asdict(self._matching))

    def __repr__(self) -> str:
        filters = "".join(f", {name}={value!r}" for name, value in asdict(self._matching).items() if value)
        count, workflow = len(self), self._matching.workflow
        hint = None if count or not workflow else services_of(self._ax).definitions.misspelling(workflow)
        return f"<Runs: {count:,}{filters}>" + (f"\n{hint}" if hint else "")

    @property
    def _filters(self) -> dict[str, Any]:
        return asdict(self._matching)

    def _page(self, size: int, skip: int = 0, before: int | None = None) -> list[Run]:
        found = self._service.matching(self._matching, size, skip, before)
        return [Run(self._ax, run.start, run.state) for run in found]
