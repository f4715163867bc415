"""Keeps one bad item, repository or project from stopping the rest of a poll."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from axiom_nb.model.errors import SourceError
from axiom_nb.model.values import JsonObject
from axiom_nb.sources.service import Service, affects_every_request

_T = TypeVar("_T")


class Faults:
    """What went wrong with the items of one repository or project."""

    def __init__(self, service: Service, name: str) -> None:
        self._service, self._name = service, name
        self.errors: list[SourceError] = []
        # The items that no longer exist, such as spam that has been removed. They are no error.
        self.gone: list[str] = []

    @contextmanager
    def isolated(self, item: object = None) -> Iterator[None]:
        """An error in the block is recorded instead of raised, unless it would affect every request."""
        label = (
            next(filter(None, map(item.get, ("html_url", "key"))), None) if isinstance(item, dict) else None
        )
        try:
            with self._service.reading(label or self._name):
                yield
        except SourceError as error:
            if affects_every_request(error):
                raise
            self.errors.append(error)

    def each(self, items: Iterable[JsonObject], read: Callable[[JsonObject], Iterable[_T]]) -> list[_T]:
        """All that `read` gives for the items. An item that cannot be read gives nothing."""
        found: list[_T] = []
        for item in items:
            with self.isolated(item):
                found += list(read(item))
        return found
